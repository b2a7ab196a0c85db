package multilink

import (
	"math"

	"github.com/linkbisect/linkbisect/bisect/internal/chains"
	"github.com/linkbisect/linkbisect/bisect/internal/fastmath"
)

// Disperse moves a new chain to a random place about half as far off as the priors reach. It leaves alone the
// parameters that no move changes, and the rates that a sample gives.
func (c *chain) Disperse() {
	jolt := func(x *float64, prior normal) { *x += prior.spread / 2 * c.rng.NormFloat64() }
	for _, p := range c.shared {
		jolt(p.value, p.prior)
	}
	jolt(&c.misfit, misfitPrior)
	for _, block := range c.blocks {
		jolt(&block.slowness, block.prior)
	}
	for i := range c.units {
		if u := &c.units[i]; u.moves() && len(u.shares) == 0 {
			u.shift(usualRate.draw(c.rng))
		}
	}
	c.refresh()
}

// stepSize is a normal step whose scale is log-uniform from 0.02 to 3: some steps fit a narrow posterior, and some
// reach a rare rate.
func (c *chain) stepSize() float64 {
	const minScale, ratio = 0.02, 150
	return minScale * fastmath.Pow(ratio, c.rng.Float64()) * c.rng.NormFloat64()
}

// step is a Metropolis step. It proposes shift(by), and undoes that with shift(-by). logPrior covers all that the
// shift changes of the posterior, other than the likelihoods of the given links.
func (c *chain) step(by float64, shift func(by float64), logPrior func() float64, links []*observedLink) {
	gain := -logPrior()
	shift(by)
	gain += logPrior()
	c.proposed = c.proposed[:0]
	for _, l := range links {
		logLikelihood := c.logLikelihood(l)
		c.proposed = append(c.proposed, logLikelihood)
		gain += logLikelihood - l.logLikelihood
	}
	if !chains.Accept(c.rng, gain) {
		shift(-by)
		return
	}
	for i, l := range links {
		l.logLikelihood = c.proposed[i]
	}
}

// move is a random-walk step of one parameter with a normal prior.
func (c *chain) move(x *float64, prior normal, links ...*observedLink) {
	by := c.stepSize() * min(prior.spread, 1) / 2
	c.step(by, func(by float64) { *x += by }, func() float64 { return prior.logDensity(*x) }, links)
}

// sharedRounds is how often a sweep moves the shared parameters. Where few links are observed, those moves are
// cheap, and the parameters are most strongly correlated.
func (c *chain) sharedRounds() int {
	const maxRounds, linkRounds = 6, 150
	return max(min(maxRounds, linkRounds/(len(c.observed)+1)), 1)
}

// Sweep updates every parameter that the evidence bears on.
func (c *chain) Sweep() {
	for range c.sharedRounds() {
		for _, p := range c.shared {
			c.move(p.value, p.prior, p.links...)
		}
		c.moveSpeeds()
	}
	for i := range c.classes {
		if class := &c.classes[i]; len(class.observed) > 0 && len(c.classes) > 1 {
			c.move(&class.level, classPrior, class.observed...)
			c.move(&class.fixed, classPrior, class.observed...)
		}
	}
	for i := range c.units {
		if u := &c.units[i]; u.moves() {
			c.moveUnit(u)
		}
	}
	c.moveAllRates()
	const maxTrades = 4
	for range min(len(c.timed), maxTrades) {
		c.trade()
	}
	for _, l := range c.observed {
		c.move(&l.misfit, normal{0, math.Exp(c.misfit)}, l)
	}
	c.moveMisfitSpread()
	c.drawOffsets()
}

