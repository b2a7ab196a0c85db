// Package model is the cost formula. A link of the set S takes
//
//	fixed + Σ cost[i] + growth·x(S)^power + Σ term[k]·fraction[k](S) + gap·nearFull(S)
//
// and the user's real command pays for its search as well. x(S) is the set's fraction of one driving
// feature, or of the cost itself. The gap is what the model cannot place, and only sets of nearly all
// units pay it.
//
// Costs.Time is the formula. The sampler and every reported figure go through it.
package model

import "github.com/linkbisect/linkbisect/bisect/internal/fastmath"

// Costs are the parts of the formula that belong to no single unit, all in one unit of time.
type Costs struct {
	Fixed, Gap, Search float64
	// Growth is what a link pays where its driver is 1.
	Growth, Power float64
	// Terms holds the full size of each of the problem's.
	Terms []float64
}

// A Load is what one link holds, as the formula sees it.
type Load struct {
	// Linear is the sum of its units' costs.
	Linear float64
	// Driver is x(S).
	Driver float64
	// Terms holds the fraction of each term that it pays, and NearFull that of the gap.
	Terms    []float64
	NearFull float64
	// Real says that it is the user's own command.
	Real bool
}

// Time is the formula.
func (c *Costs) Time(l Load) float64 {
	return c.Overhead(&l) + l.Linear + Grown(c.Growth, l.Driver, c.Power)
}

// Overhead is the part of Time that does not follow from the units' costs. The sampler keeps it, and
// Grown, from one move to the next.
func (c *Costs) Overhead(l *Load) float64 {
	time := c.Fixed + c.Gap*l.NearFull
	for k, fraction := range l.Terms {
		time += c.Terms[k] * fraction
	}
	if l.Real {
		time += c.Search
	}
	return time
}

// Grown is the part of Time that is growth.
func Grown(growth, driver, power float64) float64 {
	if driver <= 0 {
		return 0
	}
	return growth * fastmath.Pow(driver, power)
}
