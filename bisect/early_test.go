package bisect_test

import (
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/sim"
)

func purposes(trials []bisect.Trial, purpose bisect.Purpose) (n int) {
	for _, trial := range trials {
		count(&n, trial.Purpose == purpose)
	}
	return n
}

// quiet is a link whose survey lies close to its trials, and which needs no trial to tell how it grows.
func quiet() sim.Spec {
	spec := small()
	spec.Law, spec.Search = sim.Linear, 0
	spec.Noise, spec.Drift, spec.Outliers = 0.03, 0.02, 0
	return spec
}

func TestAFirmVerdictEndsTheRunAndThoroughGoesOn(t *testing.T) {
	t.Parallel()
	link, e, early := simulateUntilFirm(t, quiet(), 1)
	planted := slices.Sorted(slices.Values(link.Culprits))
	if !early.Early || !early.Firm || early.Spent.FullLinks > 7 || !slices.Equal(named(early), planted) {
		t.Fatalf("early %v, firm %v after %.1f full links, naming %v of %v", early.Early, early.Firm, early.Spent.FullLinks, named(early), planted)
	}
	if reals := purposes(e.Trials, bisect.Real); reals > 0 || early.Confirmation.Verdict != bisect.Agrees || early.Confirmation.Recheck != nil {
		t.Errorf("the real link was timed %d times, and the confirmation is %+v", reals, early.Confirmation)
	}
	e.Budget = 40
	if again, err := e.Run(t.Context()); err != nil || again.Spent.Trials != early.Spent.Trials {
		t.Errorf("a larger budget added trials to a firm verdict (%v)", err)
	}
	e.Budget, e.UntilFirm = 15, false
	thorough, err := e.Run(t.Context())
	if err != nil || thorough.Early || thorough.Spent.FullLinks < early.Spent.FullLinks+2 || !slices.Equal(named(thorough), planted) {
		t.Errorf("gone on with, it spent %.1f full links and named %v (%v)", thorough.Spent.FullLinks, named(thorough), err)
	}
}

// A slow survey may be the linker's search or the cost of tracing. Only the real link can tell.
func TestASlowSurveyIsNoSample(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ search, tracing float64 }{"search": {0.45, 1}, "tracing": {0.01, 1.8}} {
		spec := quiet()
		spec.Units, spec.Search = 20, c.search
		link := sim.New(spec, 1)
		survey := link.Survey()
		survey.Seconds *= c.tracing
		link.Problem.Scale = survey.Seconds
		e := &bisect.Experiment{Problem: link.Problem, Linker: link, Budget: 15, UntilFirm: true, Trials: []bisect.Trial{survey}}
		a, err := e.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if part := a.Search.Value / a.Seconds.Value; purposes(e.Trials, bisect.Real) == 0 || part < c.search-0.12 || part > c.search+0.12 {
			t.Errorf("%s: %d real links put %.0f%% on search, want %.0f%%", name, purposes(e.Trials, bisect.Real), 100*part, 100*c.search)
		}
	}
}

// The trial of a link's only unit is one of all units, and still tells nothing of the search.
func TestALinkThatIsNearlyAllSearch(t *testing.T) {
	t.Parallel()
	for _, units := range []int{1, 5} {
		for _, budget := range []float64{3, 15} {
			spec := quiet()
			spec.Units, spec.Seen, spec.Hidden, spec.Search = units, nil, nil, 0.97
			link, _, a := simulateWith(t, spec, 1, &bisect.Experiment{Budget: budget, UntilFirm: true})
			if !a.Seconds.Holds(link.Whole()) || len(named(a)) > 0 || a.Spent.FullLinks > 6 {
				t.Errorf("%d units at %gx: %+v for a link of %.0f s, naming %v after %.1f links", units, budget, a.Seconds, link.Whole(), named(a), a.Spent.FullLinks)
			}
			if search := a.Search.Value / link.Whole(); (budget == 15 || units == 1) && search < 0.7 {
				t.Errorf("%d units at %gx: the search has %.0f%%", units, budget, 100*search)
			}
		}
	}
}

func TestAnEarlyEndKeepsTheVerdictAndConfirmsIt(t *testing.T) {
	var c tally
	eachSeed(t, *runs, func(t *testing.T, seed int) {
		spec := sim.Noisy([]sim.Law{sim.Linear, sim.Quadratic, sim.Mixed, sim.NLogN, sim.Cliff}[seed%5])
		spec.Units = 100
		link, _, a := simulateUntilFirm(t, spec, seed)
		c.note("runs that name the culprits and no other", slices.Equal(named(a), slices.Sorted(slices.Values(link.Culprits))))
		c.note("runs that end early", a.Early)
		c.note("confirmations that agree", a.Confirmation.Verdict == bisect.Agrees)
	})
	c.atLeast(t, "runs that name the culprits and no other", 0.9)
	c.atLeast(t, "runs that end early", 0.8)
	c.atLeast(t, "confirmations that agree", 0.7)
}

func TestAnEarlyEndMissesNoInteraction(t *testing.T) {
	var c tally
	eachSeed(t, max(*runs/2, 1), func(t *testing.T, seed int) {
		spec := sim.Noisy(sim.Linear)
		spec.Units, spec.Seen, spec.Hidden, spec.Pair = 40, nil, nil, 0.75
		link, _, a := simulateUntilFirm(t, spec, seed)
		c.note("runs that name both sides", slices.Equal(named(a), slices.Sorted(slices.Values(link.Culprits))))
	})
	c.atLeast(t, "runs that name both sides", 0.8)
}
