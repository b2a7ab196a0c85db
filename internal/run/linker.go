package run

import (
	"context"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Linker is a run's contact with the tools. Open comes first, and a phase is surveyed or pinned before its trials.
// The methods mean what those of toolchain.Workbench and toolchain.Phase do.
type Linker interface {
	Open(ctx context.Context, l *link.Link, o toolchain.Options) (digest string, _ []survey.Probe, _ error)
	Phases() []string
	WaitsFor(phase string) string
	Changed(o *survey.Observation) string
	Survey(ctx context.Context, phase string) (rundir.SurveyedPhase, error)
	Pin(phase string, o *survey.Observation) error
	Trials(phase string) bisect.Linker
	Recover(ctx context.Context, phase string, known []bisect.Trial, done func(bisect.Trial) error) error
	Writes() []string
}

// tools is the real Linker.
type tools struct {
	*toolchain.Workbench
	pinned map[string]*toolchain.Phase
}

func (t *tools) Open(ctx context.Context, l *link.Link, o toolchain.Options) (string, []survey.Probe, error) {
	bench, err := toolchain.Open(ctx, l, o)
	if err != nil {
		return "", nil, err
	}
	*t = tools{bench, map[string]*toolchain.Phase{}}
	return bench.Digest, bench.Probes, nil
}

func (t *tools) Survey(ctx context.Context, phase string) (surveyed rundir.SurveyedPhase, err error) {
	if t.pinned[phase], err = surveyPhase(ctx, t.Workbench, phase); err != nil {
		return surveyed, err
	}
	surveyed = factsOf(t.pinned[phase])
	err = addSize(ctx, t.Link.Target, t.pinned[phase], &surveyed)
	return surveyed, err
}

func (t *tools) Pin(phase string, o *survey.Observation) (err error) {
	t.pinned[phase], err = t.Workbench.Pin(phase, o)
	return err
}

func (t *tools) Trials(phase string) bisect.Linker { return t.pinned[phase] }

func (t *tools) Recover(ctx context.Context, phase string, known []bisect.Trial, done func(bisect.Trial) error) error {
	return t.pinned[phase].Recover(ctx, known, done)
}
