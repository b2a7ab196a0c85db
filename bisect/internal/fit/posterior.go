package fit

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/study"
)

// A Posterior is a set of draws of the cost model.
type Posterior struct {
	data  *data
	Draws []Draw
	// Sampling is zero after a Sketch.
	Sampling study.Sampling
}

// A Draw is one complete model. Its times are in seconds, at the average speed
// that this run's machine had.
type Draw struct {
	Fixed, Gap, Search float64
	// Linear is the sum of Cost, and Growth what the whole link pays beyond it.
	Linear, Growth, Power float64
	driver                int
	// Cost is what each unit adds to an empty link, and Excess the part of that
	// which its features do not predict.
	Cost, Excess []float32
	Rates        []float64
	Terms        []float64
	// Noise is the relative spread of one long trial.
	Noise float64
	// Drift is the relative spread of the machine's speed.
	Drift float64
	// Slowdown is how many times longer a link takes with the most links beside it.
	Slowdown float64
}

// averageSpeed is the log of the machine's slowness over all of this run's time. Of the time that no
// sample covers, and of the wandering within a batch, only the spread is known.
func (c *chain) averageSpeed() float64 {
	var sum, covered float64
	for b, block := range c.blocks {
		sum += block.weight * (c.drift[b] + c.level[block.host])
		covered += block.weight
	}
	if covered == 0 {
		return 0
	}
	uncovered := c.uncovered / (c.uncovered + covered)
	return sum/covered + math.Hypot(uncovered, driftWithin)*math.Exp(c.logDrift)*c.rng.NormFloat64()
}

func (c *chain) draw() Draw {
	unit := c.problem.Scale * math.Exp(c.averageSpeed())
	total := c.total
	d := Draw{
		Fixed: unit * math.Exp(c.logFixed), Gap: unit * c.gap * c.gapPaidBy(c.problem.Units), Search: unit * c.search,
		Linear: unit * total, Growth: unit * c.growth * c.wholeDriver(&c.globals, total),
		Power: c.power, driver: c.driver, Slowdown: math.Exp(c.crowd),
		Cost: make([]float32, len(c.cost)), Excess: make([]float32, len(c.cost)),
		// The standard deviation of Student's t is its scale times √(ν/(ν−2)).
		Noise: math.Sqrt(math.Exp(2*c.logNoise)*noiseFreedom/(noiseFreedom-2) + square(misfitFloor)),
		Drift: math.Exp(c.logDrift),
	}
	if c.problem.Broken {
		d.Gap, d.Search = 0, 0
	}
	for u, cost := range c.cost {
		d.Cost[u], d.Excess[u] = float32(unit*cost), float32(unit*(cost-c.predicted[u]))
	}
	for _, logRate := range c.logRate {
		d.Rates = append(d.Rates, unit*math.Exp(logRate))
	}
	for _, logTerm := range c.logTerm {
		d.Terms = append(d.Terms, unit*math.Exp(logTerm))
	}
	return d
}

// Pinned is the time of the trial of all units.
func (d *Draw) Pinned() float64 {
	sum := d.Fixed + d.Linear + d.Growth + d.Gap
	for _, term := range d.Terms {
		sum += term
	}
	return sum
}

// Seconds is the time of the real link.
func (d *Draw) Seconds() float64 { return d.Pinned() + d.Search }

// PairSpread is the spread of the log ratio of two full links that run one after the other.
// Each has its own noise, and the machine's speed moves between them.
func (d *Draw) PairSpread() float64 {
	return math.Sqrt(2*square(d.Noise) + 2*(1-driftMemory)*square(d.Drift))
}

// Problem returns the problem that was fitted.
func (p *Posterior) Problem() *study.Problem { return p.data.problem }

// Each evaluates a quantity in every draw.
func (p *Posterior) Each(f func(*Draw) float64) []float64 {
	values := make([]float64, len(p.Draws))
	for i := range p.Draws {
		values[i] = f(&p.Draws[i])
	}
	return values
}

// Estimate summarizes a quantity over the draws.
func (p *Posterior) Estimate(f func(*Draw) float64) study.Estimate { return study.Summarize(p.Each(f)) }

// Chance is the fraction of draws in which a claim holds.
func (p *Posterior) Chance(claim func(*Draw) bool) float64 {
	var n int
	for i := range p.Draws {
		if claim(&p.Draws[i]) {
			n++
		}
	}
	return float64(n) / float64(len(p.Draws))
}

// Time returns the function that predicts a pinned link of the units.
func (p *Posterior) Time(units []int) func(*Draw) float64 {
	return p.time(p.data.describe(units))
}

// Explained is like Time, without any of the gap.
func (p *Posterior) Explained(units []int) func(*Draw) float64 {
	o := p.data.describe(units)
	o.nearWhole = 0
	return p.time(o)
}

// Additive is like Explained, without any growth either.
func (p *Posterior) Additive(units []int) func(*Draw) float64 {
	explained := p.Explained(units)
	return func(d *Draw) float64 {
		flat := *d
		flat.Growth = 0
		return explained(&flat)
	}
}

func (p *Posterior) time(o observation) func(*Draw) float64 {
	return func(d *Draw) float64 {
		var linear float64
		for _, u := range o.units {
			linear += float64(d.Cost[u])
		}
		x := linear / d.Linear
		if d.driver != p.data.byCost() {
			x = o.drivers[d.driver]
		}
		time := d.Fixed + linear + d.Growth*math.Pow(math.Max(x, 0), d.Power)
		for k, fraction := range o.terms {
			time += d.Terms[k] * fraction
		}
		// Growth and gap may be negative, but no link is quicker than the empty one.
		return math.Max(time+d.Gap*o.nearWhole, d.Fixed)
	}
}

// portion is a unit's fraction of what drives growth in a draw.
func (p *Posterior) portion(d *Draw, u int) float64 {
	if d.driver == p.data.byCost() {
		return float64(d.Cost[u]) / d.Linear
	}
	return p.data.portions[d.driver][u]
}

// Driver is the feature that growth follows, or -1 when none may.
func (p *Posterior) Driver() int {
	if len(p.data.drivers) == 0 {
		return -1
	}
	votes := make([]int, len(p.data.drivers)+1)
	for i := range p.Draws {
		votes[p.Draws[i].driver]++
	}
	votes = votes[:len(p.data.drivers)]
	// Features that rise together win by chance, so only a clear winner displaces the first.
	const decisive = 0.75
	if most := slices.Max(votes); float64(most) > decisive*float64(len(p.Draws)) {
		return p.data.drivers[slices.Index(votes, most)]
	}
	return p.data.drivers[0]
}
