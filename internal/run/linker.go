package run

import (
	"context"
	"slices"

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
	// Deepen completes what a Survey has left Shallow.
	Deepen(ctx context.Context, p Phase, shallow rundir.SurveyedPhase) (rundir.SurveyedPhase, error)
	// These three may be called while Survey runs.
	Surveying(phase string) (seconds float64, _ *survey.Timing)
	Guess(phase string) (Forecast, error)
	Foresee(ctx context.Context, phase string) (Forecast, error)
}

// A Phase runs the trials of one. The real one is a *toolchain.Phase.
type Phase interface {
	bisect.Linker
	Workers() int
	Recover(ctx context.Context, known []bisect.Trial, done func(bisect.Trial) error) error
}

// A Forecast is a phase whose survey has not ended.
type Forecast interface {
	Phase
	// SoFar stands in for what will be saved of it.
	SoFar() rundir.SurveyedPhase
	// CarryTo renumbers its trials for the surveyed phase, where they hold.
	CarryTo(surveyed Phase) func(bisect.Trial) (bisect.Trial, bool)
}

// forecast is the real Forecast.
type forecast struct {
	*toolchain.Phase
	description *survey.Description
}

func (f forecast) SoFar() rundir.SurveyedPhase {
	return rundir.SurveyedPhase{Name: f.Name, Observation: f.Phase.SoFar(), Description: f.description}
}

func (f forecast) CarryTo(surveyed Phase) func(bisect.Trial) (bisect.Trial, bool) {
	return surveyed.(*toolchain.Phase).Carry(f.Phase)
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

func (t *tools) Pin(name string, o *survey.Observation) (Phase, error) {
	phase, err := t.Workbench.Pin(name, o)
	if err != nil {
		return nil, err
	}
	return phase, nil
}

func (t *tools) Guess(name string) (Forecast, error) {
	phase, err := t.Workbench.Guess(name)
	if err != nil {
		return nil, err
	}
	return forecast{phase, phase.Describe()}, nil
}

func (t *tools) Foresee(ctx context.Context, name string) (Forecast, error) {
	phase, err := t.Workbench.Foresee(ctx, name)
	if phase == nil {
		return nil, err
	}
	d := phase.Describe()
	phase.DescribeVariants(d)
	return forecast{phase, d}, nil
}

func (t *tools) Survey(ctx context.Context, name string) (Phase, rundir.SurveyedPhase, error) {
	phase, err := surveyPhase(ctx, t.Workbench, name)
	if err != nil {
		return nil, rundir.SurveyedPhase{}, err
	}
	surveyed := factsOf(phase)
	phase.DescribeVariants(surveyed.Description)
	surveyed.Shallow = true
	// The trials of a link that fails need its size. Those of a short one gain little by a head start.
	if o := phase.Observation; o.Failure != "" || o.Seconds < longSurvey.Seconds() || phase.Workers() == 0 {
		surveyed, err = t.Deepen(ctx, phase, surveyed)
	}
	return phase, surveyed, err
}

func (t *tools) Deepen(ctx context.Context, p Phase, shallow rundir.SurveyedPhase) (rundir.SurveyedPhase, error) {
	phase, deep, d := p.(*toolchain.Phase), shallow, *shallow.Description
	d.Libraries = slices.Clone(d.Libraries)
	deep.Description, deep.Shallow = &d, false
	phase.DescribeInDepth(deep.Description)
	err := addSize(ctx, t.Link.Target, phase, &deep)
	return deep, err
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
