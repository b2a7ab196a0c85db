package sampler

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect/internal/drift"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

// averageSpeed is the log of the machine's slowness over all of this run's time. Of the time that no
// sample covers, and of the wandering within a batch, only the spread is known.
func (c *Chain) averageSpeed() float64 {
	var sum, covered float64
	for b, block := range c.blocks {
		sum += block.weight * (c.drift[b] + c.level[block.host])
		covered += block.weight
	}
	if covered == 0 {
		return 0
	}
	uncovered := c.uncovered / (c.uncovered + covered)
	return sum/covered + math.Hypot(uncovered, drift.Within)*math.Exp(c.logDrift)*c.rng.NormFloat64()
}

// Draw gives the present state, in seconds.
func (c *Chain) Draw() model.Draw {
	unit := c.Problem.Scale * math.Exp(c.averageSpeed())
	d := c.drawIn(unit)
	if d.Seconds() >= c.Problem.AtLeast {
		return d
	}
	// The real link has run for longer than this state allows. How much longer it would run has Pareto's law.
	const tail = 3
	seconds := c.Problem.AtLeast * math.Exp(c.rng.ExpFloat64()/tail)
	if len(c.smallest) == 0 {
		return c.drawIn(unit * seconds / d.Seconds())
	}
	d.Gap = seconds - d.Seconds()
	return d
}

// unseen is the logarithm of how many times more units there are than any trial has had.
func (d *Data) unseen() float64 {
	most := 1
	for _, o := range d.obs {
		most = max(most, len(o.Units))
	}
	return math.Log(float64(d.Problem.Units) / float64(most))
}

// drawIn takes the problem's scale to be so many seconds.
func (c *Chain) drawIn(unit float64) model.Draw {
	d := model.Draw{
		Shape: c.Shape,
		Costs: model.Costs{
			Fixed:  unit * math.Exp(c.logFixed),
			Gap:    unit * c.gap * c.NearFull(c.Problem.Units),
			Search: unit * c.search,
			Growth: unit * c.growth * c.fullDriver(&c.globals, c.total),
			Power:  c.power,
		},
		Driver: c.driver,
		Cost:   make([]float32, len(c.cost)),
		Excess: make([]float32, len(c.cost)),
		Linear: unit * c.total,
		// The standard deviation of Student's t is its scale times √(ν/(ν−2)).
		Noise:    math.Sqrt(math.Exp(2*c.logNoise)*noiseFreedom/(noiseFreedom-2) + square(misfitFloor)),
		Drift:    math.Exp(c.logDrift),
		Crowding: c.crowding(c.Data),
	}
	if c.Problem.Broken || c.Problem.Unfinished {
		d.Gap, d.Search = 0, 0
	}
	if c.Problem.Unfinished {
		d.Growth *= math.Exp(lawError * c.unseen() * c.rng.NormFloat64())
	}
	// Before any trial, a surprise is as likely in any of many units. Drawing it would only blur their order.
	const many = 40
	isEven, each := len(c.smallest) == 0 && len(c.cost) > many, floats.Sum(c.surprise)/float64(len(c.cost))
	for u, cost := range c.cost {
		if isEven {
			cost += each - c.surprise[u]
		}
		d.Cost[u] = float32(unit * cost)
		d.Excess[u] = float32(unit * (cost - c.predicted[u]))
	}
	for _, logRate := range c.logRate {
		d.Rates = append(d.Rates, unit*math.Exp(logRate))
	}
	for _, logTerm := range c.logTerm {
		d.Terms = append(d.Terms, unit*math.Exp(logTerm))
	}
	return d
}
