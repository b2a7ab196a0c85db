package bisect

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
)

const (
	// A confirming pair is run for every linksForPair of the budget, and the real link timed for every
	// linksForReal, but at least twice.
	linksForPair, linksForReal = 7, 10
	// The time that is kept back for the pairs allows for the estimate of a full link to rise by this factor.
	reserveMargin = 1.05
	// A first pair may use this part of the budget beyond what is left.
	firstPairCredit = 0.05
)

// pairsWanted is the number of confirming pairs that the budget should cover.
func (v *view) pairsWanted() int {
	if v.budget < confirmFrom || v.mode()&fresh == 0 || v.problem.Broken || !v.canLeaveOutACulprit() {
		return 0
	}
	if v.lean {
		return 1
	}
	// One pair is enough for a saving that is twice its margin.
	spread := v.post.PairSpread()
	without := v.post.MeanTime(v.problem.Without(v.shares.Culprits()))
	if math.Log(v.full/without) > 2*verdictErrors*spread {
		return max(1, int(v.budget/referenceBudget))
	}
	return max(1, int(v.budget/linksForPair))
}

// canLeaveOutACulprit is false if there is no culprit, or if trials have shown that the other units need every one of
// them in order to link.
func (v *view) canLeaveOutACulprit() bool {
	culprits := v.shares.Culprits()
	return slices.ContainsFunc(culprits, func(u int) bool {
		return !slices.ContainsFunc(v.trials, func(t Trial) bool {
			return slices.Contains(t.Added, u) && !containsAny(t.Asked(), culprits)
		})
	})
}

// secondReal says whether the real link should be timed once more, at the end.
func (v *view) secondReal() bool {
	wanted := math.Max(2, v.budget/linksForReal)
	return v.wantsPrecision() && !v.problem.Broken && float64(v.count(Real)) < wanted
}

// pair is the link without the culprits and the full one. Their order alternates,
// so that a steady drift favours neither.
func (v *view) pair() []Request {
	without := v.problem.Without(v.shares.Culprits())
	// A library near the threshold may come and go between fits; the pairs of one
	// run must all leave out the same ones.
	if pairs := v.currentPairs(); len(pairs) > 0 {
		without = pairs[0].without.Asked()
	}
	pair := []Request{v.request(Confirm, without), v.request(Confirm, v.problem.All())}
	if isOddPair(v.count(Confirm)) {
		slices.Reverse(pair)
	}
	return pair
}

// isOddPair reports whether the pair that follows so many trials has an odd number, counting from 0.
func isOddPair(before int) bool { return before/2%2 == 1 }

// currentPairs lists the confirming pairs so far. It is nil if a large culprit has since been found among the units
// that they linked as free of culprits.
func (v *view) currentPairs() []confirmingPair {
	pairs := pairsOf(v.trials, Confirm)
	large := lists.Where(v.shares.Culprits(), func(u int) bool { return v.shares.Mean[u] > smallShare*v.full })
	if len(pairs) > 0 && containsAny(pairs[0].without.Asked(), large) {
		return nil
	}
	return pairs
}

func (v *view) pairsLeft() int {
	// Pairs that failed to link count too, or they would be asked for without end.
	return min(v.pairsWanted()-len(v.currentPairs()), 2*v.pairsWanted()-v.count(Confirm)/2)
}

// reserve is the time, in seconds, that is not for sharpening the answer: what the closing trials
// will need, and what a run that reuses trials leaves unspent.
func (v *view) reserve() float64 {
	var seconds float64
	if left := v.pairsLeft(); left > 0 {
		seconds = (float64(left) + overrun - 1) * expectedSeconds(v.pair()) * reserveMargin
	}
	if v.secondReal() {
		seconds += v.full * overrun
	}
	if v.reused {
		seconds = math.Max(seconds, (v.budget-v.reuseBudget())*v.full)
	}
	return seconds
}

// confirm runs the confirming pairs, and then the real link once more.
func (v *view) confirm() []Request {
	if v.pairsLeft() > 0 {
		// The estimate of a full link has moved since the reserve was set aside. A first pair
		// may use some of the budget's margin, or it would often be lost for a few percent.
		var credit float64
		if v.count(Confirm) == 0 {
			credit = firstPairCredit * v.budget * v.full
		}
		if pair := v.afford(v.pair(), -credit); len(pair) == 2 {
			return pair
		}
	}
	if v.secondReal() {
		return v.afford([]Request{v.request(Real, v.problem.All())}, 0)
	}
	return nil
}

// recheck follows full pairs that point the right way, but cannot tell the saving from none. It links the
// culprits with random other units of half their cost, and then those others alone.
func (v *view) recheck() []Request {
	// The final fit may find a little more noise than this one.
	const caution = 1.2
	const othersPart = 0.5
	pairs := pairsOf(v.trials, Confirm)
	if len(pairs) == 0 || v.pairsLeft() > 0 {
		return nil
	}
	saving, margin := measuredSaving(pairs, v.post.PairSpread())
	culprits := pairs[0].removed()
	// A pair that failed to link is not asked for again.
	tried := slices.ContainsFunc(v.trials, func(t Trial) bool {
		return t.Purpose == Recheck && t.Batch > pairs[len(pairs)-1].with.Batch
	})
	if tried || saving <= 0 || saving > caution*margin {
		return nil
	}
	var others []int
	room := othersPart*v.shares.Sum(culprits...).Value - v.fixed
	for _, u := range v.shuffled(v.problem.Without(culprits)) {
		if v.shares.Mean[u] < room {
			others = append(others, u)
			room -= v.shares.Mean[u]
		}
	}
	pair := []Request{v.request(Recheck, others), v.request(Recheck, slices.Concat(others, culprits))}
	if math.Log(pair[1].Expect/pair[0].Expect) < margin || len(v.afford(pair, 0)) < len(pair) {
		return nil
	}
	return pair
}
