// Package simulated makes builds and runs of the simulated linker, for testing the commands' decisions.
package simulated

import (
	"context"
	"fmt"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/sim"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Phase is the name of a simulated build's only one. Any would do.
var Phase = link.Phases()[0]

// A Build is one state of a project. Builds of one project share its linker, and so its machine's drift.
type Build struct {
	Linker *sim.Linker
	// Added holds what has been added to some libraries' costs, as parts of the full link. Those
	// libraries have other fingerprints.
	Added map[int]float64
	// Pair is the cost that the linker's pair of libraries has in this build.
	Pair  float64
	Flags []string
	// Compiled says that the link compiles every member, so that no feature need show what is added to one.
	Compiled bool
}

// Name is that of a library.
func Name(library int) string { return fmt.Sprintf("lib%d.a", library) }

// Target is the name of a link.
func Target(link int) string { return fmt.Sprint("app", link) }

// apply gives the linker this build's costs, until undo is called.
func (b Build) apply() (undo func()) {
	plant := func(sign float64) {
		for library, cost := range b.Added {
			b.Linker.Plant(library, sign*cost)
		}
	}
	plant(1)
	b.Linker.Pair = b.Pair
	return func() { plant(-1) }
}

// Link runs trials of the build.
func (b Build) Link(ctx context.Context, batch []bisect.Request, done func(bisect.Trial) error) error {
	defer b.apply()()
	return b.Linker.Link(ctx, batch, done)
}

// Measure runs one trial of the build.
func (b Build) Measure(ctx context.Context, r bisect.Request) (m bisect.Measurement, err error) {
	err = b.Link(ctx, []bisect.Request{r}, func(t bisect.Trial) error {
		m = t.Measurement
		return nil
	})
	return m, err
}

// Describe gives each library one member, with the key by which a forecast and a survey know it.
func (b Build) Describe() *survey.Description {
	d := &survey.Description{Tool: "simulator 1", Flags: b.Flags}
	d.Libraries = make([]survey.Library, b.Linker.Units)
	for u := range d.Libraries {
		member := survey.Member{Name: "only.o", Key: Name(u) + "(only.o)", Fingerprint: fmt.Sprint(u, b.Added[u])}
		d.Libraries[u] = survey.Library{
			Name: Name(u), Path: Name(u), Kind: inventory.KindArchive, Members: []survey.Member{member},
		}
	}
	for _, f := range b.Linker.Problem.Features {
		d.Features = append(d.Features, f.Name)
		d.Rates = append(d.Rates, survey.Feature{Name: f.Name, Rate: f.Rate, Drives: f.Drives})
		for u, value := range f.Values {
			member := &d.Libraries[u].Members[0]
			member.Values = append(member.Values, value)
		}
	}
	if b.Compiled {
		d.Features = append(d.Features, survey.IR)
		for _, lib := range d.Libraries {
			lib.Members[0].Values = append(lib.Members[0].Values, 1)
		}
	}
	return d
}

// Survey runs the build's first link, and Describes it.
func (b Build) Survey() *rundir.Survey {
	defer b.apply()()
	d := b.Describe()
	o := &survey.Observation{Measurement: b.Linker.Survey().Measurement}
	phase := rundir.SurveyedPhase{Name: Phase, Observation: o, Description: d}
	return &rundir.Survey{Target: "app", Phases: []rundir.SurveyedPhase{phase}}
}

// Run measures the build as 'linkbisect run' does, within a budget in full links.
func (b Build) Run(ctx context.Context, budget float64) (*rundir.Saved, error) {
	saved := &rundir.Saved{Survey: b.Survey(), Result: &result.Result{Target: "app", Complete: true}}
	p := saved.Survey.Phases[0]
	e := &bisect.Experiment{Problem: p.Problem(), Linker: b, Budget: budget}
	e.Trials = []bisect.Trial{{Request: bisect.Request{Purpose: bisect.Survey}, Measurement: p.Observation.Measurement}}
	answer, err := e.Run(ctx)
	if err != nil {
		return nil, err
	}
	for _, t := range e.Trials {
		saved.Records = append(saved.Records, rundir.Record{Phase: Phase, Trial: t})
	}
	diagnose.Add(saved.Result, diagnose.Evidence{
		Name: Phase, Observation: p.Observation, Description: p.Description,
		Problem: e.Problem, Trials: e.Trials, Answer: answer,
	})
	return saved, nil
}
