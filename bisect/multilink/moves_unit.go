package multilink

import (
	"math"
	"slices"
)

// shift changes a unit's rate, and with it the loads of its links.
func (u *unit) shift(by float64) {
	change := math.Exp(u.rate+by) - math.Exp(u.rate)
	u.rate += by
	for _, h := range u.holders {
		h.loads[u.kind()] += change * h.weight
	}
}

// logPrior is of its rate, given its shares.
func (u *unit) logPrior() float64 {
	sum := rateLogDensity(u.rate)
	for _, given := range u.shares {
		sum += given.logDensity(u.rate + given.of.offset)
	}
	return sum
}

func (c *chain) moveUnit(u *unit) {
	const leaps = 0.25
	if c.rng.Float64() > leaps {
		c.step(c.stepSize(), u.shift, u.logPrior, u.links)
		return
	}
	// A leap adds seconds instead of multiplying them, and so can reach a small unit's hidden cost. It is symmetric
	// in the rate and not in its logarithm, hence the Jacobian -u.rate.
	h := u.holders[c.rng.IntN(len(u.holders))]
	if rate := math.Exp(u.rate) + c.leap(h, u)/h.weight; rate > 0 && h.weight > 0 {
		c.step(math.Log(rate)-u.rate, u.shift, func() float64 { return u.logPrior() - u.rate }, u.links)
	}
}

// leap is a change of a link's load, up or down alike. Its size may depend on anything but the unit's own rate.
// Half the time it is about what the other units leave unexplained of the link's timing.
func (c *chain) leap(h holder, u *unit) float64 {
	const reach, aim = 3, 0.15
	others := max(h.loads[0]+h.loads[1]-h.weight*math.Exp(u.rate), 0)
	if len(h.timings) == 0 || c.rng.IntN(2) == 0 {
		return reach * c.stepSize() * others
	}
	t := h.timings[0]
	class := c.classes[h.Class]
	work := max(math.Exp(t.logSeconds-t.slowness-h.misfit)-math.Exp(c.fixed+class.fixed), 0)
	load := c.typical * math.Pow(work/math.Exp(c.level+class.level)/c.typical, 1/(1+c.growth))
	direction := float64(2*c.rng.IntN(2) - 1)
	return direction * (load - others) * math.Exp(aim*c.rng.NormFloat64())
}

// moveAllRates steps along the ridge on which every rate is higher and the level as much lower. The samples tie
// their units' rates to each other, so steps of one unit would crawl along it.
func (c *chain) moveAllRates() {
	if len(c.samples) == 0 {
		return
	}
	shift := func(by float64) {
		c.level -= by * (1 + c.growth)
		c.unsampled += by
		for _, own := range c.samples {
			own.offset -= by
		}
		for i := range c.units {
			if u := &c.units[i]; u.moves() && len(u.shares) > 0 {
				u.shift(by)
			}
		}
	}
	logPrior := func() float64 {
		sum := levelPrior.logDensity(c.level) + unsampledPrior.logDensity(c.unsampled)
		for i := range c.units {
			if u := &c.units[i]; len(u.shares) > 0 {
				sum += u.logPrior()
			}
		}
		return sum
	}
	const scale = 0.2
	c.step(scale*c.stepSize(), shift, logPrior, c.observed)
}

// trade moves load between two units of a timed link, and keeps their sum. Where either could be the one with a
// hidden cost, the posterior has two modes, and steps of one unit would stay in the first that they found.
func (c *chain) trade() {
	l := c.timed[c.rng.IntN(len(c.timed))]
	if len(l.Parts) < 2 {
		return
	}
	first := c.heavyPart(l)
	second := c.Parts[l.Parts[c.rng.IntN(len(l.Parts))]]
	a, b := &c.units[first.Unit], &c.units[second.Unit]
	if a == b || a.negligible || b.negligible || first.Weight <= 0 || second.Weight <= 0 {
		return
	}
	// A shift multiplies the ratio of the two loads, and keeps their sum.
	shift := func(by float64) {
		own, other := c.loadOfPart(first), c.loadOfPart(second)
		back := math.Log((own + other) / (own*math.Exp(by) + other))
		a.shift(by + back)
		b.shift(back)
	}
	const reach = 3
	by := reach * c.stepSize()
	if c.rng.IntN(2) == 0 {
		// Swap the two loads.
		by = 2 * math.Log(c.loadOfPart(second)/c.loadOfPart(first))
	}
	logPrior := func() float64 { return a.logPrior() + b.logPrior() }
	c.step(by, shift, logPrior, a.linksWith(b))
}

// heavyPart picks a part in proportion to its load. A trade keeps a pair's sum, and so the pair's chance.
func (c *chain) heavyPart(l *observedLink) (part Part) {
	left := c.rng.Float64() * c.loadOf(l)
	for _, number := range l.Parts {
		part = c.Parts[number]
		if left -= c.loadOfPart(part); left < 0 {
			break
		}
	}
	return part
}

func (c *chain) loadOfPart(part Part) float64 {
	u := &c.units[part.Unit]
	if len(u.shares) == 0 {
		return part.Weight * math.Exp(u.rate+c.unsampled)
	}
	return part.Weight * math.Exp(u.rate)
}

// linksWith lists the observed links that have either unit, each once.
func (u *unit) linksWith(other *unit) []*observedLink {
	links := slices.Concat(u.links, other.links)
	slices.SortFunc(links, func(a, b *observedLink) int { return a.number - b.number })
	return slices.Compact(links)
}
