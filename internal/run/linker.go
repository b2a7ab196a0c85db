package run

import (
	"context"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/size"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Linker is a run's contact with the tools. Open comes first. The methods mean what those of toolchain.Workbench do.
type Linker interface {
	Open(ctx context.Context, l *link.Link, o toolchain.Options) (digest string, _ []survey.Probe, _ error)
	Phases() []string
	WaitsFor(phase string) string
	Changed(o *survey.Observation) string
	Survey(ctx context.Context, phase string) (Phase, rundir.SurveyedPhase, error)
	Pin(phase string, o *survey.Observation) (Phase, error)
}

// A Phase runs the trials of one. The real one is a *toolchain.Phase.
type Phase interface {
	bisect.Linker
	Recover(ctx context.Context, known []bisect.Trial, done func(bisect.Trial) error) error
}

// tools is the real Linker.
type tools struct{ *toolchain.Workbench }

func (t *tools) Open(ctx context.Context, l *link.Link, o toolchain.Options) (string, []survey.Probe, error) {
	bench, err := toolchain.Open(ctx, l, o)
	if err != nil {
		return "", nil, err
	}
	t.Workbench = bench
	return bench.Digest, bench.Probes, nil
}

func (t *tools) Pin(phase string, o *survey.Observation) (Phase, error) {
	return t.Workbench.Pin(phase, o)
}

func (t *tools) Survey(ctx context.Context, name string) (Phase, rundir.SurveyedPhase, error) {
	phase, err := surveyPhase(ctx, t.Workbench, name)
	if err != nil {
		return nil, rundir.SurveyedPhase{}, err
	}
	surveyed := factsOf(phase)
	phase.DescribeInDepth(surveyed.Description)
	err = addSize(ctx, t.Link.Target, phase, &surveyed)
	return phase, surveyed, err
}

// addSize gives a survey each library's part of the image. If that is near its limit, it adds the full account.
func addSize(ctx context.Context, target string, phase *toolchain.Phase, surveyed *rundir.SurveyedPhase) error {
	tally, err := phase.Tally(ctx)
	if tally == nil {
		return err
	}
	overflowed := phase.Observation.Failure == bisect.Overflow
	places := map[string]int{}
	for i, l := range tally.Libraries {
		places[l.Name] = i
	}
	for i := range surveyed.Description.Libraries {
		library := &surveyed.Description.Libraries[i]
		library.ImageBytes = new(int64)
		if place, adds := places[library.Name]; adds {
			*library.ImageBytes = tally.Libraries[place].ImageBytes
			if overflowed && tally.Overflows() {
				library.Load = tally.Load(tally.Libraries[place])
			}
		}
	}
	if !overflowed && !diagnose.NearLimit(&tally.Account) {
		return nil
	}
	account, err := tally.Finish(ctx)
	if err != nil {
		return err
	}
	// 'linkbisect size' lists them all.
	const maxMembers = 5
	for i, l := range account.Libraries {
		account.Libraries[i].Members = l.Members[:min(len(l.Members), maxMembers)]
	}
	surveyed.Size = size.Document(target, account, phase.Observation.ImageBytes)
	return nil
}
