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

// Mean is the typical time of a link, or 0.
func (s *Series) Mean(name string) float64 {
	if s.Count(name) == 0 {
		return 0
	}
	return math.Exp(meanLog(s.times[name]))
}

func (s *Series) noise() (variance, freedom float64) {
	squares, freedom := assumedFreedom*assumedNoise*assumedNoise, assumedFreedom
	for _, times := range s.times {
		centre := meanLog(times)
		for _, t := range times {
			squares += (math.Log(t) - centre) * (math.Log(t) - centre)
		}
		freedom += float64(len(times) - 1)
	}
	return squares / freedom, freedom
}

// A Sum is a weighted sum of links' times.
type Sum []Addend

// An Addend is Weight times the named link's time, or Weight seconds where Name is empty.
// Doubt is a relative standard error that no repeat can reduce.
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
func (sum Sum) WithSystematicError(doubt float64) Sum {
	doubted := slices.Clone(sum)
	for i := range doubted {
		doubted[i].SystematicError = math.Hypot(doubted[i].SystematicError, doubt*math.Sqrt(float64(len(sum))))
	}
	return doubted
}

// parts returns the sum's value, its variance from doubts, and each link's weighted time.
func (s *Series) parts(sum Sum) (value, doubt float64, weighted map[string]float64) {
	weighted = map[string]float64{}
	for _, a := range sum {
		part := a.Weight
		if a.Name != "" {
			part *= s.Mean(a.Name)
			weighted[a.Name] += part
		}
		value, doubt = value+part, doubt+part*a.SystematicError*part*a.SystematicError
	}
	return value, doubt, weighted
}

// Estimate evaluates a sum at the given look, counted from 1, of a procedure that may stop at
// any look. Look k spends 1/(k(k+1)) of a 5% error on each side, so the chance that any look
// errs on one side stays under 5%, however many there are. The first look's is a 95% interval.
func (s *Series) Estimate(sum Sum, look int) bisect.Estimate {
	return s.estimate(sum, 2*bisect.Tail/float64(look*(look+1)))
}

// EstimateLast is Estimate for a look after which no other can be paid for. It spends what all
// later ones would have: 1/k of the error.
func (s *Series) EstimateLast(sum Sum, look int) bisect.Estimate {
	return s.estimate(sum, min(2*bisect.Tail/float64(look), bisect.Tail))
}

func (s *Series) estimate(sum Sum, tail float64) bisect.Estimate {
	value, doubt, weighted := s.parts(sum)
	noise, freedom := s.noise()
	var variance float64
	for name, part := range weighted {
		variance += part * part * noise / float64(max(s.Count(name), 1))
	}
	// A doubt is known, not estimated, so it needs none of the t law's allowance.
	const known = 1e6
	margin := math.Hypot(quantile(tail, freedom)*math.Sqrt(variance), quantile(tail, known)*math.Sqrt(doubt))
	return bisect.Estimate{Value: value, Low: value - margin, High: value + margin}
}

// Worth is how much one more time of each link would take from a sum's variance, in units
// of the noise.
func (s *Series) Worth(sum Sum) map[string]float64 {
	_, _, weighted := s.parts(sum)
	for _, name := range slices.Collect(maps.Keys(weighted)) {
		n := float64(max(s.Count(name), 1))
		weighted[name] = weighted[name] * weighted[name] / (n * (n + 1))
	}
	return weighted
}
