package fix

import (
	"fmt"
	"math"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/output"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// simulated is a whole build, whose links differ tenfold and are guessed a quarter off. A change leaves of each a part
// of its own, around some ratio. It returns the true sums too.
func simulated(m *machine, links int, ratio float64) (f *Fix, before, after float64) {
	f = &Fix{Project: &rebuild.Project{IsWhole: true}, Budget: run.Budget{Links: 1}, timer: m.timer}
	f.original = &state{}
	f.best = &state{before: f.original}
	seconds := map[*state][]float64{}
	var facts []linkFacts
	for i := range links {
		own := 10 * math.Exp(0.7*m.rng.NormFloat64())
		changed := own * ratio * math.Exp(0.15*m.rng.NormFloat64())
		seconds[f.original], seconds[f.best] = append(seconds[f.original], own), append(seconds[f.best], changed)
		before, after = before+own, after+changed
		facts = append(facts, linkFacts{
			Target: fmt.Sprint(i), Commands: []link.Command{{Args: []string{"cc"}}},
			Guess: map[string]float64{final: 1.5 * own * math.Exp(0.25*m.rng.NormFloat64())},
		})
	}
	for _, s := range []*state{f.original, f.best} {
		s.adopt(facts, func(string) bool { return true })
		for i, own := range seconds[s] {
			l := s.links[fmt.Sprint(i)]
			l.relink, l.isReady, l.facts = m.stopwatch(0, own).relink, true, &output.Facts{}
		}
	}
	return f, before, after
}

func TestTheSumsOfASampleHoldTheTrueOnes(t *testing.T) {
	const seeds = 150
	for _, links := range []int{20, 100} {
		var held, near, overspent int
		for seed := range uint64(seeds) {
			f, before, after := simulated(newMachine(seed, math.Inf(1)), links, 0.4)
			times, holds, err := f.confirmSum(t.Context())
			if err != nil || !holds {
				t.Fatalf("seed %d: the saving does not hold: %v", seed, err)
			}
			for estimate, truth := range map[bisect.Estimate]float64{times.Before: before, times.After: after} {
				if estimate.Holds(truth) {
					held++
				}
				if math.Abs(estimate.Value/truth-1) < 0.15 {
					near++
				}
			}
			if f.ledger().QuietSeconds() > 1.1*before {
				overspent++
			}
		}
		if held < 2*seeds*92/100 || near < 2*seeds*95/100 || overspent > seeds/50 {
			t.Errorf("%d links: of %d sums %d were held and %d near; %d runs overspent",
				links, 2*seeds, held, near, overspent)
		}
	}
}

func TestAChangeThatSavesNothingInAWholeBuildIsSeldomKept(t *testing.T) {
	const seeds = 300
	var kept int
	for seed := range uint64(seeds) {
		m := newMachine(seed, math.Inf(1))
		f, _, _ := simulated(m, 30, 1)
		of := trial{total: f.original.total, limit: 0.4 * f.original.total()}
		for _, l := range f.sampled(f.best.all()) {
			best := f.original.links[l.Target]
			of.links = append(of.links, twins{best: &best.stopwatch, changed: &l.stopwatch, phases: bothSteps})
		}
		saving, _ := m.saving(t.Context(), of)
		if _, holds, _ := f.confirmSum(t.Context()); holds && isWorthwhile(saving, f.original.total()) {
			kept++
		}
	}
	if kept > seeds*4/100 {
		t.Errorf("it was kept %d times of %d", kept, seeds)
	}
}

func TestAPoolIsOnlyForLinksThatDoNotFitTogether(t *testing.T) {
	const gb = 1 << 30
	peaks := []int64{8 * gb, 6 * gb, 6 * gb, gb}
	if _, isNeeded := poolFor(peaks, 2, 32*gb); isNeeded {
		t.Error("two of them fit")
	}
	if c, isNeeded := poolFor(peaks, 16, 24*gb); !isNeeded || c.Value != "2" || c.Flags != "10241" {
		t.Errorf("needed: %v; %s at once, of %s MB", isNeeded, c.Value, c.Flags)
	}
}
