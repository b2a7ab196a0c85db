package bisect

import (
	"math"
	"slices"
	"time"
)

// members takes each culprit apart, by the same steps as the phase itself.
func (v *view) members() []Request {
	// usualBudget is counted in lone links of the culprit.
	const usualBudget, maxTakenApart = 5.0, 4
	culprits := v.shares.Ranked(v.shares.Culprits())
	for _, u := range culprits[:min(len(culprits), maxTakenApart)] {
		inside := memberProblem(v.post, u)
		if inside == nil || v.imported(u) {
			continue
		}
		budget := usualBudget * math.Min(v.budget/referenceBudget, 2)
		sub := newView(inside, v.history, &u, budget, time.Time{}, v.seed, v.memberViews[u])
		v.memberViews[u] = sub
		sub.lean = v.lean
		sub.left.seconds = min(sub.left.seconds, v.left.seconds-v.reserve())
		if batch := sub.next(); len(batch) > 0 {
			for i := range batch {
				batch[i].Size *= sub.full / v.full
			}
			return batch
		}
	}
	return nil
}

// memberProblem returns the problem of a unit's members, or nil when the unit cannot be
// divided or costs too little alone for its members to be told apart.
func memberProblem(post *posterior, u int) *Problem {
	if post.problem.Inside == nil {
		return nil
	}
	alone := post.MeanTime([]int{u})
	const minOverEmpty = 1.5
	if alone < minOverEmpty*post.MeanTime(nil) {
		return nil
	}
	inside := post.problem.Inside(u)
	if inside == nil {
		return nil
	}
	inside.Scale = alone
	if inside.Units == 0 || inside.check(nil) != nil {
		return nil
	}
	// Any one member may pay for what all of them share, such as templates or the start of LTO.
	const commonGuess = 0.02
	common := Term{Name: "common", Groups: []Group{{Units: inside.All(), Weight: 1}}, Expect: commonGuess}
	inside.Terms = append(slices.Clone(inside.Terms), common)
	return inside
}
