package bisect_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/bisect/sim"
	"github.com/linkbisect/linkbisect/internal/overload"
	"github.com/linkbisect/linkbisect/internal/testenv"
)

func TestAnInterruptedRunAnswersAndResumes(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	link := sim.New(small(), 1)
	e := surveyed(link, 15)
	for _, stopAt := range []int{2, 11, 40} {
		ctx, cancel := context.WithCancel(t.Context())
		e.Record = func(bisect.Trial) error {
			if len(e.Trials) == stopAt {
				cancel()
			}
			return nil
		}
		a, err := e.Run(ctx)
		cancel()
		if !errors.Is(err, context.Canceled) || a.Spent.Trials != stopAt || len(a.Shares) != link.Units {
			t.Fatalf("stopped at %d trials: %v, with %d spent", stopAt, err, a.Spent.Trials)
		}
	}
	e.Record = nil
	a, err := e.Run(t.Context())
	if err != nil || !rankedFirst(a, link.Culprits) || a.Spent.FullLinks > 15 {
		t.Fatalf("resumed: %v, named %v of %v, spent %.1f", err, named(a), link.Culprits, a.Spent.FullLinks)
	}
	e.Budget = 40
	more, err := e.Run(t.Context())
	if err != nil || more.Spent.Trials <= a.Spent.Trials || more.Confirmation.Pairs <= a.Confirmation.Pairs {
		t.Errorf("a larger budget added no trials and pairs (%v)", err)
	}
}

func TestAQuietMachineStopsEarly(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	spec := small()
	spec.Noise, spec.Drift, spec.Outliers = 0.01, 0.01, 0
	if _, _, a := simulate(t, spec, 1, 15); !a.Firm || a.Spent.FullLinks > 12.5 {
		t.Errorf("firm is %v after %.1f of 15 full links", a.Firm, a.Spent.FullLinks)
	}
}

func TestOneLinkGivesAModelledRanking(t *testing.T) {
	t.Parallel()
	link, _, a := simulate(t, small(), 1, 1)
	seen, hidden := a.Shares[link.Culprits[0]], a.Shares[link.Culprits[1]]
	if a.Spent.Trials != 1 || a.Spent.FullLinks != 1 || len(named(a)) > 0 || a.Growth != nil || seen.Measured {
		t.Errorf("spent %+v, named %v, growth %v", a.Spent, named(a), a.Growth)
	}
	if seen.Seconds.Value < 3*hidden.Seconds.Value {
		t.Errorf("the culprit that a feature shows has %v, the other %v", seen.Seconds, hidden.Seconds)
	}
}

func TestALinkThatOverflowsIsCutDownToItsCause(t *testing.T) {
	t.Parallel()
	link := sim.New(small(), 2)
	cause := []int{5, 31, 62}
	link.Fails = func(units []int) bisect.Failure {
		if !slices.ContainsFunc(cause, func(u int) bool { return !slices.Contains(units, u) }) {
			return bisect.Overflow
		}
		return ""
	}
	e := surveyed(link, 30)
	if a, err := e.Run(t.Context()); err != nil || !slices.Equal(a.Failing, cause) || !rankedFirst(a, link.Culprits) {
		t.Errorf("the smallest failing set is %v (%v), want %v and the culprits first", a.Failing, err, cause)
	}
}

func TestAnOverflowIsNotBlamedOnTheUnitThatItHits(t *testing.T) {
	t.Parallel()
	link := sim.New(small(), 2)
	const victim = 40
	loads := slices.Repeat([]float64{1e-5}, link.Problem.Units)
	loads[62], loads[5], loads[31], loads[7], loads[8] = 0.5, 0.35, 0.2, 0.03, 0.02
	link.Problem.Loads = loads
	link.Fails = func(units []int) bisect.Failure {
		var sum float64
		for _, u := range units {
			sum += loads[u]
		}
		if sum > 1 && slices.Contains(units, victim) {
			return bisect.Overflow
		}
		return ""
	}
	e := surveyed(link, 8)
	if a, err := e.Run(t.Context()); err != nil || !slices.Equal(a.Failing, []int{62, 5, 31}) {
		t.Errorf("the smallest failing set is %v (%v)", a.Failing, err)
	}
	if spread := overload.Causes(slices.Repeat([]float64{0.004}, 300)); len(spread) > 0 {
		t.Errorf("of 300 equal units, %v are blamed", spread)
	}
}

