// Package calibration tests a sampler by simulation-based calibration. Where the parameters come from the prior and
// the data from the model, the true value is one more draw from the posterior, so its rank among the sampler's draws
// is uniform.
package calibration

import (
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

var datasets = flag.Int("datasets", 400, "simulated data sets in a calibration")

// Check fails the test unless the ranks of every quantity pass a χ² test of uniformity. simulate draws parameters and
// data, and returns a chain that stands at those parameters, or false to reject the draw. Such a chain needs no
// warm-up, and a wrong move carries it off to one side. Draws are thin sweeps apart.
func Check[C interface{ Sweep() }](
	t *testing.T, thin int, simulate func(*rand.Rand) (C, bool), quantities map[string]func(C) float64,
) {
	t.Helper()
	const draws = 4
	rng := rand.New(rand.NewPCG(1, 2))
	names := slices.Sorted(maps.Keys(quantities))
	// The jitter breaks the ties of a discrete quantity.
	value := func(c C, i int) float64 { return quantities[names[i]](c) + 1e-9*rng.Float64() }
	counts := make([][draws + 1]float64, len(names))
	for range *datasets {
		c, ok := simulate(rng)
		for !ok {
			c, ok = simulate(rng)
		}
		truth := make([]float64, len(names))
		for i := range names {
			truth[i] = value(c, i)
		}
		ranks := make([]int, len(names))
		for range draws {
			for range thin {
				c.Sweep()
			}
			for i := range names {
				if value(c, i) < truth[i] {
					ranks[i]++
				}
			}
		}
		for i, rank := range ranks {
			counts[i][rank]++
		}
	}
	// All of the quantities together raise a false alarm once in a hundred seeds (Bonferroni).
	limit := distuv.ChiSquared{K: draws}.Quantile(1 - 0.01/float64(len(names)))
	uniform := slices.Repeat([]float64{float64(*datasets) / (draws + 1)}, draws+1)
	for i, name := range names {
		if chiSquared := stat.ChiSquare(counts[i][:], uniform); chiSquared > limit {
			t.Errorf("the ranks of %s are %v: χ² is %.0f, want under %.0f", name, counts[i], chiSquared, limit)
		}
	}
}
