package check

import (
	"fmt"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// next chooses the link to check. It is nil once the verdict needs no more, or the budget covers none.
func (c *WholeCheck) next() *changedLink {
	candidates := c.candidates()
	if suspect := best(candidates, c.sizeSuspicion); suspect != nil {
		return suspect
	}
	if len(c.obstacles) > 0 && c.verdict() == Pass {
		return nil
	}
	if c.verdict() != Pass || len(c.unknown()) > 0 {
		return c.mostInformative(candidates)
	}
	// A library may cost more in one link than in the others. So while most of the budget is left, a pass is tried on
	// links of other kinds.
	const maxChecks, partKept = 12, 0.6
	if len(c.findings.Checked) >= maxChecks || c.left() < partKept*(c.allowed()-c.onUnbuilt) {
		return nil
	}
	return c.mostUnlike(candidates)
}

// startOver prepares to check the links again, each against half its earlier part of the limit. That is for where each
// check has stopped at a verdict of its own, their sum has none, and most of the budget is left.
func (c *WholeCheck) startOver() bool {
	const maxRestarts, costRatio = 3, 4
	isOpen := c.verdict() == Undecided && c.gap() == ""
	if !isOpen || c.restarts == maxRestarts || c.left() < costRatio*c.checked.QuietSeconds() {
		return false
	}
	c.restarts++
	c.sizeLimits, c.findings.Checked = nil, nil
	for _, l := range c.paired {
		l.checked = false
	}
	for _, d := range c.differences {
		d.observations = nil
	}
	return true
}

// candidates lists the links that have had no check, and for which the budget covers one.
func (c *WholeCheck) candidates() []*changedLink {
	// A check of one link needs two surveys, a pair of full links, and small ones.
	const minLinks = 5
	left := c.left()
	return lists.Where(c.paired, func(l *changedLink) bool {
		seconds := c.view.MeanOf(l.Head)
		return !l.checked && len(l.parts) > 0 && seconds > 0 && minLinks*seconds <= left
	})
}

// best finds the link that is worth most, or nil if none is worth anything.
func best(links []*changedLink, worth func(*changedLink) float64) (found *changedLink) {
	var most float64
	for _, l := range links {
		if w := worth(l); w > most {
			found, most = l, w
		}
	}
	return found
}

// mostInformative finds the link whose differences are most uncertain, for its cost.
func (c *WholeCheck) mostInformative(candidates []*changedLink) *changedLink {
	uncertainty := map[*summedDifference]float64{}
	for _, d := range c.differences {
		uncertainty[d] = c.estimate(d).HalfWidth()
	}
	return best(candidates, func(l *changedLink) float64 {
		if slices.ContainsFunc(l.parts, func(p part) bool { return p.sum.isBlocked }) {
			return 0
		}
		worth := lists.Sum(l.parts, func(p part) float64 {
			usual := weightOf(p.sum.Load) / float64(p.sum.links)
			own := uncertainty[p.sum]
			if c.showsUnknown(p) {
				own += c.view.Mean()
			}
			return own * weightOf(p.Load) / usual
		})
		return worth / math.Sqrt(c.view.MeanOf(l.Head))
	})
}

// mostUnlike finds an outlier, or else the slowest link of a kind that no check has had.
func (c *WholeCheck) mostUnlike(candidates []*changedLink) *changedLink {
	isChecked := map[string]bool{}
	for _, l := range c.paired {
		if l.checked {
			isChecked[c.kindOf(l)] = true
		}
	}
	return best(candidates, func(l *changedLink) float64 {
		switch {
		case l.isOutlier:
			return c.view.Mean() + c.view.MeanOf(l.Head)
		case isChecked[c.kindOf(l)]:
			return 0
		}
		return c.view.MeanOf(l.Head)
	})
}

// kindOf is equal for links that have the same flags and differences, and name the same libraries but for their own
// objects.
func (c *WholeCheck) kindOf(l *changedLink) string {
	forecast := c.Head.Forecast
	var kind []byte
	for _, p := range l.parts {
		kind = fmt.Append(kind, keyOf(p.Load))
	}
	for _, s := range forecast.Links[l.Head].Steps {
		family := forecast.Families[s.Family]
		kind = fmt.Append(kind, s.Family, s.Class, s.Scripts)
		for _, load := range s.Loads {
			if u := family.Loads[load].Library; !family.Libraries[u].Permanent {
				kind = fmt.Append(kind, " ", u)
			}
		}
	}
	return string(kind)
}
