package sampler

import (
	"flag"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/linkbisect/linkbisect/bisect/internal/drift"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

var datasets = flag.Int("datasets", 400, "simulated data sets in the calibration")

// design is a small problem with trials that bring every move into play: two hosts, several batches,
// links side by side, and both sorts of term. Its times only set each link's noise.
func design() *Data {
	problem := &model.Problem{
		Units: 4, Scale: 1,
		Features: []model.Feature{
			{Name: "sections", Values: []float64{4, 2, 1, 1}, Rate: 1, Drives: true},
			{Name: "bytes", Values: []float64{1, 0, 3, 1}, Rate: 1, Drives: true},
		},
		Terms: []model.Term{
			{Name: "templates", Groups: []model.Group{{Units: []int{0, 1}, Weight: 1}}, Expect: 0.03},
			{Name: "calls", Joint: true, Groups: []model.Group{{Units: []int{1, 2}, Weight: 1}}, Expect: 0.03},
		},
	}
	var timings []Timing
	for i, units := range [][]int{{}, {0, 1, 2, 3}, {0}, {1, 2}, {}, {2, 3}, {0, 1, 2, 3}, {0, 3}, {1}} {
		t := Timing{Units: units, Batch: i / 3, Real: i == 1}
		t.Seconds, t.AtOnce = 0.03+0.24*float64(len(units)), []float64{1, 1, 4, 2}[i%4]
		if i >= 7 {
			t.Host = "other"
		}
		timings = append(timings, t)
	}
	return Prepare(problem, Evidence{Timings: timings})
}

// drawPrior sets a chain's parameters by the laws that prior.go states, without any of the sampler's
// code. It reports false for a draw outside the prior's bounds.
func drawPrior(c *Chain, rng *rand.Rand) bool {
	normal := func(centre, spread float64) float64 { return centre + spread*rng.NormFloat64() }
	softCauchy := func(width float64) float64 {
		for {
			if x := width * math.Tan(math.Pi*(rng.Float64()-0.5)); rng.Float64() < math.Exp(-x*x/2) {
				return x
			}
		}
	}
	c.globals = globals{
		logFixed: normal(math.Log(fixedCentre), fixedSpread), power: minPower + (maxPower-minPower)*rng.Float64(),
		growth: softCauchy(growthWidth), gap: softCauchy(gapWidth), search: softCauchy(searchWidth),
		crowd: normal(c.crowdCentre, crowdSpread), logCrowdShape: normal(0, crowdShapeSpread),
		logNoise: normal(math.Log(noiseCentre), noiseSpread), logShort: normal(0, 1),
	}
	if c.driver = rng.IntN(len(c.Drivers)); rng.Float64() < byCostOdds/(1+byCostOdds) {
		c.driver = c.ByCost()
	}
	c.logScatter, c.logDrift = normal(math.Log(scatterCentre), scatterSpread), normal(math.Log(drift.Centre), drift.Spread)
	for k, centre := range c.centres {
		c.logRate[k] = normal(centre, rateSpread)
	}
	for k, term := range c.Problem.Terms {
		c.logTerm[k] = normal(math.Log(term.Expect), termSpread)
	}
	for u := range c.own {
		c.own[u], c.surprise[u] = normal(0, math.Exp(c.logScatter)), 0
		if rng.Float64() < surpriseChance(len(c.own)) {
			c.surprise[u] = minSurprise * math.Pow(maxSurprise/minSurprise, rng.Float64())
		}
	}
	for b, block := range c.blocks {
		if c.drift[b] = normal(0, math.Exp(c.logDrift)); block.previous >= 0 {
			c.drift[b] = block.memory*c.drift[block.previous] + math.Sqrt(1-block.memory*block.memory)*c.drift[b]
		}
	}
	c.level[1] = normal(0, drift.HostSpread)
	c.derive()
	searchKept := c.search >= 0 || rng.Float64() < math.Exp(-square(c.search/searchWidth)/2)
	gapKept := c.gap >= 0 || rng.Float64() < math.Exp(-square(c.gap/negativeGapSpread)/2)
	return searchKept && gapKept && c.crowd >= minCrowd && c.logScatter <= math.Log(scatterLimit) && c.growthAllowed(&c.globals, c.total)
}

// drawTimes gives the trials the times that the chain's parameters imply, with noise. It reports false
// if a time would not be positive.
func drawTimes(c *Chain, rng *rand.Rand) bool {
	noise := distuv.StudentsT{Sigma: 1, Nu: noiseFreedom, Src: rng}
	for t := range c.obs {
		time := c.linear[t] + c.extra[t]
		if c.driver == c.ByCost() {
			time += c.growth * math.Pow(c.linear[t]/linearPart, c.power)
		}
		if time <= 0 {
			return false
		}
		slowness := c.obs[t].logTime - c.target[t]
		c.obs[t].logTime = math.Log(time) + slowness + noise.Rand()/math.Sqrt(noiseFreedom*c.precision[t])
	}
	c.derive()
	return true
}

var calibrated = map[string]func(c *Chain) float64{
	"fixed":          func(c *Chain) float64 { return c.logFixed },
	"growth":         func(c *Chain) float64 { return c.growth },
	"power":          func(c *Chain) float64 { return c.power },
	"driver":         func(c *Chain) float64 { return float64(c.driver) },
	"gap":            func(c *Chain) float64 { return c.gap },
	"search":         func(c *Chain) float64 { return c.search },
	"slowdown":       func(c *Chain) float64 { return c.crowd },
	"slowdown shape": func(c *Chain) float64 { return c.logCrowdShape },
	"noise":          func(c *Chain) float64 { return c.logNoise },
	"short noise":    func(c *Chain) float64 { return c.logShort },
	"rate":           func(c *Chain) float64 { return c.logRate[0] },
	"shared term":    func(c *Chain) float64 { return c.logTerm[0] },
	"joint term":     func(c *Chain) float64 { return c.logTerm[1] },
	"scatter":        func(c *Chain) float64 { return c.logScatter },
	"factor":         func(c *Chain) float64 { return c.own[0] },
	"cost":           func(c *Chain) float64 { return c.cost[3] },
	"surprises":      func(c *Chain) float64 { return c.surprise[0] + c.surprise[1] + c.surprise[2] + c.surprise[3] },
	"drift's spread": func(c *Chain) float64 { return c.logDrift },
	"drift":          func(c *Chain) float64 { return c.drift[1] },
	"other host":     func(c *Chain) float64 { return c.level[1] },
}

// Simulation-based calibration: where the parameters come from the prior and the times from the model,
// the true value is one more draw from the posterior, so its rank among the sampler's draws is uniform.
// Each chain starts at the truth, which needs no warm-up; a wrong move then carries it off to one side.
func TestTheMovesAreCalibrated(t *testing.T) {
	const draws, thin = 4, 250
	rng := rand.New(rand.NewPCG(1, 2))
	ranks := map[string]*[draws + 1]float64{}
	for name := range calibrated {
		ranks[name] = &[draws + 1]float64{}
	}
	for done := 0; done < *datasets; {
		c := design().NewChain(rng)
		if !drawPrior(c, rng) || !drawTimes(c, rng) {
			continue
		}
		done++
		// The jitter breaks ties, as between two draws with no surprise.
		jitter := func() float64 { return 1e-9 * rng.Float64() }
		truth, below := map[string]float64{}, map[string]int{}
		names := slices.Sorted(maps.Keys(calibrated))
		for _, name := range names {
			truth[name] = calibrated[name](c) + jitter()
		}
		for range draws {
			for range thin {
				c.Sweep()
			}
			for _, name := range names {
				if calibrated[name](c)+jitter() < truth[name] {
					below[name]++
				}
			}
		}
		for _, name := range names {
			ranks[name][below[name]]++
		}
		expectInvariants(t, c)
	}
	// All of the quantities together raise a false alarm once in a hundred seeds.
	most := distuv.ChiSquared{K: draws}.Quantile(1 - 0.01/float64(len(calibrated)))
	for name, counts := range ranks {
		var chiSquared float64
		for _, count := range counts {
			expected := float64(*datasets) / (draws + 1)
			chiSquared += square(count-expected) / expected
		}
		if chiSquared > most {
			t.Errorf("the ranks of %s are %v: χ² is %.0f, want under %.0f", name, counts, chiSquared, most)
		}
	}
}

// expectInvariants checks that what the moves keep up to date is what the parameters imply.
func expectInvariants(t *testing.T, c *Chain) {
	t.Helper()
	kept := append(slices.Clone(c.cost), c.total)
	c.derive()
	if derived := append(slices.Clone(c.cost), c.total); !floats.EqualApprox(kept, derived, 1e-3) {
		t.Fatalf("the costs and their total have drifted to %v from %v", kept, derived)
	}
}
