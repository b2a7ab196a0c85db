package multilink

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
)

// A state is one point of the chain. Every parameter but growth is a logarithm.
type state struct {
	*Problem
	rng *rand.Rand
	// typical is the mean weight of a link, about which growth turns.
	typical float64

	level, fixed, search, growth, unsampled float64
	misfit, noise, recordNoise              float64
	// build is how much slower the build's machine was, and crowding how much a full house adds to that.
	build, crowding float64
	classes         []class
	units           []unit
	stretches       []*stretch
	samples         []*sample
	// seen lists the links with any evidence, and byLink is nil for the others.
	seen, byLink []*seenLink
	// timed and recorded list those with a timing, and those with a record.
	timed, recorded []*seenLink
}

type class struct {
	level, fixed float64
	seen         []*seenLink
}

type unit struct {
	rate float64
	// holders lists the seen links that have it, and shares what samples say of it.
	holders []holder
	shares  []share
	// slight says that it is too small a part of its many links for their times to tell of it.
	slight bool
}

type holder struct {
	*seenLink
	weight float64
}

// A share says that a unit's rate, plus the sample's offset, is about this.
type share struct {
	normal
	of *sample
}

// A sample's fractions tell how its units' costs compare. offset is what they have in common.
type sample struct {
	Sample
	offset float64
	// units lists those with a share, and total adds up their fractions.
	units []int
	total float64
}

// anchor is the offset at which a sample's units make up a load. Without it, all of them could shrink together and
// leave the link's time to a unit that the sample has cleared.
func (own *sample) anchor(load float64) normal {
	const spread = 0.15
	return normal{math.Log(own.total / load), spread}
}

type stretch struct {
	slowness float64
	prior    normal
	seen     []*seenLink
}

type seenLink struct {
	Link
	misfit float64
	// loads is that of its unsampled units, and that of the sampled ones.
	loads   [2]float64
	timings []timing
	record  *Record
	samples []*sample
	// logLikelihood is that of the present state.
	logLikelihood float64
}

type timing struct {
	logSeconds float64
	*stretch
}

// kind is the unit's place in a link's loads.
func (u *unit) kind() int { return min(len(u.shares), 1) }

func newState(p *Problem, e Evidence, seed uint64) *state {
	s := &state{
		Problem: p, rng: rand.New(rand.NewPCG(seed, 0)),
		fixed: fixedPrior.mean, growth: growthPrior.mean, crowding: crowdingPrior.mean,
		misfit: misfitPrior.mean, noise: noisePrior.mean, recordNoise: recordNoisePrior.mean,
		classes: make([]class, p.Classes), units: make([]unit, p.Units), byLink: make([]*seenLink, len(p.Links)),
	}
	for _, l := range p.Links {
		for _, part := range l.Parts {
			s.typical += p.Parts[part].Weight / float64(len(p.Links))
		}
	}
	const minTypical = 1e-6
	s.typical = max(s.typical, minTypical)
	s.addTimings(e.Timings)
	for _, r := range e.Records {
		l := s.see(r.Link)
		l.record, s.recorded = &r, append(s.recorded, l)
	}
	for _, taken := range e.Samples {
		s.addSample(taken)
	}
	s.load()
	return s
}

func (s *state) see(link int) *seenLink {
	if s.byLink[link] != nil {
		return s.byLink[link]
	}
	l := &seenLink{Link: s.Links[link]}
	s.byLink[link], s.seen = l, append(s.seen, l)
	s.classes[l.Class].seen = append(s.classes[l.Class].seen, l)
	for _, part := range l.Parts {
		u := &s.units[s.Parts[part].Unit]
		u.holders = append(u.holders, holder{l, s.Parts[part].Weight})
	}
	return l
}

func (s *state) addTimings(timings []Timing) {
	byName := map[string]*stretch{}
	for _, t := range timings {
		if byName[t.Block] == nil {
			byName[t.Block] = &stretch{prior: driftPrior}
			s.stretches = append(s.stretches, byName[t.Block])
		}
		l, during := s.see(t.Link), byName[t.Block]
		if t.Earlier {
			during.prior = machinePrior
		}
		if len(l.timings) == 0 {
			s.timed = append(s.timed, l)
		}
		l.timings = append(l.timings, timing{math.Log(t.Seconds), during})
		if !slices.Contains(during.seen, l) {
			during.seen = append(during.seen, l)
		}
	}
}

