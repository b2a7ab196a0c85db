package fit

import (
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

const (
	// CulpritShare is the fraction of its phase that a culprit firmly exceeds.
	CulpritShare = 0.02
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

// A culpritRule judges one draw at a time.
type culpritRule struct {
	own, background []int
	// jointLoss is indexed by term, then by unit. It is nil for a term that is no interaction.
	jointLoss [][]float64
}

func newCulpritRule(p *model.Problem, termLoss [][]float64) culpritRule {
	r := culpritRule{own: model.Without(p.Units, p.Background), background: p.Background}
	r.jointLoss = make([][]float64, len(p.Terms))
	for k, term := range p.Terms {
		if term.Joint {
			r.jointLoss[k] = termLoss[k]
		}
	}
	return r
}

// joint is the cost of the interactions that need a unit.
func (r culpritRule) joint(d *model.Draw, u int) (seconds float64) {
	for k, loss := range r.jointLoss {
		if loss != nil {
			seconds += d.Terms[k] * loss[u]
		}
	}
	return seconds
}

func (r culpritRule) culprits(d *model.Draw, shares []float32) (culprits []int) {
	full := d.Seconds()
	empty := d.Fixed
	for _, u := range r.background {
		empty += float64(shares[u])
	}
	for _, u := range r.background {
		share := float64(shares[u])
		if share > dominantShare*full && share > backgroundLead*(empty-share) {
			culprits = append(culprits, u)
		}
	}
	typical, second := r.middleAndSecond(shares)
	for _, u := range r.own {
		share := float64(shares[u])
		matters := share > CulpritShare*full && share > lostInEmpty*empty
		dominates := share > dominantShare*full && share > dominantLead*second
		if matters && (dominates || share > timesTypical*typical || r.joint(d, u) > dominantJoint*full) {
			culprits = append(culprits, u)
		}
	}
	return culprits
}

// middleAndSecond gives the lower median, so that of two libraries one can stand out, and the second
// largest share. Both are 0 for a single library.
func (r culpritRule) middleAndSecond(shares []float32) (middle, second float64) {
	if len(r.own) < 2 {
		return 0, 0
	}
	sorted := make([]float32, len(r.own))
	for i, u := range r.own {
		sorted[i] = shares[u]
	}
	slices.Sort(sorted)
	return float64(sorted[(len(sorted)-1)/2]), float64(sorted[len(sorted)-2])
}
