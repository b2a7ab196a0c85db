// Package compare compares links that were run side by side.
package compare

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/linkbisect/linkbisect/bisect"
)

const (
	// assumedNoise is the spread of one link until the trials show their own, and counts as
	// assumedFreedom observations. It keeps two lucky links from looking exact.
	assumedNoise, assumedFreedom = 0.10, 2.0
	// borrowedFreedom is the weight that one arm gives to the spread of all arms.
	borrowedFreedom = 4.0
)

// A Round holds the times of arms that ran in one stretch, in random order. Arm 0 is the
// unchanged link. An arm may be missing, or have several times.
type Round map[int][]float64

// Ratios estimates, for each of the arms, its time over that of arm 0. Only times within a
// round are compared, so drift between rounds cancels. The estimate of an arm that never ran
// beside arm 0 is zero.
func Ratios(rounds []Round, arms int) []bisect.Estimate {
	differences := make([][]float64, arms)
	for _, round := range rounds {
		for arm := 1; arm < arms; arm++ {
			if len(round[0]) > 0 && len(round[arm]) > 0 {
				differences[arm] = append(differences[arm], meanLog(round[arm])-meanLog(round[0]))
			}
		}
	}
	squares := make([]float64, arms)
	pooledSquares, pooledFreedom := assumedFreedom*2*assumedNoise*assumedNoise, assumedFreedom
	for arm, d := range differences {
		if len(d) > 1 {
			squares[arm] = stat.Variance(d, nil) * float64(len(d)-1)
			pooledSquares, pooledFreedom = pooledSquares+squares[arm], pooledFreedom+float64(len(d)-1)
		}
	}
	ratios := make([]bisect.Estimate, arms)
	ratios[0] = bisect.Estimate{Value: 1, Low: 1, High: 1}
	for arm, d := range differences {
		if n := float64(len(d)); n > 0 {
			freedom := math.Min(n-1+borrowedFreedom, pooledFreedom)
			variance := (squares[arm] + borrowedFreedom*pooledSquares/pooledFreedom) / (n - 1 + borrowedFreedom)
			ratios[arm] = aroundLog(stat.Mean(d, nil), quantile(bisect.Tail, freedom)*math.Sqrt(variance/n))
		}
	}
	return ratios
}

// Typical estimates the time of a link from repeats of it.
func Typical(seconds []float64) bisect.Estimate {
	var s Series
	s.Add("", seconds...)
	variance, freedom := s.noise()
	return aroundLog(meanLog(seconds), quantile(bisect.Tail, freedom)*math.Sqrt(variance/float64(len(seconds))))
}

func aroundLog(centre, margin float64) bisect.Estimate {
	return bisect.Estimate{Value: math.Exp(centre), Low: math.Exp(centre - margin), High: math.Exp(centre + margin)}
}

func meanLog(seconds []float64) float64 { return math.Log(stat.GeometricMean(seconds, nil)) }

// quantile is the point of Student's t with the given tail above it.
func quantile(tail, freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1 - tail)
}