// moveSpeeds ends with a step along the ridge on which every link is slower and every machine as much quicker.
func (c *chain) moveSpeeds() {
	for _, block := range c.blocks {
		c.move(&block.slowness, block.prior, block.observed...)
	}
	shift := func(by float64) {
		c.level += by
		c.fixed += by
		c.search += by
		c.build -= by
		for _, block := range c.blocks {
			block.slowness -= by
		}
	}
	logPrior := func() float64 {
		sum := levelPrior.logDensity(c.level) + fixedPrior.logDensity(c.fixed) + searchPrior.logDensity(c.search)
		for _, block := range c.blocks {
			sum += block.prior.logDensity(block.slowness)
		}
		return sum + machinePrior.logDensity(c.build)
	}
	const scale = 0.1
	c.step(scale*c.stepSize(), shift, logPrior, c.observed)
}

// moveMisfitSpread steps once with the misfits held (centred), and once with them rescaled in proportion
// (non-centred). The first mixes where the data fix them, and the second where they do not.
func (c *chain) moveMisfitSpread() {
	const scale = 0.2
	ownPrior := func() float64 { return misfitPrior.logDensity(c.misfit) }
	withMisfits := func() float64 {
		sum := ownPrior()
		each := normal{0, math.Exp(c.misfit)}
		for _, l := range c.observed {
			sum += each.logDensity(l.misfit)
		}
		return sum
	}
	c.step(scale*c.stepSize(), func(by float64) { c.misfit += by }, withMisfits, nil)
	rescale := func(by float64) {
		c.misfit += by
		for _, l := range c.observed {
			l.misfit *= math.Exp(by)
		}
	}
	c.step(scale*c.stepSize(), rescale, ownPrior, c.observed)
}

// drawOffsets is a Gibbs step: given the rates, each sample's offset is normal.
func (c *chain) drawOffsets() {
	for _, own := range c.samples {
		offset := own.anchor(c.loadOf(own.link))
		for _, given := range own.shares {
			offset = offset.times(normal{given.mean - given.unit.rate, given.spread})
		}
		own.offset = offset.draw(c.rng)
		own.link.logLikelihood = c.logLikelihood(own.link)
	}
}

// Draw completes the state with what no evidence touches, from its priors.
func (c *chain) Draw() Draw {
	d := Draw{
		problem: c.Problem, search: math.Exp(c.search), power: 1 + c.growth,
		noise: math.Exp(c.noise), build: c.build, crowding: c.crowding,
		Rates: make([]float32, c.Units), misfits: make([]float32, len(c.Links)), loads: make([]float32, len(c.Links)),
	}
	for i := range c.units {
		d.Rates[i] = float32(math.Exp(c.rateOf(&c.units[i])))
	}
	for _, class := range c.classes {
		if len(class.observed) == 0 && len(c.classes) > 1 {
			class.level, class.fixed = classPrior.draw(c.rng), classPrior.draw(c.rng)
		}
		d.levels = append(d.levels, float32(math.Exp(c.level+class.level)*math.Pow(c.typical, -c.growth)))
		d.Fixed = append(d.Fixed, float32(math.Exp(c.fixed+class.fixed)))
	}
	for j, l := range c.Links {
		misfit := math.Exp(c.misfit) * c.rng.NormFloat64()
		if c.byLink[j] != nil {
			misfit = c.byLink[j].misfit
		}
		var load float64
		for _, part := range l.Parts {
			load += d.load(c.Parts[part])
		}
		d.misfits[j] = float32(math.Exp(misfit))
		d.loads[j] = float32(load)
	}
	return d
}

// rateOf gives a unit's log rate for a draw. The chain holds a negligible unit still, so its rate is drawn here, from
// a log-normal with that mean. The links' times then stay as they were fitted.
func (c *chain) rateOf(u *unit) float64 {
	rate, spread := u.rate, usualRate.spread
	if len(u.shares) > 0 {
		spread = u.local().spread
	} else {
		rate += c.unsampled
	}
	switch {
	case len(u.holders) == 0:
		return rate + drawRate(c.rng)
	case u.negligible:
		return normal{rate - spread*spread/2, spread}.draw(c.rng)
	}
	return rate
}
