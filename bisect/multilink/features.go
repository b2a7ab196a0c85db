package multilink

import (
	"math"

	"github.com/linkbisect/linkbisect/bisect"
)

// A Described is a unit's fraction of a sample, with a first guess of the seconds that each feature adds to it.
type Described struct {
	Fraction bisect.Estimate
	Features []float64
}

// Reweigh finds the factor on each feature's first guess that best explains some samples' shares. It is the
// posterior's mode, by coordinate descent. A unit far off its features, as a culprit may be, counts for little.
func Reweigh(samples [][]Described, features int) []float64 {
	// logs has the features' factors, and then an offset for each sample.
	logs := make([]float64, features+len(samples))
	for s, units := range samples {
		var fraction, weight float64
		for _, u := range units {
			fraction += u.Fraction.Value
			weight += weigh(u.Features, logs)
		}
		if fraction > 0 && weight > 0 {
			logs[features+s] = math.Log(fraction / weight)
		}
	}
	best := logPosterior(samples, logs, features)
	const firstStep, lastStep, shrink = 0.8, 0.02, 0.85
	for step := firstStep; step > lastStep; step *= shrink {
		for i := range logs {
			for _, by := range []float64{step, -step} {
				logs[i] += by
				if tried := logPosterior(samples, logs, features); tried > best {
					best = tried
					break
				}
				logs[i] -= by
			}
		}
	}
	factors := make([]float64, features)
	for k := range factors {
		factors[k] = math.Exp(logs[k])
	}
	return factors
}

func weigh(features, logs []float64) (weight float64) {
	for k, seconds := range features {
		if seconds > 0 {
			weight += seconds * math.Exp(logs[k])
		}
	}
	return weight
}

func logPosterior(samples [][]Described, logs []float64, features int) (sum float64) {
	factorPrior := normal{0, 0.7}
	for _, factor := range logs[:features] {
		sum += factorPrior.logDensity(factor)
	}
	for s, units := range samples {
		for _, u := range units {
			if weight := weigh(u.Features, logs); weight > 0 && u.Fraction.Value > 0 {
				seen := logOf(u.Fraction, minShareSpread)
				residual := seen.mean - logs[features+s] - math.Log(weight)
				sum += studentLogDensity(residual, math.Log(math.Hypot(seen.spread, usualRate.spread)))
			}
		}
	}
	return sum
}
