package rundir

import (
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/recipe"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Gaps says what a survey that an earlier release saved does not hold. It is zero for one made today.
type Gaps struct {
	// Fit says that it lacks what a fit needs. That release also took a device link inside the compiler for a part
	// of the host link.
	Fit bool
	// Resume says that it lacks what a run needs to go on.
	Resume bool
}

// upgrade is applied to every survey that is read, and is the one place that knows what each release saved. It notes
// the gaps, so that a command asks what it can do with a run, and never how old the run is. The file is not changed.
//
// To change what a survey holds: fill in here what can be derived for older ones, give a gap to what cannot, and add
// the last release's files to cmd/linkbisect/testdata/saved.
func upgrade(s *Survey) {
	for _, p := range s.Phases {
		d := p.Description
		d.Gaps.Scripts = d.Directives == nil
		d.Gaps.Content = d.Command == nil
		markUnknownCode(d, s.Created)
		d.Gaps.Inputs = !d.EveryInput && backend.Of(d.Tool).Can().ListsInputs
	}
	s.Gaps.Fit = slices.ContainsFunc(s.Phases, func(p SurveyedPhase) bool { return p.Description.Rates == nil })
	s.Gaps.Resume = s.Gaps.Fit || s.Machine == ""
}

// deriveCommands fills in from the capture what a survey did not record of its commands.
func deriveCommands(s *Survey, l *link.Link) {
	for _, stage := range l.Stages() {
		hasArgs := !slices.ContainsFunc(stage.Commands, func(c link.Command) bool { return len(c.Args) == 0 })
		if p := s.Phase(stage.Phase); p != nil && p.Description.Command == nil && hasArgs {
			p.Description.Command = recipe.Command(stage.Commands)
		}
	}
}

// upgradeForecast is upgrade for a whole build.
func upgradeForecast(f *Forecast) {
	for _, family := range f.Families {
		markUnknownCode(family.Describe(family.Libraries...), f.Created)
	}
}

// markUnknownCode makes each member that the link compiles, and whose content was not recorded, unlike that of any
// other run. Its symbols and sizes say too little of its cost.
func markUnknownCode(d *survey.Description, created time.Time) {
	for _, lib := range d.Libraries {
		for i, m := range lib.Members {
			if m.Content == "" && d.Compiles(m) {
				lib.Members[i].Content = "unknown at " + created.UTC().Format(time.RFC3339Nano)
			}
		}
	}
}
