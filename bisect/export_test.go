package bisect

import "context"

// RunTrials is Run for a test that reads only the trials. It spares the final fit, which is most of a run's cost.
// Unless the run is UntilFirm, no trial depends on that fit.
func (e *Experiment) RunTrials(ctx context.Context) error {
	_, err := e.spend(ctx, sketch)
	return err
}
