//go:build statistics

package bisect_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/linkbisect/linkbisect/bisect/sim"
)

// A series gathers one figure of runs that go on side by side.
type series struct {
	sync.Mutex
	values []float64
}

func (s *series) add(x float64) {
	s.Lock()
	defer s.Unlock()
	s.values = append(s.values, x)
}

func (s *series) median() float64 { return slices.Sorted(slices.Values(s.values))[len(s.values)/2] }

// onWorkers runs noisy links with no flags, and gives the medians of their culprits' half-widths and of their waits.
func onWorkers(t *testing.T, workers int, slowdown float64) (width, wait float64) {
	var c tally
	var widths, waits, spent series
	eachSeed(t, *runs, func(t *testing.T, seed int) {
		spec := sim.Noisy(laws[seed%len(laws)])
		spec.Units, spec.Workers, spec.Slowdown = 100, workers, slowdown
		link, e := besideSurvey(spec, seed, true)
		a := mustRun(t, e)
		for _, u := range largest(a, 3) {
			share, exact := a.Shares[u], link.Share(u)
			c.note("shares", share.Seconds.Holds(exact))
			c.note("fractions", share.Fraction.Holds(exact/link.FullLink()))
			c.note("savings", share.Saving.Holds(link.Saving(u)))
		}
		for _, u := range link.Culprits {
			widths.add(a.Shares[u].Seconds.HalfWidth() / link.Share(u))
		}
		c.note("runs that name the culprits and no other", namesExactly(a, link.Culprits))
		waits.add(link.Clock / link.FullLink())
		spent.add(a.Spent.FullLinks)
	})
	for _, claim := range []string{"shares", "fractions", "savings", "runs that name the culprits and no other"} {
		c.atLeast(t, claim, wantedToHold(*runs))
	}
	t.Logf("medians: half-width %.0f%%, %.1f full links spent, %.2f by the clock",
		100*widths.median(), spent.median(), waits.median())
	return widths.median(), waits.median()
}

func TestStatisticsWorkersShortenTheWaitAndKeepTheIntervals(t *testing.T) {
	var withOne float64
	t.Run("1 worker", func(t *testing.T) { withOne, _ = onWorkers(t, 1, 1) })
	for _, c := range []struct {
		workers           int
		slowdown, maxWait float64
	}{{4, 1, 3.5}, {16, 1, 2.5}, {16, 1.4, 5}, {16, 2, 5}} {
		t.Run(fmt.Sprintf("%d workers, slowed %g times", c.workers, c.slowdown), func(t *testing.T) {
			width, wait := onWorkers(t, c.workers, c.slowdown)
			if width > 1.5*withOne || wait > c.maxWait {
				t.Errorf("the half-width is %.2f against one worker's %.2f, and the wait %.1f", width, withOne, wait)
			}
		})
	}
}
