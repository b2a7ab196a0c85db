package bisect_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/sim"
)

func small() sim.Spec {
	spec := sim.Noisy(sim.Mixed)
	spec.Units = 80
	return spec
}

// surveyed is a thorough experiment whose only trial is the survey.
func surveyed(link *sim.Linker, budget float64) *bisect.Experiment {
	trials := []bisect.Trial{link.Survey()}
	return &bisect.Experiment{Problem: link.Problem, Linker: link, Budget: budget, Trials: trials}
}

func sorted(units []int) []int { return slices.Sorted(slices.Values(units)) }

func simulate(t *testing.T, spec sim.Spec, seed int, budget float64) (*sim.Linker, *bisect.Experiment, *bisect.Answer) {
	t.Helper()
	return simulateWith(t, spec, seed, &bisect.Experiment{Budget: budget})
}

// simulateUntilFirm runs as the command does with no flags.
func simulateUntilFirm(t *testing.T, spec sim.Spec, seed int) (*sim.Linker, *bisect.Experiment, *bisect.Answer) {
	t.Helper()
	return simulateWith(t, spec, seed, &bisect.Experiment{Budget: 15, UntilFirm: true})
}

func simulateWith(
	t *testing.T, spec sim.Spec, seed int, e *bisect.Experiment,
) (*sim.Linker, *bisect.Experiment, *bisect.Answer) {
	t.Helper()
	link := sim.New(spec, uint64(seed))
	e.Trials = []bisect.Trial{link.Survey()}
	e.Problem, e.Linker, e.Seed, e.Lanes = link.Problem, link, uint64(seed), len(spec.Nodes)
	if spec.Nodes == nil {
		e.Workers = spec.Workers
	}
	answer, err := e.Run(t.Context())
	if err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	return link, e, answer
}

func named(a *bisect.Answer) []int {
	var units []int
	for u, s := range a.Shares {
		if s.Culprit {
			units = append(units, u)
		}
	}
	return units
}

func rankedFirst(a *bisect.Answer, culprits []int) bool {
	smallest := math.Inf(1)
	for _, u := range culprits {
		smallest = math.Min(smallest, a.Shares[u].Seconds.Value)
	}
	for u, s := range a.Shares {
		if s.Seconds.Value >= smallest && !slices.Contains(culprits, u) {
			return false
		}
	}
	return true
}

func atLeast(t *testing.T, what string, got, of int, wanted float64) {
	t.Helper()
	t.Logf("%s: %d of %d", what, got, of)
	if float64(got) < wanted*float64(of) {
		t.Errorf("%s: %d of %d, want at least %.0f%%", what, got, of, 100*wanted)
	}
}

func count(n *int, holds bool) {
	if holds {
		*n++
	}
}

// largest lists the units of the few largest shares, as a report would.
func largest(a *bisect.Answer, count int) []int {
	units := make([]int, len(a.Shares))
	for u := range units {
		units[u] = u
	}
	seconds := func(u int) float64 { return a.Shares[u].Seconds.Value }
	slices.SortFunc(units, func(x, y int) int { return cmp.Compare(seconds(y), seconds(x)) })
	return units[:min(count, len(units))]
}
