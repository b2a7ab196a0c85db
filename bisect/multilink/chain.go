package multilink

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/internal/fastmath"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

// A chain is one Metropolis-within-Gibbs sampler. Every parameter but growth is a logarithm.
type chain struct {
	*Problem
	rng *rand.Rand
	// typical is the mean weight of a link, at which the power has no effect.
	typical float64

	level, fixed, search, growth, unsampled float64
	misfit, noise, recordNoise              float64
	// build is how much slower the build's machine was, and crowding how much the most steps at once add to that.
	build, crowding float64
	classes         []class
	units           []unit
	blocks          []*timeBlock
	samples         []*sample
	// observed lists the links with any evidence, and byLink is nil for the others.
	observed, byLink []*observedLink
	// timed and recorded list those with a timing, and those with a record.
	timed, recorded []*observedLink
	shared          []parameter
	// proposed holds the likelihoods of the links that a step touches.
	proposed []float64
}

// A parameter is one that many links share.
type parameter struct {
	value *float64
	prior normal
	links []*observedLink
}

type class struct {
	level, fixed float64
	observed     []*observedLink
}

type unit struct {
	rate float64
	// holders lists the observed links that have it. shares lists what samples say of it.
	holders []holder
	shares  []share
	// links is holders without the weights, the form that step takes.
	links []*observedLink
	// negligible says that it is too small a part of its many links for their times to tell of it.
	negligible bool
}

func (u *unit) moves() bool { return len(u.holders) > 0 && !u.negligible }

type holder struct {
	*observedLink
	weight float64
}

// A share says that a unit's rate, plus the sample's offset, is about this.
type share struct {
	normal
	of   *sample
	unit *unit
}

// A sample's fractions tell how its units' costs compare. offset is what they have in common.
type sample struct {
	link       *observedLink
	logSeconds normal
	// The fixed cost and the search count as parts of the link, from which the machine's speed cancels.
	fixedPart, searchPart normal
	offset                float64
	// total adds up the fractions behind its shares.
	shares []share
	total  float64
}

// anchor is the offset at which a sample's units make up a load. Without it, all of them could shrink together and
// leave the link's time to a unit that the sample has cleared.
func (own *sample) anchor(load float64) normal {
	return normal{math.Log(own.total / load), anchorSpread}
}

// A timeBlock is the timings that share a speed.
type timeBlock struct {
	slowness float64
	prior    normal
	observed []*observedLink
}

// An observedLink is a link with any evidence.
type observedLink struct {
	Link
	number int
	misfit float64
	// loads holds the load of its unsampled units, and then that of its sampled ones.
	loads   [2]float64
	timings []timing
	record  *Record
	samples []*sample
	// logLikelihood is that of the present state.
	logLikelihood float64
}

type timing struct {
	logSeconds float64
	*timeBlock
}

// kind is the unit's index in a link's loads: 1 if a sample has it, and otherwise 0.
func (u *unit) kind() int { return min(len(u.shares), 1) }

// newChain starts a chain at the centre of the priors.
func newChain(p *Problem, e Evidence, rng *rand.Rand) *chain {
	c := &chain{
		Problem: p, rng: rng,
		fixed: fixedPrior.mean, growth: growthPrior.mean, crowding: crowdingPrior.mean,
		misfit: misfitPrior.mean, noise: noisePrior.mean, recordNoise: recordNoisePrior.mean,
		classes: make([]class, p.Classes), units: make([]unit, p.Units), byLink: make([]*observedLink, len(p.Links)),
	}
	for _, l := range p.Links {
		for _, part := range l.Parts {
			c.typical += p.Parts[part].Weight / float64(len(p.Links))
		}
	}
	const minTypical = 1e-6
	c.typical = max(c.typical, minTypical)
	c.addTimings(e.Timings)
	for _, r := range e.Records {
		l := c.observe(r.Link)
		l.record = &r
		c.recorded = append(c.recorded, l)
	}
	for _, taken := range e.Samples {
		c.addSample(taken)
	}
	c.shared = []parameter{
		{&c.level, levelPrior, c.observed}, {&c.fixed, fixedPrior, c.observed}, {&c.search, searchPrior, c.observed},
		{&c.growth, growthPrior, c.observed}, {&c.noise, noisePrior, c.observed},
		{&c.build, machinePrior, c.recorded}, {&c.crowding, crowdingPrior, c.recorded},
		{&c.recordNoise, recordNoisePrior, c.recorded},
	}
	if len(c.samples) > 0 {
		c.shared = append(c.shared, parameter{&c.unsampled, unsampledPrior, c.observed})
	}
	c.refresh()
	c.findNegligible()
	return c
}

func (c *chain) observe(link int) *observedLink {
	if c.byLink[link] != nil {
		return c.byLink[link]
	}
	l := &observedLink{Link: c.Links[link], number: link}
	c.byLink[link] = l
	c.observed = append(c.observed, l)
	c.classes[l.Class].observed = append(c.classes[l.Class].observed, l)
	for _, part := range l.Parts {
		u := &c.units[c.Parts[part].Unit]
		u.holders = append(u.holders, holder{l, c.Parts[part].Weight})
		u.links = append(u.links, l)
	}
	return l
}

