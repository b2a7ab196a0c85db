package bisect

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

// scalingRounds is enough for iterative scaling to settle on nested sets.
const scalingRounds = 30

// A unit starts from at least minGuess of the largest guess, and never falls below minBytes.
const minGuess, minBytes = 1e-3, 1e-3

// apportion divides a quantity that has next to no noise, such as output bytes, among the units, by iterative
// proportional fitting: it starts from a guess of each unit's part, and scales the units of each trial in turn until
// the parts agree with the trials. The smallest trials come last, so a unit that was linked alone keeps what it
// measured.
func apportion(guess []float64, trials []Trial, of func(Trial) int64) []int64 {
	var usable []Trial
	base := math.Inf(1)
	for _, t := range trials {
		switch {
		case !t.Timed() || t.Purpose == Real:
		case len(t.Units) == 0:
			base = math.Min(base, float64(of(t)))
		default:
			usable = append(usable, t)
		}
	}
	parts := make([]int64, len(guess))
	if len(usable) == 0 || math.IsInf(base, 1) {
		return parts
	}
	slices.SortStableFunc(usable, func(a, b Trial) int { return len(b.Units) - len(a.Units) })
	above := func(t Trial) float64 { return math.Max(float64(of(t))-base, 1) }
	// A share may be 0 or less, and scaling needs every value positive.
	values := slices.Clone(guess)
	floor := max(minGuess*slices.Max(guess), minBytes*minGuess)
	for u := range values {
		values[u] = max(values[u], floor)
	}
	level := above(usable[0]) / model.Sum(values, usable[0].Units)
	for u := range values {
		values[u] = max(values[u]*level, minBytes)
	}
	for range scalingRounds {
		for _, t := range usable {
			by := above(t) / model.Sum(values, t.Units)
			for _, u := range t.Units {
				values[u] = max(values[u]*by, minBytes)
			}
		}
	}
	// Where copies merge, the full link is smaller than the sum of its parts.
	by := 1.0
	if len(usable[0].Units) == len(guess) {
		by = above(usable[0]) / model.Sum(values, usable[0].Units)
	}
	for u, v := range values {
		parts[u] = int64(math.Round(v * by))
	}
	return parts
}
