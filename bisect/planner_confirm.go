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
	switch {
	case !v.canConfirm():
		return 0
	case v.lean && v.hasSpareWorkers():
		return 1
	// A small pair that has been linked is not followed by a full one.
	case v.lean && v.fullPairMayDecide() && (v.count(Confirm) > 0 || (v.count(Recheck) == 0 && !v.isPending(Recheck))):
		return 1
	case v.lean:
		return 0
	// One pair is enough for a saving that is twice its margin.
	case v.logSaving() > 2*verdictErrors*v.post.PairSpread():
		return max(1, int(v.budget/referenceBudget))
	}
	return max(1, int(v.budget/linksForPair))
}

func (v *view) canConfirm() bool {
	return v.budget >= confirmFrom && v.mode()&fresh != 0 && v.canRunLargeLinks() && v.canLeaveOutACulprit()
}

// logSaving is the log of the full link's time over that without the culprits.
func (v *view) logSaving() float64 {
	return math.Log(v.post.MeanTime(v.problem.All()) / v.post.MeanTime(v.problem.Without(v.shares.Culprits())))
}

// fullPairMayDecide reports whether one will probably tell the saving from none.
func (v *view) fullPairMayDecide() bool {
	const caution = 1.5
	return v.logSaving() > caution*verdictErrors*v.post.FarPairSpread()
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
	// A cluster may give the halves to different machines, unless they are in one batch.
	if v.lean && v.lanes == 0 && v.count(Confirm) == 0 && (v.count(Full) > 0 || v.isPending(Full)) {
		return pair[:1]
	}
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
	pairs := pairsOf(v.post, v.trials, Confirm)
	large := lists.Where(v.shares.Culprits(), func(u int) bool { return v.shares.Mean[u] > smallShare*v.full })
	if len(pairs) > 0 && containsAny(pairs[0].without.Asked(), large) {
		return nil
	}
	return pairs
}

func (v *view) pairsLeft() int {
	// One half of a pair may have ended before the other.
	if v.isPending(Confirm) || (v.isPending(Full) && v.count(Confirm) > 0) {
		return 0
	}
	// Pairs that failed to link count too, or they would be asked for without end.
	return min(v.pairsWanted()-len(v.currentPairs()), 2*v.pairsWanted()-(v.count(Confirm)+1)/2)
}

// reserve is the time, in seconds, that is not for sharpening the answer: what the closing trials
// will need, and what a run that reuses trials leaves unspent.
func (v *view) reserve() float64 {
	var seconds float64
	if left := v.pairsLeft(); left > 0 {
		seconds = (float64(left) + overrun - 1) * expectedSeconds(v.pair()) * reserveMargin
	}
	// Where a lean run wants no full pair, it still wants one large link and a small pair.
	if v.mode() == lean && v.canConfirm() && v.pairsWanted() == 0 && !v.hasLargeLink() {
		seconds = 2 * v.full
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
		if pair := v.pair(); len(v.afford(pair, -credit)) == len(pair) {
			return pair
		}
	}
	if v.secondReal() {
		return v.afford([]Request{v.request(Real, v.problem.All())}, 0)
	}
	return nil
}

// recheck links the culprits with random other units of a part of their cost, and then those others alone. It follows
// full pairs that point the right way, but cannot tell the saving from none. A lean run does not wait for that.
func (v *view) recheck() []Request {
	// The final fit may find a little more noise than this one.
	const caution = 1.2
	pairs := pairsOf(v.post, v.trials, Confirm)
	if len(pairs) == 0 {
		isComing := v.fullPairMayDecide() || v.isPending(Confirm) || (v.count(Confirm) > 0 && v.isPending(Full))
		canWait := isComing && !v.hasSpareWorkers()
		if !v.lean || !v.canConfirm() || canWait || v.count(Recheck) > 0 {
			return nil
		}
		return v.smallPair(v.shares.Culprits())
	}
	saving, margin := measuredSaving(v.post, pairs)
	// A pair that failed to link is not asked for again.
	tried := slices.ContainsFunc(v.trials, func(t Trial) bool {
		return t.Purpose == Recheck && (v.lean || t.Batch > pairs[len(pairs)-1].with.Batch)
	})
	if v.pairsLeft() > 0 || tried || saving <= 0 || saving > caution*margin {
		return nil
	}
	return v.smallPair(pairs[0].removed())
}

// smallPair is nil if not even that could tell the saving from none.
func (v *view) smallPair(culprits []int) []Request {
	const othersPart = 0.4
	var others []int
	room := othersPart*v.shares.Sum(culprits...).Value - v.fixed
	for _, u := range v.shuffled(v.problem.Without(culprits)) {
		// Growth may make many cheap units dear.
		if v.shares.Mean[u] < room && 3*len(others) < v.problem.Units {
			others = append(others, u)
			room -= v.shares.Mean[u]
		}
	}
	pair := []Request{v.request(Recheck, others), v.request(Recheck, slices.Concat(others, culprits))}
	isInNoise := math.Log(pair[1].Expect/pair[0].Expect) < verdictErrors*v.post.PairSpread()
	if isInNoise || len(v.afford(pair, 0)) < len(pair) {
		return nil
	}
	return pair
}

// secondOpinion repeats a pair that disagrees. One in twenty does by chance, and the thorough steps cost far more.
func (v *view) secondOpinion(a *Answer) []Request {
	purpose, maxLinks := Recheck, 6
	if a.Confirmation.Recheck == nil {
		purpose, maxLinks = Confirm, 3
	}
	pairs := pairsOf(v.post, v.trials, purpose)
	if a.Confirmation.Verdict != Disagrees || v.count(purpose) >= maxLinks {
		return nil
	}
	pair := []Request{v.request(purpose, pairs[0].with.Asked()), v.request(purpose, pairs[0].without.Asked())}
	if len(v.afford(pair, 0)) < len(pair) {
		return nil
	}
	return v.inLanes(pair, v.lanes)
}