func TestFailedTrialsAreNoTimes(t *testing.T) {
	t.Parallel()
	link := sim.New(small(), 3)
	e := surveyed(link, 15)
	link.Fails = func(units []int) bisect.Failure {
		if len(units) > 0 {
			return bisect.Failed
		}
		return ""
	}
	a, err := e.Run(t.Context())
	var failure *bisect.FailureError
	if !errors.As(err, &failure) || len(named(a)) > 0 || a.Spent.Trials != len(e.Trials) {
		t.Errorf("got %v, naming %v, with %d of %d trials spent", err, named(a), a.Spent.Trials, len(e.Trials))
	}
}

// earlierRun gives the trials of a thorough run.
func earlierRun(t *testing.T, spec sim.Spec, seed int) (*sim.Linker, []bisect.Trial) {
	t.Helper()
	link := sim.New(spec, uint64(seed))
	e := surveyed(link, 15)
	e.Seed, e.Lanes = uint64(seed), len(spec.Nodes)
	if err := e.RunTrials(t.Context()); err != nil {
		t.Fatal(err)
	}
	return link, e.Trials
}

// again runs on a machine half as fast, with the earlier trials that leave out the changed unit.
func again(t *testing.T, link *sim.Linker, earlier []bisect.Trial, changed int) *bisect.Answer {
	t.Helper()
	link.Speed = 2
	trials := []bisect.Trial{link.Survey()}
	for _, trial := range earlier {
		if trial.Timed() && trial.Purpose != bisect.Real && !slices.Contains(trial.Units, changed) {
			trial.Imported, trial.Run = true, "earlier"
			trials = append(trials, trial)
		}
	}
	e := &bisect.Experiment{Problem: link.Problem, Linker: link, Budget: 20, Lanes: len(link.Nodes), Trials: trials}
	a, err := e.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestAnEarlierRunThatTheAnchorsContradictIsDropped(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	expectContradictedRunDropped(t, nil)
}

func expectContradictedRunDropped(t *testing.T, nodes []float64) {
	t.Helper()
	spec := small()
	spec.Nodes = nodes
	link, first := earlierRun(t, spec, 4)
	link.Plant(link.Culprits[1], -link.Hidden[0])
	if a := again(t, link, first, -1); a.Reused > 0 || !slices.Equal(named(a), link.Culprits[:1]) {
		t.Errorf("named %v with %d trials reused; want only %v, afresh", named(a), a.Reused, link.Culprits[:1])
	}
}

func TestAnAnchorThatOnlyWaitedContradictsNothing(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for _, waited := range []bool{true, false} {
		link, first := earlierRun(t, small(), 4)
		for i := range first {
			if trial := &first[i]; slices.Equal(trial.Units, link.Culprits[:1]) {
				trial.Seconds *= 3
				if !waited {
					trial.CPUSeconds *= 3
				}
			}
		}
		if a := again(t, link, first, -1); (a.Reused > 0) != waited {
			t.Errorf("%d trials were reused, though a culprit was 3 times slower; only waiting: %v", a.Reused, waited)
		}
	}
}

func TestLevellingTakesOutANodesSpeed(t *testing.T) {
	t.Parallel()
	trial := func(purpose bisect.Purpose, host string, seconds float64) bisect.Trial {
		m := bisect.Measurement{Host: host, Seconds: seconds}
		return bisect.Trial{Request: bisect.Request{Purpose: purpose}, Measurement: m}
	}
	got := bisect.Level([]bisect.Trial{
		trial(bisect.Control, "a", 1), trial(bisect.Full, "a", 10),
		trial(bisect.Control, "b", 2), trial(bisect.Full, "b", 20),
	})
	if a, b := got[1].Seconds, got[3].Seconds; math.Abs(a-b) > 1e-9 || a <= 10 || a >= 20 {
		t.Errorf("one link took %g and %g", a, b)
	}
}

func TestRatiosHoldTheTruthUnderDrift(t *testing.T) {
	t.Parallel()
	const studies = 1000
	rng, truth := rand.New(rand.NewPCG(1, 2)), []float64{1, 1, 0.5}
	var held, falseSavings int
	for range studies {
		rounds := make([]compare.Round, 5)
		for i := range rounds {
			speed := math.Exp(0.4 * rng.NormFloat64())
			rounds[i] = compare.Round{}
			for arm, ratio := range truth {
				rounds[i][arm] = []float64{ratio * speed * math.Exp(0.15*rng.NormFloat64())}
			}
		}
		ratios := compare.Ratios(rounds, len(truth))
		count(&held, ratios[2].Holds(truth[2]))
		count(&falseSavings, ratios[1].High < 1)
	}
	atLeast(t, "intervals that hold the ratio", held, studies, 0.93)
	atLeast(t, "studies with no false saving", studies-falseSavings, studies, 0.96)
}

func TestInterimAnalysesKeepTheirErrorRate(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	const studies, analyses = 500, 30
	rng := rand.New(rand.NewPCG(3, 4))
	sum := compare.Sum{{Name: "change", Weight: 1}, {Name: "base", Weight: -1}}
	alarms := func(ratio float64) (n int) {
		for range studies {
			var s compare.Series
			for nth := 1; nth <= analyses; nth++ {
				s.Add("change", ratio*math.Exp(0.15*rng.NormFloat64()))
				s.Add("base", math.Exp(0.15*rng.NormFloat64()))
				if s.Estimate(sum, nth).Low > 0 || (nth == analyses && s.EstimateLast(sum, nth).Low > 0) {
					n++
					break
				}
			}
		}
		return n
	}
	atLeast(t, "equal links that raise no alarm at any nth", studies-alarms(1), studies, 0.95)
	atLeast(t, "slower links that raise one", alarms(1.3), studies, 0.95)
}

func TestAStalledRealLinkDoesNotPassForSearch(t *testing.T) {
	t.Parallel()
	link := sim.New(small(), 1)
	survey := link.Survey()
	stall := survey
	stall.Purpose, stall.Seconds = bisect.Real, 2.4*survey.Seconds
	e := &bisect.Experiment{Problem: link.Problem, Linker: link, Budget: 11, Trials: []bisect.Trial{survey, stall}}
	if a, err := e.Run(t.Context()); err != nil || a.Search.Value > 0.25*a.Seconds.Value {
		t.Errorf("%v of %v is search (%v)", a.Search, a.Seconds, err)
	}
}

func TestRefittingGivesTheAnswerOfTheRun(t *testing.T) {
	t.Parallel()
	spec := small()
	spec.Units = 12
	_, e, want := simulate(t, spec, 1, 8)
	e.Linker = nil
	got, err := e.Refit(1)
	if err != nil {
		t.Fatal(err)
	}
	got.Firm = want.Firm
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the answers differ (-run +refit):\n%s", diff)
	}
}

