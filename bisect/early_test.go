package bisect_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/sim"
	"github.com/linkbisect/linkbisect/internal/testenv"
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
	testenv.Slow(t)
	t.Parallel()
	// Culprits of half the link are large enough for a full pair.
	spec := quiet()
	spec.Seen, spec.Hidden = []float64{0.3}, []float64{0.2}
	link, e, early := simulateUntilFirm(t, spec, 1)
	planted := sorted(link.Culprits)
	if !early.Early || !early.Firm || early.Spent.FullLinks > 7 || !slices.Equal(named(early), planted) {
		t.Fatalf("early %v, firm %v, spent %+v, naming %v", early.Early, early.Firm, early.Spent, named(early))
	}
	reals := purposes(e.Trials, bisect.Real)
	if reals > 0 || early.Confirmation.Verdict != bisect.Agrees || early.Confirmation.Recheck != nil {
		t.Errorf("the real link was timed %d times, and the confirmation is %+v", reals, early.Confirmation)
	}
	e.Budget = 40
	if again, err := e.Run(t.Context()); err != nil || again.Spent.Trials != early.Spent.Trials {
		t.Errorf("a larger budget added trials to a firm verdict (%v)", err)
	}
	e.Budget, e.UntilFirm = 15, false
	thorough, err := e.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if thorough.Early || thorough.Spent.FullLinks < early.Spent.FullLinks+2 || !slices.Equal(named(thorough), planted) {
		t.Errorf("gone on with, it spent %.1f full links and named %v", thorough.Spent.FullLinks, named(thorough))
	}
}

// A slow survey may be the linker's search or the cost of tracing. Only the real link can tell.
func TestASlowSurveyIsNoSample(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for name, c := range map[string]struct{ search, tracing float64 }{"search": {0.45, 1}, "tracing": {0.01, 1.8}} {
		spec := quiet()
		spec.Units, spec.Search = 20, c.search
		link := sim.New(spec, 1)
		survey := link.Survey()
		survey.Seconds *= c.tracing
		link.Problem.Scale = survey.Seconds
		e := &bisect.Experiment{Problem: link.Problem, Linker: link, Budget: 15, UntilFirm: true}
		e.Trials = []bisect.Trial{survey}
		a, err := e.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		part := a.Search.Value / a.Seconds.Value
		if reals := purposes(e.Trials, bisect.Real); reals == 0 || math.Abs(part-c.search) > 0.12 {
			t.Errorf("%s: %d real links put %.0f%% on search, want %.0f%%", name, reals, 100*part, 100*c.search)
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
			name := fmt.Sprintf("%d units at %gx", units, budget)
			if !a.Seconds.Holds(link.FullLink()) || len(named(a)) > 0 || a.Spent.FullLinks > 6 {
				t.Errorf("%s: %+v for %.0f s, naming %v after %+v", name, a.Seconds, link.FullLink(), named(a), a.Spent)
			}
			if search := a.Search.Value / link.FullLink(); (budget == 15 || units == 1) && search < 0.7 {
				t.Errorf("%s: the search has %.0f%%", name, 100*search)
			}
		}
	}
}
