package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/linkbisect/linkbisect/bisect"
)

// Parts of a link do not all speed up alike on another machine.
const partsError = 0.05

// A ReferenceCost is something whose cost stays the same over some runs: a library for as long as it is
// unchanged, or the empty link. It holds what each of those runs found.
type ReferenceCost struct {
	// First is the first of its runs. The others follow without a gap.
	First int
	Costs []bisect.Estimate
}

// A reading is the summed cost, in one run, of the reference costs that span the same runs. A sum is known far
// better than its parts, since trials link groups.
type reading struct{ seconds, variance float64 }

// A span is some runs in a row, with a reading in each.
type span struct {
	first    int
	readings []reading
}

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
// reference cost with the one before it.
func FitSpeeds(references []*ReferenceCost, runs int) Speeds {
	s := Speeds{log: make([]float64, runs)}
	if runs == 1 {
		return s
	}
	spans, totals := spansOf(references, runs)
	normal, right := mat.NewSymDense(runs, nil), mat.NewVecDense(runs, nil)
	for _, one := range spans {
		one.addTo(normal, right, totals)
	}
	// The first run's speed is 0 by definition.
	var factors mat.Cholesky
	s.covariance = mat.NewSymDense(runs-1, nil)
	if factors.Factorize(normal.SliceSym(1, runs)) {
		// These fail only for a poor condition, which shows in the covariance.
		_ = factors.SolveVecTo(mat.NewVecDense(runs-1, s.log[1:]), right.SliceVec(1, runs))
		_ = factors.InverseTo(s.covariance)
	}
	return s
}

// spansOf sums the reference costs that span the same runs. totals sums each run's.
func spansOf(references []*ReferenceCost, runs int) (spans []span, totals []float64) {
	totals = make([]float64, runs)
	byExtent := map[[2]int]span{}
	for _, r := range references {
		length := min(len(r.Costs), runs-r.First)
		if length < 2 {
			continue
		}
		extent := [2]int{r.First, length}
		if _, known := byExtent[extent]; !known {
			byExtent[extent] = span{r.First, make([]reading, length)}
		}
		for i, cost := range r.Costs[:length] {
			byExtent[extent].readings[i].seconds += cost.Value
			byExtent[extent].readings[i].variance += square(cost.HalfWidth() / 2)
			totals[r.First+i] += cost.Value
		}
	}
	inOrder := func(a, b span) int { return cmp.Or(a.first-b.first, len(a.readings)-len(b.readings)) }
	return slices.SortedFunc(maps.Values(byExtent), inOrder), totals
}

// addTo adds the readings to the normal equations, with the span's own cost eliminated.
func (s span) addTo(normal *mat.SymDense, right *mat.VecDense, totals []float64) {
	weights, logs := make([]float64, len(s.readings)), make([]float64, len(s.readings))
	for i, r := range s.readings {
		if r.seconds > 0 {
			// A small part of the link may stray further than all of it.
			weights[i] = 1 / (r.variance/square(r.seconds) + square(partsError)*totals[s.first+i]/r.seconds)
			logs[i] = math.Log(r.seconds)
		}
	}
	weight := floats.Sum(weights)
	if weight == 0 {
		return
	}
	mean := floats.Dot(weights, logs) / weight
	for i := range weights {
		run := s.first + i
		right.SetVec(run, right.AtVec(run)+weights[i]*(logs[i]-mean))
		normal.SetSym(run, run, normal.At(run, run)+weights[i])
		for j := i; j < len(weights); j++ {
			normal.SetSym(run, s.first+j, normal.At(run, s.first+j)-weights[i]*weights[j]/weight)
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
	variance := covariance(run, run) + covariance(other, other) - 2*covariance(run, other)
	return aroundLog(s.log[run]-s.log[other], 2*math.Sqrt(max(variance, 0)))
}

// Rescale gives one run's time at the speed of another. The interval includes the error of the speeds.
func (s Speeds) Rescale(time bisect.Estimate, from, to int) bisect.Estimate {
	ratio := s.Ratio(to, from)
	time = time.Times(ratio.Value)
	relativeError := bisect.Estimate{Low: ratio.Low/ratio.Value - 1, High: ratio.High/ratio.Value - 1}
	return time.Plus(relativeError.Times(time.Value))
}

func square(x float64) float64 { return x * x }
