//go:build statistics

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

var laws = []sim.Law{sim.Linear, sim.Quadratic, sim.Mixed, sim.NLogN, sim.Cliff}

func namesExactly(a *bisect.Answer, units []int) bool { return slices.Equal(named(a), sorted(units)) }

func TestStatisticsIntervalsHoldTheExactShare(t *testing.T) {
	t.Parallel()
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
		count(&exact, namesExactly(a, link.Culprits))
		if law := seed % len(laws); law < 2 {
			shapes++
			g := a.Growth
			count(&told, g != nil && (g.Exponent.Value > 1.25) == (law == 1) && (law == 0 || g.Model == "power"))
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

func TestStatisticsASmallBudgetStillRanks(t *testing.T) {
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

func TestStatisticsAnEvenLinkHasNoCulprit(t *testing.T) {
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

func TestStatisticsAnInteractionThatNoFeaturePredictsIsFound(t *testing.T) {
	t.Parallel()
	var found int
	for seed := range *runs {
		spec := sim.Noisy(sim.Linear)
		spec.Units, spec.Seen, spec.Hidden, spec.Pair = 40, nil, nil, 0.75
		link, _, a := simulate(t, spec, seed, 15)
		listed := len(a.Interactions) == 1 && slices.Equal(a.Interactions[0].Units, sorted(link.Culprits))
		placed := math.Abs(a.Unattributed.Value) < 0.25*a.Seconds.Value
		count(&found, namesExactly(a, link.Culprits) && listed && placed)
	}
	atLeast(t, "runs that name both sides", found, *runs, 0.85)
}

func TestStatisticsUnequalNodesDoNotSkewShares(t *testing.T) {
	t.Parallel()
	var held, shares, exact int
	for seed := range *runs {
		spec := sim.Noisy(sim.Mixed)
		spec.Units, spec.Nodes = 100, []float64{1, 2, 0.6, 1.4}
		link, e, a := simulate(t, spec, seed, 15)
		count(&exact, namesExactly(a, link.Culprits))
		for _, u := range link.Culprits {
			// Which node's seconds the answer is in does not matter.
			shares++
			count(&held, a.Shares[u].Fraction.Holds(link.Share(u)/link.FullLink()))
		}
		for _, trial := range e.Trials[1:] {
			beside := func(purpose bisect.Purpose) (n int) {
				for _, o := range e.Trials {
					count(&n, o.Purpose == purpose && o.Batch == trial.Batch && o.Host == trial.Host)
				}
				return n
			}
			if beside(bisect.Control) == 0 || (trial.Purpose == bisect.Confirm && beside(bisect.Confirm) != 2) {
				t.Fatalf("seed %d: %+v has no control, or no other half, on its node", seed, trial)
			}
		}
		if a.Spent.FullLinks > 15 {
			t.Errorf("seed %d spent %.1f full links of 15", seed, a.Spent.FullLinks)
		}
	}
	atLeast(t, "intervals that hold the exact share", held, shares, 0.85)
	atLeast(t, "runs that name the culprits and no other", exact, *runs, 0.9)
}

func TestStatisticsASuspectsPartnerIsFoundAmongMany(t *testing.T) {
	t.Parallel()
	var found int
	for seed := range *runs {
		spec := sim.Noisy(sim.Linear)
		spec.Units, spec.Seen, spec.Hidden, spec.Pair, spec.Suspect = 100, nil, nil, 0.5, true
		link, _, a := simulate(t, spec, seed, 15)
		count(&found, namesExactly(a, link.Culprits))
	}
	atLeast(t, "runs that name both sides", found, *runs, 0.85)
}

func TestStatisticsCulpritsAreFoundAmongThousands(t *testing.T) {
	t.Parallel()
	var held, shares, exact int
	tries := max(*runs/10, 1)
	for seed := range tries {
		spec := sim.Noisy(sim.Mixed)
		spec.Units = 4000
		link, _, a := simulate(t, spec, seed, 15)
		count(&exact, namesExactly(a, link.Culprits))
		for _, u := range link.Culprits {
			shares++
			count(&held, a.Shares[u].Seconds.Holds(link.Share(u)))
		}
	}
	atLeast(t, "runs that name the culprits and no other", exact, tries, 0.9)
	atLeast(t, "intervals that hold the exact share", held, shares, 0.5)
}

func TestStatisticsAnEarlyEndKeepsTheVerdictAndConfirmsIt(t *testing.T) {
	var c tally
	eachSeed(t, *runs, func(t *testing.T, seed int) {
		spec := sim.Noisy(laws[seed%len(laws)])
		spec.Units = 100
		link, _, a := simulateUntilFirm(t, spec, seed)
		c.note("runs that name the culprits and no other", namesExactly(a, link.Culprits))
		c.note("runs that end early", a.Early)
		c.note("confirmations that agree", a.Confirmation.Verdict == bisect.Agrees)
	})
	c.atLeast(t, "runs that name the culprits and no other", 0.9)
	c.atLeast(t, "runs that end early", 0.8)
	c.atLeast(t, "confirmations that agree", 0.7)
}

func TestStatisticsAnEarlyEndMissesNoInteraction(t *testing.T) {
	var c tally
	eachSeed(t, max(*runs/2, 1), func(t *testing.T, seed int) {
		spec := sim.Noisy(sim.Linear)
		spec.Units, spec.Seen, spec.Hidden, spec.Pair = 40, nil, nil, 0.75
		link, _, a := simulateUntilFirm(t, spec, seed)
		c.note("runs that name both sides", namesExactly(a, link.Culprits))
	})
	c.atLeast(t, "runs that name both sides", 0.8)
}

func TestStatisticsALongSearchIsNotBilledToTheOnlyUnit(t *testing.T) {
	t.Parallel()
	for seed := range *runs {
		spec := sim.Noisy(sim.Linear)
		spec.Units, spec.Seen, spec.Hidden, spec.Fixed, spec.Search = 1, nil, nil, 0.015, 0.982
		if _, _, a := simulate(t, spec, seed, 7); a.Shares[0].Culprit || a.Shares[0].Fraction.Value > 0.03 {
			t.Errorf("seed %d: the unit has %v, and the search %v", seed, a.Shares[0].Fraction, a.Search)
		}
	}
}

func TestStatisticsACauseIsTestedByTakingItAway(t *testing.T) {
	t.Parallel()
	var explained, ruledOut, wrong int
	for seed := range *runs {
		spec := sim.Noisy(sim.Linear)
		spec.Units, spec.Seen, spec.Hidden = 6, nil, []float64{0.7}
		spec.Removable = map[string]float64{"debug information": 0.9, "LTO": 0}
		link, e, a := simulate(t, spec, seed, 15)
		tests := a.Shares[link.Culprits[0]].Tests
		if len(tests) != 2 || tests[0].Ablated != "LTO" {
			t.Fatalf("seed %d: the culprit's tests are %+v", seed, tests)
		}
		count(&explained, tests[1].Explains())
		count(&ruledOut, tests[0].RulesOut())
		count(&wrong, tests[0].Explains() || tests[1].RulesOut())
		if links := purposes(e.Trials, bisect.Cause); links > 4 {
			t.Errorf("seed %d: two tests took %d links", seed, links)
		}
	}
	atLeast(t, "true causes that were shown", explained, *runs, 0.9)
	atLeast(t, "false causes that were ruled out", ruledOut, *runs, 0.7)
	atLeast(t, "runs with no wrong outcome", *runs-wrong, *runs, 1)
}

func TestStatisticsTheSlowdownOfManyWorkersIsFitted(t *testing.T) {
	t.Parallel()
	var held, slowdowns, alone int
	// Of ten honest intervals, three miss too often for this test.
	seeds := 2 * *runs
	for seed := range seeds {
		spec := small()
		spec.Units, spec.Workers, spec.Slowdown = 30, 16, 1.6
		link, e, a := simulate(t, spec, seed, 15)
		count(&slowdowns, a.Slowdown.Holds(spec.Slowdown) && a.Slowdown.Low > 1.1)
		for _, u := range link.Culprits {
			count(&held, a.Shares[u].Seconds.Holds(link.Share(u)))
			byItself := func(t bisect.Trial) bool { return slices.Equal(t.Units, []int{u}) && t.Alone }
			count(&alone, slices.ContainsFunc(e.Trials, byItself))
		}
	}
	atLeast(t, "intervals that hold the exact share", held, 2*seeds, 0.9)
	atLeast(t, "runs that find the slowdown", slowdowns, seeds, 0.8)
	atLeast(t, "culprits that were then linked with nothing beside them", alone, 2*slowdowns, 1)
}

func TestStatisticsAChangeOfSpeedWithinAPairDisprovesNoCulprit(t *testing.T) {
	t.Parallel()
	var c tally
	eachSeed(t, *runs, func(t *testing.T, seed int) {
		spec := small()
		spec.Units, spec.Noise, spec.Drift, spec.Outliers = 20, 0.03, 0.3, 0
		_, _, a := simulate(t, spec, seed, 10)
		if a.Confirmation.Pairs > 0 {
			c.note("confirmations that do not disagree", a.Confirmation.Verdict != bisect.Disagrees)
		}
	})
	c.atLeast(t, "confirmations that do not disagree", 0.9)
}

func TestStatisticsAnEarlierRunSparesMostLinks(t *testing.T) {
	t.Parallel()
	tries := *runs / 2
	var spared int
	for seed := range tries {
		link, first := earlierRun(t, small(), seed)
		changed := link.Problem.Without(link.Culprits)[0]
		link.Plant(changed, []float64{0.1, 0.4}[seed%2])
		a := again(t, link, first, changed)
		count(&spared, namesExactly(a, append(link.Culprits, changed)) && a.Spent.FullLinks <= 4 && a.Reused > 0)
	}
	atLeast(t, "runs that name old and new culprits within four full links", spared, tries, 0.8)
}

func TestStatisticsAContradictedRunIsDroppedOnAClusterToo(t *testing.T) {
	t.Parallel()
	expectContradictedRunDropped(t, []float64{1, 2, 0.6, 1.4})
}

func TestStatisticsAFlagIsNamedOnlyIfItCosts(t *testing.T) {
	t.Parallel()
	var found, held, innocent, cheap int
	for seed := range *runs {
		spec := small()
		spec.Units, spec.Saves = 8, map[string]float64{"mold": 0.8}
		variants := bisect.Variants{Alternatives: someVariants.Alternatives, Flags: someVariants.Flags}
		link := sim.New(spec, uint64(seed))
		e, a := runVariants(t, picky{Linker: link}, variants, seed)
		count(&innocent, a.Flags == nil)
		count(&held, a.Alternatives != nil && a.Alternatives[0].Saving.Holds(0.8*link.FullLink()))
		var more float64
		for _, trial := range e.Trials {
			if trial.Purpose == bisect.Variant || trial.Ablated == bisect.AllFlags {
				more += trial.Seconds / link.FullLink()
			}
		}
		count(&cheap, more < 1)

		spec.Saves = map[string]float64{"--icf": 0.6}
		_, a = runVariants(t, picky{Linker: sim.New(spec, uint64(seed))}, variants, seed)
		count(&found, slices.Equal(namesOf(a.Flags), []string{"--icf"}))
	}
	atLeast(t, "runs that blamed no innocent flag", innocent, *runs, 0.95)
	atLeast(t, "runs that spent under a link on innocent flags and another linker", cheap, *runs, 0.75)
	atLeast(t, "savings of another linker that were held", held, *runs, 0.9)
	atLeast(t, "runs that named the costly flag alone", found, *runs, 0.85)
}