func (c *chain) addTimings(timings []Timing) {
	byName := map[string]*timeBlock{}
	for _, t := range timings {
		if byName[t.Block] == nil {
			byName[t.Block] = &timeBlock{prior: driftPrior}
			c.blocks = append(c.blocks, byName[t.Block])
		}
		l := c.observe(t.Link)
		block := byName[t.Block]
		if t.Earlier {
			block.prior = machinePrior
		}
		if len(l.timings) == 0 {
			c.timed = append(c.timed, l)
		}
		l.timings = append(l.timings, timing{math.Log(t.Seconds), block})
		if !slices.Contains(block.observed, l) {
			block.observed = append(block.observed, l)
		}
	}
}

// nearZero, divided by a sample's units, stands for a fraction of zero, which has no logarithm.
var nearZero = bisect.Estimate{Value: 0.01, High: 0.05}

// addSample starts each of its units at the rate that it shows.
func (c *chain) addSample(taken Sample) {
	l := c.observe(taken.Link)
	own := &sample{
		link: l, logSeconds: logOf(taken.Seconds, minSecondsSpread),
		fixedPart: partOf(taken.Fixed, taken.Seconds.Value), searchPart: partOf(taken.Search, taken.Seconds.Value),
	}
	l.samples = append(l.samples, own)
	weights := map[int]float64{}
	for _, part := range l.Parts {
		weights[c.Parts[part].Unit] = c.Parts[part].Weight
	}
	var means []float64
	for _, given := range taken.Shares {
		if weights[given.Unit] <= 0 {
			continue
		}
		if given.Fraction.Value <= 0 {
			given.Fraction = nearZero.Times(1 / float64(len(taken.Shares)))
		}
		rate := logOf(given.Fraction, minShareSpread)
		rate.mean -= math.Log(weights[given.Unit])
		u := &c.units[given.Unit]
		u.shares = append(u.shares, share{rate, own, u})
		own.shares = append(own.shares, share{rate, own, u})
		means = append(means, rate.mean)
		own.total += given.Fraction.Value
	}
	if len(means) == 0 {
		return
	}
	slices.Sort(means)
	own.offset = means[(len(means)-1)/2]
	c.samples = append(c.samples, own)
	for _, given := range own.shares {
		given.unit.rate = given.unit.local().mean
	}
}

// local is what the samples alone say of a unit's rate.
func (u *unit) local() normal {
	rate := rareRate
	for _, given := range u.shares {
		rate = rate.times(normal{given.mean - given.of.offset, given.spread})
	}
	return rate
}

// refresh computes the observed links' loads and likelihoods from the parameters.
func (c *chain) refresh() {
	for _, l := range c.observed {
		l.loads = [2]float64{}
	}
	for _, u := range c.units {
		for _, h := range u.holders {
			h.loads[u.kind()] += h.weight * math.Exp(u.rate)
		}
	}
	for _, l := range c.observed {
		l.logLikelihood = c.logLikelihood(l)
	}
}

func (c *chain) findNegligible() {
	const manyLinks, maxPart = 30, 0.01
	for i := range c.units {
		u := &c.units[i]
		u.negligible = len(u.holders) > manyLinks && !slices.ContainsFunc(u.holders, func(h holder) bool {
			return h.weight*math.Exp(u.rate) > maxPart*(h.loads[0]+h.loads[1])
		})
	}
}

func (c *chain) loadOf(l *observedLink) float64 {
	return max(l.loads[0]*fastmath.Exp(c.unsampled)+l.loads[1], 0)
}

// logLikelihood is that of all the evidence about one link. It is where the sampler spends its time.
func (c *chain) logLikelihood(l *observedLink) (sum float64) {
	class := &c.classes[l.Class]
	load := c.loadOf(l)
	fixed := fastmath.Exp(c.fixed + class.fixed)
	search := fastmath.Exp(c.search) * l.Search
	work := model.Grown(fastmath.Exp(c.level+class.level)*c.typical, load/c.typical, 1+c.growth)
	seconds := fixed + search + work
	logSeconds := fastmath.Log(seconds) + l.misfit
	minExcess := math.Inf(1)
	for _, t := range l.timings {
		excess := t.logSeconds - logSeconds - t.slowness
		sum += studentLogDensity(excess, c.noise)
		minExcess = min(minExcess, excess)
	}
	if len(l.timings) > 1 {
		sum += repeatedLogDensity(minExcess)
	}
	if l.record != nil {
		excess := fastmath.Log(l.record.Seconds) - logSeconds - c.build - c.crowding*l.record.Crowding
		sum += studentLogDensity(excess, c.recordNoise)
	}
	for _, taken := range l.samples {
		sum += taken.logSeconds.logDensity(logSeconds)
		sum += taken.fixedPart.logDensity(fixed / seconds)
		sum += taken.searchPart.logDensity(search / seconds)
		if len(taken.shares) > 0 {
			sum += taken.anchor(load).logDensity(taken.offset)
		}
	}
	return sum
}
