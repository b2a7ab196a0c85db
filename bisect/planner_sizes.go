package bisect

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// The steps that link by size: no unit, all of them, or a random fraction.

// baseline times the empty link twice.
func (v *view) baseline() []Request {
	// An empty link is of no use unless minLeft of a full link remains for the libraries.
	const wanted, minLeft = 2, 0.2
	have := len(lists.Where(v.trials, func(t Trial) bool { return t.Purpose == Control && !t.Imported }))
	return v.afford(slices.Repeat([]Request{v.control(true)}, max(wanted-have, 0)), minLeft*v.full)
}

// realLink times the user's own command. A first time far above the survey's, which was traced and
// cold, is probably a stall; it would pass for search, so it gets a second.
func (v *view) realLink() []Request {
	const stalled = 1.5
	if v.problem.Broken || (v.lean && surveyIsSample(v.problem, v.trials)) {
		return nil
	}
	first := slices.IndexFunc(v.trials, func(t Trial) bool { return t.Purpose == Real })
	suspect := v.count(Real) == 1 && v.trials[first].Seconds >= stalled*v.problem.Scale
	if first >= 0 && (!suspect || v.budget < confirmFrom) {
		return nil
	}
	var reserve float64
	if first < 0 {
		reserve = -v.margin
	}
	return v.afford([]Request{v.request(Real, v.problem.All())}, reserve)
}

// realAfterFull times the real link as soon as any trial of all units has shown that the survey cannot stand
// for it. The link may be nearly all search, and then no unit is worth another trial.
func (v *view) realAfterFull() []Request {
	if !slices.ContainsFunc(v.trials, v.problem.isFullLink) {
		return nil
	}
	return v.realLink()
}

// fullLink links all units, unless that has been done.
func (v *view) fullLink() []Request {
	if v.problem.Broken || v.linkedAll() {
		return nil
	}
	return v.afford([]Request{v.request(Full, v.problem.All())}, 0)
}

// linkedAll reports whether all units were linked pinned, for the model or as half of a confirming pair.
func (v *view) linkedAll() bool {
	return v.count(Full) > 0 || v.tried(Confirm, v.problem.All())
}

// growth links random subsets of middling size: first nested ones without the culprits, then, while the exponent is
// imprecise, ones with them.
func (v *view) growth() []Request {
	// A subset is linked for every linksForSubset of the budget, at most.
	const linksForSubset, sharpExponent = 4, 0.12
	have := v.count(Growth)
	if v.problem.Units < minForGrowth || float64(have) >= v.budget/linksForSubset {
		return nil
	}
	if have > 0 && (v.lean || v.post.Exponent().HalfWidth() < sharpExponent) {
		return nil
	}
	culprits := v.shares.Culprits()
	rest := v.shuffled(v.problem.Without(culprits))
	part := func(fraction float64) []int { return rest[:int(math.Ceil(fraction*float64(len(rest))))] }
	batch := []Request{v.request(Growth, part(0.5)), v.request(Growth, part(0.25))}
	if isOddPair(have) {
		batch[0] = v.request(Growth, slices.Concat(part(0.4), culprits))
		batch[1] = v.request(Growth, part(0.6))
	}
	return v.withControls(v.afford(batch, v.reserve()))
}
