package compare

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/linkbisect/linkbisect/bisect"
)

// A ReferenceCost is something whose cost stays the same over some runs: a library for as long as it is
// unchanged, or the empty link. It holds what each of those runs found.
type ReferenceCost struct {
	// First is the first of its runs. The others follow without a gap.
	First int
	Costs []bisect.Estimate
}

// A reading is the summed cost, in one run, of the yardsticks that span the same runs. A sum is known far
// better than its parts, since trials link groups.
type reading struct{ seconds, variance float64 }

// Speeds holds how slow each run's machine was, as a log over the first one's.
type Speeds struct {
	log []float64
	// covariance is that of log. It has no row for the first run, and is nil if that is the only one.
	covariance *mat.SymDense
}

// FitSpeeds fits the first few runs together, by weighted least squares:
//
//	log reading[run][span] = speed[run] + cost[span] + error
//
// Each run's error thus counts once, however many runs lie between two. Every run must share a
// yardstick with the one before it.
func FitSpeeds(yardsticks []*ReferenceCost, runs int) Speeds {
	s := Speeds{log: make([]float64, runs)}
	if runs == 1 {
		return s
	}
	spans, totals := readings(yardsticks, runs)
	normal, right := mat.NewSymDense(runs, nil), mat.NewVecDense(runs, nil)
	inOrder := slices.SortedFunc(maps.Keys(spans), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	for _, span := range inOrder {
		addSpan(normal, right, span[0], spans[span], totals)
	}
	// The first run's speed is 0 by definition.
	var factors mat.Cholesky
	s.covariance = mat.NewSymDense(runs-1, nil)
	if factors.Factorize(normal.SliceSym(1, runs)) {
		_ = factors.SolveVecTo(mat.NewVecDense(runs-1, s.log[1:]), right.SliceVec(1, runs)) // a poor condition shows in the covariance
		_ = factors.InverseTo(s.covariance)
	}
	return s
}

// readings is keyed by the first run and the number of runs. totals sums each run's.
func readings(yardsticks []*ReferenceCost, runs int) (spans map[[2]int][]reading, totals []float64) {
	spans, totals = map[[2]int][]reading{}, make([]float64, runs)
	for _, y := range yardsticks {
		length := min(len(y.Costs), runs-y.First)
		if length < 2 {
			continue
		}
		span := [2]int{y.First, length}
		if spans[span] == nil {
			spans[span] = make([]reading, length)
		}
		for i, cost := range y.Costs[:length] {
			spans[span][i].seconds += cost.Value
			spans[span][i].variance += square(cost.HalfWidth() / 2)
			totals[y.First+i] += cost.Value
		}
	}
	return spans, totals
}

// addSpan adds one span's readings to the normal equations, with its own cost eliminated.
func addSpan(normal *mat.SymDense, right *mat.VecDense, first int, span []reading, totals []float64) {
	weights, logs := make([]float64, len(span)), make([]float64, len(span))
	var weight, mean float64
	for i, r := range span {
		if r.seconds > 0 {
			// A small part of the link may stray further than the whole.
			weights[i] = 1 / (r.variance/square(r.seconds) + square(partsError)*totals[first+i]/r.seconds)
			logs[i] = math.Log(r.seconds)
		}
		weight, mean = weight+weights[i], mean+weights[i]*logs[i]
	}
	if weight == 0 {
		return
	}
	for i := range span {
		run := first + i
		right.SetVec(run, right.AtVec(run)+weights[i]*(logs[i]-mean/weight))
		normal.SetSym(run, run, normal.At(run, run)+weights[i])
		for j := i; j < len(span); j++ {
			normal.SetSym(run, first+j, normal.At(run, first+j)-weights[i]*weights[j]/weight)
		}
	}
}

// Ratio estimates how many times as long the same work took in one run as in another.
func (s Speeds) Ratio(run, other int) bisect.Estimate {
	covariance := func(a, b int) float64 {
		if a == 0 || b == 0 {
			return 0
		}
		return s.covariance.At(a-1, b-1)
	}
	centre := s.log[run] - s.log[other]
	margin := 2 * math.Sqrt(max(covariance(run, run)+covariance(other, other)-2*covariance(run, other), 0))
	return bisect.Estimate{Value: math.Exp(centre), Low: math.Exp(centre - margin), High: math.Exp(centre + margin)}
}

// Rescale gives one run's time at the speed of another. The interval carries the doubt about the speeds.
func (s Speeds) Rescale(time bisect.Estimate, from, to int) bisect.Estimate {
	ratio := s.Ratio(to, from)
	time = time.Times(ratio.Value)
	doubt := bisect.Estimate{Low: ratio.Low/ratio.Value - 1, High: ratio.High/ratio.Value - 1}
	return time.Plus(doubt.Times(time.Value))
}

func square(x float64) float64 { return x * x }
