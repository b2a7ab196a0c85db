package bisect_test

import (
	"flag"
	"math"
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/sim"
)

var runs = flag.Int("runs", 10, "simulated runs in each test of the statistics")

func simulate(t *testing.T, spec sim.Spec, seed int, budget float64) (*sim.Linker, *bisect.Experiment, *bisect.Answer) {
	t.Helper()
	return simulateWith(t, spec, seed, &bisect.Experiment{Budget: budget})
}

// simulateUntilFirm runs as the command does with no flags.
func simulateUntilFirm(t *testing.T, spec sim.Spec, seed int) (*sim.Linker, *bisect.Experiment, *bisect.Answer) {
	t.Helper()
	return simulateWith(t, spec, seed, &bisect.Experiment{Budget: 15, UntilFirm: true})
}

func simulateWith(t *testing.T, spec sim.Spec, seed int, e *bisect.Experiment) (*sim.Linker, *bisect.Experiment, *bisect.Answer) {
	t.Helper()
	link := sim.New(spec, uint64(seed))
	e.Trials = []bisect.Trial{link.Survey()}
	e.Problem, e.Linker, e.Seed, e.Lanes = link.Problem, link, uint64(seed), len(spec.Nodes)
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
	least := math.Inf(1)
	for _, u := range culprits {
		least = math.Min(least, a.Shares[u].Seconds.Value)
	}
	for u, s := range a.Shares {
		if s.Seconds.Value >= least && !slices.Contains(culprits, u) {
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

func TestIntervalsHoldTheExactShare(t *testing.T) {
	t.Parallel()
	laws := []sim.Law{sim.Linear, sim.Quadratic, sim.Mixed, sim.NLogN, sim.Cliff}
	var held, exact, shapes, told, confirmed, disputed int
	var widths []float64
	for seed := range *runs {
		spec := sim.Noisy(laws[seed%len(laws)])
		// In one run of ten the culprits' own cost compounds with the rest.
		spec.Compounds = seed%(2*len(laws)) == 2
		link, _, a := simulate(t, spec, seed, 15)
		for _, u := range link.Culprits {
			count(&held, a.Shares[u].Seconds.Holds(link.Share(u)))
			widths = append(widths, a.Shares[u].Seconds.HalfWidth()/link.Share(u))
		}
		count(&exact, slices.Equal(named(a), slices.Sorted(slices.Values(link.Culprits))))
		if law := seed % len(laws); law < 2 {
			shapes++
			count(&told, a.Growth != nil && (a.Growth.Exponent.Value > 1.25) == (law == 1) && (law == 0 || a.Growth.Model == "power"))
		}
		count(&confirmed, a.Confirmation.Verdict == bisect.Agrees)
		count(&disputed, a.Confirmation.Verdict == bisect.Disagrees)
		if a.Spent.FullLinks > 15 {
			t.Errorf("seed %d spent %.1f full links of 15", seed, a.Spent.FullLinks)
		}
		sum := a.Fixed.Value + a.Search.Value + a.Unattributed.Value
		for _, s := range a.Shares {
			sum += s.Seconds.Value
		}
		if math.Abs(sum/a.Seconds.Value-1) > 1e-6 {
			t.Errorf("seed %d: the parts add up to %g, the phase takes %g", seed, sum, a.Seconds.Value)
		}
	}
	atLeast(t, "intervals that hold the exact share", held, len(widths), 0.9)
	atLeast(t, "runs that name the culprits and no other", exact, *runs, 0.95)
	atLeast(t, "linear and quadratic links told apart", told, shapes, 0.95)
	atLeast(t, "confirmations that do not disagree", *runs-disputed, *runs, 0.9)
	slices.Sort(widths)
	t.Logf("median half-width %.0f%% of the share; %d confirmations agree", 100*widths[len(widths)/2], confirmed)
	if widths[len(widths)/2] > 0.3 {
		t.Errorf("the median half-width is %.0f%% of the share, want under 30%%", 100*widths[len(widths)/2])
	}
}

func TestASmallBudgetStillRanks(t *testing.T) {
	t.Parallel()
	var right int
	for seed := range *runs {
		link, _, a := simulate(t, sim.Noisy(sim.Mixed), seed, 4)
		count(&right, rankedFirst(a, link.Culprits))
		if a.Spent.FullLinks > 4 {
			t.Errorf("seed %d spent %.1f full links of 4", seed, a.Spent.FullLinks)
		}
	}
	atLeast(t, "right rankings at 4x", right, *runs, 0.9)
}

func TestAnEvenLinkHasNoCulprit(t *testing.T) {
	t.Parallel()
	var clean int
	for seed := range *runs {
		spec := sim.Noisy(sim.Mixed)
		spec.Units, spec.Seen, spec.Hidden = []int{30, 30, 100}[seed%3], nil, nil
		_, _, a := simulate(t, spec, seed, 15)
		count(&clean, len(named(a)) == 0 && len(a.Interactions) == 0)
	}
	atLeast(t, "runs that name nobody", clean, *runs, 0.98)
}

func TestAnInteractionThatNoFeaturePredictsIsFound(t *testing.T) {
	t.Parallel()
	var found int
	for seed := range *runs {
		spec := sim.Noisy(sim.Linear)
		spec.Units, spec.Seen, spec.Hidden, spec.Pair = 40, nil, nil, 0.75
		link, _, a := simulate(t, spec, seed, 15)
		pair := slices.Sorted(slices.Values(link.Culprits))
		count(&found, slices.Equal(named(a), pair) && len(a.Interactions) == 1 && slices.Equal(a.Interactions[0].Units, pair) &&
			math.Abs(a.Unattributed.Value) < 0.25*a.Seconds.Value)
	}
	atLeast(t, "runs that name both sides", found, *runs, 0.85)
}

func TestUnequalNodesDoNotSkewShares(t *testing.T) {
	t.Parallel()
	var held, shares, exact int
	for seed := range *runs {
		spec := sim.Noisy(sim.Mixed)
		spec.Units, spec.Nodes = 100, []float64{1, 2, 0.6, 1.4}
		link, e, a := simulate(t, spec, seed, 15)
		count(&exact, slices.Equal(named(a), slices.Sorted(slices.Values(link.Culprits))))
		for _, u := range link.Culprits {
			// Which node's seconds the answer is in does not matter.
			shares++
			count(&held, a.Shares[u].Fraction.Holds(link.Share(u)/link.Whole()))
		}
		for _, trial := range e.Trials[1:] {
			beside := func(purpose bisect.Purpose) (n int) {
				for _, o := range e.Trials {
					count(&n, o.Purpose == purpose && o.Batch == trial.Batch && o.Host == trial.Host)
				}
				return n
			}
			if beside(bisect.Control) == 0 || (trial.Purpose == bisect.Confirm && beside(bisect.Confirm) != 2) {
				t.Fatalf("seed %d: the %s trial of batch %d has no control, or no other half, on its node", seed, trial.Purpose, trial.Batch)
			}
		}
		if a.Spent.FullLinks > 15 {
			t.Errorf("seed %d spent %.1f full links of 15", seed, a.Spent.FullLinks)
		}
	}
	atLeast(t, "intervals that hold the exact share", held, shares, 0.85)
	atLeast(t, "runs that name the culprits and no other", exact, *runs, 0.9)
}

func TestASuspectsPartnerIsFoundAmongMany(t *testing.T) {
	t.Parallel()
	var found int
	for seed := range *runs {
		spec := sim.Noisy(sim.Linear)
		spec.Units, spec.Seen, spec.Hidden, spec.Pair, spec.Suspect = 100, nil, nil, 0.5, true
		link, _, a := simulate(t, spec, seed, 15)
		count(&found, slices.Equal(named(a), slices.Sorted(slices.Values(link.Culprits))))
	}
	atLeast(t, "runs that name both sides", found, *runs, 0.85)
}

func TestCulpritsAreFoundAmongThousands(t *testing.T) {
	t.Parallel()
	var held, shares, exact int
	tries := max(*runs/10, 1)
	for seed := range tries {
		spec := sim.Noisy(sim.Mixed)
		spec.Units = 4000
		link, _, a := simulate(t, spec, seed, 15)
		count(&exact, slices.Equal(named(a), slices.Sorted(slices.Values(link.Culprits))))
		for _, u := range link.Culprits {
			shares++
			count(&held, a.Shares[u].Seconds.Holds(link.Share(u)))
		}
	}
	atLeast(t, "runs that name the culprits and no other", exact, tries, 0.9)
	atLeast(t, "intervals that hold the exact share", held, shares, 0.5)
}
