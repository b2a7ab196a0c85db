package bisect

import "slices"

const (
	// A unit that is not named leaves the verdict open if it has this chance of being a culprit.
	possibleCulprit = 0.15
	// It does not if its fraction is known to within atThreshold of itself, or is under smallShare beside a culprit.
	// Then it lies at the threshold, where noise decides under any budget.
	atThreshold, smallShare = 0.2, 3 * culpritShare
	// So many culprits may be expected among the units that were never linked alone.
	maxHidden = 0.25
	// A culprit's fraction is wanted to within maxCulpritWidth of itself.
	maxCulpritWidth = 0.4
	// The search and the unplaced time together change the verdict from largeRest of the link.
	largeRest = 0.25
	// What patience full links have left in doubt, more seldom decide: a fit that has not settled, or a rest of under
	// hugeRest.
	patience, hugeRest = 6, 0.4
)

// relativeWidth is the half-width of the interval as a part of the value.
func relativeWidth(e Estimate) float64 { return e.HalfWidth() / e.Value }

// isFirm is the rule for stopping early: more trials would name the same culprits, but for those at the threshold. It
// reads only the trials so far, so the stopping rule is ignorable: it does not change the posterior.
func isFirm(a *Answer) bool {
	isEarly := a.Spent.FullLinks < patience
	if a.Confirmation.Verdict == Disagrees || (isEarly && !a.Sampling.Settled()) || restIsOpen(a, isEarly) {
		return false
	}
	namesSome := slices.ContainsFunc(a.Shares, func(s Share) bool { return s.Culprit })
	var hidden float64
	for _, s := range a.Shares {
		if shareIsOpen(s, namesSome) {
			return false
		}
		if !s.Measured && s.Fraction.High > smallShare {
			hidden += s.CulpritChance
		}
	}
	return hidden < maxHidden
}

// isFirm does not hold against a verdict what a search has given up on. It is for a view that wants no trial.
func (v *view) isFirm(a *Answer) bool {
	searched := *a
	if v.count(Hunt) > 0 && !v.problem.Broken {
		searched.Unattributed = Estimate{}
	}
	return isFirm(&searched)
}

// shareIsOpen reports whether more trials should decide about a unit. Where no culprit is named, even one
// at the threshold makes the difference between a culprit and none.
func shareIsOpen(s Share, namesSome bool) bool {
	const likely = 0.7
	width := relativeWidth(s.Fraction)
	switch {
	case s.Culprit:
		return s.Fraction.Value > smallShare && width > maxCulpritWidth
	case s.CulpritChance < possibleCulprit:
		return false
	}
	undecided := s.CulpritChance > likely || width > atThreshold
	return undecided && (!namesSome || s.Fraction.Value > smallShare)
}

// restIsOpen reports whether much of the link is no unit's, and is not firmly the search's or a flag's either.
func restIsOpen(a *Answer, isEarly bool) bool {
	open := a.Search.Value + a.Unattributed.Value - max(a.Search.Low, 0)
	limit := hugeRest
	if isEarly {
		limit = largeRest
	}
	return open > limit*a.Seconds.Value && !flagsExplain(a.Flags, open)
}