func TestAMalformedExperimentIsAnError(t *testing.T) {
	t.Parallel()
	type experiment = bisect.Experiment
	beyond := []int{small().Units}
	for says, spoil := range map[string]func(e *experiment){
		"no problem":          func(e *experiment) { e.Problem = nil },
		"no Linker":           func(e *experiment) { e.Linker = nil },
		"-1 units":            func(e *experiment) { e.Problem.Units = -1 },
		"Scale is 0":          func(e *experiment) { e.Problem.Scale = 0 },
		"Budget is no":        func(e *experiment) { e.Budget = math.NaN() },
		"3 values for 80":     func(e *experiment) { e.Problem.Features[0].Values = make([]float64, 3) },
		"negative or no":      func(e *experiment) { e.Problem.Features[0].Values[5] = math.NaN() },
		"Rate -1":             func(e *experiment) { e.Problem.Features[0].Rate = -1 },
		"Suspects names":      func(e *experiment) { e.Problem.Suspects = beyond },
		"Background names":    func(e *experiment) { e.Problem.Background = []int{-1} },
		"Tests names":         func(e *experiment) { e.Problem.Tests = []bisect.CauseTest{{Unit: beyond[0]}} },
		"ExclusiveDeps for 1": func(e *experiment) { e.Problem.ExclusiveDeps = make([][]bisect.Part, 1) },
		"a trial names":       func(e *experiment) { e.Trials[0].Units = beyond },
		`"calls" names unit`: func(e *experiment) {
			e.Problem.Terms = []bisect.Term{{Name: "calls", Groups: []bisect.Group{{Units: beyond}}}}
		},
	} {
		link := sim.New(small(), 1)
		e := surveyed(link, 15)
		spoil(e)
		if answer, err := e.Run(t.Context()); answer != nil || err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got the error %v, want one that says %q", err, says)
		}
	}
}
