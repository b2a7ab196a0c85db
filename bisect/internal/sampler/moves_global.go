package sampler

import (
	"math"

	"github.com/linkbisect/linkbisect/bisect/internal/drift"
	"github.com/linkbisect/linkbisect/bisect/internal/fastmath"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

// fullDriver is the value of x^power for the set of all units.
func (c *Chain) fullDriver(g *globals, total float64) float64 {
	if g.driver == c.ByCost() {
		return model.Grown(1, total/linearPart, g.power)
	}
	return 1
}

// growthAllowed is a bound of the prior, so every move that changes growth or a cost must keep it.
func (c *Chain) growthAllowed(g *globals, total float64) bool {
	return g.growth >= 0 || g.growth*c.fullDriver(g, total) >= growthFloor*total
}

// replaceGlobals proposes globals, and terms already written to c.logTerm, that
// leave the noise and the speeds as they are.
func (c *Chain) replaceGlobals(g globals, logOdds float64) bool {
	logOdds += g.logPrior(c.Data) - c.logPrior(c.Data)
	if math.IsInf(logOdds, -1) || !c.growthAllowed(&g, c.total) {
		return false
	}
	c.fillExtra(&g, c.spare.extra)
	return c.propose(&g, logOdds, c.linear, c.spare.extra, c.target, c.precision)
}

func (c *Chain) moveGlobals() {
	try := func(change func(g *globals)) {
		g := c.globals
		change(&g)
		c.replaceGlobals(g, 0)
	}
	try(func(g *globals) { g.logFixed += c.step(0.7) })
	try(func(g *globals) { g.growth += c.step(0.7) })
	try(func(g *globals) { g.power += c.step(1) })
	try(func(g *globals) { g.gap += c.step(0.5) })
	try(func(g *globals) { g.search += c.step(0.5) })
	// Growth, gap and search all add to the real link, so they also trade places.
	try(func(g *globals) { c.transfer(&g.growth, &g.gap) })
	try(func(g *globals) { c.transfer(&g.search, &g.gap) })
	try(func(g *globals) { c.transfer(&g.growth, &g.search) })

	// A new driver keeps the full link's growth. The ratio is the Jacobian of that.
	g := c.globals
	g.driver = c.rng.IntN(c.ByCost() + 1)
	ratio := c.fullDriver(&c.globals, c.total) / c.fullDriver(&g, c.total)
	g.growth *= ratio
	c.replaceGlobals(g, math.Log(ratio))

	for k := range c.logTerm {
		c.moveTerm(k)
	}
	c.moveNoise()
}

func (c *Chain) transfer(from, to *float64) {
	amount := c.step(1)
	*from -= amount
	*to += amount
}

// moveTerm resizes a term, alone or at the expense of the gap or the growth.
func (c *Chain) moveTerm(k int) {
	centre := math.Log(c.Problem.Terms[k].Expect)
	spread := spreadOf(c.Problem.Terms[k])
	for way := range 3 {
		old, g := c.logTerm[k], c.globals
		c.logTerm[k] += c.step(3)
		added := fastmath.Exp(c.logTerm[k]) - fastmath.Exp(old)
		switch way {
		case 1:
			g.gap -= added
		case 2:
			g.growth -= added
		}
		if !c.replaceGlobals(g, logNormal(c.logTerm[k], centre, spread)-logNormal(old, centre, spread)) {
			c.logTerm[k] = old
		}
	}
}

func (c *Chain) moveNoise() {
	g, s := c.globals, &c.spare
	g.logNoise += c.step(0.6)
	g.logShort += c.step(2)
	c.fillPrecision(&g, s.precision)
	// The density of Student's t has the factor 1/σ, which the penalties leave out.
	height := newLogProduct()
	for t := range c.obs {
		height = height.times(s.precision[t] / c.precision[t])
	}
	logOdds := g.logPrior(c.Data) - c.logPrior(c.Data) + height.log()/2
	c.propose(&g, logOdds, c.linear, c.extra, c.target, s.precision)
}

// retarget proposes globals, and speeds already written to the chain, that change
// only the times at the reference speed.
func (c *Chain) retarget(g globals, logOdds float64) bool {
	logOdds += g.logPrior(c.Data) - c.logPrior(c.Data)
	c.fillTargets(&g, c.spare.target)
	return c.propose(&g, logOdds, c.linear, c.extra, c.spare.target, c.precision)
}

// innovation is the square of the part of a block's drift that the block before
// it does not predict, scaled to have the drift's own variance.
func (c *Chain) innovation(b int) float64 {
	if b < 0 {
		return 0
	}
	previous := c.blocks[b].previous
	if previous < 0 {
		return square(c.drift[b])
	}
	memory := c.blocks[b].memory
	return square(c.drift[b]-memory*c.drift[previous]) / (1 - memory*memory)
}

func (c *Chain) innovations() (sum float64) {
	for b := range c.blocks {
		sum += c.innovation(b)
	}
	return sum
}

func (c *Chain) moveSpeeds() {
	for b := range c.blocks {
		c.moveDrift(b)
	}
	squares := c.innovations()
	prior := func(x float64) float64 { return logNormal(x, math.Log(drift.Centre), drift.Spread) }
	given := func(x float64) float64 { return prior(x) - float64(len(c.blocks))*x - squares*fastmath.Exp(-2*x)/2 }
	if x := c.logDrift + c.step(1); c.accept(given(x) - given(c.logDrift)) {
		c.logDrift = x
	}
	for h := 1; h < len(c.hosts); h++ {
		old := c.level[h]
		c.level[h] += c.step(1)
		if !c.retarget(c.globals, logNormal(c.level[h], 0, drift.HostSpread)-logNormal(old, 0, drift.HostSpread)) {
			c.level[h] = old
		}
	}
	g := c.globals
	g.crowd += c.step(0.5)
	c.retarget(g, 0)
	g = c.globals
	g.logCrowdShape += c.step(2)
	c.retarget(g, 0)
}

func (c *Chain) moveDrift(b int) {
	delta := c.step(0.3)
	next := c.blocks[b].next
	before := c.innovation(b) + c.innovation(next)
	c.drift[b] += delta
	logOdds := (before - c.innovation(b) - c.innovation(next)) * fastmath.Exp(-2*c.logDrift) / 2
	p := newLogProduct()
	for _, t := range c.blocks[b].trials {
		c.spare.penalty[t] = c.penaltyOf(t, c.linear[t], c.target[t]-delta)
		p = p.times(c.spare.penalty[t] / c.penalty[t])
	}
	if !c.accept(logOdds + gain(p)) {
		c.drift[b] -= delta
		return
	}
	for _, t := range c.blocks[b].trials {
		c.target[t] -= delta
		c.penalty[t] = c.spare.penalty[t]
	}
}
