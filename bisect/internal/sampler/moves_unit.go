package sampler

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect/internal/fastmath"
)

// shift proposes adding delta to one unit's cost, and reports whether it was
// accepted. logOdds holds the prior and proposal ratios.
func (c *Chain) shift(u int, delta, logOdds float64) bool {
	if !c.growthAllowed(&c.globals, c.total+delta) || !c.accept(logOdds+c.tryShift(u, delta)) {
		return false
	}
	c.keepShift(u, delta)
	return true
}

func (c *Chain) tryShift(u int, delta float64) float64 {
	p := newLogProduct()
	for _, t := range c.of[u] {
		c.spare.penalty[t] = c.penaltyOf(t, c.linear[t]+delta, c.target[t])
		p = p.times(c.spare.penalty[t] / c.penalty[t])
	}
	return gain(p)
}

// keepShift commits the last tryShift.
func (c *Chain) keepShift(u int, delta float64) {
	c.cost[u] += delta
	c.total += delta
	for _, t := range c.of[u] {
		c.linear[t] += delta
		c.penalty[t] = c.spare.penalty[t]
	}
}

// moveFactor is a preconditioned Crank–Nicolson step: it keeps the factor's Gaussian prior, so only
// the likelihood decides, and a unit about which the trials say little is drawn afresh in one move.
func (c *Chain) moveFactor(u int) {
	reach := 1.0
	if c.rng.IntN(2) == 0 {
		reach = 0.25
	}
	own := math.Sqrt(1-reach*reach)*c.own[u] + reach*fastmath.Exp(c.logScatter)*c.rng.NormFloat64()
	factor := fastmath.Exp(own)
	if c.shift(u, c.predicted[u]*(factor-c.factor[u]), 0) {
		c.own[u], c.factor[u] = own, factor
	}
}

// moveSurprise creates, resizes or removes the unit's surprise: a reversible jump, with births from the prior.
func (c *Chain) moveSurprise(u int) {
	old := c.surprise[u]
	// A birth is tried in one sweep of two, and so is a death.
	flip := c.rng.IntN(2) == 0
	if old > 0 {
		size := old * fastmath.Exp(c.step(1))
		if size >= minSurprise && size <= maxSurprise && c.shift(u, size-old, 0) {
			c.surprise[u] = size
			old = size
		}
	}
	switch {
	case flip && old == 0:
		size := minSurprise * fastmath.Exp(c.rng.Float64()*surpriseSpan)
		if c.shift(u, size, c.surpriseOdds) {
			c.surprise[u] = size
		}
	case flip && c.shift(u, -old, -c.surpriseOdds):
		c.surprise[u] = 0
	}
}

// passSurprises lets a surprise move to another unit of a trial that holds it.
// Without this move the sampler would settle on one member of a slow group.
func (c *Chain) passSurprises() {
	var surprised []int
	for u, s := range c.surprise {
		if s > 0 && len(c.of[u]) > 0 {
			surprised = append(surprised, u)
		}
	}
	const triesEach = 8
	for range triesEach * len(surprised) {
		slot := c.rng.IntN(len(surprised))
		from := surprised[slot]
		units := c.obs[c.of[from][c.rng.IntN(len(c.of[from]))]].Units
		to := units[c.rng.IntN(len(units))]
		if c.surprise[to] > 0 {
			continue
		}
		size := c.surprise[from]
		logOdds := c.tryShift(from, -size) + math.Log(float64(len(c.of[from]))/float64(len(c.of[to])))
		if math.IsInf(logOdds, -1) {
			continue
		}
		c.keepShift(from, -size)
		if c.shift(to, size, logOdds) {
			c.surprise[from], c.surprise[to] = 0, size
			surprised[slot] = to
			continue
		}
		c.tryShift(from, size)
		c.keepShift(from, size)
	}
}

// replaceCosts proposes the costs in spare.unit together with new globals.
func (c *Chain) replaceCosts(g globals, logOdds float64) bool {
	s := &c.spare
	total := floats.Sum(s.unit)
	if !c.growthAllowed(&g, total) {
		return false
	}
	c.sumCosts(s.unit, s.linear)
	extra := c.extra
	if g != c.globals {
		c.fillExtra(&g, s.extra)
		extra = s.extra
		logOdds += g.logPrior(c.Data) - c.logPrior(c.Data)
	}
	if !c.propose(&g, logOdds, s.linear, extra, c.target, c.precision) {
		return false
	}
	c.total = total
	c.cost, s.unit = s.unit, c.cost
	return true
}

