package multilink

import "math"

// The chain's sweeps: those that are dropped, the draws that are kept, and the sweeps between two.
const warmUp, kept, apart = 400, 400, 2

// Solve samples the posterior, by random-walk Metropolis steps, mostly on one parameter at a time.
func Solve(p *Problem, e Evidence, seed uint64) *Fit {
	c := &chain{state: newState(p, e, seed)}
	fit := &Fit{Problem: p}
	for sweep := range warmUp + kept*apart {
		c.sweep()
		if sweep >= warmUp && sweep%apart == 0 {
			fit.Draws = append(fit.Draws, c.draw())
			fit.Noise += math.Exp(c.noise) / kept
			fit.build, fit.crowding = fit.build+c.build/kept, fit.crowding+c.crowding/kept
		}
	}
	return fit
}

type chain struct {
	*state
	// proposed holds the likelihoods of the links that a step touches.
	proposed []float64
}

// stride is from 0.02 to 3, even in its logarithm: some steps fit a narrow posterior, and some reach a rare rate.
func (c *chain) stride() float64 {
	const least, ratio = 0.02, 150
	return least * math.Pow(ratio, c.rng.Float64()) * c.rng.NormFloat64()
}

// step proposes shift(by), and undoes it with shift(-by). It touches only the given links.
func (c *chain) step(by float64, shift func(by float64), logPrior func() float64, links int, link func(int) *seenLink) {
	gain := -logPrior()
	shift(by)
	gain += logPrior()
	c.proposed = c.proposed[:0]
	for i := 0; i < links && !math.IsInf(gain, -1); i++ {
		c.proposed = append(c.proposed, c.logLikelihood(link(i)))
		gain += c.proposed[i] - link(i).logLikelihood
	}
	if accepted := math.Log(c.rng.Float64()) < gain; !accepted {
		shift(-by)
		return
	}
	for i, logLikelihood := range c.proposed {
		link(i).logLikelihood = logLikelihood
	}
}

// move is a step of one parameter with a normal prior.
func (c *chain) move(x *float64, prior normal, links ...*seenLink) {
	by := c.stride() * min(prior.spread, 1) / 2
	c.step(by, func(by float64) { *x += by }, func() float64 { return prior.logDensity(*x) }, len(links), func(i int) *seenLink { return links[i] })
}

func (c *chain) sweep() {
	// The parameters of all links are cheap where few links are seen, and trade off most there.
	const maxRounds, roundsOfLinks = 6, 150
	for range max(min(maxRounds, roundsOfLinks/(len(c.seen)+1)), 1) {
		c.moveShared()
		c.moveSpeeds()
	}
	for i := range c.classes {
		if class := &c.classes[i]; len(class.seen) > 0 && len(c.classes) > 1 {
			c.move(&class.level, classPrior, class.seen...)
			c.move(&class.fixed, classPrior, class.seen...)
		}
	}
	for i := range c.units {
		if u := &c.units[i]; len(u.holders) > 0 && !u.slight {
			c.moveUnit(u)
		}
	}
	const maxTrades = 4
	for range min(len(c.timed), maxTrades) {
		c.trade()
	}
	for _, l := range c.seen {
		c.move(&l.misfit, normal{0, math.Exp(c.misfit)}, l)
	}
	c.moveMisfitSpread()
	c.drawOffsets()
}

func (c *chain) moveShared() {
	c.move(&c.level, levelPrior, c.seen...)
	c.move(&c.fixed, fixedPrior, c.seen...)
	c.move(&c.search, searchPrior, c.seen...)
	c.move(&c.growth, growthPrior, c.seen...)
	c.move(&c.noise, noisePrior, c.seen...)
	if len(c.samples) > 0 {
		c.move(&c.unsampled, unsampledPrior, c.seen...)
	}
	c.move(&c.build, machinePrior, c.recorded...)
	c.move(&c.crowding, crowdingPrior, c.recorded...)
	c.move(&c.recordNoise, recordNoisePrior, c.recorded...)
}

