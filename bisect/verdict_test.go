package bisect_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/bisect/sim"
)

// An exactLink takes its fixed cost, its units' costs and their interactions, with no noise.
type exactLink struct {
	fixed float64
	costs []float64
	// hub is what the first unit costs with each other one.
	hub        float64
	background []int
	// search is what only the real link pays.
	search float64
}

func (l exactLink) time(units []int) float64 {
	seconds := l.fixed
	for _, u := range units {
		if seconds += l.costs[u]; u > 0 && units[0] == 0 {
			seconds += l.hub
		}
	}
	return seconds
}

func (l exactLink) Link(_ context.Context, batch []bisect.Request, done func(bisect.Trial) error) error {
	for _, r := range batch {
		seconds := l.time(r.Units)
		if r.Purpose == bisect.Real {
			seconds += l.search
		}
		if err := done(bisect.Trial{Request: r, Measurement: bisect.Measurement{Seconds: seconds}}); err != nil {
			return err
		}
	}
	return nil
}

func TestWhoIsACulprit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		exactLink
		want []int
	}{
		"one of three dominates":         {exactLink{fixed: 0.02, costs: []float64{0.55, 0.23, 0.2}}, []int{0}},
		"one of two dominates":           {exactLink{fixed: 0.02, costs: []float64{0.33, 0.65}}, []int{1}},
		"the only one, in a long search": {exactLink{fixed: 0.02, costs: []float64{0.003}, search: 1}, nil},
		"two are alike":                  {exactLink{fixed: 0.02, costs: []float64{0.49, 0.49}}, nil},
		"one is in every interaction":    {exactLink{fixed: 0.05, costs: []float64{0.01, 0.12, 0.12}, hub: 0.3}, []int{0}},
		"one is lost in the empty link":  {exactLink{fixed: 0.8, costs: []float64{0.18, 0.01, 0.01}}, nil},
		"three stand above libc alone":   {exactLink{fixed: 0.05, costs: []float64{1, 1, 1, 0.01, 0.01, 0.01, 0.01}, background: []int{3, 4, 5, 6}}, nil},
		"libstdc++ is half a tiny link":  {exactLink{fixed: 0.2, costs: []float64{0.1, 0.5, 0.2}, background: []int{1, 2}}, nil},
		"a wrapper adds a huge library":  {exactLink{fixed: 0.04, costs: []float64{0.03, 0.9, 0.03}, background: []int{1, 2}}, []int{1}},
	} {
		problem := &bisect.Problem{Units: len(c.costs), Background: c.background, Features: []bisect.Feature{{Name: "size", Values: c.costs, Rate: 1}}}
		problem.Scale = c.time(problem.All()) + c.search
		if c.hub > 0 {
			pairs := []bisect.Group{{Units: []int{0, 1}, Weight: 1}, {Units: []int{0, 2}, Weight: 1}}
			problem.Terms = []bisect.Term{{Name: "clones", Joint: true, Groups: pairs, Expect: 0.3}}
		}
		a, err := (&bisect.Experiment{Problem: problem, Linker: c.exactLink, Budget: 15, Seed: 1}).Run(t.Context())
		if err != nil || !slices.Equal(named(a), c.want) {
			t.Fatalf("%s: named %v (%v), want %v", name, named(a), err, c.want)
		}
		if math.Abs(a.Unattributed.Value) > 0.03*a.Seconds.Value {
			t.Errorf("%s: %v of %v is unattributed", name, a.Unattributed, a.Seconds)
		}
	}
}

func TestALongSearchIsNotBilledToTheOnlyUnit(t *testing.T) {
	t.Parallel()
	for seed := range *runs {
		spec := sim.Noisy(sim.Linear)
		spec.Units, spec.Seen, spec.Hidden, spec.Fixed, spec.Search = 1, nil, nil, 0.015, 0.982
		if _, _, a := simulate(t, spec, seed, 7); a.Shares[0].Culprit || a.Shares[0].Fraction.Value > 0.03 {
			t.Errorf("seed %d: the unit has %v, and the search %v", seed, a.Shares[0].Fraction, a.Search)
		}
	}
}

func TestACauseIsTestedByTakingItAway(t *testing.T) {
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
		if links := len(slices.DeleteFunc(e.Trials, func(t bisect.Trial) bool { return t.Purpose != bisect.Cause })); links > 4 {
			t.Errorf("seed %d: two tests took %d links", seed, links)
		}
	}
	atLeast(t, "true causes that were shown", explained, *runs, 0.9)
	atLeast(t, "false causes that were ruled out", ruledOut, *runs, 0.7)
	atLeast(t, "runs with no wrong outcome", *runs-wrong, *runs, 1)
}