func (c *Chain) ratePrior(k int, logRate float64) float64 {
	centre := c.centres[k]
	if c.Problem.Features[k].Timed {
		return logNormal(logRate, centre, 2*rateSpread) - fastmath.Log(1+square((logRate-centre)/timedWidth))
	}
	return logNormal(logRate, centre, rateSpread)
}

// moveRate changes a feature's rate in one of two ways: carrying the units' costs
// along, which suits loosely measured units, or leaving them where they are,
// which suits tightly measured ones.
func (c *Chain) moveRate(k int) {
	logRate := c.logRate[k] + c.step(2)
	delta := fastmath.Exp(logRate) - fastmath.Exp(c.logRate[k])
	logOdds := c.ratePrior(k, logRate) - c.ratePrior(k, c.logRate[k])
	values := c.Problem.Features[k].Values
	if c.rng.IntN(3) > 0 {
		copy(c.spare.unit, c.cost)
		for _, u := range c.holders[k] {
			c.spare.unit[u] += delta * values[u] * c.factor[u]
		}
		if !c.replaceCosts(c.globals, logOdds) {
			return
		}
	} else {
		variance := fastmath.Exp(2 * c.logScatter)
		for _, u := range c.holders[k] {
			c.spare.own[u] = c.own[u] - fastmath.Log(math.Max(1+delta*values[u]/c.predicted[u], 1e-300))
			logOdds += (square(c.own[u]) - square(c.spare.own[u])) / (2 * variance)
		}
		if !c.accept(logOdds) {
			return
		}
		for _, u := range c.holders[k] {
			c.own[u] = c.spare.own[u]
			c.factor[u] = fastmath.Exp(c.own[u])
		}
	}
	c.logRate[k] = logRate
	for _, u := range c.holders[k] {
		c.predicted[u] += delta * values[u]
	}
}

// moveScatter changes the spread of the factors twice: with the factors held (centred), and with them rescaled in
// proportion (non-centred).
func (c *Chain) moveScatter() {
	prior := func(x float64) float64 {
		if x > math.Log(scatterLimit) {
			return math.Inf(-1)
		}
		return logNormal(x, math.Log(scatterCentre), scatterSpread)
	}
	squares := floats.Dot(c.own, c.own)
	given := func(x float64) float64 { return prior(x) - float64(len(c.own))*x - squares*fastmath.Exp(-2*x)/2 }
	if x := c.logScatter + c.step(0.5); c.accept(given(x) - given(c.logScatter)) {
		c.logScatter = x
	}

	x := c.logScatter + c.step(1)
	ratio := fastmath.Exp(x - c.logScatter)
	for u, own := range c.own {
		c.spare.own[u] = fastmath.Exp(own * ratio)
		c.spare.unit[u] = c.predicted[u]*c.spare.own[u] + c.surprise[u]
	}
	if c.replaceCosts(c.globals, prior(x)-prior(c.logScatter)) {
		c.logScatter = x
		c.factor, c.spare.own = c.spare.own, c.factor
		floats.Scale(ratio, c.own)
	}
}

// moveCosts scales every rate at once and lets growth make up the difference: the
// full link fixes only the sum of the two.
func (c *Chain) moveCosts() {
	change := c.step(0.5)
	by := fastmath.Exp(change)
	var logOdds, added float64
	for k, logRate := range c.logRate {
		logOdds += c.ratePrior(k, logRate+change) - c.ratePrior(k, logRate)
	}
	for u := range c.cost {
		c.spare.unit[u] = c.predicted[u]*by*c.factor[u] + c.surprise[u]
		added += c.spare.unit[u] - c.cost[u]
	}
	g := c.globals
	g.growth -= added
	if !c.replaceCosts(g, logOdds) {
		return
	}
	floats.AddConst(change, c.logRate)
	floats.Scale(by, c.predicted)
}
