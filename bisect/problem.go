package bisect

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

// A Problem is one phase of one link, as the experiment sees it: units that can
// be linked in any subset, and what is known of them beforehand. A unit is a
// library, or a member when a library is taken apart.
type Problem struct {
	Units    int
	Features []Feature
	Terms    []Term
	// Suspects lists units that seem to interact with others, where it is not known with which.
	Suspects []int
	// Background lists units that come with any link, such as the C library. They do not count
	// towards what is typical of a unit, and are culprits only at many times an empty link.
	Background []int
	// Permanent lists units that no user could take out of the link.
	Permanent []int
	// ExclusiveDeps lists, for each unit, the parts of other units that leave the link
	// with it. It may be nil.
	ExclusiveDeps [][]Part
	// Tests lists what the Linker can take away from a link, to see whether a unit's cost goes with it.
	Tests []CauseTest
	// Variants may be empty.
	Variants Variants
	// Scale is a rough time of the full link, in seconds. It centres the priors
	// and is the unit of the budget until the link has been timed.
	Scale float64
	// Broken says that the full link fails, so only subsets can be timed.
	Broken bool
	// Unfinished says that the real link has not been seen to end: it is still running, or it ran out of time and is
	// Broken too. Scale is then how long it has run.
	Unfinished bool
	// Serial says that trials do one after another what the build does side by side. Their times are then of work,
	// and only a trial with the purpose Wall shows the time on the clock.
	Serial bool
	// Loads gives each unit's part of a limit on size, if the link fails by passing that. It may be nil.
	Loads []float64
	// Inside poses the problem of one unit's members, or returns nil when the unit
	// cannot be divided. It may be nil. A unit whose problem is malformed is not divided.
	Inside func(unit int) *Problem

	// atLeast is what Scale was, once withScale has replaced that.
	atLeast float64
	// ladder is set beside it, where the subsets have grown steeply.
	ladder *ladder
}

// A Feature is a quantity, known for each unit, that may cost time.
type Feature struct {
	Name   string
	Values []float64
	// Rate is a first guess of the seconds that one of the quantity costs. Only
	// the ratios between features matter.
	Rate float64
	// Drives says that faster-than-linear growth may follow this feature.
	Drives bool
	// Timed says that the values are seconds, as a trace of the full link gives them. Rate then has
	// a narrow prior, and the other features explain only what is left.
	Timed bool
}

// Total is the sum of the values.
func (f Feature) Total() float64 { return floats.Sum(f.Values) }

// A Part is a fraction of a unit.
type Part struct {
	Unit     int
	Fraction float64
}

// A Term is a cost that belongs to groups of units instead of to one. Its size
// is fitted; the groups' weights say how it is divided.
type Term struct {
	Name string
	// Joint says that a group costs only when all of its units are linked, as
	// with an interaction. Otherwise any one of them brings the whole cost, as
	// with a template that each holds a copy of.
	Joint  bool
	Groups []Group
	// Expect is a first guess of the term's fraction of the full link.
	Expect float64
	// Timed says that Expect comes from a trace of the full link, and is no part of a Timed feature.
	Timed bool
}

// A Group is a set of units with a weight in a Term.
type Group struct {
	Units  []int
	Weight float64
}

// weight is the sum of the groups' weights.
func (t Term) weight() float64 { return t.forModel().Weight() }

// Fraction is the part of the term that a link of the marked units pays.
func (t Term) Fraction(linked []bool) float64 { return t.forModel().Fraction(linked) }

// All lists every unit.
func (p *Problem) All() []int { return model.All(p.Units) }

// mark returns one flag for each unit, set for those given.
func (p *Problem) mark(units []int) []bool { return model.Mark(p.Units, units) }

// isFullLink reports whether a trial timed all units.
func (p *Problem) isFullLink(t Trial) bool { return t.Timed() && len(t.Units) == p.Units }

// Without lists every unit but those given.
func (p *Problem) Without(units []int) []int {
	gone := p.mark(units)
	return slices.DeleteFunc(p.All(), func(u int) bool { return gone[u] })
}
