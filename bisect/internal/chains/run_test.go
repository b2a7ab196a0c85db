package chains

import (
	"math/rand/v2"
	"testing"
)

// A walk draws from a normal law about its centre, which Disperse chooses from a range as wide as apart.
type walk struct {
	rng           *rand.Rand
	apart, centre float64
	sweeps        int
}

type position struct {
	x      float64
	sweeps int
}

func (w *walk) Disperse()      { w.centre = w.apart * w.rng.Float64() }
func (w *walk) Sweep()         { w.sweeps++ }
func (w *walk) Draw() position { return position{w.centre + w.rng.NormFloat64(), w.sweeps} }

func TestChainsRunUntilTheyAgreeOrReachTheLimit(t *testing.T) {
	s := Schedule{WarmUp: 10, Draws: 200, Thin: 2, MaxThin: 16}
	watch := func(draws []position) [][]float64 {
		var xs []float64
		for _, d := range draws {
			xs = append(xs, d.x)
		}
		return [][]float64{xs}
	}
	for apart, thin := range map[float64]int{0: s.Thin, 100: s.MaxThin} {
		draws, got := Run(func(rng *rand.Rand) *walk { return &walk{rng: rng, apart: apart} }, 1, s, watch)
		first, last := draws[0].sweeps, draws[len(draws)-1].sweeps
		if len(draws) != Count*s.Draws || first != s.WarmUp+thin || last != s.WarmUp+thin*s.Draws {
			t.Errorf("%g apart: %d draws, from sweep %d to %d", apart, len(draws), first, last)
		}
		if got.Settled() != (apart == 0) {
			t.Errorf("%g apart: %+v", apart, got)
		}
	}
}
