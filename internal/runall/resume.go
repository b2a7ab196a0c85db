package runall

import (
	"time"

	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
)

// resumeOrStart takes up the run in the folder, or keeps that aside and begins another.
func (r *Run) resumeOrStart() (err error) {
	if err := r.readPrior(); err != nil {
		return err
	}
	identity := rundir.Identity{Digest: r.Digest, Seed: r.Seed, Timeout: r.Options.Timeout}
	if r.Dir.IsWhole() {
		if r.Record, err = r.Dir.LoadWhole(); err != nil || r.Record.Forecast.Identity == identity {
			return err
		}
		kept, err := r.Dir.RetireWhole(r.Record.Forecast)
		if err != nil {
			return err
		}
		// The prior may have been in this very folder.
		if r.prior != nil && r.prior.Forecast.Created.Equal(r.Record.Forecast.Created) {
			r.Prior = rundir.Dir(kept)
		}
		r.Console.Log.Warn().Msgf("The inputs, --target, --seed or --timeout have changed, "+
			"so this run starts afresh; the earlier one is kept in %s", kept)
	}
	r.Record = NewRecord(&rundir.Forecast{
		Format: rundir.Format, Created: time.Now().UTC(), Identity: identity, Forecast: *r.Forecast,
	})
	r.importTimings()
	if err := rundir.Save(r.Dir, rundir.ForecastFile, r.Record.Forecast); err != nil {
		return err
	}
	return r.save()
}

// finished returns the saved result, unless this command may add to it.
func (r *Run) finished() *result.Whole {
	saved, err := r.Dir.WholeResult()
	if err != nil || !saved.Complete || (r.Thorough && !saved.Thorough) {
		return nil
	}
	var spent run.Budget
	isNoLarger := spent.UnmarshalText([]byte(saved.Budget)) == nil && !r.Budget.IsZero() &&
		r.Budget.Links <= spent.Links && r.Budget.Wall <= spent.Wall
	if isNoLarger || saved.Budget == r.budgetText() {
		return saved
	}
	return nil
}

func (r *Run) readPrior() (err error) {
	if r.Prior == "" {
		return nil
	}
	if r.Prior, err = rundir.Find(string(r.Prior)); err != nil {
		return err
	}
	r.prior, err = r.Prior.LoadWhole()
	return err
}

// priorOf is the prior's run on the same target, or "".
func (r *Run) priorOf(link int) rundir.Dir {
	for i := 0; r.prior != nil && i < len(r.prior.Samples); i++ {
		s := r.prior.Timings.Samples[i]
		if r.prior.Samples[i] != nil && r.prior.Forecast.Links[s.Link].Target == r.Record.Forecast.Links[link].Target {
			return r.Prior.Sample(s)
		}
	}
	return ""
}

// importTimings takes over the prior's own timings of the links that have not changed.
func (r *Run) importTimings() {
	if r.prior == nil {
		return
	}
	unchanged := map[int]int{}
	for _, l := range diff.Forecasts(&r.Record.Forecast.Forecast, &r.prior.Forecast.Forecast) {
		if l.Head >= 0 && len(l.Loads) == 0 {
			unchanged[l.Base] = l.Head
		}
	}
	for _, t := range r.prior.Timings.Links {
		if link, ok := unchanged[t.Link]; ok && isAsBuilt(t) && t.Failure == "" && !t.Imported {
			t.Link, t.Imported = link, true
			t.Purpose, t.Remedy = rundir.ForFit, ""
			// All are one time block, whose speed is related to this run's only through the fit.
			t.Batch = -1
			r.Record.Timings.Links = append(r.Record.Timings.Links, t)
		}
	}
}
