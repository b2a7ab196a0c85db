package bisect

import (
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/fit"
)

const (
	// A unit with possibleCulprit's chance of being a culprit, that is not yet one, leaves the verdict open.
	possibleCulprit = 0.15
	// It does not if its fraction is known to within atThreshold of itself, or is firmly under smallShare.
	// Then it lies at the threshold, where noise decides under any budget.
	atThreshold, smallShare = 0.2, 3 * fit.CulpritShare
	// So many culprits may be expected among the units that were never linked alone.
	maxHidden = 0.25
	// A culprit's fraction is wanted to within vagueCulprit of itself.
	vagueCulprit = 0.4
	// The search and the unplaced time together change the verdict from largeRest of the link.
	largeRest = 0.25
	// A possible culprit is linked alone up to so many times before anything costlier is tried.
	settlingLinks = 3
)

// leanCopy is the view of a run that stops when its verdict is firm. It wants only what a verdict needs.
func (v *view) leanCopy() *view {
	lean := *v
	lean.lean = true
	return &lean
}

// settle repeats the lone links of the units that may or may not be culprits, and of vague culprits.
func (v *view) settle() []Request {
	// This fit is a sketch, so it asks for more than the final one will.
	const sure, caution = 0.995, 0.75
	var batch []Request
	for _, u := range v.notables() {
		chance := v.shares.Culprit[u]
		settled := chance > sure && vagueness(v.shares.Fraction(u)) < caution*vagueCulprit
		if chance > possibleCulprit && !settled && v.alone[u] < settlingLinks {
			batch = append(batch, v.request(Repeat, []int{u}))
		}
	}
	return v.mix(v.afford(batch, v.reserve()))
}

func vagueness(e Estimate) float64 { return e.HalfWidth() / e.Value }

// isFirm is the rule for stopping early: more trials would name the same culprits, but for those at the
// threshold. It reads only the fit, and no posterior depends on why its trials ended, so the intervals hold.
func isFirm(a *Answer) bool {
	if a.Confirmation.Verdict == Disagrees || !a.Sampling.Settled() || restIsOpen(a) {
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

// shareIsOpen reports whether more trials should decide about a unit. Where no culprit is named, even one
// at the threshold makes the difference between a culprit and none.
func shareIsOpen(s Share, namesSome bool) bool {
	const likely = 0.7
	vague := vagueness(s.Fraction)
	switch {
	case s.Culprit:
		return s.Fraction.Value > smallShare && vague > vagueCulprit
	case s.CulpritChance < possibleCulprit:
		return false
	case !namesSome:
		return s.CulpritChance > likely || vague > atThreshold
	}
	return s.Fraction.Value > smallShare && (s.CulpritChance > likely || vague > atThreshold)
}

// restIsOpen reports whether much of the link is no unit's, and is not firmly the search either.
func restIsOpen(a *Answer) bool {
	whole := a.Seconds.Value
	return a.Search.Value+a.Unattributed.Value-max(a.Search.Low, 0) > largeRest*whole
}
