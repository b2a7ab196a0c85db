package runall

import (
	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect/multilink"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A family is one of the forecast's, posed as a problem and fitted.
type family struct {
	*forecast.Family
	// steps has the step of each of the problem's links. A place in it is a row.
	steps   []step
	samples []*sample
	// units has one for each library, and then one for each member that costs far more than its features say.
	units []unit
	// apart gives those members their units.
	apart map[member]int
	// weights holds each member's first guess, by library, with the features reweighed by the samples.
	weights [][]float64
	// parts lists those of each load, and uses counts the steps that have it.
	parts [][]int32
	uses  []int

	problem  multilink.Problem
	evidence multilink.Evidence
	fit      *multilink.Fit
	// shares gives each unit's, over the links that work.
	shares func() []multilink.Draws
	pace   func() float64
}

// A member is given by its library's place in the family, and its own in that.
type member struct{ library, index int }

type unit struct {
	library int
	// guessed is its features' first guess, over all steps.
	guessed float64
}

func (f *family) member(m member) survey.Member { return f.Libraries[m.library].Members[m.index] }

func (f *family) unitOf(m member) int {
	if u, isApart := f.apart[m]; isApart {
		return u
	}
	return m.library
}

// pose builds the family's problem, and its samples' evidence.
func (f *family) pose(build *rundir.Forecast) {
	f.reweigh()
	for u := range f.Libraries {
		f.units = append(f.units, unit{library: u})
	}
	f.setCostlyMembersApart()
	f.uses = make([]int, len(f.Loads))
	for _, s := range f.steps {
		for _, load := range build.Links[s.link].Steps[s.index].Loads {
			f.uses[load]++
		}
	}
	f.problem = multilink.Problem{Units: len(f.units), Classes: len(f.Classes)}
	for load := range f.Loads {
		f.addParts(load)
	}
	for _, s := range f.steps {
		predicted := build.Links[s.link].Steps[s.index]
		link := multilink.Link{Class: predicted.Class, Parts: make([]int32, 0, len(predicted.Loads))}
		for _, load := range predicted.Loads {
			link.Parts = append(link.Parts, f.parts[load]...)
			link.Search += float64(f.Loads[load].Search)
		}
		f.problem.Links = append(f.problem.Links, link)
	}
	for _, s := range f.samples {
		f.evidence.Samples = append(f.evidence.Samples, s.evidence(f))
	}
}

// guesses gives the seconds that each feature of a member is first guessed to cost.
func (f *family) guesses(m member) []float64 {
	seconds := make([]float64, len(f.Features))
	for k, value := range f.member(m).Values {
		seconds[k] = value * f.Features[k].Rate
	}
	return seconds
}

func (f *family) reweigh() {
	var described [][]multilink.Described
	for _, s := range f.samples {
		described = append(described, s.described(f))
	}
	factors := multilink.Reweigh(described, len(f.Features))
	f.weights = make([][]float64, len(f.Libraries))
	for u, lib := range f.Libraries {
		for i := range lib.Members {
			f.weights[u] = append(f.weights[u], floats.Dot(factors, f.guesses(member{u, i})))
		}
	}
}

func (f *family) weigh(members []member) (weight float64) {
	for _, m := range members {
		weight += f.weights[m.library][m.index]
	}
	return weight
}

// setCostlyMembersApart keeps a hidden cost from the links that load only other members of its library.
func (f *family) setCostlyMembersApart() {
	f.apart = map[member]int{}
	for _, s := range f.samples {
		for _, row := range s.rows {
			for _, costly := range row.costlyMembers(f) {
				if _, known := f.apart[costly.member]; !known {
					f.apart[costly.member] = len(f.units)
					f.units = append(f.units, unit{library: costly.library})
				}
			}
		}
	}
}

// addParts divides a load among its units.
func (f *family) addParts(load int) {
	library := f.Loads[load].Library
	var parts []int32
	places := map[int]int{}
	for i := range f.Loads[load].Each() {
		u := f.unitOf(member{library, i})
		if _, known := places[u]; !known {
			places[u] = len(f.problem.Parts)
			parts = append(parts, int32(places[u]))
			f.problem.Parts = append(f.problem.Parts, multilink.Part{Unit: u})
		}
		f.problem.Parts[places[u]].Weight += f.weights[library][i]
		f.units[u].guessed += float64(f.uses[load]) * f.Weigh(f.Libraries[library].Members[i])
	}
	f.parts = append(f.parts, parts)
}

func (f *family) fitPace() float64 {
	var guessed, seconds float64
	for u, share := range f.shares() {
		guessed += f.units[u].guessed
		seconds += share.Mean()
	}
	if guessed == 0 {
		return 1
	}
	return seconds / guessed
}

// meanRates gives each unit's posterior mean rate.
func (f *family) meanRates() []float64 {
	rates := make([]float64, len(f.units))
	for _, d := range f.fit.Draws {
		for u, rate := range d.Rates {
			rates[u] += float64(rate) / float64(len(f.fit.Draws))
		}
	}
	return rates
}

// meanShares gives each library's share of one step, as a point estimate.
func (f *family) meanShares(row int, rates []float64) map[int]float64 {
	scale := f.fit.Each(func(d *multilink.Draw) float64 { return d.Scale(row) }).Mean()
	shares := map[int]float64{}
	for _, number := range f.problem.Links[row].Parts {
		part := f.problem.Parts[number]
		shares[f.units[part.Unit].library] += scale * rates[part.Unit] * part.Weight
	}
	return shares
}