func TestTheSlowdownOfManyWorkersIsFitted(t *testing.T) {
	t.Parallel()
	var held, slowdowns int
	for seed := range *runs {
		spec := small()
		spec.Units, spec.Workers, spec.Slowdown = 30, 16, 1.6
		link, e, a := simulate(t, spec, seed, 15)
		count(&slowdowns, a.Slowdown.Holds(spec.Slowdown) && a.Slowdown.Low > 1.1)
		for _, u := range link.Culprits {
			count(&held, a.Shares[u].Seconds.Holds(link.Share(u)))
			if !slices.ContainsFunc(e.Trials, func(t bisect.Trial) bool { return slices.Equal(t.Units, []int{u}) && t.Alone }) {
				t.Errorf("seed %d: a culprit never ran with nothing beside it", seed)
			}
		}
	}
	atLeast(t, "intervals that hold the exact share", held, 2**runs, 0.9)
	atLeast(t, "runs that find the slowdown", slowdowns, *runs, 0.8)
}

func TestWaitingForACoreChangesNoAnswer(t *testing.T) {
	t.Parallel()
	spec := small()
	_, _, quiet := simulate(t, spec, 1, 15)
	spec.Waiting = 3
	link, _, busy := simulate(t, spec, 1, 15)
	near := func(a, b bisect.Estimate) bool { return math.Abs(a.Value/b.Value-1) < 0.25 }
	if top := link.Culprits[0]; !near(busy.Seconds, quiet.Seconds) || !near(busy.Shares[top].Seconds, quiet.Shares[top].Seconds) {
		t.Errorf("the link takes %v with a culprit of %v, and when quiet %v and %v", busy.Seconds, busy.Shares[top].Seconds, quiet.Seconds, quiet.Shares[top].Seconds)
	}
	if quiet.Waited != 0 || busy.Waited < 0.2 || busy.Spent.Seconds < 1.2*quiet.Spent.Seconds || busy.Spent.FullLinks > 15 {
		t.Errorf("waited %g and %g, spent %+v and %+v", quiet.Waited, busy.Waited, quiet.Spent, busy.Spent)
	}
}

func TestAConfirmationGivesTheTimesOfItsLinks(t *testing.T) {
	t.Parallel()
	spec := small()
	// No trial pays for the search, which a time must therefore not include.
	spec.Units, spec.Seen, spec.Hidden, spec.Search = 5, nil, []float64{0.55}, 0.4
	_, e, a := simulate(t, spec, 1, 15)
	var without, whole []float64
	for _, trial := range e.Trials {
		if trial.Purpose == bisect.Confirm && len(trial.Units) == spec.Units {
			whole = append(whole, trial.Seconds)
		} else if trial.Purpose == bisect.Confirm {
			without = append(without, trial.Seconds)
		}
	}
	c := a.Confirmation
	if c.Pairs == 0 || math.Abs(c.Measured.Value-compare.Typical(without).Value) > 1e-6 || math.Abs(c.Full.Value-compare.Typical(whole).Value) > 1e-6 {
		t.Errorf("the links took %v and %v, and the confirmation says %v and %v", without, whole, c.Measured, c.Full)
	}
}

func TestAChangeOfSpeedWithinAPairDisprovesNoCulprit(t *testing.T) {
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

// tracedLink is ten units of a second each, and a first one that costs five. A trace places so many seconds on one.
func tracedLink(unit int, seconds float64) (*bisect.Problem, formula) {
	size, traced := slices.Repeat([]float64{1}, 11), make([]float64, 11)
	size[10], traced[unit] = 8, seconds
	features := []bisect.Feature{{Name: "bytes", Values: size, Rate: 1}, {Name: "traced", Values: traced, Rate: 1, Timed: true}}
	return &bisect.Problem{Units: 11, Features: features, Scale: 15}, append(formula{5}, slices.Repeat([]float64{1}, 10)...)
}

func TestATraceRanksBeforeAnyTrialAndYieldsToTrials(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		billed int
		budget float64
	}{"a true trace, and no trial": {0, 0}, "a trace that bills the wrong unit": {3, 8}} {
		problem, linker := tracedLink(c.billed, 5)
		a, err := (&bisect.Experiment{Problem: problem, Linker: linker, Budget: c.budget}).Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		// Where no culprit is named, the rest is every unit.
		if c.budget == 0 && a.Rest.Value < 0.8*a.Seconds.Value {
			t.Errorf("%s: the rest has %v of %v", name, a.Rest, a.Seconds)
		}
		if largest(a, 1)[0] != 0 || !a.Shares[0].Seconds.Holds(5) || a.Shares[3].Seconds.Value > 1.5 {
			t.Errorf("%s: the slow unit has %v, the largest %v, and another %v", name, a.Shares[0].Seconds, a.Shares[10].Seconds, a.Shares[3].Seconds)
		}
	}
}
