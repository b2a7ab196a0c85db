package units

import (
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A unit of more than maxSplitMembers is not split into its members: the fit's work grows with their number.
const maxSplitMembers = 5000

// Problem poses a surveyed phase to the experiment. It reads none of the build's files.
func (v Division) Problem(d *survey.Description, o *survey.Observation) *bisect.Problem {
	problem := v.withFeatures(d)
	problem.Scale, problem.Broken = o.QuietSeconds(), o.Failure != ""
	problem.Unfinished = o.Failure == bisect.OutOfTime
	// What the survey knows of a library holds for a unit only if that has all of it.
	p := translation{Division: v, Description: d, holders: v.Holders(d)}
	problem.Terms = p.terms()
	problem.ExclusiveDeps = p.exclusiveDeps()
	problem.Tests = p.tests()
	problem.Variants = bisect.Variants{
		Alternatives: d.VariantsOf(survey.Alternative),
		Flags:        d.VariantsOf(survey.Flag),
		Ablations:    d.VariantsOf(survey.Ablation),
		Shortcuts:    d.VariantsOf(survey.Shortcut),
	}
	problem.Suspects = p.holding(d.Suspects)
	problem.Background = p.background()
	problem.Loads = p.loads()
	problem.Serial = d.Parallel != nil
	problem.Permanent = p.permanent()
	problem.Inside = func(u int) *bisect.Problem {
		isIndivisible := func(ref Ref) bool { return d.Libraries[ref.Library].Indivisible }
		indivisible := slices.ContainsFunc(v[u].Members, isIndivisible)
		if indivisible || len(v[u].Members) < 2 || len(v[u].Members) > maxSplitMembers {
			return nil
		}
		return MembersOf(d, v[u]).withFeatures(d)
	}
	return problem
}

// withFeatures is a problem with the features of which some unit has any.
func (v Division) withFeatures(d *survey.Description) *bisect.Problem {
	problem := &bisect.Problem{Units: len(v)}
	var features []bisect.Feature
	for _, f := range d.Rates {
		features = append(features, bisect.Feature{Name: f.Name, Rate: f.Rate, Drives: f.Drives})
	}
	features = append(features, bisect.Feature{Name: survey.TracedSeconds, Rate: d.TracedRate, Timed: true})
	for _, feature := range features {
		feature.Values = make([]float64, len(v))
		for u, unit := range v {
			for _, ref := range unit.Members {
				feature.Values[u] += d.Value(ref.in(d), feature.Name)
			}
		}
		if feature.Total() > 0 {
			problem.Features = append(problem.Features, feature)
		}
	}
	return problem
}

// A translation carries what a survey says of libraries over to the units that hold them.
type translation struct {
	Division
	*survey.Description
	holders map[int]int
}

// holding lists the units that hold any of the libraries, in order.
func (p translation) holding(libraries []int) (units []int) {
	for _, l := range libraries {
		if u, held := p.holders[l]; held {
			units = append(units, u)
		}
	}
	slices.Sort(units)
	return slices.Compact(units)
}

// part is how much of its unit a held library is, by their members.
func (p translation) part(library int) float64 {
	return float64(len(p.Libraries[library].Members)) / float64(len(p.Division[p.holders[library]].Members))
}

// itself gives the unit that is one library and nothing else.
func (p translation) itself(library int) (unit int, found bool) {
	unit, held := p.holders[library]
	return unit, held && p.part(library) == 1
}

// terms leaves out the groups that lie within one unit, and so are part of its own cost.
func (p translation) terms() (terms []bisect.Term) {
	for _, saved := range p.Terms {
		term := bisect.Term{Name: saved.Name, Joint: saved.Joint, Expect: saved.Expect, Timed: saved.Timed}
		for _, g := range saved.Groups {
			if units := p.holding(g.Libraries); len(units) > 1 {
				term.Groups = append(term.Groups, bisect.Group{Units: units, Weight: g.Weight})
			}
		}
		if len(term.Groups) > 0 {
			terms = append(terms, term)
		}
	}
	return terms
}

func (p translation) exclusiveDeps() [][]bisect.Part {
	deps := make([][]bisect.Part, len(p.Division))
	for l, lib := range p.Libraries {
		owner, held := p.holders[l]
		if !held {
			continue
		}
		fractions := lib.AllExclusiveDeps()
		for _, other := range slices.Sorted(maps.Keys(fractions)) {
			if u, held := p.holders[other]; held && u != owner {
				deps[owner] = append(deps[owner], bisect.Part{Unit: u, Fraction: fractions[other] * p.part(other)})
			}
		}
	}
	return deps
}

func (p translation) tests() (tests []bisect.CauseTest) {
	for _, test := range p.Tests {
		if u, found := p.itself(test.Library); found {
			tests = append(tests, bisect.CauseTest{Unit: u, Ablated: test.Ablated, Together: test.Together})
		}
	}
	return tests
}

// background lists the shared libraries that the driver gives any program.
func (p translation) background() (units []int) {
	for l, lib := range p.Libraries {
		if u, found := p.itself(l); found && lib.AddedBy == inventory.ByDriver && lib.Kind == inventory.KindShared {
			units = append(units, u)
		}
	}
	return units
}

func (p translation) permanent() []int {
	var libraries []int
	for l, lib := range p.Libraries {
		if lib.Permanent {
			libraries = append(libraries, l)
		}
	}
	return p.holding(libraries)
}

// loads is nil unless the link overflows.
func (p translation) loads() []float64 {
	if !slices.ContainsFunc(p.Libraries, func(l survey.Library) bool { return l.Load > 0 }) {
		return nil
	}
	loads := make([]float64, len(p.Division))
	for l, lib := range p.Libraries {
		if u, held := p.holders[l]; held {
			loads[u] += lib.Load
		}
	}
	return loads
}
