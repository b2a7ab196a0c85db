//go:build statistics

package sampler

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/linkbisect/linkbisect/bisect/internal/calibration"
	"github.com/linkbisect/linkbisect/bisect/internal/drift"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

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
		t.Seconds = 0.03 + 0.24*float64(len(units))
		t.AtOnce = []float64{1, 1, 4, 2}[i%4]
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
	c.driver = rng.IntN(len(c.Drivers))
	if rng.Float64() < byCostOdds/(1+byCostOdds) {
		c.driver = c.ByCost()
	}
	c.logScatter = normal(math.Log(scatterCentre), scatterSpread)
	c.logDrift = normal(math.Log(drift.Centre), drift.Spread)
	for k, centre := range c.centres {
		c.logRate[k] = normal(centre, rateSpread)
	}
	for k, term := range c.Problem.Terms {
		c.logTerm[k] = normal(math.Log(term.Expect), termSpread)
	}
	for u := range c.own {
		c.own[u] = normal(0, math.Exp(c.logScatter))
		c.surprise[u] = 0
		if rng.Float64() < surpriseChance(len(c.own)) {
			c.surprise[u] = minSurprise * math.Pow(maxSurprise/minSurprise, rng.Float64())
		}
	}
	for b, block := range c.blocks {
		c.drift[b] = normal(0, math.Exp(c.logDrift))
		if block.previous >= 0 {
			c.drift[b] = block.memory*c.drift[block.previous] + math.Sqrt(1-block.memory*block.memory)*c.drift[b]
		}
	}
	c.level[1] = normal(0, drift.HostSpread)
	c.derive()
	searchKept := c.search >= 0 || rng.Float64() < math.Exp(-square(c.search/searchWidth)/2)
	gapKept := c.gap >= 0 || rng.Float64() < math.Exp(-square(c.gap/negativeGapSpread)/2)
	inBounds := c.crowd >= minCrowd && c.logScatter <= math.Log(scatterLimit)
	return searchKept && gapKept && inBounds && c.growthAllowed(&c.globals, c.total)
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

func TestStatisticsTheMovesAreCalibrated(t *testing.T) {
	var used []*Chain
	simulate := func(rng *rand.Rand) (*Chain, bool) {
		c := design().NewChain(rng)
		if !drawPrior(c, rng) || !drawTimes(c, rng) {
			return nil, false
		}
		used = append(used, c)
		return c, true
	}
	calibration.Check(t, 250, simulate, calibrated)
	for _, c := range used {
		expectInvariants(t, c)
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
