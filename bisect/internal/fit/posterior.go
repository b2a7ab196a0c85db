// Package fit fits the cost model to trials, and reads figures off the fit.
//
// Every reported quantity is a function of one draw, so all intervals come from one joint
// distribution, and choosing trials by earlier results biases none.
package fit

import (
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/chains"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

// A Posterior is a set of draws of the cost model.
type Posterior struct {
	Shape *model.Shape
	Draws []model.Draw
	// Sampling is zero after a Sketch.
	Sampling chains.Diagnostics
}

// Each evaluates a quantity in every draw.
func (p *Posterior) Each(f func(*model.Draw) float64) []float64 {
	values := make([]float64, len(p.Draws))
	for i := range p.Draws {
		values[i] = f(&p.Draws[i])
	}
	return values
}

// Chance is the fraction of draws in which a claim holds.
func (p *Posterior) Chance(claim func(*model.Draw) bool) float64 {
	var n int
	for i := range p.Draws {
		if claim(&p.Draws[i]) {
			n++
		}
	}
	return float64(n) / float64(len(p.Draws))
}

// Time returns the function that predicts a pinned link of the units.
func (p *Posterior) Time(units []int) func(*model.Draw) float64 {
	set := p.Shape.Set(units)
	return func(d *model.Draw) float64 { return d.Predict(d.Load(set)) }
}

// Explained is like Time, without any of the gap.
func (p *Posterior) Explained(units []int) func(*model.Draw) float64 {
	set := p.Shape.Set(units)
	set.NearFull = 0
	return func(d *model.Draw) float64 { return d.Predict(d.Load(set)) }
}

// Additive is like Explained, without any growth either.
func (p *Posterior) Additive(units []int) func(*model.Draw) float64 {
	set := p.Shape.Set(units)
	return func(d *model.Draw) float64 {
		load := d.Load(set)
		load.Driver, load.NearFull = 0, 0
		return d.Predict(load)
	}
}

// Driver is the feature that growth follows, or -1 when none may.
func (p *Posterior) Driver() int {
	if len(p.Shape.Drivers) == 0 {
		return -1
	}
	votes := make([]int, len(p.Shape.Drivers)+1)
	for i := range p.Draws {
		votes[p.Draws[i].Driver]++
	}
	votes = votes[:len(p.Shape.Drivers)]
	// Features that rise together win by chance, so only a clear winner displaces the first.
	const decisive = 0.75
	if top := slices.Max(votes); float64(top) > decisive*float64(len(p.Draws)) {
		return p.Shape.Drivers[slices.Index(votes, top)]
	}
	return p.Shape.Drivers[0]
}
