package fix

import (
	"math"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// phaseTimes is the times of one step of one link, in all states that leave it as it is.
type phaseTimes struct {
	// guess stands until there are samples, scaled as the stratum's timed members show.
	guess   float64
	stratum *stratum
	samples []float64
	typical bisect.Estimate
	// latest is the last of those, which ended then.
	latest bisect.Measurement
	ended  time.Time
	peak   int64
}

// A stratum is steps whose guesses are wrong by about the same factor: those of one kind that one change has altered.
type stratum struct {
	timed []*phaseTimes
	// wider, unless nil, has those of the other kinds too.
	wider *stratum
}

func (t *phaseTimes) add(m bisect.Measurement, now time.Time) {
	for s := t.stratum; s != nil && t.ended.IsZero(); s = s.wider {
		s.timed = append(s.timed, t)
	}
	t.samples = append(t.samples, m.QuietSeconds())
	t.typical = compare.Typical(t.samples)
	t.latest, t.ended, t.peak = m, now, max(t.peak, m.PeakBytes)
}

// scale is a ratio estimator: the timed steps' seconds over their guesses. spread is the standard deviation of one
// step's log ratio, and count the effective number of steps that show it.
func (s *stratum) scale() (factor, spread, count float64) {
	// Before any step is timed, a guess is taken to be this far off. That counts as much as priorCount steps.
	const priorSpread, priorCount = 0.25, 2
	var timed []*phaseTimes
	for ; s != nil && len(timed) == 0; s = s.wider {
		timed = lists.Where(s.timed, func(t *phaseTimes) bool { return len(t.samples) > 0 && t.guess > 0 })
	}
	if len(timed) == 0 {
		return 1, priorSpread, 1
	}
	seconds := func(t *phaseTimes) float64 { return t.typical.Value }
	guessed := lists.Sum(timed, func(t *phaseTimes) float64 { return t.guess })
	factor = lists.Sum(timed, seconds) / guessed
	squares := lists.Sum(timed, func(t *phaseTimes) float64 { return square(math.Log(seconds(t) / t.guess / factor)) })
	spread = math.Sqrt((squares + priorCount*square(priorSpread)) / float64(len(timed)-1+priorCount))
	return factor, spread, square(guessed) / lists.Sum(timed, func(t *phaseTimes) float64 { return square(t.guess) })
}

func square(x float64) float64 { return x * x }

func minus(a, b bisect.Estimate) bisect.Estimate {
	return a.Plus(bisect.Estimate{Value: -b.Value, Low: -b.High, High: -b.Low})
}

// sumOf estimates the time of some steps, of which few may have been timed.
func sumOf(steps []*phaseTimes) (sum bisect.Estimate) {
	var strata []*stratum
	guesses, squares := map[*stratum]float64{}, map[*stratum]float64{}
	for _, t := range steps {
		if len(t.samples) > 0 {
			sum = sum.Plus(t.typical)
			continue
		}
		strata = lists.AppendNew(strata, t.stratum)
		guesses[t.stratum] += t.guess
		squares[t.stratum] += square(t.guess)
	}
	for _, s := range strata {
		if guesses[s] == 0 {
			continue
		}
		factor, spread, count := s.scale()
		// The factor's error is shared, and each step has its own beside that.
		const z95 = 2.2 // a little over 1.96, since the spread is itself estimated
		margin := math.Exp(z95 * spread * math.Sqrt(1/count+squares[s]/square(guesses[s])))
		sum = sum.Plus(bisect.Estimate{Value: 1, Low: 1 / margin, High: margin}.Times(factor * guesses[s]))
	}
	return sum
}
