package stage

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Feature is a quantity that may cost time, with the way to read it from M: what a back end knows
// of a member. Its fields are those of survey.Feature.
type Feature[M any] struct {
	Name   string
	Rate   float64
	Drives bool
	PartOf string
	Of     func(M) int64
}

// Features is a back end's table of them. Surveys compare features by name, so an entry may be added anywhere.
type Features[M any] []Feature[M]

// Saved lists the features as a survey keeps them.
func (table Features[M]) Saved() []survey.Feature {
	saved := make([]survey.Feature, len(table))
	for k, f := range table {
		saved[k] = survey.Feature{Name: f.Name, Rate: f.Rate, Drives: f.Drives, PartOf: f.PartOf}
	}
	return saved
}

// Values reads each feature of a member.
func (table Features[M]) Values(member M) []float64 {
	values := make([]float64, len(table))
	for k, f := range table {
		values[k] = float64(f.Of(member))
	}
	return values
}

// Predict is the time that some Values suggest, before any trial.
func (table Features[M]) Predict(values []float64) (seconds float64) {
	for k, f := range table {
		seconds += values[k] * f.Rate
	}
	return seconds
}

// Groups gathers weights by the set of libraries that they belong to.
type Groups struct {
	index map[string]int
	list  []survey.Group
}

// Add adds weight to the group of the libraries, which must be sorted.
func (g *Groups) Add(weight float64, libraries ...int) {
	var key []byte
	for _, u := range libraries {
		key = binary.AppendUvarint(key, uint64(u))
	}
	i, ok := g.index[string(key)]
	if !ok {
		if g.index == nil {
			g.index = map[string]int{}
		}
		i = len(g.list)
		g.index[string(key)] = i
		g.list = append(g.list, survey.Group{Libraries: slices.Clone(libraries)})
	}
	g.list[i].Weight += weight
}

// Term returns the heaviest groups as a term, or nothing if there are none.
func (g *Groups) Term(name string, joint bool, expect float64) []survey.Term {
	// Every fit evaluates each group on each trial, and the lightest change nothing.
	const maxGroups = 2000
	if len(g.list) == 0 {
		return nil
	}
	groups := slices.Clone(g.list)
	slices.SortStableFunc(groups, func(a, b survey.Group) int { return cmp.Compare(b.Weight, a.Weight) })
	return []survey.Term{{Name: name, Joint: joint, Groups: groups[:min(len(groups), maxGroups)], Expect: expect}}
}

// StartTerm is the cost that any library with IR brings once: loading the optimiser.
func (p *Pinned) StartTerm() []survey.Term {
	const expect = 0.02
	k := slices.IndexFunc(p.Rates, func(f survey.Feature) bool { return f.Name == survey.IR })
	var holders []int
	for u, library := range p.Used {
		if slices.ContainsFunc(library.Facts, func(m survey.Member) bool { return m.Values[k] > 0 }) {
			holders = append(holders, u)
		}
	}
	var groups Groups
	if len(holders) > 1 {
		groups.Add(1, holders...)
	}
	return groups.Term(survey.LTOStart, false, expect)
}
