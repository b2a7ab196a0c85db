package sampler

import (
	"math"
	"math/rand/v2"

	"github.com/linkbisect/linkbisect/bisect/internal/chains"
	"github.com/linkbisect/linkbisect/bisect/internal/fastmath"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

// A Chain is one Metropolis sampler. Times are in units of the problem's scale.
//
// Invariants between moves: cost[u] = predicted[u]·factor[u] + surprise[u], and total is their sum;
// linear[t] is the sum of cost over observation t; extra[t] is the rest of its
// predicted time, but for growth that follows cost; and penalty[t] is
// 1 + (residual/σ)²/ν, of which the likelihood is a power.
type Chain struct {
	*Data
	rng    *rand.Rand
	sweeps int
	// surpriseOdds is the log of the prior odds that a unit has a surprise.
	surpriseOdds float64
	globals
	logRate    []float64
	logTerm    []float64
	logScatter float64
	logDrift   float64
	drift      []float64
	level      []float64 // of each host; the first is 0

	// By unit. own is the logarithm of factor.
	predicted, own, factor, surprise, cost []float64
	total                                  float64

	// By observation. target is its log time at the reference speed, and precision is 1/(νσ²).
	linear, extra, target, precision, penalty []float64

	spare  scratch
	curves [2]curve
}

// scratch holds a proposal's values until it is accepted.
type scratch struct {
	linear, extra, target, precision, penalty, before, after []float64
	unit, own, predicted, cells, terms, rates                []float64
}

// minCost keeps the logarithm of a featureless unit's cost finite.
const minCost = 1e-9

func (c *Chain) sumCosts(cost, linear []float64) {
	for cell, units := range c.cells {
		c.spare.cells[cell] = model.Sum(cost, units)
	}
	for t := range c.obs {
		linear[t] = model.Sum(c.spare.cells, c.obs[t].cells)
	}
}

// fillExtra writes each observation's time without its units' costs, and without growth that follows those.
func (c *Chain) fillExtra(g *globals, extra []float64) {
	for k, logTerm := range c.logTerm {
		c.spare.terms[k] = fastmath.Exp(logTerm)
	}
	costs := model.Costs{Fixed: fastmath.Exp(g.logFixed), Gap: g.gap, Search: g.search, Terms: c.spare.terms}
	unitGrowth := c.unitGrowth(g)
	for t := range c.obs {
		extra[t] = costs.Overhead(&c.obs[t].Load) + g.growth*unitGrowth[t]
	}
}

// A curve is each observation's growth where that of the full link is 1.
type curve struct {
	power  float64
	driver int
	values []float64
}

// unitGrowth gives the curve of some globals. Few moves change it, and its powers would take a sixth of
// the sampler's time, so the chain's own is kept beside that of the last proposal.
func (c *Chain) unitGrowth(g *globals) []float64 {
	isOf := func(k *curve, g *globals) bool { return k.power == g.power && k.driver == g.driver }
	for i := range c.curves {
		if isOf(&c.curves[i], g) {
			return c.curves[i].values
		}
	}
	k := &c.curves[0]
	if isOf(k, &c.globals) {
		k = &c.curves[1]
	}
	*k = curve{power: g.power, driver: g.driver, values: k.values[:0]}
	for t := range c.obs {
		var x float64
		if g.driver != c.ByCost() {
			x = c.obs[t].Drivers[g.driver]
		}
		k.values = append(k.values, model.Grown(1, x, g.power))
	}
	return k.values
}

// fillTargets writes each observation's log time at the reference speed.
func (c *Chain) fillTargets(g *globals, target []float64) {
	crowding := g.crowding(c.Data)
	for t := range c.obs {
		o := &c.obs[t]
		target[t] = o.logTime - c.logScale - crowding.LogAt(o.atOnce)
		if o.block >= 0 {
			target[t] -= c.drift[o.block] + c.level[c.blocks[o.block].host]
		}
	}
}

func (c *Chain) fillPrecision(g *globals, precision []float64) {
	variance := fastmath.Exp(2 * g.logNoise)
	short := fastmath.Exp(g.logShort) / 2
	for t := range c.obs {
		o := &c.obs[t]
		precision[t] = 1 / (noiseFreedom * (variance*(1+short*o.short) + o.slack))
	}
}

// propose is the Metropolis test of new globals, with the values by observation that they imply. Each of those is the
// chain's own slice where it is unchanged. logOdds holds the prior and proposal ratios.
func (c *Chain) propose(g *globals, logOdds float64, linear, extra, target, precision []float64) bool {
	if !c.accept(logOdds + c.tryAll(g, linear, extra, target, precision)) {
		return false
	}
	c.globals = *g
	copy(c.linear, linear)
	copy(c.extra, extra)
	copy(c.target, target)
	copy(c.precision, precision)
	c.penalty, c.spare.penalty = c.spare.penalty, c.penalty
	return true
}

// tryAll writes every observation's penalty under a proposal to spare.penalty, and returns the change in log
// likelihood. It is the sampler's hottest loop, so it spells out penaltyOf, which is too large to be inlined.
func (c *Chain) tryAll(g *globals, linear, extra, target, precision []float64) float64 {
	byCost := g.driver == c.ByCost()
	proposed := c.spare.penalty
	p := newLogProduct()
	for t, old := range c.penalty {
		time := linear[t] + extra[t]
		if byCost {
			time += model.Grown(g.growth, linear[t]/linearPart, g.power)
		}
		if time <= 0 {
			return math.Inf(-1)
		}
		penalty := c.obs[t].penalty(target[t]-fastmath.Log(time), precision[t])
		proposed[t] = penalty
		p = p.times(penalty / old)
	}
	return gain(p)
}

func (c *Chain) penaltyOf(t int, linear, target float64) float64 {
	g, time := &c.globals, linear+c.extra[t]
	if g.driver == c.ByCost() {
		time += model.Grown(g.growth, linear/linearPart, g.power)
	}
	if time <= 0 {
		return math.Inf(1)
	}
	return c.obs[t].penalty(target-fastmath.Log(time), c.precision[t])
}

// penalty is that of Student's t within the observation's bounds of noise, and rises steeply beyond them.
func (o *observation) penalty(logRatio, precision float64) float64 {
	penalty := 1 + logRatio*logRatio*precision
	if past := max(o.quickest-logRatio, logRatio-o.slowest); past > 0 {
		beyond := 1 + 8*past*past
		penalty *= beyond * beyond * beyond
	}
	return penalty
}

// gain is the change in log likelihood that a product of new over old penalties means.
func gain(p logProduct) float64 { return -(noiseFreedom + 1) / 2 * p.log() }

func (c *Chain) accept(logRatio float64) bool { return chains.Accept(c.rng, logRatio) }

// step is a random-walk step whose size varies over a factor of thirty, so that
// it suits a tightly measured parameter and a loose one without tuning.
func (c *Chain) step(largest float64) float64 {
	return c.rng.NormFloat64() * largest * stepSizes[c.rng.IntN(len(stepSizes))]
}

var stepSizes = [...]float64{1, 0.3, 0.1, 0.03}

// sweptUnits is about how many units a sweep moves. In a larger problem, those that were linked
// only in large groups take turns: the trials say next to nothing of any one of them.
const sweptUnits = 800

// The moves keep their sums by adding and scaling, under which a rounding error can grow without bound.
// So the sums are made afresh after this many sweeps.
const freshEvery = 16

// Sweep updates every parameter at least once, but for the units whose turn it is not.
func (c *Chain) Sweep() {
	turns := max(c.Problem.Units/sweptUnits, 1)
	c.sweeps++
	if c.sweeps%freshEvery == 0 {
		c.derive()
	}
	for u := range c.Problem.Units {
		if c.singled[u] || (u+c.sweeps)%turns == 0 {
			c.moveFactor(u)
			c.moveSurprise(u)
		}
		if c.cost[u] > minSurprise {
			c.explainAnew(u)
		}
	}
	c.passSurprises()
	for k := range c.logRate {
		if (k+c.sweeps)%2 == 0 {
			c.moveRate(k)
		} else {
			c.moveRateOfGroups(k)
		}
	}
	c.moveScatter()
	c.moveCosts()
	c.moveScale()
	c.moveGrowthLaws()
	c.moveGlobals()
	c.moveSpeeds()
}
