//go:build statistics

package bisect_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/sim"
)

// varied is a link of 2 to 400 libraries, on 1 to 32 workers that slow each other by up to 2.
func varied(seed int) sim.Spec {
	rng := rand.New(rand.NewPCG(uint64(seed), 7))
	spec := sim.Noisy(laws[rng.IntN(len(laws))])
	spec.Units = int(math.Round(2 * math.Pow(200, rng.Float64())))
	spec.Workers, spec.Slowdown = 1<<rng.IntN(6), 1+rng.Float64()
	if spec.Units < 10 {
		spec.Seen, spec.Hidden, spec.Fixed = nil, []float64{0.45}, 0.04
	}
	spec.Templates, spec.Calls = 0.1*float64(rng.IntN(2)), 0.1*float64(rng.IntN(2))
	spec.ExclusiveDeps, spec.Members = rng.IntN(2) == 0, 12*rng.IntN(2)
	return spec
}

// A tally counts how often claims hold, over runs that go on side by side.
type tally struct {
	sync.Mutex
	held, of map[string]int
}

func (c *tally) note(claim string, holds bool) {
	c.Lock()
	defer c.Unlock()
	if c.of == nil {
		c.held, c.of = map[string]int{}, map[string]int{}
	}
	c.of[claim]++
	if holds {
		c.held[claim]++
	}
}

func (c *tally) atLeast(t *testing.T, claim string, wanted float64) {
	t.Helper()
	if c.of[claim] == 0 {
		t.Errorf("%s: no run had any", claim)
	}
	atLeast(t, claim, c.held[claim], c.of[claim], wanted)
}

// eachSeed runs the seeds side by side, and returns when all have ended.
func eachSeed(t *testing.T, seeds int, try func(t *testing.T, seed int)) {
	t.Run("seeds", func(t *testing.T) {
		for seed := range seeds {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				try(t, seed)
			})
		}
	})
}

func TestStatisticsIntervalsHoldOnLinksAndMachinesOfEverySize(t *testing.T) {
	t.Run("thorough", func(t *testing.T) { intervalsHold(t, false, *runs) })
	// The figures of a short run share their few full links and err together, so more runs are needed.
	const minShortRuns = 25
	t.Run("early", func(t *testing.T) { intervalsHold(t, true, max(*runs, minShortRuns)) })
}

func intervalsHold(t *testing.T, untilFirm bool, seeds int) {
	var c tally
	eachSeed(t, seeds, func(t *testing.T, seed int) {
		spec := varied(seed)
		link, _, a := simulateWith(t, spec, seed, &bisect.Experiment{Budget: 15, UntilFirm: untilFirm})
		for _, u := range largest(a, 3) {
			share, exact := a.Shares[u], link.Share(u)
			c.note("shares", share.Seconds.Holds(exact))
			c.note("fractions", share.Fraction.Holds(exact/link.FullLink()))
			c.note("savings", share.Saving.Holds(link.Saving(u)))
			// The budget may end before the costly member has been linked by itself. Nothing is claimed then.
			if share.Members != nil && share.Members[0].Measured {
				c.note("members", share.Members[0].Seconds.Holds(sim.CostlyPart*exact))
			}
		}
		var group []bisect.Share
		var ofGroup float64
		for u := 0; u < min(spec.Units, 24); u += 2 {
			group = append(group, a.Shares[u])
			ofGroup += link.Share(u)
		}
		c.note("totals", bisect.Total(group).Holds(ofGroup))
		c.note("fits that settle", a.Sampling.Settled())
	})
	for _, claim := range []string{"shares", "fractions", "savings", "members", "totals", "fits that settle"} {
		c.atLeast(t, claim, wantedToHold(seeds))
	}
}

// wantedToHold allows for the figures of one run to err together, so that a few runs cannot show 93%.
func wantedToHold(seeds int) float64 {
	const manyRuns = 300
	if seeds >= manyRuns {
		return 0.93
	}
	return 0.85
}
