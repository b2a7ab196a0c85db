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
	holder := func(i int) *seenLink { return u.holders[i].seenLink }
	const leaps = 0.25
	if c.rng.Float64() > leaps {
		c.step(c.stride(), u.shift, u.logPrior, len(u.holders), holder)
		return
	}
	// A leap adds seconds instead of multiplying them, and so can reach a small unit's hidden cost. It is symmetric
	// in the rate itself, whose density is that of its logarithm over the rate.
	h := u.holders[c.rng.IntN(len(u.holders))]
	if rate := math.Exp(u.rate) + c.leap(h, u)/h.weight; rate > 0 && h.weight > 0 {
		c.step(math.Log(rate)-u.rate, u.shift, func() float64 { return u.logPrior() - u.rate }, len(u.holders), holder)
	}
}

// leap is a change of a link's load, up or down alike. Its size may depend on anything but the unit's own rate.
// Half the time it is about what the other units leave unexplained of the link's timing.
func (c *chain) leap(h holder, u *unit) float64 {
	const reach, aim = 3, 0.15
	others := max(h.loads[0]+h.loads[1]-h.weight*math.Exp(u.rate), 0)
	if len(h.timings) == 0 || c.rng.IntN(2) == 0 {
		return reach * c.stride() * others
	}
	t, class := h.timings[0], c.classes[h.Class]
	work := max(math.Exp(t.logSeconds-t.slowness-h.misfit)-math.Exp(c.fixed+class.fixed), 0)
	load := c.typical * math.Pow(work/math.Exp(c.level+class.level)/c.typical, 1/(1+c.growth))
	direction := float64(2*c.rng.IntN(2) - 1)
	return direction * (load - others) * math.Exp(aim*c.rng.NormFloat64())
}

// trade divides anew what two units load a timed link with. Where either could be the one with a hidden cost,
// steps of one unit would leave it for good with the first to get it.
func (c *chain) trade() {
	l := c.timed[c.rng.IntN(len(c.timed))]
	if len(l.Parts) < 2 {
		return
	}
	first, second := c.heavyPart(l), c.Parts[l.Parts[c.rng.IntN(len(l.Parts))]]
	a, b := &c.units[first.Unit], &c.units[second.Unit]
	if a == b || a.slight || b.slight || first.Weight <= 0 || second.Weight <= 0 {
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
	by := reach * c.stride()
	if swap := c.rng.IntN(2) == 0; swap {
		by = 2 * math.Log(c.loadOfPart(second)/c.loadOfPart(first))
	}
	links := a.linksWith(b)
	logPrior := func() float64 { return a.logPrior() + b.logPrior() }
	c.step(by, shift, logPrior, len(links), func(i int) *seenLink { return links[i] })
}

// heavyPart picks a part in proportion to its load. A trade keeps a pair's sum, and so the pair's chance.
func (c *chain) heavyPart(l *seenLink) (part Part) {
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

// linksWith lists the seen links that have either unit, each once.
func (u *unit) linksWith(other *unit) (links []*seenLink) {
	listed := map[*seenLink]bool{}
	for _, h := range slices.Concat(u.holders, other.holders) {
		if !listed[h.seenLink] {
			listed[h.seenLink], links = true, append(links, h.seenLink)
		}
	}
	return links
}
