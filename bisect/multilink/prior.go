package multilink

import (
	"math"
	"math/rand/v2"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/internal/fastmath"
)

// A normal is a distribution, here mostly of a logarithm.
type normal struct{ mean, spread float64 }

func (n normal) logDensity(x float64) float64 {
	z := (x - n.mean) / n.spread
	return -z*z/2 - fastmath.Log(n.spread)
}

func (n normal) draw(rng *rand.Rand) float64 { return n.mean + n.spread*rng.NormFloat64() }

// times is the normalised product of two densities.
func (n normal) times(o normal) normal {
	own, other := 1/(n.spread*n.spread), 1/(o.spread*o.spread)
	return normal{(n.mean*own + o.mean*other) / (own + other), 1 / math.Sqrt(own+other)}
}

// logOf reads an interval as that of a log-normal, no narrower than minSpread.
func logOf(e bisect.Estimate, minSpread float64) normal {
	const lowest, widthInSpreads = 0.05, 3.92
	spread := math.Log(e.High/max(e.Low, lowest*e.Value)) / widthInSpreads
	return normal{math.Log(e.Value), max(spread, minSpread)}
}

// partOf reads an interval as that of a normal, as a part of a total.
func partOf(e bisect.Estimate, total float64) normal {
	return normal{e.Value / total, minPartSpread + e.HalfWidth()/2/total}
}

// A sample is carried to links that load other members of its units, so its figures have at least these spreads.
const minShareSpread, minSecondsSpread, minPartSpread = 0.07, 0.06, 0.015

// The priors, all of logarithms but for growth's.
var (
	// The first guesses are GNU ld's and nvlink's, and another linker or machine may be ten times off.
	levelPrior  = normal{0, 1.2}
	searchPrior = normal{0, 0.8}
	fixedPrior  = normal{math.Log(0.04), 1.2}
	// growthPrior is of the power less 1. Links are seldom much slower or quicker than linear.
	growthPrior = normal{0.03, 0.12}
	// A class's flags move its level and its fixed cost from the family's.
	classPrior = normal{0, 0.3}
	// Most units cost about what their features say. A few cost many times that.
	usualRate, rareRate = normal{0, 0.3}, normal{0.5, 1.5}
	// The units that no sample has may all be unlike those that one has.
	unsampledPrior = normal{0, 0.25}
	// The spreads of a link's own misfit, of one timing, and of one record.
	misfitPrior      = normal{math.Log(0.08), 0.5}
	noisePrior       = normal{math.Log(0.09), 0.4}
	recordNoisePrior = normal{math.Log(0.2), 0.5}
	// A machine's speed drifts within a run. Another run, or the build, may have had another machine.
	driftPrior, machinePrior = normal{0, 0.07}, normal{0, 0.6}
	// crowdingPrior is of how many times longer a step takes with the most beside it.
	crowdingPrior = normal{0.25, 0.3}
)

// rareUnits is the weight of rareRate in a rate's prior. anchorSpread is that of sample.anchor.
const rareUnits, anchorSpread = 0.04, 0.15

func rateLogDensity(x float64) float64 {
	return math.Log((1-rareUnits)*math.Exp(usualRate.logDensity(x)) + rareUnits*math.Exp(rareRate.logDensity(x)))
}

// drawRate is for a unit of which nothing is known. A mean of a few hundred draws cannot carry a longer tail.
func drawRate(rng *rand.Rand) float64 {
	const maxLogRate = 2.5
	if rng.Float64() < rareUnits {
		return min(rareRate.draw(rng), maxLogRate)
	}
	return usualRate.draw(rng)
}

// studentLogDensity has four degrees of freedom, so that one stalled link moves little.
func studentLogDensity(residual, logSpread float64) float64 {
	const freedom = 4
	z := residual * fastmath.Exp(-logSpread)
	return -(freedom+1)/2.0*fastmath.Log(1+z*z/freedom) - logSpread
}

// The quickest of several timings may exceed the model by freeExcess, beyond which a half-normal penalty sets in.
const freeExcess, excessSpread = 0.4, 0.1

// repeatedLogDensity is for the quickest of several timings of a link. One may have stalled, but not all: a link that
// is slow each time has a cost, however unlikely its features make that.
func repeatedLogDensity(excess float64) float64 {
	z := max(excess-freeExcess, 0) / excessSpread
	return -z * z / 2
}
