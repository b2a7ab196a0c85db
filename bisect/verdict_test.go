package bisect_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/testenv"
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
		seconds += l.costs[u]
		if u > 0 && units[0] == 0 {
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
	testenv.Slow(t)
	t.Parallel()
	for _, c := range []struct {
		name string
		exactLink
		want []int
	}{
		{"one of three dominates", exactLink{fixed: 0.02, costs: []float64{0.55, 0.23, 0.2}}, []int{0}},
		{"one of two dominates", exactLink{fixed: 0.02, costs: []float64{0.33, 0.65}}, []int{1}},
		{"the only one, in a long search", exactLink{fixed: 0.02, costs: []float64{0.003}, search: 1}, nil},
		{"two are alike", exactLink{fixed: 0.02, costs: []float64{0.49, 0.49}}, nil},
		{"one is in every pair", exactLink{fixed: 0.05, costs: []float64{0.01, 0.12, 0.12}, hub: 0.3}, []int{0}},
		{"one is lost in the empty link", exactLink{fixed: 0.8, costs: []float64{0.18, 0.01, 0.01}}, nil},
		{
			"three stand above libc alone",
			exactLink{fixed: 0.05, costs: []float64{1, 1, 1, 0.01, 0.01, 0.01, 0.01}, background: []int{3, 4, 5, 6}},
			nil,
		},
		{
			"libstdc++ is half a tiny link",
			exactLink{fixed: 0.2, costs: []float64{0.1, 0.5, 0.2}, background: []int{1, 2}}, nil,
		},
		{
			"a wrapper adds a huge library",
			exactLink{fixed: 0.04, costs: []float64{0.03, 0.9, 0.03}, background: []int{1, 2}}, []int{1},
		},
	} {
		size := bisect.Feature{Name: "size", Values: c.costs, Rate: 1}
		problem := &bisect.Problem{Units: len(c.costs), Background: c.background, Features: []bisect.Feature{size}}
		problem.Scale = c.time(problem.All()) + c.search
		if c.hub > 0 {
			pairs := []bisect.Group{{Units: []int{0, 1}, Weight: 1}, {Units: []int{0, 2}, Weight: 1}}
			problem.Terms = []bisect.Term{{Name: "clones", Joint: true, Groups: pairs, Expect: 0.3}}
		}
		a, err := (&bisect.Experiment{Problem: problem, Linker: c.exactLink, Budget: 15, Seed: 1}).Run(t.Context())
		if err != nil || !slices.Equal(named(a), c.want) {
			t.Fatalf("%s: named %v (%v), want %v", c.name, named(a), err, c.want)
		}
		if math.Abs(a.Unattributed.Value) > 0.03*a.Seconds.Value {
			t.Errorf("%s: %v of %v is unattributed", c.name, a.Unattributed, a.Seconds)
		}
	}
}

func TestWaitingForACoreChangesNoAnswer(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	spec := small()
	// The two runs take different courses, and would otherwise meet different speeds of the machine.
	spec.Drift = 0
	_, _, quiet := simulate(t, spec, 1, 15)
	spec.Waiting = 3
	link, _, busy := simulate(t, spec, 1, 15)
	near := func(a, b bisect.Estimate) bool { return math.Abs(a.Value/b.Value-1) < 0.25 }
	if !near(busy.Seconds, quiet.Seconds) {
		t.Errorf("the link takes %v, and when quiet %v", busy.Seconds, quiet.Seconds)
	}
	if top := link.Culprits[0]; !near(busy.Shares[top].Seconds, quiet.Shares[top].Seconds) {
		t.Errorf("the culprit takes %v, and when quiet %v", busy.Shares[top].Seconds, quiet.Shares[top].Seconds)
	}
	waitShows := busy.Waited >= 0.2 && busy.Spent.Seconds >= 1.2*quiet.Spent.Seconds
	if quiet.Waited != 0 || !waitShows || busy.Spent.FullLinks > 15 {
		t.Errorf("waited %g and %g, spent %+v and %+v", quiet.Waited, busy.Waited, quiet.Spent, busy.Spent)
	}
}

func TestAConfirmationGivesTheTimesOfItsLinks(t *testing.T) {
	t.Parallel()
	spec := small()
	// No trial pays for the search, which a time must therefore not include.
	spec.Units, spec.Seen, spec.Hidden, spec.Search = 5, nil, []float64{0.55}, 0.4
	// With more, the times would be corrected for crowding.
	spec.Workers = 1
	_, e, a := simulate(t, spec, 1, 15)
	var without, full []float64
	for _, trial := range e.Trials {
		if trial.Purpose == bisect.Confirm && len(trial.Units) == spec.Units {
			full = append(full, trial.Seconds)
		} else if trial.Purpose == bisect.Confirm {
			without = append(without, trial.Seconds)
		}
	}
	c := a.Confirmation
	isTypical := func(e *bisect.Estimate, times []float64) bool {
		return math.Abs(e.Value-compare.Typical(times).Value) <= 1e-6
	}
	if c.Pairs == 0 || !isTypical(c.Measured, without) || !isTypical(c.Full, full) {
		t.Errorf("the links took %v and %v, and the confirmation says %v and %v", without, full, c.Measured, c.Full)
	}
}

// tracedLink is ten units of a second each, and a first one that costs five. A trace places so many seconds on one.
func tracedLink(unit int, seconds float64) (*bisect.Problem, formula) {
	size, traced := slices.Repeat([]float64{1}, 11), make([]float64, 11)
	size[10], traced[unit] = 8, seconds
	problem := &bisect.Problem{Units: 11, Scale: 15, Features: []bisect.Feature{
		{Name: "bytes", Values: size, Rate: 1},
		{Name: "traced", Values: traced, Rate: 1, Timed: true},
	}}
	return problem, append(formula{5}, slices.Repeat([]float64{1}, 10)...)
}

func TestATraceRanksBeforeAnyTrialAndYieldsToTrials(t *testing.T) {
	testenv.Slow(t)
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
		slow, other := a.Shares[0].Seconds, a.Shares[3].Seconds
		if first := largest(a, 1)[0]; first != 0 || !slow.Holds(5) || other.Value > 1.5 {
			t.Errorf("%s: unit %d ranks first; the slow unit has %v, and another %v", name, first, slow, other)
		}
	}
}
