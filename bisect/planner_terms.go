package bisect

import (
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/internal/lists"
)

const (
	// A joint group with this much of its term's weight is sized by itself.
	ownTermFrom = 0.15
	// An interaction is searched for only where it is large, so that is its first guess.
	foundExpect = 0.3
	// FoundInteraction names the interactions that no feature predicted.
	FoundInteraction = "interaction"
)

// withInteractions adds to a problem the interactions that searches have found, and gives the
// heaviest groups of the predicted ones terms of their own.
func withInteractions(p *Problem, trials []Trial) *Problem {
	posed := *p
	posed.Terms = nil
	for _, term := range p.Terms {
		total := term.weight()
		rest := term
		rest.Groups = nil
		for _, g := range term.Groups {
			if term.Joint && g.Weight >= ownTermFrom*total {
				own := term
				own.Groups = []Group{g}
				own.Expect = term.Expect * g.Weight / total
				posed.Terms = append(posed.Terms, own)
			} else {
				rest.Groups = append(rest.Groups, g)
			}
		}
		if weight := rest.weight(); weight > 0 {
			rest.Expect *= weight / total
			posed.Terms = append(posed.Terms, rest)
		}
	}
	for _, t := range trials {
		known := slices.ContainsFunc(posed.Terms, func(term Term) bool {
			return term.Joint && len(term.Groups) == 1 && slices.Equal(term.Groups[0].Units, t.Asked())
		})
		if t.Purpose == Joint && !known {
			groups := []Group{{Units: t.Asked(), Weight: 1}}
			found := Term{Name: FoundInteraction, Joint: true, Groups: groups, Expect: foundExpect}
			posed.Terms = append(posed.Terms, found)
		}
	}
	return &posed
}

// evidence leaves out the trials of a search that is still open: the model has no
// term yet that could explain them.
func evidence(trials []Trial) []Trial {
	closed := len(trials)
	for closed > 0 && trials[closed-1].Purpose != Joint {
		closed--
	}
	return slices.Concat(trials[:closed], lists.Where(trials[closed:], func(t Trial) bool { return t.Purpose != Hunt }))
}

// predictedInteractions links together the units that are expected to interact, wherever their
// term may be a real part of the link.
func (v *view) predictedInteractions() []Request {
	const matters = 0.08
	var batch []Request
	for k, term := range v.problem.Terms {
		if !term.Joint || v.post.Estimate(func(d *model.Draw) float64 { return d.Terms[k] }).High < matters*v.full {
			continue
		}
		units := heaviest(term)
		if len(units) < v.problem.Units && !v.tried(Lead, units) && !v.tried(Joint, units) &&
			!slices.ContainsFunc(batch, func(r Request) bool { return slices.Equal(r.Units, units) }) {
			batch = append(batch, v.request(Lead, units))
		}
	}
	return v.withControls(v.afford(batch, 0))
}

// heaviest is the union of a term's largest groups, up to a third of its weight.
func heaviest(term Term) []int {
	groups := slices.Clone(term.Groups)
	slices.SortStableFunc(groups, func(a, b Group) int { return descending(a.Weight, b.Weight) })
	var units []int
	wanted := term.weight() / 3
	for _, g := range groups {
		units = append(units, g.Units...)
		wanted -= g.Weight
		if wanted <= 0 {
			break
		}
	}
	slices.Sort(units)
	return slices.Compact(units)
}