// A share is carried to links that load other members of its unit, and so is never held to more closely than this.
const minShareSpread = 0.07

// unseen, divided by a sample's units, stands for a fraction of zero, which has no logarithm.
var unseen = bisect.Estimate{Value: 0.01, High: 0.05}

// addSample starts each of its units at the rate that it shows.
func (s *state) addSample(taken Sample) {
	l := s.see(taken.Link)
	own := &sample{Sample: taken}
	l.samples = append(l.samples, own)
	weights := map[int]float64{}
	for _, part := range l.Parts {
		weights[s.Parts[part].Unit] = s.Parts[part].Weight
	}
	var means []float64
	for _, given := range taken.Shares {
		if weights[given.Unit] <= 0 {
			continue
		}
		if given.Fraction.Value <= 0 {
			given.Fraction = unseen.Times(1 / float64(len(taken.Shares)))
		}
		rate := logOf(given.Fraction, minShareSpread)
		rate.mean -= math.Log(weights[given.Unit])
		s.units[given.Unit].shares = append(s.units[given.Unit].shares, share{rate, own})
		own.units, means = append(own.units, given.Unit), append(means, rate.mean)
		own.total += given.Fraction.Value
	}
	if len(means) == 0 {
		return
	}
	slices.Sort(means)
	own.offset, s.samples = means[(len(means)-1)/2], append(s.samples, own)
	for _, u := range own.units {
		s.units[u].rate = s.units[u].local().mean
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

// load adds up the seen links' loads, and finds the slight units.
func (s *state) load() {
	for _, u := range s.units {
		for _, h := range u.holders {
			h.loads[u.kind()] += h.weight * math.Exp(u.rate)
		}
	}
	const manyLinks, slightPart = 30, 0.01
	for i := range s.units {
		u := &s.units[i]
		u.slight = len(u.holders) > manyLinks && !slices.ContainsFunc(u.holders, func(h holder) bool {
			return h.weight*math.Exp(u.rate) > slightPart*(h.loads[0]+h.loads[1])
		})
	}
	for _, l := range s.seen {
		l.logLikelihood = s.logLikelihood(l)
	}
}

func (s *state) loadOf(l *seenLink) float64 {
	return max(l.loads[0]*math.Exp(s.unsampled)+l.loads[1], 0)
}

func (s *state) logLikelihood(l *seenLink) (sum float64) {
	c := &s.classes[l.Class]
	load := s.loadOf(l)
	fixed, search := math.Exp(s.fixed+c.fixed), math.Exp(s.search)*l.Search
	work := math.Exp(s.level+c.level) * s.typical * math.Pow(load/s.typical, 1+s.growth)
	seconds := fixed + search + work
	logSeconds := math.Log(seconds) + l.misfit
	minExcess := math.Inf(1)
	for _, t := range l.timings {
		excess := t.logSeconds - logSeconds - t.slowness
		sum, minExcess = sum+studentLogDensity(excess, s.noise), min(minExcess, excess)
	}
	if len(l.timings) > 1 {
		sum += repeatedLogDensity(minExcess)
	}
	if l.record != nil {
		sum += studentLogDensity(math.Log(l.record.Seconds)-logSeconds-s.build-s.crowding*l.record.Crowding, s.recordNoise)
	}
	// A sample's fixed cost and search are held to as parts of it, from which the machine's speed cancels.
	const minSpread, minPartSpread = 0.06, 0.015
	for _, taken := range l.samples {
		whole := taken.Seconds.Value
		sum += logOf(taken.Seconds, minSpread).logDensity(logSeconds)
		sum += normal{taken.Fixed.Value / whole, minPartSpread + taken.Fixed.HalfWidth()/2/whole}.logDensity(fixed / seconds)
		sum += normal{taken.Search.Value / whole, minPartSpread + taken.Search.HalfWidth()/2/whole}.logDensity(search / seconds)
		if len(taken.units) > 0 {
			sum += taken.anchor(load).logDensity(taken.offset)
		}
	}
	return sum
}
