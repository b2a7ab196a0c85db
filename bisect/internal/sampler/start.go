package sampler

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/drift"
	"github.com/linkbisect/linkbisect/bisect/internal/fastmath"
)

// The starting noise is far above any real noise, so that a chain roams before the trials pin it down.
var startingLogNoise = math.Log(0.25)

// NewChain starts a chain at the centre of the priors.
func (d *Data) NewChain(rng *rand.Rand) *Chain {
	n, m := d.Problem.Units, len(d.obs)
	zeros := func(n int) []float64 { return make([]float64, n) }
	c := &Chain{
		Data: d, rng: rng,
		globals:    globals{logFixed: logFixedCentre, power: 1.9, crowd: d.crowdCentre, logNoise: startingLogNoise},
		logScatter: math.Log(scatterCentre), logDrift: math.Log(drift.Centre),
		drift: zeros(len(d.blocks)), level: zeros(len(d.hosts)),
		predicted: zeros(n), own: zeros(n), factor: zeros(n), surprise: zeros(n), cost: zeros(n),
		linear: zeros(m), extra: zeros(m), target: zeros(m), precision: zeros(m), penalty: zeros(m),
		spare: scratch{
			linear: zeros(m), extra: zeros(m), target: zeros(m), precision: zeros(m), penalty: zeros(m),
			before: zeros(m), after: zeros(m), unit: zeros(n), own: zeros(n), predicted: zeros(n),
			cells: zeros(len(d.cells)), terms: zeros(len(d.Problem.Terms)), rates: zeros(len(d.Problem.Features)),
		},
	}
	c.surpriseOdds = math.Log(surpriseChance(n) / (1 - surpriseChance(n)))
	c.driver = rng.IntN(max(len(d.Drivers), 1))
	for _, o := range d.obs {
		if len(o.Units) == 0 {
			c.logFixed = o.logTime - d.logScale
			break
		}
	}
	c.logRate = slices.Clone(d.centres)
	for _, term := range d.Problem.Terms {
		c.logTerm = append(c.logTerm, math.Log(term.Expect))
	}
	c.derive()
	return c
}

// Disperse moves a new chain to a random place about as far off as the priors reach.
func (c *Chain) Disperse() {
	jolt := func(values []float64, spread float64) {
		for i := range values {
			values[i] += spread * c.rng.NormFloat64()
		}
	}
	jolt(c.logRate, rateSpread/2)
	for k, term := range c.Problem.Terms {
		jolt(c.logTerm[k:k+1], spreadOf(term)/2)
	}
	jolt(c.own, scatterCentre)
	jolt(c.drift, drift.Centre)
	// Growth, gap and search start above zero, where no predicted time can be negative.
	c.growth = 3 * growthWidth * c.rng.Float64()
	c.gap = 3 * gapWidth * c.rng.Float64()
	c.search = 3 * searchWidth * c.rng.Float64()
	c.crowd = 2 * crowdSpread * c.rng.Float64()
	c.power = minPower + (c.maxPower-minPower)*c.rng.Float64()
	c.driver = c.rng.IntN(c.ByCost() + 1)
	c.derive()
}

// derive computes, from the parameters, all that the chain's invariants cover.
func (c *Chain) derive() {
	c.total = 0
	for u := range c.cost {
		c.predicted[u] = minCost
		for k, f := range c.Problem.Features {
			c.predicted[u] += fastmath.Exp(c.logRate[k]) * f.Values[u]
		}
		c.factor[u] = fastmath.Exp(c.own[u])
		c.cost[u] = c.predicted[u]*c.factor[u] + c.surprise[u]
		c.total += c.cost[u]
	}
	c.sumCosts(c.cost, c.linear)
	c.fillExtra(&c.globals, c.extra)
	c.fillTargets(&c.globals, c.target)
	c.fillPrecision(&c.globals, c.precision)
	for t := range c.obs {
		c.penalty[t] = c.penaltyOf(t, c.linear[t], c.target[t])
	}
}
