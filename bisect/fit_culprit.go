package bisect

import (
	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

const (
	// culpritShare is the fraction of its phase that a culprit firmly exceeds.
	culpritShare = 0.02
	// timesTypical keeps twenty equal libraries of 5% each from all being named.
	timesTypical = 3.5
	// Among a few libraries none can be far above the median. One dominates if it has
	// dominantShare of the phase, and dominantLead times the next one's share.
	dominantShare, dominantLead = 0.3, 1.25
	// Shares split an interaction among its sides, which hides a library that is in every one of them.
	// So one also dominates if dominantJoint of the phase is interactions that need it.
	dominantJoint = 0.4
	// A unit that costs under this part of an empty link is no culprit: removing it would hardly show.
	lostInEmpty = 0.5
	// A unit that comes with any link is part of what a user would call an empty one, unless it
	// takes backgroundLead times the rest of that.
	backgroundLead = 3.0
)

// culpritsIn applies the rule for a culprit to one draw. own lists the units that are not in the background.
func culpritsIn(d *model.Draw, shares []float32, own []int) (culprits []int) {
	full := d.Seconds()
	background := d.Shape.Problem.Background
	empty := d.Fixed + model.Sum(shares, background)
	for _, u := range background {
		share := float64(shares[u])
		if share > dominantShare*full && share > backgroundLead*(empty-share) {
			culprits = append(culprits, u)
		}
	}
	for _, u := range own {
		share := float64(shares[u])
		if matters := share > culpritShare*full && share > lostInEmpty*empty; !matters {
			continue
		}
		others := len(own) - 1
		dominates := share > dominantShare*full && countBelow(shares, own, share/dominantLead) == others
		// What is typical is the lower median, so that of two libraries one can stand out.
		standsOut := others == 0 || countBelow(shares, own, share/timesTypical) > others/2
		if dominates || standsOut || jointCost(d, u) > dominantJoint*full {
			culprits = append(culprits, u)
		}
	}
	return culprits
}

// jointCost is the cost of the interactions that need a unit.
func jointCost(d *model.Draw, u int) (seconds float64) {
	for k, term := range d.Shape.Problem.Terms {
		if term.Joint {
			seconds += d.Terms[k] * d.Shape.TermLoss[k][u]
		}
	}
	return seconds
}

func countBelow(shares []float32, units []int, limit float64) (count int) {
	for _, u := range units {
		if float64(shares[u]) < limit {
			count++
		}
	}
	return count
}
