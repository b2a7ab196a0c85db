package bisect

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// members takes each culprit apart, by the same steps as the phase itself.
func (v *view) members() []Request {
	const maxTakenApart = 4
	return v.membersOf(lists.First(v.shares.Ranked(v.shares.Culprits()), maxTakenApart))
}

// membersOf gives the next batch within any of some units.
func (v *view) membersOf(units []int) []Request {
	// usualBudget is counted in lone links of the unit.
	const usualBudget = 5.0
	for _, u := range units {
		inside := memberProblem(v.post, v.history, u)
		if inside == nil || v.imported(u) {
			continue
		}
		now := v.situation
		now.budget = usualBudget * math.Min(v.budget/referenceBudget, 2)
		if inside.Unfinished && v.hasDeadline() {
			now.budget = v.budget
		}
		sub := newView(inside, &u, now)
		sub.lean, sub.longest = v.lean || v.forVerdict, v.longest
		sub.left.seconds = min(sub.left.seconds, v.left.seconds-v.reserve())
		if batch := sub.next(); len(batch) > 0 {
			for i := range batch {
				batch[i].Size *= min(sub.full/v.full, 1)
			}
			return batch
		}
	}
	return nil
}

// memberProblem returns the problem of a unit's members, or nil when the unit cannot be
// divided or costs too little alone for its members to be told apart.
func memberProblem(post *posterior, history []Trial, u int) *Problem {
	const minOverEmpty = 1.5
	p, inside := post.problem, post.problem.inside(u)
	switch {
	case inside == nil:
		return nil
	case p.Unfinished && !isTimedAlone(history, u):
		return unfinishedInside(p, history, u)
	case post.MeanTime([]int{u}) < minOverEmpty*post.MeanTime(nil):
		return nil
	default:
		inside.Scale = post.MeanTime([]int{u})
	}
	return inside
}

// inside poses the problem of a unit's members, with the Scale of the whole. It is nil if the unit cannot be divided.
func (p *Problem) inside(u int) *Problem {
	if p.Inside == nil {
		return nil
	}
	inside := p.Inside(u)
	if inside == nil {
		return nil
	}
	inside.Scale = p.Scale
	if inside.Units == 0 || inside.check(nil) != nil {
		return nil
	}
	// Any one member may pay for what all of them share, such as templates or the start of LTO.
	const commonGuess = 0.02
	common := Term{Name: "common", Groups: []Group{{Units: inside.All(), Weight: 1}}, Expect: commonGuess}
	inside.Terms = append(slices.Clone(inside.Terms), common)
	return inside
}
