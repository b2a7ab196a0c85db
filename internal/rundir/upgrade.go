package rundir

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend"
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
		d.Gaps.Inputs = !d.EveryInput && backend.Of(d.Tool).Can().ListsInputs
	}
	s.Gaps.Fit = slices.ContainsFunc(s.Phases, func(p SurveyedPhase) bool { return p.Description.Rates == nil })
	s.Gaps.Resume = s.Gaps.Fit || s.Machine == ""
}
