package bisect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// The steps for a link that has not been seen to end: beside its survey, or once that has run out of time.

// knowsScale reports whether any trial has shown what units cost.
func (v *view) knowsScale() bool { return !v.problem.Unfinished || v.post.canConvict() }

// canRunLargeLinks is false while a link of all units might keep a worker until the deadline.
func (v *view) canRunLargeLinks() bool {
	isRisky := v.problem.Unfinished && v.hasDeadline() && (v.count(Growth) < 2 || v.isTooLong())
	return !v.problem.Broken && !isRisky
}

// isTooLong reports whether the real link will probably not end in time.
func (v *view) isTooLong() bool {
	isLate := v.knowsScale() && v.full > v.problem.atLeast+v.secondsLeft
	return v.problem.Unfinished && (v.problem.Broken || isLate)
}

// pilot links the cheapest few groups of a partition. Until then, no guess of their cost is worth heeding.
func (v *view) pilot() []Request {
	const minGroups, maxGroups = 2, 4
	if !v.problem.Unfinished || v.count(Partition) > 0 || v.secondsLeft <= 0 {
		return nil
	}
	groups := v.split(Partition, v.problem.Without(v.dominant()), maxParts)
	count := min(max(v.freeWorkers(), minGroups), maxGroups, len(groups))
	return groups[len(groups)-count:]
}

// dominant lists the units of an Unfinished link that may each be most of it, and that can be taken apart.
func (v *view) dominant() []int {
	const minSize = 0.35
	if !v.problem.Unfinished || v.within != nil {
		return nil
	}
	sizes := v.problem.sizes()
	return lists.Where(v.problem.All(), func(u int) bool {
		return sizes[u] > minSize && v.alone[u] == 0 && v.problem.inside(u) != nil
	})
}

// dominantMembers takes those apart.
func (v *view) dominantMembers() []Request { return v.membersOf(v.dominant()) }

// heldBack lists the dominant units of which it is not yet known whether they can be linked. Their members show that,
// and so may the survey. With workers to spare and no deadline, nothing is lost by trying.
func (v *view) heldBack() []int {
	switch {
	case v.hasSpareWorkers() && !v.hasDeadline():
		return nil
	case v.isSurveying && v.hasDeadline():
		return v.dominant()
	}
	return lists.Where(v.dominant(), func(u int) bool {
		isWithin := func(batch []Request) bool { return isSameScope(batch[0].Within, &u) }
		return slices.ContainsFunc(v.pending, isWithin) || len(v.membersOf([]int{u})) > 0
	})
}

// climbs reports whether random subsets must grow step by step, since a large one might never end.
func (v *view) climbs() bool {
	return v.problem.Unfinished && (v.problem.Broken || v.hasDeadline() || v.within != nil)
}

// climb links a random subset of twice the size of the last, or else the largest that the time allows.
func (v *view) climb() []Request {
	const first, last, maxSubsets, shrink = 1.0 / 8, 0.5, 8, 0.8
	// Below this exponent, a larger subset would tell nothing new.
	const nearlyLinear = 1.3
	if !v.climbs() || v.problem.Units < minForGrowth || v.count(Growth) >= maxSubsets || v.count(Partition) == 0 {
		return nil
	}
	var reached float64
	for _, t := range v.trials {
		if t.Purpose == Growth && t.Timed() {
			reached = max(reached, float64(len(t.Asked()))/float64(v.problem.Units))
		}
	}
	isLinear := reached >= 2*first && v.problem.ladder == nil && v.post.Exponent().Value < nearlyLinear
	if !v.problem.Broken && (reached >= last || (isLinear && !v.isTooLong())) {
		return nil
	}
	order := v.shuffled(v.problem.Without(slices.Concat(v.dominant(), v.outsized())))
	for fraction := min(max(2*reached, first), (1+reached)/2); fraction > reached/2; fraction *= shrink {
		units := order[:min(int(math.Ceil(fraction*float64(v.problem.Units))), len(order))]
		if len(units) < 2 {
			break
		}
		// An extrapolation errs by a factor, so the time must cover more than its mean.
		r := v.request(Growth, units)
		r.Expect = math.Sqrt(r.Expect * v.post.Estimate(v.post.Time(units)).High)
		if steep := v.problem.ladder; steep != nil {
			r.Expect = max(r.Expect, steep.secondsOf(len(units)))
		}
		if batch := v.afford([]Request{r}, 0); len(batch) > 0 {
			return v.withControls(batch)
		}
	}
	return nil
}

// outsized lists the units that would take most of a subset's time by themselves, and so hide its growth.
func (v *view) outsized() []int {
	const minPart = 0.25
	alone := lists.Map(v.problem.All(), func(u int) float64 {
		return v.post.Mean(func(d *model.Draw) float64 { return float64(d.Cost[u]) })
	})
	all := floats.Sum(alone)
	return lists.Where(v.problem.All(), func(u int) bool { return alone[u] > minPart*all })
}

// tryShortcuts links once under each change that might let the real link end.
func (v *view) tryShortcuts() []Request {
	// With less time than this part of what the real link has had, none is begun.
	const minTime = 0.05
	if !v.isTooLong() || v.secondsLeft < minTime*v.problem.atLeast {
		return nil
	}
	// The subsets come first, and keep half of the workers.
	running := lists.Where(v.pending, func(batch []Request) bool { return batch[0].Purpose == Variant })
	if len(running) >= max(v.freeWorkers()/2, 1) {
		return nil
	}
	variants := v.problem.Variants
	for _, name := range slices.Concat(variants.Shortcuts, variants.Alternatives, variants.Ablations) {
		batch := v.variant([]string{name}, 0)
		isRunning := slices.ContainsFunc(running, func(other []Request) bool { return areAlike(other, batch) })
		if isRunning || len(variantTries(v.trials, batch[0].Changes)) > 0 {
			continue
		}
		if v.workers < 2 && v.hasDeadline() {
			batch[0].Limit = v.secondsLeft / 2
		}
		return batch
	}
	return nil
}
