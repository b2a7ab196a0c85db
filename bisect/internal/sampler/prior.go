package sampler

import (
	"math"

	"github.com/linkbisect/linkbisect/bisect/internal/fastmath"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

// Spreads are standard deviations of a logarithm, and sizes are fractions of the
// problem's scale, unless a comment says otherwise.
const (
	// Student's t with four degrees of freedom lets one stalled link pass as an
	// outlier, where a normal law would blame a library for it.
	noiseFreedom = 4.0
	// No noise makes a link three times as quick, of which this is the logarithm.
	tooQuick = 1.1
	// Nor does it make both the survey and another full link half as long again.
	tooSlowTwice = 0.4
	// One link varies by 10–20% on a shared machine, and by 2% on a quiet one.
	noiseCentre, noiseSpread = 0.09, 0.6
	// No link is predicted better than misfitFloor, and a large one, where cache
	// and memory effects set in, not better than misfitFull.
	misfitFloor, misfitFull = 0.015, 0.03
	// The survey's time includes tracing and a cold cache, so it only says roughly
	// where the real link lies. Neither slows the part that went on compiling.
	roughSpread = 0.2

	// Each doubling of the links that run at once adds about a tenth to their times. Where they
	// share a core's threads or fill the memory bus, they take up to twice as long. None gains.
	crowdPerDoubling, crowdSpread, minCrowd = 0.09, 0.3, -0.05
	// The slowdown goes as a power of the number of links: it may set in early, or only near the most.
	crowdShapeSpread = 0.6

	// The features' first guesses are scaled to make up this much of the link, and
	// each may be off by a factor of ten or more.
	linearPart, rateSpread = 0.7, 1.3
	fixedCentre            = 0.03
	fixedSpread            = 2.0
	// A trace's seconds are right to within timedWidth, and make up at most maxTimed of the link. Its
	// law is Cauchy's, since code that is inlined or cloned is billed to a unit that is cheap alone.
	timedWidth, maxTimed = 0.2, 0.95
	// However much interactions are expected to cost, this part of a trace is taken for the units' own.
	minAlone = 0.3
	// How far a unit usually lies from what its features predict.
	scatterCentre, scatterSpread, scatterLimit = 0.2, 0.5, 0.7
	// A link holds a few units with a surprise: a cost that no feature predicts. Its prior is spike and slab,
	// mostly zero and otherwise log-uniform.
	surprisesExpected, surpriseChanceLimit = 2.0, 0.1
	minSurprise, maxSurprise               = 0.005, 1.5

	// Linkers grow at worst about quadratically. A higher power would let the
	// curve swallow an interaction between two libraries.
	minPower, maxPower = 1.3, 2.2
	// A link that does not end has often met something steeper.
	maxUnfinishedPower = 3.2
	// Beyond the sizes that were timed, the power may be off by this much.
	lawError = 0.17
	// Growth, gap and search are usually small and sometimes most of the link,
	// hence Cauchy laws with these widths.
	growthWidth, gapWidth, searchWidth = 0.15, 0.015, 0.04
	// What is left out of the model adds to a link. A gap far below zero could only cancel a cost that is not there.
	negativeGapSpread = 0.05
	// Slower-than-linear growth takes back at most this much of the linear cost.
	growthFloor = -0.35
	// Growth that follows the cost itself, not a feature, is the rarer case.
	byCostOdds = 0.15
	termSpread = 1.8
	// A trace times a function exactly, and only sizes say how much of it came from another unit.
	timedTermSpread = 0.4
)

// surpriseSpan is the width of a surprise's range, in logarithms.
var surpriseSpan = math.Log(maxSurprise / minSurprise)

var logFixedCentre, logNoiseCentre = math.Log(fixedCentre), math.Log(noiseCentre)

func spreadOf(term model.Term) float64 {
	if term.Timed {
		return timedTermSpread
	}
	return termSpread
}

func logNormal(x, centre, spread float64) float64 { return -square((x-centre)/spread) / 2 }

// logCauchy is cut off softly at a few times the scale, which keeps means finite.
func logCauchy(x, width float64) float64 {
	return -fastmath.Log(1+square(x/width)) - square(x)/2
}

func surpriseChance(units int) float64 {
	return math.Min(surpriseChanceLimit, surprisesExpected/float64(max(units, 1)))
}

// globals are the parameters that every trial depends on. Times are in units of
// the problem's scale.
type globals struct {
	logFixed float64
	growth   float64
	power    float64
	driver   int
	gap      float64
	search   float64
	// crowd is the log of the slowdown with the most links at once.
	crowd, logCrowdShape float64
	logNoise             float64
	// logShort sets how much noisier the quickest links are.
	logShort float64
}

func (g *globals) crowding(d *Data) model.Crowding {
	return model.Crowding{Log: g.crowd, Shape: fastmath.Exp(g.logCrowdShape), Most: d.maxConcurrency}
}

func (g *globals) logPrior(d *Data) float64 {
	if g.power < minPower || g.power > d.maxPower || g.crowd < minCrowd {
		return math.Inf(-1)
	}
	p := logNormal(g.logFixed, logFixedCentre, fixedSpread) +
		logCauchy(g.growth, growthWidth) + logCauchy(g.gap, gapWidth) + logCauchy(g.search, searchWidth) +
		logNormal(g.crowd, d.crowdCentre, crowdSpread) + logNormal(g.logCrowdShape, 0, crowdShapeSpread) +
		logNormal(g.logNoise, logNoiseCentre, noiseSpread) + logNormal(g.logShort, 0, 1)
	if g.gap < 0 {
		p += logNormal(g.gap, 0, negativeGapSpread)
	}
	if g.search < 0 {
		// Pinning takes work away, so the real link is seldom the quicker one.
		p += logNormal(g.search, 0, searchWidth)
	}
	if g.driver == d.ByCost() {
		p += math.Log(byCostOdds * float64(max(len(d.Drivers), 1)))
	}
	return p
}
