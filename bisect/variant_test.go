package bisect_test

import (
	"context"
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/sim"
	"github.com/linkbisect/linkbisect/internal/lists"
)

var someVariants = bisect.Variants{
	Alternatives: []string{"mold", "lld"},
	Flags:        []string{"--gc-sections", "--build-id", "--icf", "-O2", "--cref"},
	Ablations:    []string{"debug information"},
}

// A picky link has variants that fail, or whose output differs.
type picky struct {
	*sim.Linker
	fails, differs string
}

func (l picky) Link(ctx context.Context, batch []bisect.Request, done func(bisect.Trial) error) error {
	return l.Linker.Link(ctx, batch, func(t bisect.Trial) error {
		if slices.Contains(t.Changes, l.fails) || t.Ablated == bisect.AllFlags && l.fails != "" {
			t.Failure = bisect.Failed
		} else if slices.Contains(t.Changes, l.differs) {
			t.Differs = "it lacks an export"
		}
		return done(t)
	})
}

func runVariants(t *testing.T, link picky, variants bisect.Variants, seed int) (*bisect.Experiment, *bisect.Answer) {
	t.Helper()
	link.Problem.Variants = variants
	e := surveyed(link.Linker, 15)
	e.Linker, e.UntilFirm, e.Seed = link, true, uint64(seed)
	a, err := e.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return e, a
}

func namesOf(times []bisect.VariantTime) []string {
	return slices.Concat(lists.Map(times, func(t bisect.VariantTime) []string { return t.Changes })...)
}

func TestCostlyFlagsAreFoundByHalving(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		saves map[string]float64
		fails string
		want  []string
	}{
		"none":          {},
		"one":           {map[string]float64{"-O2": 0.6}, "", []string{"-O2"}},
		"in each half":  {map[string]float64{"--icf": 0.45, "--cref": 0.45}, "", []string{"--icf", "--cref"}},
		"one is needed": {map[string]float64{"--icf": 0.6}, "--gc-sections", []string{"--icf"}},
	} {
		spec := sim.Spec{Units: 12, Law: sim.Linear, Fixed: 0.01, Noise: 0.03, Workers: 1, Saves: c.saves}
		link := picky{Linker: sim.New(spec, 1), fails: c.fails}
		e, a := runVariants(t, link, bisect.Variants{Flags: someVariants.Flags}, 1)
		if got := namesOf(a.Flags); !slices.Equal(got, c.want) {
			t.Errorf("%s: found %q, want %q", name, got, c.want)
		}
		if links := purposes(e.Trials, bisect.Variant); c.want == nil && links > 0 {
			t.Errorf("flags that cost nothing took %d full links", links)
		}
	}
}

func TestTheNextLinkerIsTriedOnlyIfTheFirstWillNotDo(t *testing.T) {
	t.Parallel()
	spec := sim.Spec{Units: 12, Law: sim.Linear, Fixed: 0.01, Noise: 0.03, Workers: 1}
	spec.Saves = map[string]float64{"mold": 0.9, "lld": 0.8}
	for _, c := range []struct {
		link picky
		want []string
	}{
		{picky{}, []string{"mold"}},
		{picky{differs: "mold"}, []string{"mold", "lld"}},
		{picky{fails: "mold"}, []string{"mold", "lld"}},
	} {
		c.link.Linker = sim.New(spec, 1)
		_, a := runVariants(t, c.link, bisect.Variants{Alternatives: someVariants.Alternatives}, 1)
		if got := namesOf(a.Alternatives); !slices.Equal(got, c.want) {
			t.Fatalf("timed %q, want %q", got, c.want)
		}
		if failed := a.Alternatives[0].Failure != ""; failed != (c.link.fails != "") {
			t.Errorf("the first is %+v", a.Alternatives[0])
		}
		if last := a.Alternatives[len(c.want)-1]; !last.Saves || last.Differs != "" {
			t.Errorf("the last is %+v", last)
		}
	}
}

func TestARunThatWasTooSmallForItsVariantsIsNotFirm(t *testing.T) {
	t.Parallel()
	link := sim.New(sim.Spec{Units: 12, Law: sim.Linear, Fixed: 0.01, Noise: 0.03, Workers: 1}, 1)
	link.Problem.Variants = someVariants
	e := surveyed(link, 4)
	e.UntilFirm = true
	if a, err := e.Run(t.Context()); err != nil || a.Firm {
		t.Errorf("it is firm, or failed: %v", err)
	}
}

func TestARunThatReusesTrialsTimesItsVariantsAgain(t *testing.T) {
	t.Parallel()
	spec := sim.Spec{Units: 12, Law: sim.Linear, Fixed: 0.01, Noise: 0.03, Workers: 1}
	spec.Saves = map[string]float64{"mold": 0.9, "--icf": 0.6}
	link := sim.New(spec, 1)
	first, _ := runVariants(t, picky{Linker: link}, someVariants, 1)
	e := surveyed(link, 15)
	for _, trial := range first.Trials {
		if trial.Timed() && trial.Purpose != bisect.Real {
			trial.Imported, trial.Run = true, "first"
			e.Trials = append(e.Trials, trial)
		}
	}
	a, err := e.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	found := namesOf(slices.Concat(a.Alternatives, a.Flags))
	if a.Reused == 0 || !slices.Equal(found, []string{"mold", "--icf"}) {
		t.Errorf("it reused %d trials, and found %q", a.Reused, found)
	}
}
