package bisect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Tail is the probability left outside each end of an interval.
const Tail = 0.025

// An Estimate is a value with its 95% interval. Low <= Value <= High.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Summarize turns posterior draws into an estimate. The value is the mean, so
// that the estimates of parts add up to the estimate of their sum.
func Summarize(draws []float64) Estimate {
	if len(draws) == 0 {
		return Estimate{}
	}
	mean := stat.Mean(draws, nil)
	outside := int(math.Ceil(Tail * float64(len(draws))))
	return Estimate{
		Value: mean,
		Low:   math.Min(mean, nthSmallest(draws, +1, outside)),
		High:  math.Max(mean, -nthSmallest(draws, -1, outside)),
	}
}

// nthSmallest is that of some values times a sign. It is for a small n, where sorting them all takes ten times as long.
func nthSmallest(values []float64, sign float64, n int) float64 {
	smallest := slices.Repeat([]float64{math.Inf(1)}, n)
	for _, value := range values {
		if x := sign * value; x < smallest[n-1] {
			at := n - 1
			for ; at > 0 && smallest[at-1] > x; at-- {
				smallest[at] = smallest[at-1]
			}
			smallest[at] = x
		}
	}
	return smallest[n-1]
}

// Times scales the estimate by an exact factor.
func (e Estimate) Times(factor float64) Estimate {
	low, high := e.Low*factor, e.High*factor
	return Estimate{Value: e.Value * factor, Low: math.Min(low, high), High: math.Max(low, high)}
}

// Plus adds an independent estimate: the errors on each side add in quadrature.
func (e Estimate) Plus(o Estimate) Estimate {
	sum := e.Value + o.Value
	return Estimate{
		Value: sum,
		Low:   sum - math.Hypot(e.Value-e.Low, o.Value-o.Low),
		High:  sum + math.Hypot(e.High-e.Value, o.High-o.Value),
	}
}

// HalfWidth is half the length of the interval.
func (e Estimate) HalfWidth() float64 { return (e.High - e.Low) / 2 }

// RelativeError is the standard error as a part of the value.
func (e Estimate) RelativeError() float64 {
	const minValue = 1e-9
	return e.HalfWidth() / 2 / max(e.Value, minValue)
}

// Holds reports whether x lies in the interval.
func (e Estimate) Holds(x float64) bool { return e.Low <= x && x <= e.High }
