package sim

import (
	"math"
	"math/bits"
	"testing"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/linkbisect/linkbisect/bisect"
)

func TestTheTruthMatchesBruteForceOverTheLinks(t *testing.T) {
	const units = 6
	spec := Spec{
		Units: units, Law: Cliff, Hidden: []float64{0.2}, Pair: 0.15, Templates: 0.1, Calls: 0.05,
		Fixed: 0.02, Search: 0.03,
	}
	l := New(spec, 1)
	// With no noise, each link takes its exact time. seconds is indexed by the bit mask of the units.
	var seconds []float64
	batch := make([]bisect.Request, 1<<units)
	for mask := range batch {
		for u := range units {
			if mask&(1<<u) != 0 {
				batch[mask].Units = append(batch[mask].Units, u)
			}
		}
	}
	if err := l.Link(t.Context(), batch, func(trial bisect.Trial) error {
		seconds = append(seconds, trial.Seconds)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	const all = 1<<units - 1
	if want := (1 - spec.Search) * l.FullLink(); math.Abs(seconds[all]-want) > 1e-6 {
		t.Errorf("the full link takes %g, want %g", seconds[all], want)
	}
	for u := range units {
		var shapley float64
		for mask := range seconds {
			if mask&(1<<u) == 0 {
				alike := combin.Binomial(units-1, bits.OnesCount(uint(mask)))
				shapley += (seconds[mask|1<<u] - seconds[mask]) / float64(units*alike)
			}
		}
		if got := l.Share(u); math.Abs(got/shapley-1) > 0.03 {
			t.Errorf("unit %d has the share %g, and the Shapley value %g", u, got, shapley)
		}
		if got, want := l.Saving(u), seconds[all]-seconds[all&^(1<<u)]; math.Abs(got-want) > 1e-6 {
			t.Errorf("unit %d saves %g, want %g", u, got, want)
		}
	}
}
