package compare

import (
	"maps"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
)

// A Series holds repeated times of a few named links, which share one relative noise. The
// zero value is empty.
type Series struct{ times map[string][]float64 }

// Add records times of one link.
func (s *Series) Add(name string, seconds ...float64) {
	if s.times == nil {
		s.times = map[string][]float64{}
	}
	s.times[name] = append(s.times[name], seconds...)
}

// Count is the number of times recorded for a link.
func (s *Series) Count(name string) int { return len(s.times[name]) }

// Mean is the geometric mean of a link's times, or 0.
func (s *Series) Mean(name string) float64 {
	if s.Count(name) == 0 {
		return 0
	}
	return math.Exp(meanLog(s.times[name]))
}

// noise is the pooled variance of the log times, with the assumed noise as its prior.
func (s *Series) noise() (variance, freedom float64) {
	squares, freedom := assumedFreedom*assumedNoise*assumedNoise, assumedFreedom
	// A sum of floats depends on its order.
	for _, name := range slices.Sorted(maps.Keys(s.times)) {
		times := s.times[name]
		centre := meanLog(times)
		for _, t := range times {
			squares += square(math.Log(t) - centre)
		}
		freedom += float64(len(times) - 1)
	}
	return squares / freedom, freedom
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

// parts returns the sum's value, its variance from systematic errors, and each link's weighted time.
func (s *Series) parts(sum Sum) (value, systematic float64, weighted map[string]float64) {
	weighted = map[string]float64{}
	for _, a := range sum {
		part := a.Weight
		if a.Name != "" {
			part *= s.Mean(a.Name)
			weighted[a.Name] += part
		}
		value += part
		systematic += square(part * a.SystematicError)
	}
	return value, systematic, weighted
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
	value, systematic, weighted := s.parts(sum)
	noise, freedom := s.noise()
	var variance float64
	for _, name := range slices.Sorted(maps.Keys(weighted)) {
		variance += square(weighted[name]) * noise / float64(max(s.Count(name), 1))
	}
	// A systematic error is known and not estimated, so its degrees of freedom are as good as infinite.
	const known = 1e6
	margin := math.Hypot(quantile(tail, freedom)*math.Sqrt(variance), quantile(tail, known)*math.Sqrt(systematic))
	return bisect.Estimate{Value: value, Low: value - margin, High: value + margin}
}

// Worth is how much one more time of each link would take from a sum's variance, in units
// of the noise.
func (s *Series) Worth(sum Sum) map[string]float64 {
	_, _, weighted := s.parts(sum)
	for name, part := range weighted {
		n := float64(max(s.Count(name), 1))
		weighted[name] = square(part) / (n * (n + 1))
	}
	return weighted
}