// moveSpeeds ends with a step along the ridge on which every link is slower and every machine as much quicker.
func (c *chain) moveSpeeds() {
	for _, during := range c.stretches {
		c.move(&during.slowness, during.prior, during.seen...)
	}
	shift := func(by float64) {
		c.level, c.fixed, c.search, c.build = c.level+by, c.fixed+by, c.search+by, c.build-by
		for _, during := range c.stretches {
			during.slowness -= by
		}
	}
	logPrior := func() float64 {
		sum := levelPrior.logDensity(c.level) + fixedPrior.logDensity(c.fixed) + searchPrior.logDensity(c.search)
		for _, during := range c.stretches {
			sum += during.prior.logDensity(during.slowness)
		}
		return sum + machinePrior.logDensity(c.build)
	}
	const stride = 0.1
	c.step(stride*c.stride(), shift, logPrior, len(c.seen), func(i int) *seenLink { return c.seen[i] })
}

// moveMisfitSpread steps once with the misfits held, and once with them stretched in proportion. The first mixes
// where the data fix them, and the second where they do not.
func (c *chain) moveMisfitSpread() {
	const stride = 0.2
	ownPrior := func() float64 { return misfitPrior.logDensity(c.misfit) }
	withMisfits := func() float64 {
		sum, each := ownPrior(), normal{0, math.Exp(c.misfit)}
		for _, l := range c.seen {
			sum += each.logDensity(l.misfit)
		}
		return sum
	}
	c.step(stride*c.stride(), func(by float64) { c.misfit += by }, withMisfits, 0, nil)
	stretch := func(by float64) {
		c.misfit += by
		for _, l := range c.seen {
			l.misfit *= math.Exp(by)
		}
	}
	c.step(stride*c.stride(), stretch, ownPrior, len(c.seen), func(i int) *seenLink { return c.seen[i] })
}

// drawOffsets is a Gibbs step: given the rates, each sample's offset is normal.
func (c *chain) drawOffsets() {
	for _, own := range c.samples {
		l := c.byLink[own.Link]
		offset := own.anchor(c.loadOf(l))
		for _, u := range own.units {
			for _, given := range c.units[u].shares {
				if given.of == own {
					offset = offset.times(normal{given.mean - c.units[u].rate, given.spread})
				}
			}
		}
		own.offset = offset.draw(c.rng)
		l.logLikelihood = c.logLikelihood(l)
	}
}

// draw completes the state with what no evidence touches, from its priors.
func (c *chain) draw() Draw {
	d := Draw{problem: c.Problem, search: math.Exp(c.search), power: 1 + c.growth, Rates: make([]float32, c.Units)}
	for i := range c.units {
		d.Rates[i] = float32(math.Exp(c.rateOf(&c.units[i])))
	}
	for _, class := range c.classes {
		if len(class.seen) == 0 && len(c.classes) > 1 {
			class.level, class.fixed = classPrior.draw(c.rng), classPrior.draw(c.rng)
		}
		d.levels = append(d.levels, float32(math.Exp(c.level+class.level)*math.Pow(c.typical, -c.growth)))
		d.Fixed = append(d.Fixed, float32(math.Exp(c.fixed+class.fixed)))
	}
	d.misfits, d.loads = make([]float32, len(c.Links)), make([]float32, len(c.Links))
	for j, l := range c.Links {
		misfit := math.Exp(c.misfit) * c.rng.NormFloat64()
		if c.byLink[j] != nil {
			misfit = c.byLink[j].misfit
		}
		var load float64
		for _, part := range l.Parts {
			load += d.load(c.Parts[part])
		}
		d.misfits[j], d.loads[j] = float32(math.Exp(misfit)), float32(load)
	}
	return d
}

// rateOf draws a slight unit about the rate that the chain holds it at, so that the links' times stay as they were fitted.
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
	case u.slight:
		return normal{rate - spread*spread/2, spread}.draw(c.rng)
	}
	return rate
}
