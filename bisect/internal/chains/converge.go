package chains

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Diagnostics say how well chains agree on a quantity. They are zero where nothing was sampled.
type Diagnostics struct {
	// RHat is the rank-normalised split R-hat, and Effective the effective number of draws.
	RHat, Effective float64
}

// Settled reports whether intervals from the draws can be trusted.
func (d Diagnostics) Settled() bool {
	const maxRHat, minEffective = 1.05, 100
	return d == Diagnostics{} || (d.RHat < maxRHat && d.Effective >= minEffective)
}

// Worst joins two by the worse of each figure.
func (d Diagnostics) Worst(o Diagnostics) Diagnostics {
	if d == (Diagnostics{}) {
		return o
	}
	return Diagnostics{RHat: max(d.RHat, o.RHat), Effective: min(d.Effective, o.Effective)}
}

// diagnose gives the rank-normalised split R-hat and the effective size of one quantity. values
// holds the draws of chains of equal length, one chain after another.
func diagnose(values []float64, chains int) Diagnostics {
	length := len(values) / (2 * chains)
	halves := slices.Collect(slices.Chunk(normalScores(values), length))
	means := make([]float64, len(halves))
	var within float64
	for i, half := range halves {
		mean, variance := stat.MeanVariance(half, nil)
		means[i] = mean
		within += variance / float64(len(halves))
	}
	pooled := within*float64(length-1)/float64(length) + stat.Variance(means, nil)
	if slices.Min(values) == slices.Max(values) {
		return Diagnostics{RHat: 1, Effective: float64(len(values))}
	}
	correlation := func(lag int) float64 {
		var covariance float64
		for i, half := range halves {
			for at := lag; at < length; at++ {
				covariance += (half[at] - means[i]) * (half[at-lag] - means[i])
			}
		}
		return 1 - (within-covariance/float64(len(values)))/pooled
	}
	// Geyer's initial monotone sequence: correlations are summed in pairs while those stay positive.
	correlationTime := -1.0
	last := math.Inf(1)
	for lag := 0; lag+1 < length; lag += 2 {
		last = math.Min(last, correlation(lag)+correlation(lag+1))
		if last <= 0 {
			break
		}
		correlationTime += 2 * last
	}
	const minVariance = 1e-12 // of chains that are each stuck at one value
	return Diagnostics{
		RHat:      math.Sqrt(pooled / math.Max(within, minVariance)),
		Effective: float64(len(values)) / math.Max(correlationTime, 1),
	}
}

// normalScores replaces each value by the normal quantile of its rank, so that a heavy tail can
// neither hide a disagreement nor fake one. Equal values share their middle rank.
func normalScores(values []float64) []float64 {
	sorted, order := slices.Clone(values), make([]int, len(values))
	floats.Argsort(sorted, order)
	scores := make([]float64, len(values))
	for first := 0; first < len(sorted); {
		end := first + 1
		for end < len(sorted) && sorted[end] == sorted[first] {
			end++
		}
		score := distuv.UnitNormal.Quantile(float64(first+end) / 2 / float64(len(values)))
		for _, i := range order[first:end] {
			scores[i] = score
		}
		first = end
	}
	return scores
}
