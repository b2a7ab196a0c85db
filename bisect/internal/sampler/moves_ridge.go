package sampler

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect/internal/fastmath"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

// The moves along the posterior's ridges. Many precise trials fix only a sum or a product of some parameters, so a move
// of any one of them alone must be tiny.

// moveGrowthLaw changes the growth, and has the units' costs make up for that in the smallest trials. The rates take
// what those have in common. Each shift is a function of the new law less that of the old, so the opposite step undoes
// it.
func (c *Chain) moveGrowthLaw(g globals, logOdds float64) {
	if math.IsInf(g.logPrior(c.Data), -1) {
		return
	}
	s := &c.spare
	for k, logRate := range c.logRate {
		s.rates[k] = fastmath.Exp(logRate)
	}
	logOdds += c.foldGrowth(&c.globals, +1, s.rates, s.before) + c.foldGrowth(&g, -1, s.rates, s.after)
	for k, rate := range s.rates {
		if rate <= 0 {
			return
		}
		s.rates[k] = fastmath.Log(rate)
		logOdds += c.logRate[k] - s.rates[k]
	}
	c.replaceRates(g, logOdds, func(t int) float64 { return s.after[t] / s.before[t] })
}

// moveRateOfGroups changes a rate, and leaves as they are the costs of the units that were linked alone.
func (c *Chain) moveRateOfGroups(k int) {
	copy(c.spare.rates, c.logRate)
	c.spare.rates[k] += c.step(2)
	c.replaceRates(c.globals, 0, func(int) float64 { return 1 })
}

// replaceRates proposes the log rates in spare.rates together with new globals. The cost of a unit that is alone in an
// observation changes by the given factor instead: its surprise makes up the difference, or else its own factor.
func (c *Chain) replaceRates(g globals, logOdds float64, by func(observation int) float64) {
	s := &c.spare
	clear(s.predicted)
	floats.AddConst(minCost, s.predicted)
	for k, logRate := range s.rates {
		floats.AddScaled(s.predicted, fastmath.Exp(logRate), c.Problem.Features[k].Values)
		logOdds += c.ratePrior(k, logRate) - c.ratePrior(k, c.logRate[k])
	}
	floats.Add(floats.MulTo(s.unit, s.predicted, c.factor), c.surprise)
	variance := fastmath.Exp(2 * c.logScatter)
	for _, t := range c.lone {
		u := c.obs[t].Units[0]
		s.unit[u] = c.cost[u] * by(t)
		if c.surprise[u] == 0 {
			own := fastmath.Log(s.unit[u] / s.predicted[u])
			logOdds += (square(c.own[u]) - square(own)) / (2 * variance)
			continue
		}
		size := s.unit[u] - s.predicted[u]*c.factor[u]
		if size < minSurprise || size > maxSurprise {
			return
		}
		logOdds += fastmath.Log(by(t) * c.surprise[u] / size)
	}
	if !c.replaceCosts(g, logOdds) {
		return
	}
	copy(c.logRate, s.rates)
	c.predicted, s.predicted = s.predicted, c.predicted
	for _, t := range c.lone {
		if u := c.obs[t].Units[0]; c.surprise[u] > 0 {
			c.surprise[u] = c.cost[u] - c.predicted[u]*c.factor[u]
		} else {
			c.factor[u] = c.cost[u] / c.predicted[u]
			c.own[u] = fastmath.Log(c.factor[u])
		}
	}
}

// foldGrowth adds to some rates what a growth costs in the smallest trials, or with the sign -1 takes that out. It
// writes each of those trials' linearPartOf to parts, and returns the logarithm of the Jacobian.
func (c *Chain) foldGrowth(g *globals, sign float64, rates, parts []float64) float64 {
	var linear, driver float64
	for _, t := range c.smallest {
		parts[t] = c.linearPartOf(g, t)
		linear += parts[t]
		if g.driver != c.ByCost() {
			driver += c.obs[t].Drivers[g.driver] / c.obs[t].aboveEmpty
		}
	}
	all := float64(len(c.smallest))
	if g.driver != c.ByCost() {
		k := c.Drivers[g.driver]
		rates[k] += sign * (all - linear) / max(driver, minCost) / c.totals[k]
		return 0
	}
	logBy := sign * fastmath.Log(all/linear)
	floats.Scale(fastmath.Exp(logBy), rates)
	return logBy * float64(len(rates))
}

