package bisect

import (
	"github.com/linkbisect/linkbisect/bisect/internal/drift"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

// A posterior is a set of draws of the cost model. Every reported quantity is a function of one draw, so all
// intervals come from one joint distribution, and choosing trials by earlier results biases none.
type posterior struct {
	problem *Problem
	Shape   *model.Shape
	Draws   []model.Draw
	// Sampling is zero after a sketch.
	Sampling Sampling
}

// Each evaluates a quantity in every draw.
func (p *posterior) Each(f func(*model.Draw) float64) []float64 {
	values := make([]float64, len(p.Draws))
	for i := range p.Draws {
		values[i] = f(&p.Draws[i])
	}
	return values
}

// Estimate summarizes a quantity over the draws.
func (p *posterior) Estimate(f func(*model.Draw) float64) Estimate { return Summarize(p.Each(f)) }

// Mean is the value of that estimate.
func (p *posterior) Mean(f func(*model.Draw) float64) float64 { return p.Estimate(f).Value }

// Noise is the relative spread of one long trial.
func (p *posterior) Noise() float64 { return p.Mean(func(d *model.Draw) float64 { return d.Noise }) }

// PairSpread is the spread of the log ratio of two full links that run one after the other.
func (p *posterior) PairSpread() float64 {
	return p.Mean(func(d *model.Draw) float64 { return drift.PairSpread(d.Noise, d.Drift) })
}

// Rates gives the seconds that one of each feature costs.
func (p *posterior) Rates() []float64 {
	rates := make([]float64, len(p.problem.Features))
	for k := range rates {
		rates[k] = p.Mean(func(d *model.Draw) float64 { return d.Rates[k] })
	}
	return rates
}

// Savings returns, for each draw, what the full link gains when a unit goes with its exclusive dependencies.
func (p *posterior) Savings(u int) []float64 {
	removal := p.Shape.Removal(u)
	return p.Each(func(d *model.Draw) float64 { return d.Saving(removal) })
}

// Time returns the function that predicts a pinned link of the units.
func (p *posterior) Time(units []int) func(*model.Draw) float64 {
	set := p.Shape.Set(units)
	return func(d *model.Draw) float64 { return d.Predict(d.Load(set)) }
}

// MeanTime is the expected time of a pinned link of the units.
func (p *posterior) MeanTime(units []int) float64 { return p.Mean(p.Time(units)) }

// Explained is like Time, without any of the gap.
func (p *posterior) Explained(units []int) func(*model.Draw) float64 {
	set := p.Shape.Set(units)
	set.NearFull = 0
	return func(d *model.Draw) float64 { return d.Predict(d.Load(set)) }
}

// Additive is like Explained, without any growth either.
func (p *posterior) Additive(units []int) func(*model.Draw) float64 {
	set := p.Shape.Set(units)
	return func(d *model.Draw) float64 {
		load := d.Load(set)
		load.Driver, load.NearFull = 0, 0
		return d.Predict(load)
	}
}
