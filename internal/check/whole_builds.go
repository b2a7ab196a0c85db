package check

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Builds is the real WholeLinker. One of Base and Saved is nil.
type Builds struct {
	// Timer runs the links of the change.
	runall.Timer
	Base  *forecast.Build
	Saved *rundir.WholeRecord

	// savedFit is nil until a link is checked against Saved.
	savedFit *runall.View
}

// Check surveys the two links, and carries out the check.
func (b *Builds) Check(ctx context.Context, c *Check, l diff.Link) (_ *Findings, err error) {
	links := Links{Head: b.Linker.Link(l.Head), Options: b.Options}
	if b.Base != nil {
		links.Base = b.Base.Link(l.Base)
	} else if err := b.canRecall(l); err != nil {
		return nil, err
	}
	links.Recall = func(today *rundir.Survey) *Record { return b.recall(l, today, c.Head) }
	if links.Options.Scratch, err = os.MkdirTemp(b.Options.Scratch, "check-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(links.Options.Scratch)
	b.Console.Log.Info().Msg("Checking " + links.Head.Target)
	c.Console = b.Console.Inner()
	return c.SurveyAndDo(ctx, links)
}

// canRecall gives an error where the saved run has too little of a link.
func (b *Builds) canRecall(l diff.Link) error {
	if b.savedFit == nil {
		b.savedFit = runall.QuickFit(b.Saved)
	}
	hasCommands := len(b.Saved.Forecast.Links[l.Base].Steps[0].Commands) > 0
	hasOtherSetup := slices.ContainsFunc(l.Loads, func(load diff.Load) bool { return len(load.Setup) > 0 })
	switch {
	case b.savedFit.Failure(l.Base) != "":
		return fault.Input("", "the base's link does not finish; give a base that links", "")
	case hasOtherSetup && !hasCommands:
		return fault.Input("", "the saved run does not record its commands and scripts; "+measureAgain, "")
	}
	return nil
}

// recall gives the record that a run of one of the saved build's links would have left. It starts from today's survey,
// which is the head's or the restored one.
func (b *Builds) recall(l diff.Link, today, head *rundir.Survey) *Record {
	saved := &b.Saved.Forecast.Forecast
	r := &Record{Survey: &rundir.Survey{}, Costs: map[string]Costs{}, Commands: map[string][]link.Command{}}
	for i, s := range saved.Links[l.Base].Steps {
		phase := saved.Families[s.Family].Phase
		loads := lists.Where(l.Loads, func(load diff.Load) bool { return load.Phase == phase })
		d, names := saved.SetupOf(s), map[string]string{}
		if surveyed := today.Phase(phase); surveyed != nil {
			d, names = diff.Undo(surveyed.Description, loads)
			b.giveSetup(d, l, phase, saved.SetupOf(s))
		}
		o := &survey.Observation{Measurement: b.measurement(l, i, head)}
		r.Survey.Phases = append(r.Survey.Phases, rundir.SurveyedPhase{Name: phase, Observation: o, Description: d})
		r.Costs[phase], r.Commands[phase] = b.costs(l.Base, i, names), saved.CommandsOf(s)
	}
	return r
}

// giveSetup replaces in a description what the two forecasts show to differ. It keeps the scripts that only a survey
// sees.
func (b *Builds) giveSetup(d *survey.Description, l diff.Link, phase string, then *survey.Description) {
	step := b.Record.Forecast.StepOf(l.Head, phase)
	if step == nil || then.Command == nil {
		return
	}
	now := b.Record.Forecast.SetupOf(*step)
	d.Command = then.Command
	if now.Tool != then.Tool || !slices.Equal(now.Archs, then.Archs) {
		d.Tool, d.Archs = then.Tool, then.Archs
	}
	isForecast := func(file survey.Directive) bool { return slices.ContainsFunc(now.Directives, file.ReadsAs) }
	d.Directives = append(slices.DeleteFunc(slices.Clone(d.Directives), isForecast), then.Directives...)
}

// measurement has a step's time, and those of its sizes that the saved run knows.
func (b *Builds) measurement(l diff.Link, step int, head *rundir.Survey) bisect.Measurement {
	m := b.savedFit.Measured(l.Base, step)
	m.Seconds, m.WaitedSeconds = b.savedFit.StepSeconds(l.Base, step).Mean(), 0
	base, built := b.Saved.Forecast.Links[l.Base], b.Record.Forecast.Links[l.Head].OutputBytes
	if m.OutputBytes > 0 || step < len(base.Steps)-1 {
		return m
	}
	m.OutputBytes = base.OutputBytes
	// A build may strip its outputs once they are linked, and then only their ratio holds.
	if linked := head.Phases[len(head.Phases)-1].Observation.OutputBytes; built > 0 {
		m.OutputBytes = int64(float64(base.OutputBytes) * float64(linked) / float64(built))
	}
	return m
}

// costs takes them from the fit of the saved build. names gives other names to some libraries.
func (b *Builds) costs(link, step int, names map[string]string) Costs {
	// The fit has seen few links, and so gives a library's part of one roughly.
	const shareError = 0.25
	roughly := func(seconds float64) bisect.Estimate { return exactly(seconds).Plus(plusMinus(shareError * seconds)) }
	fixed, search, shares := b.savedFit.Parts(link, step)
	costs := Costs{
		Total: b.savedFit.StepSeconds(link, step).Estimate(), Search: exactly(search), Fixed: roughly(fixed),
		Libraries: map[string]LibraryCost{},
	}
	for name, seconds := range shares {
		costs.Libraries[cmp.Or(names[name], name)] = LibraryCost{InCompany: roughly(seconds), Alone: roughly(seconds)}
	}
	return costs
}