// linearPartOf is how much of a trial's time is left for its units' own costs under some growth. It depends on no cost.
func (c *Chain) linearPartOf(g *globals, t int) float64 {
	const minPart, iterations = 0.05, 3
	o := &c.obs[t]
	if g.driver != c.ByCost() {
		return max(1-model.Grown(g.growth, o.Drivers[g.driver], g.power)/o.aboveEmpty, minPart)
	}
	part := 1.0
	for range iterations {
		cost := part * o.aboveEmpty
		part = 1 / max(1+model.Grown(g.growth, cost/linearPart, g.power)/cost, minPart)
	}
	return part
}

// moveGrowthLaws tries another size, another power and another driver.
func (c *Chain) moveGrowthLaws() {
	if len(c.smallest) == 0 {
		return
	}
	g := c.globals
	g.growth += c.step(0.7)
	c.moveGrowthLaw(g, 0)

	g = c.globals
	g.power += c.step(1)
	c.moveGrowthLaw(g, 0)

	// A new driver keeps about the full link's growth. The ratio is the Jacobian of that. Few are accepted.
	const driverTries, jolt = 2, 0.2
	for try := range driverTries {
		g = c.globals
		g.driver = (g.driver + 1 + c.rng.IntN(max(c.ByCost(), 1))) % (c.ByCost() + 1)
		logOdds := 0.0
		if try%2 == 1 {
			g.power += jolt * c.rng.NormFloat64()
			logOdds = jolt * c.rng.NormFloat64()
		}
		ratio := fastmath.Exp(logOdds) * c.fullDriver(&c.globals, c.roughTotal) / c.fullDriver(&g, c.roughTotal)
		g.growth *= ratio
		c.moveGrowthLaw(g, math.Log(ratio))
	}
}

// moveScale makes all costs larger, and the machine quicker by as much.
func (c *Chain) moveScale() {
	change := c.step(0.3)
	by, s := fastmath.Exp(change), &c.spare
	g := c.globals
	g.logFixed += change
	logOdds := g.logPrior(c.Data) - c.logPrior(c.Data)
	for k, logRate := range c.logRate {
		logOdds += c.ratePrior(k, logRate+change) - c.ratePrior(k, logRate)
	}
	for u, size := range c.surprise {
		if size > 0 && (size*by < minSurprise || size*by > maxSurprise) {
			return
		}
		s.unit[u] = c.cost[u] * by
	}
	if !c.growthAllowed(&g, c.total*by) {
		return
	}
	before := c.innovations()
	floats.AddConst(-change, c.drift)
	logOdds += (before - c.innovations()) * fastmath.Exp(-2*c.logDrift) / 2
	floats.ScaleTo(s.linear, by, c.linear)
	c.fillExtra(&g, s.extra)
	c.fillTargets(&g, s.target)
	if !c.propose(&g, logOdds, s.linear, s.extra, s.target, c.precision) {
		floats.AddConst(change, c.drift)
		return
	}
	c.total *= by
	c.cost, s.unit = s.unit, c.cost
	floats.AddConst(change, c.logRate)
	floats.Scale(by, c.predicted)
	floats.Scale(by, c.surprise)
}

// explainAnew keeps a unit's cost, and changes whether its factor or a surprise accounts for it. No trial's time moves.
func (c *Chain) explainAnew(u int) {
	scatter := fastmath.Exp(c.logScatter)
	// logDensity is the prior's density of the cost. With a surprise, that of the factor cancels against its proposal.
	logDensity := func(own, surprise float64) float64 {
		if surprise > 0 {
			return c.surpriseOdds - fastmath.Log(surprise*surpriseSpan)
		}
		return logNormal(own, 0, scatter) - fastmath.Log(scatter*math.Sqrt(2*math.Pi)*c.cost[u])
	}
	own, surprise := fastmath.Log(c.cost[u]/c.predicted[u]), 0.0
	if c.rng.IntN(2) == 0 {
		own = scatter * c.rng.NormFloat64()
		surprise = c.cost[u] - c.predicted[u]*fastmath.Exp(own)
		if surprise < minSurprise || surprise > maxSurprise {
			return
		}
	}
	if c.accept(logDensity(own, surprise) - logDensity(c.own[u], c.surprise[u])) {
		c.own[u], c.factor[u], c.surprise[u] = own, fastmath.Exp(own), surprise
	}
}
