package simulated

import (
	"context"
	"fmt"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Tools plays the tools of one link. It implements run.Linker and run.Phase.
type Tools struct {
	Build
	// Units lists the libraries that the link loads, in order. Nil means all.
	Units []int
	// Waiting, unless empty, is a later phase that lacks the output of the first.
	Waiting string
	// Touched, unless empty, is a file that has changed since any survey.
	Touched string
	// AfterLink, unless nil, is called once a link has been recorded.
	AfterLink func()
	// Surveys counts those that were made, and Links all other links.
	Surveys, Links int
}

// Open gives a digest that changes with the build.
func (t *Tools) Open(context.Context, *link.Link, toolchain.Options) (string, []survey.Probe, error) {
	if t.Units == nil {
		t.Units = t.Linker.Problem.All()
	}
	return fmt.Sprint(t.Added, t.Pair, t.Flags, t.Units), nil, nil
}

// Phases begins with Phase.
func (t *Tools) Phases() []string {
	if t.Waiting == "" {
		return []string{Phase}
	}
	return []string{Phase, t.Waiting}
}

// WaitsFor holds back the Waiting phase.
func (t *Tools) WaitsFor(phase string) string {
	if phase == t.Waiting {
		return Phase
	}
	return ""
}

// Changed names the Touched file.
func (t *Tools) Changed(*survey.Observation) string { return t.Touched }

// Survey runs the real link, and describes it.
func (t *Tools) Survey(ctx context.Context, phase string) (run.Phase, rundir.SurveyedPhase, error) {
	t.Surveys++
	d := t.Describe()
	all := d.Libraries
	d.Libraries = nil
	for _, u := range t.Units {
		d.Libraries = append(d.Libraries, all[u])
	}
	m, err := t.Measure(ctx, bisect.Request{Purpose: bisect.Real, Units: t.Units})
	return t, rundir.SurveyedPhase{Name: phase, Observation: &survey.Observation{Measurement: m}, Description: d}, err
}

// Pin has nothing to ready.
func (t *Tools) Pin(string, *survey.Observation) (run.Phase, error) { return t, nil }

// Link runs trials, whose units are places in Units.
func (t *Tools) Link(ctx context.Context, batch []bisect.Request, done func(bisect.Trial) error) error {
	for _, r := range batch {
		inBuild := bisect.Request{Purpose: r.Purpose}
		for _, u := range r.Units {
			inBuild.Units = append(inBuild.Units, t.Units[u])
		}
		m, err := t.Measure(ctx, inBuild)
		if err != nil {
			return err
		}
		t.Links++
		if err := done(bisect.Trial{Request: r, Measurement: m}); err != nil {
			return err
		}
		if t.AfterLink != nil {
			t.AfterLink()
		}
	}
	return nil
}

// Recover finds nothing, as no link outlives its run.
func (t *Tools) Recover(context.Context, []bisect.Trial, func(bisect.Trial) error) error { return nil }

// Workers is 0, since a simulated build links one batch at a time.
func (*Tools) Workers() int { return 0 }

// Surveying is 0: a simulated survey is over at once.
func (*Tools) Surveying(string) (float64, *survey.Timing) { return 0, nil }

// Guess has no forecast to give.
func (*Tools) Guess(string) (run.Forecast, error) { return nil, nil }

// Foresee has none either.
func (*Tools) Foresee(context.Context, string) (run.Forecast, error) { return nil, nil }

// Deepen has nothing to add.
func (*Tools) Deepen(_ context.Context, _ run.Phase, p rundir.SurveyedPhase) (rundir.SurveyedPhase, error) {
	return p, nil
}
