package compare

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect"
)

// A Series holds repeated times of a few named links, taken in rounds. The zero value is empty.
//
// It is a randomised block design: a log time is its link's own, plus its round's speed, plus a noise that all links
// share. So a machine that drifts between rounds neither shifts a comparison nor widens it.
type Series struct {
	times []timing
	round int
	// fitted is nil after each addition.
	fitted *blockFit
}

// assumedNoiseInRound is assumedNoise without the drift.
const assumedNoiseInRound = 0.07

type timing struct {
	name  string
	round int
	log   float64
}

type blockFit struct {
	// logs has each link's time at the rounds' mean speed.
	logs      map[string]float64
	counts    map[string]int
	residuals []float64
	// variance is that of one log time, with the assumed noise as its prior.
	variance, freedom float64
}

// Add records times of one link in the present round.
func (s *Series) Add(name string, seconds ...float64) {
	for _, t := range seconds {
		s.times = append(s.times, timing{name, s.round, math.Log(t)})
	}
	s.fitted = nil
}

// NextRound ends the present round.
func (s *Series) NextRound() { s.round++ }

// Count is the number of a link's times that count.
func (s *Series) Count(name string) int { return s.fit().counts[name] }

// Mean is a link's typical time, or 0.
func (s *Series) Mean(name string) float64 {
	if s.Count(name) == 0 {
		return 0
	}
	return math.Exp(s.fit().logs[name])
}

// fit leaves out the links that stalled, one by one, as Grubbs's test does. Times have a long tail on one side only.
func (s *Series) fit() *blockFit {
	const minRepeats, maxPartLeftOut, standardErrors = 3, 0.2, 3.5
	if s.fitted != nil {
		return s.fitted
	}
	times := s.times
	s.fitted = fitBlocks(times, s.round+1)
	for len(times) > 0 && float64(len(s.times)-len(times)+1) <= maxPartLeftOut*float64(len(s.times)) {
		slowest := floats.MaxIdx(s.fitted.residuals)
		rest := slices.Delete(slices.Clone(times), slowest, slowest+1)
		without := fitBlocks(rest, s.round+1)
		explained := s.fitted.variance*s.fitted.freedom - without.variance*without.freedom
		if s.fitted.counts[times[slowest].name] < minRepeats || explained < square(standardErrors)*without.variance {
			break
		}
		times, s.fitted = rest, without
	}
	return s.fitted
}

// fitBlocks alternates between the links' and the rounds' least squares. Where each round has every link, one pass is
// exact.
func fitBlocks(times []timing, rounds int) *blockFit {
	const passes = 20
	f := &blockFit{logs: map[string]float64{}, counts: map[string]int{}}
	speeds, sizes := make([]float64, rounds), make([]float64, rounds)
	// A round's speed costs a degree of freedom, unless all its links are new.
	firstRound, tied := map[string]int{}, map[int]bool{}
	for _, t := range times {
		if f.counts[t.name] == 0 {
			firstRound[t.name] = t.round
		} else if firstRound[t.name] < t.round {
			tied[t.round] = true
		}
		f.counts[t.name]++
		sizes[t.round]++
	}
	for range passes {
		clear(f.logs)
		for _, t := range times {
			f.logs[t.name] += (t.log - speeds[t.round]) / float64(f.counts[t.name])
		}
		clear(speeds)
		for _, t := range times {
			speeds[t.round] += (t.log - f.logs[t.name]) / sizes[t.round]
		}
	}
	for _, t := range times {
		f.residuals = append(f.residuals, t.log-f.logs[t.name]-speeds[t.round])
	}
	f.freedom = assumedFreedom + float64(max(len(times)-len(f.counts)-len(tied), 0))
	f.variance = (assumedFreedom*square(assumedNoiseInRound) + floats.Dot(f.residuals, f.residuals)) / f.freedom
	return f
}

// A Sum is a weighted sum of links' times.
type Sum []Addend

// An Addend is Weight times the named link's time, or Weight seconds where Name is empty.
// SystematicError is a relative standard error that no repeat can reduce.
type Addend struct {
	Name                    string
	Weight, SystematicError float64
}

// Times scales the sum.
func (sum Sum) Times(factor float64) Sum {
	scaled := slices.Clone(sum)
	for i := range scaled {
		scaled[i].Weight *= factor
	}
	return scaled
}

// Minus subtracts another sum.
func (sum Sum) Minus(other Sum) Sum { return slices.Concat(sum, other.Times(-1)) }

// WithSystematicError adds one relative error that all addends share.
func (sum Sum) WithSystematicError(relative float64) Sum {
	widened := slices.Clone(sum)
	// The addends' errors are added as independent ones, so each is inflated to give the shared one.
	each := relative * math.Sqrt(float64(len(sum)))
	for i := range widened {
		widened[i].SystematicError = math.Hypot(widened[i].SystematicError, each)
	}
	return widened
}

// Links names those that the sum has.
func (sum Sum) Links() (names []string) {
	for _, a := range sum {
		if a.Name != "" && !slices.Contains(names, a.Name) {
			names = append(names, a.Name)
		}
	}
	return names
}

// Errors gives a sum's value, and its standard errors: the one that repeats reduce, and the one that they do not.
func (s *Series) Errors(sum Sum) (value, random, systematic float64) {
	weighted := map[string]float64{}
	for _, a := range sum {
		part := a.Weight
		if a.Name != "" {
			part *= s.Mean(a.Name)
			weighted[a.Name] += part
		}
		value += part
		systematic = math.Hypot(systematic, part*a.SystematicError)
	}
	// A sum of floats depends on its order.
	for _, name := range slices.Sorted(maps.Keys(weighted)) {
		random += square(weighted[name]) * s.fit().variance / float64(max(s.Count(name), 1))
	}
	return value, math.Sqrt(random), systematic
}

// Estimate evaluates a sum at an interim analysis, counted from 1, of a test that may stop at any of them.
// By alpha spending, analysis k has 1/(k(k+1)) of a 5% error on each side, so the chance that any errs on one
// side stays under 5%, however many there are. The first gives a 95% interval.
func (s *Series) Estimate(sum Sum, analysis int) bisect.Estimate {
	return s.estimate(sum, 2*bisect.Tail/float64(analysis*(analysis+1)))
}

// EstimateLast is Estimate for the final analysis. It spends the alpha of all later ones too: 1/k of the error.
func (s *Series) EstimateLast(sum Sum, analysis int) bisect.Estimate {
	return s.estimate(sum, min(2*bisect.Tail/float64(analysis), bisect.Tail))
}

func (s *Series) estimate(sum Sum, tail float64) bisect.Estimate {
	value, random, systematic := s.Errors(sum)
	// A systematic error is the same at every analysis, so it has no part in the spending.
	margin := math.Hypot(quantile(tail, s.fit().freedom)*random, normalMargin*systematic)
	return bisect.Estimate{Value: value, Low: value - margin, High: value + margin}
}

// normalMargin is the half-width of a 95% interval, in standard errors.
const normalMargin = 1.96
