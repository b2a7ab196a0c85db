package runall

import (
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect/multilink"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A family is one of the forecast's, posed as a problem and fitted.
type family struct {
	*forecast.Family
	// steps has the step of each of the problem's links, and working those of the links that do not fail.
	steps, working []*step
	samples        []*sample
	// members is by library.
	members [][]*member
	// units has one for each library, and then one for each member that costs far more than its features say.
	units []unit

	problem  multilink.Problem
	evidence multilink.Evidence
	fit      *multilink.Fit
	// shares gives each unit's seconds over the links that work, and means its posterior means. Few fits need them.
	shares func() []multilink.Draws
	means  func() []unitMeans
}

// A member is one of a library's, over all steps of the family.
type member struct {
	*survey.Member
	library, index, unit int
	// weight is its first guess, with the features reweighed by the samples. load is that over all steps.
	weight, load float64
	// sampled says that a sample's trials have linked it.
	sampled bool
}

// A unit is some members of one library, which share a rate.
type unit struct {
	library int
	// load adds up its members', and guessed is that before the features were reweighed.
	load, guessed float64
}

type unitMeans struct{ seconds, rate float64 }

func newFamily(predicted *forecast.Family) *family {
	f := &family{Family: predicted, members: make([][]*member, len(predicted.Libraries))}
	for u, lib := range f.Libraries {
		f.units = append(f.units, unit{library: u})
		for i := range lib.Members {
			f.members[u] = append(f.members[u], &member{Member: &lib.Members[i], library: u, index: i, unit: u})
		}
	}
	return f
}

func (f *family) membersOf(load forecast.Load) (members []*member) {
	for i := range load.Each() {
		members = append(members, f.members[load.Library][i])
	}
	return members
}

// fitWith poses the family's problem, and fits it to the times in its evidence and to its samples.
func (f *family) fitWith(solve solver, seed uint64) {
	f.reweigh()
	f.setCostlyMembersApart()
	uses := make([]float64, len(f.Loads))
	for _, s := range f.steps {
		for _, load := range s.Loads {
			uses[load]++
		}
	}
	f.problem = multilink.Problem{Units: len(f.units), Classes: len(f.Classes)}
	parts := make([][]int32, len(f.Loads))
	for number, load := range f.Loads {
		parts[number] = f.addParts(load, uses[number])
	}
	for _, s := range f.steps {
		link := multilink.Link{Class: s.Class, Parts: make([]int32, 0, len(s.Loads))}
		for _, load := range s.Loads {
			link.Parts = append(link.Parts, parts[load]...)
			link.Search += float64(f.Loads[load].Search)
		}
		f.problem.Links = append(f.problem.Links, link)
	}
	f.evidence.Samples = lists.Map(f.samples, (*sample).evidence)
	f.fit = solve(&f.problem, f.evidence, seed)
	works := func(row int) bool { return f.steps[row].works }
	f.shares = sync.OnceValue(func() []multilink.Draws { return f.fit.Shares(works) })
	f.means = sync.OnceValue(f.posteriorMeans)
}

// guesses gives the seconds that each feature of a member is first guessed to cost.
func (f *family) guesses(m *member) []float64 {
	seconds := make([]float64, len(f.Features))
	for k, value := range m.Values {
		seconds[k] = value * f.Features[k].Rate
	}
	return seconds
}

func (f *family) reweigh() {
	described := lists.Map(f.samples, (*sample).described)
	factors := multilink.Reweigh(described, len(f.Features))
	for _, m := range slices.Concat(f.members...) {
		m.weight = floats.Dot(factors, f.guesses(m))
	}
}

func weigh(members []*member) float64 {
	return lists.Sum(members, func(m *member) float64 { return m.weight })
}

// setCostlyMembersApart keeps a hidden cost from the links that load only other members of its library.
func (f *family) setCostlyMembersApart() {
	for _, s := range f.samples {
		for _, row := range s.rows {
			for _, costly := range row.costlyMembers() {
				if costly.unit == costly.library {
					costly.unit = len(f.units)
					f.units = append(f.units, unit{library: costly.library})
				}
			}
		}
	}
}

// addParts divides a load, which some steps use, among its units. It returns the numbers of the new parts.
func (f *family) addParts(load forecast.Load, uses float64) (parts []int32) {
	places := map[int]int{}
	for _, m := range f.membersOf(load) {
		if _, known := places[m.unit]; !known {
			places[m.unit] = len(f.problem.Parts)
			parts = append(parts, int32(places[m.unit]))
			f.problem.Parts = append(f.problem.Parts, multilink.Part{Unit: m.unit})
		}
		f.problem.Parts[places[m.unit]].Weight += m.weight
		m.load += uses * m.weight
		f.units[m.unit].load += uses * m.weight
		f.units[m.unit].guessed += uses * f.Weigh(*m.Member)
	}
	return parts
}

func (f *family) posteriorMeans() []unitMeans {
	means := make([]unitMeans, len(f.units))
	for u, share := range f.shares() {
		means[u].seconds = share.Mean()
		for _, d := range f.fit.Draws {
			means[u].rate += float64(d.Rates[u]) / float64(len(f.fit.Draws))
		}
	}
	return means
}

// secondsOf is a member's part of its unit's seconds.
func (f *family) secondsOf(m *member) float64 {
	if m.load == 0 {
		return 0
	}
	return f.means()[m.unit].seconds * m.load / f.units[m.unit].load
}
