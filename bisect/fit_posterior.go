package bisect

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"

	"github.com/linkbisect/linkbisect/bisect/internal/drift"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

// A posterior is a set of draws of the cost model. Every reported quantity is a function of one draw, so all
// intervals come from one joint distribution, and choosing trials by earlier results biases none.
type posterior struct {
	fitting
	Shape *model.Shape
	Draws []model.Draw
	// Sampling is zero after a sketch.
	Sampling Sampling

	// The fit that runs ahead shares these with the final one.
	tabling, reading sync.Once
	table            *shareTable
	shares           []Share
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
func (p *posterior) Mean(f func(*model.Draw) float64) float64 { return stat.Mean(p.Each(f), nil) }

// Chance is the part of the draws in which something holds.
func (p *posterior) Chance(holds func(*model.Draw) bool) float64 {
	return p.Mean(func(d *model.Draw) float64 {
		if holds(d) {
			return 1
		}
		return 0
	})
}

// Noise is the relative spread of one long trial.
func (p *posterior) Noise() float64 { return p.Mean(func(d *model.Draw) float64 { return d.Noise }) }

// PairSpread is the spread of the log ratio of two full links that run one after the other. FarPairSpread is that of
// two which may lie far apart.
func (p *posterior) PairSpread() float64 {
	return p.Mean(func(d *model.Draw) float64 { return drift.PairSpread(d.Noise, d.Drift) })
}

func (p *posterior) FarPairSpread() float64 {
	return p.Mean(func(d *model.Draw) float64 { return math.Sqrt2 * math.Hypot(d.Noise, d.Drift) })
}

// Slowdown estimates how many times longer a link takes with the most links beside it.
func (p *posterior) Slowdown() Estimate {
	return p.Estimate(func(d *model.Draw) float64 { return math.Exp(d.Crowding.Log) })
}

// Uncrowded gives some trials the times that they would have had alone.
func (p *posterior) Uncrowded(trials []Trial) []Trial {
	trials = slices.Clone(trials)
	for i, t := range trials {
		trials[i].Seconds /= math.Exp(p.Mean(func(d *model.Draw) float64 { return d.Crowding.LogAt(t.concurrency()) }))
	}
	return trials
}

// CrowdingSpread is the error of that, in the log ratio of two links with so many at once.
func (p *posterior) CrowdingSpread(a, b float64) float64 {
	apart := p.Each(func(d *model.Draw) float64 { return d.Crowding.LogAt(a) - d.Crowding.LogAt(b) })
	return math.Hypot(stat.StdDev(apart, nil), math.Hypot(model.CrowdingMisfit(a), model.CrowdingMisfit(b)))
}

// Ratios gives the time of one set over that of another, in each draw.
func (p *posterior) Ratios(of, over []int) []float64 {
	above, below := p.Time(of), p.Time(over)
	return p.Each(func(d *model.Draw) float64 { return above(d) / below(d) })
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
