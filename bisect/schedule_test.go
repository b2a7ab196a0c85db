package bisect_test

import (
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/sim"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// besideSurvey readies a run with no flags, whose trials begin while its survey runs.
func besideSurvey(spec sim.Spec, seed int, isRight bool) (*sim.Linker, *bisect.Experiment) {
	link := sim.New(spec, uint64(seed))
	e := &bisect.Experiment{Budget: 15, UntilFirm: true, Seed: uint64(seed)}
	link.Forecast(e, isRight)
	return link, e
}

func mustRun(t *testing.T, e *bisect.Experiment) *bisect.Answer {
	t.Helper()
	a, err := e.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func quietOn(workers int) sim.Spec {
	spec := small()
	spec.Workers, spec.Slowdown = workers, 1
	spec.Noise, spec.Drift, spec.Outliers = 0.03, 0.02, 0
	return spec
}

func TestWorkersShortenTheWait(t *testing.T) {
	t.Parallel()
	for workers, maxLinks := range map[int]float64{4: 3.5, 16: 2.5} {
		link, e := besideSurvey(quietOn(workers), 1, true)
		var recorded int
		e.Record = func(bisect.Trial) error {
			recorded++
			return nil
		}
		a := mustRun(t, e)
		if waited := link.Clock / link.FullLink(); waited > maxLinks {
			t.Errorf("%d workers took %.1f full links by the clock, want at most %g", workers, waited, maxLinks)
		}
		if !slices.Equal(named(a), sorted(link.Culprits)) {
			t.Errorf("%d workers named %v, want %v", workers, named(a), link.Culprits)
		}
		if recorded != len(e.Trials)-1 {
			t.Errorf("%d workers recorded %d of the %d trials beside the survey", workers, recorded, len(e.Trials)-1)
		}
	}
}

func TestTwoWorkersLinkAllUnitsRightAfterTheSurvey(t *testing.T) {
	t.Parallel()
	_, e := besideSurvey(quietOn(2), 1, true)
	mustRun(t, e)
	first := func(purpose bisect.Purpose) bisect.Trial {
		i := slices.IndexFunc(e.Trials, func(t bisect.Trial) bool { return t.Purpose == purpose && t.Within == nil })
		if i < 0 {
			t.Fatalf("there is no trial for %s", purpose)
		}
		return e.Trials[i]
	}
	full, survey, growth := first(bisect.Full), first(bisect.Survey), first(bisect.Growth)
	if began := full.At - full.Seconds; began < survey.Seconds || full.Batch > growth.Batch {
		t.Errorf("all units began at %.0fs in batch %d; the survey ended at %.0fs, and the growth is batch %d",
			began, full.Batch, survey.Seconds, growth.Batch)
	}
}

func TestTheTrialsOfAWrongForecastAreSpentAndNoMore(t *testing.T) {
	t.Parallel()
	link, e := besideSurvey(quietOn(2), 1, false)
	a := mustRun(t, e)
	if !slices.Equal(named(a), sorted(link.Culprits)) {
		t.Errorf("it named %v, want %v", named(a), link.Culprits)
	}
	discarded := lists.Where(e.Trials[1:], func(t bisect.Trial) bool { return t.Purpose == bisect.Survey })
	if len(discarded) == 0 || slices.ContainsFunc(discarded, bisect.Trial.Timed) {
		t.Errorf("of %d discarded trials, want some, and none that is a sample", len(discarded))
	}
	if a.Spent.Trials != len(e.Trials) {
		t.Errorf("%d of %d trials count as spent", a.Spent.Trials, len(e.Trials))
	}
}

// tooLong readies a run whose time is less than its link, which grows as the square of its size.
func tooLong(spec sim.Spec, seed int) (*sim.Linker, *bisect.Experiment) {
	spec.Law, spec.Search, spec.Fixed = sim.Quadratic, 0, 0.0005
	spec.Saves = map[string]float64{"partial LTO": 0.9}
	link, e := besideSurvey(spec, seed, true)
	link.Problem.Variants.Shortcuts = []string{"partial LTO"}
	e.Problem.Variants = link.Problem.Variants
	link.SurveyDeadline, link.Deadline = 45, 90
	e.Budget, e.Deadline = 60, sim.At(link.Deadline)
	return link, e
}

func TestALinkThatDoesNotEndInTimeIsWorkedUpTo(t *testing.T) {
	t.Parallel()
	for _, workers := range []int{1, 2, 8} {
		spec := quietOn(workers)
		spec.Units, spec.Seen, spec.Hidden = 30, nil, []float64{0.1}
		link, e := tooLong(spec, 1)
		a := mustRun(t, e)
		if link.Clock > link.Deadline+0.01 {
			t.Errorf("%d workers: it ended at %.1f, after its deadline", workers, link.Clock)
		}
		if a.Seconds.Low < link.SurveyDeadline || !a.Seconds.Holds(link.FullLink()) {
			t.Errorf("%d workers: the link takes %.0f, and is put at %.0f", workers, link.FullLink(), a.Seconds)
		}
		if g := a.Growth; g == nil || g.Model != "power" || g.Exponent.Value < 1.4 {
			t.Errorf("%d workers: the growth is %+v, want a power", workers, g)
		}
		if !rankedFirst(a, link.Culprits) {
			t.Errorf("%d workers: %v are first, want %v", workers, largest(a, 1), link.Culprits)
		}
		if len(a.Shortcuts) != 1 || !a.Shortcuts[0].Saves {
			t.Errorf("%d workers: the shortcuts are %+v, want one that saves", workers, a.Shortcuts)
		}
	}
}

func TestAUnitThatIsAllOfSuchALinkIsOnlyLinkedInParts(t *testing.T) {
	t.Parallel()
	spec := quietOn(2)
	spec.Units, spec.Members, spec.Seen, spec.Hidden = 1, 40, nil, nil
	link, e := tooLong(spec, 1)
	a := mustRun(t, e)
	isPartition := func(t bisect.Trial) bool { return t.Purpose == bisect.Partition }
	for _, trial := range e.Trials[1:] {
		if trial.Within == nil && len(trial.Units) > 0 && trial.Purpose != bisect.Variant {
			t.Errorf("a trial of the purpose %s linked all of it, for %.0f s", trial.Purpose, trial.Seconds)
		}
	}
	if first := e.Trials[slices.IndexFunc(e.Trials, isPartition)]; first.At > link.SurveyDeadline {
		t.Errorf("its members waited for the survey, until %.0f", first.At)
	}
	share := a.Shares[0]
	if share.Fraction.Value < 0.8 || a.Seconds.Low < link.SurveyDeadline {
		t.Errorf("it has %.2f of a link of %.0f", share.Fraction.Value, a.Seconds)
	}
	if first := largest(&bisect.Answer{Shares: share.Members}, 1); !slices.Equal(first, []int{0}) {
		t.Errorf("the first member is %v, want the costly one", first)
	}
}
