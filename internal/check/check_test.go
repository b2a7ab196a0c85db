package check

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/sim"
	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/policy"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/simulated"
	"github.com/linkbisect/linkbisect/internal/testenv"
)

// builds is the Linker of two simulated builds.
type builds struct{ head, base simulated.Build }

// restored is the head under the base's flags.
func (b builds) restored() simulated.Build {
	build := b.head
	build.Flags = b.base.Flags
	return build
}

func (b builds) Link(ctx context.Context, orders []Order, done func(int, bisect.Trial) error) error {
	for i, o := range orders {
		build := map[Version]simulated.Build{Head: b.head, Base: b.base, Restored: b.restored()}[o.Of]
		report := func(t bisect.Trial) error { return done(i, t) }
		if err := build.Link(ctx, []bisect.Request{o.Request}, report); err != nil {
			return err
		}
	}
	return nil
}

// project is a link of 30 libraries on a noisy machine. The change touches the library that is returned,
// which is one of a pair that may be slow together.
func project(seed int) (b builds, changed int) {
	spec := sim.Noisy(sim.Linear)
	spec.Units, spec.Pair = 30, 1e-9
	linker := sim.New(spec, uint64(seed))
	b.head.Linker, b.base.Linker = linker, linker
	return b, linker.Culprits[len(linker.Culprits)-1]
}

// usualGate has a limit of 5%.
func usualGate() Gate {
	limits := policy.Limits{Time: &policy.TimeLimit{Limit: policy.Limit{Fraction: 0.05}}}
	return Gate{Policy: &policy.Policy{Limits: limits}, Began: time.Now(), Console: console.New(os.Stderr, true, false)}
}

// decide checks with the usual budget. edit may change the check first.
func (b builds) decide(t *testing.T, edit func(c *Check)) *Findings {
	t.Helper()
	c := &Check{Gate: usualGate(), Head: b.head.Survey(), Base: b.base.Survey(), Linker: b}
	c.Budget = run.Budget{Links: 15}
	if edit != nil {
		edit(c)
	}
	f, err := c.Do(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return f
}

const seeds = 200

// letThrough stands for the verdicts with exit status 0.
const letThrough = "let through"

func TestStatisticsVerdictsKeepTheirErrorRates(t *testing.T) {
	testenv.Slow(t)
	for name, c := range map[string]struct {
		alone, inCompany float64
		verdict          string
		low, high        float64
	}{
		"a harmless change passes":             {alone: 0.005, verdict: Pass, low: 0.85, high: 1},
		"a harmless change is let through":     {alone: 0.005, verdict: letThrough, low: 0.95, high: 1},
		"a costly change is not let through":   {alone: 0.15, verdict: letThrough},
		"nor one that is slow with the rest":   {alone: 0.001, inCompany: 1, verdict: letThrough, high: 0.03},
		"a harmless change does not fail":      {alone: 0.005, verdict: Fail, high: 0.01},
		"a change at the limit seldom fails":   {alone: 0.05, verdict: Fail, high: 0.1},
		"a costly change fails":                {alone: 0.15, verdict: Fail, low: 0.97, high: 1},
		"a costly change does not pass":        {alone: 0.15, verdict: Pass},
		"one that is slow only with the rest":  {alone: 0.001, inCompany: 1, verdict: Fail, low: 0.85, high: 1},
		"and that does not pass for its parts": {alone: 0.001, inCompany: 1, verdict: Pass, high: 0.03},
	} {
		var count float64
		for seed := range seeds {
			b, changed := project(seed)
			b.head.Added, b.head.Pair = map[int]float64{changed: c.alone}, c.inCompany
			f := b.decide(t, nil)
			if f.Verdict == c.verdict || (c.verdict == letThrough && f.Verdict != Fail && !f.LacksEvidence) {
				count++
			}
			if len(f.Changes) != 1 || f.Changes[0].Library != simulated.Name(changed) {
				t.Fatalf("%s, seed %d: the changes are %+v", name, seed, f.Changes)
			}
		}
		t.Logf("%s: %.0f of %d", name, count, seeds)
		if count < c.low*seeds || count > c.high*seeds {
			t.Errorf("%s: %.0f of %d verdicts are %q", name, count, seeds, c.verdict)
		}
	}
}

func TestAnUnchangedBuildCostsNoTimedLink(t *testing.T) {
	b, _ := project(1)
	if f := b.decide(t, nil); f.Verdict != Pass || f.Timed != 0 || f.Spent.Trials != 2 {
		t.Errorf("the findings are %+v", f)
	}
}

func TestAFailureNamesTheCostlyOneOfSeveralChanges(t *testing.T) {
	for seed := range 20 {
		b, changed := project(seed)
		b.head.Added = map[int]float64{changed: 0.4, (changed + 1) % 30: 0.002, (changed + 2) % 30: 0.002}
		if f := b.decide(t, nil); f.Verdict != Fail || f.Changes[0].Library != simulated.Name(changed) {
			t.Errorf("seed %d: the verdict is %s, and the changes are %+v", seed, f.Verdict, f.Changes)
		}
	}
}

func TestAWaiverHoldsUntilItsDay(t *testing.T) {
	for year, want := range map[int]string{2999: Pass, 2001: Fail} {
		b, changed := project(1)
		b.head.Added = map[int]float64{changed: 0.3}
		until := toml.LocalDate{Year: year, Month: 1, Day: 1}
		waiver := policy.Waiver{Library: simulated.Name(changed), Reason: "needed", Until: until}
		if f := b.decide(t, func(c *Check) { c.Policy.Waivers = []policy.Waiver{waiver} }); f.Verdict != want {
			t.Errorf("with a waiver until %d, the verdict is %s", year, f.Verdict)
		}
	}
}

func TestTooSmallABudgetIsKeptAndAsksForMore(t *testing.T) {
	const budget = 4
	var undecided int
	for seed := range seeds {
		b, _ := project(seed)
		b.head.Flags = []string{"-s"} // only full links can time it
		f := b.decide(t, func(c *Check) { c.Budget.Links = budget })
		if f.Verdict == Undecided {
			undecided++
		}
		if (f.Verdict == Undecided) != (f.BudgetToDecide > budget) {
			t.Errorf("seed %d: the verdict is %s, and it asks for %gx", seed, f.Verdict, f.BudgetToDecide)
		}
		if l := f.Limits[0]; f.Verdict == Undecided &&
			f.LacksEvidence != (l.Unmeasured || l.Increase.Value > l.Allowed) {
			t.Errorf("seed %d: with %+v, LacksEvidence is %t", seed, f.Limits[0], f.LacksEvidence)
		}
		if f.Timed > budget-2 {
			t.Errorf("seed %d: %d full links were timed beyond the two surveys", seed, f.Timed)
		}
	}
	if undecided < 0.95*seeds {
		t.Errorf("only %d of %d checks are undecided", undecided, seeds)
	}
}

func TestStatisticsASavedRunIsRelatedToASlowerMachine(t *testing.T) {
	testenv.Slow(t)
	b, changed := project(1)
	saved, err := b.base.Run(t.Context(), 15)
	if err != nil {
		t.Fatal(err)
	}
	b.head.Linker.Speed = 2
	// The cases share the linker, and so its random numbers: their order must be fixed.
	for _, c := range []struct {
		name      string
		added     float64
		limit     float64
		flags     []string
		low, high int
	}{
		{name: "a harmless change", added: 0.002, high: 0.02 * seeds},
		{name: "a costly change", added: 0.3, low: 0.95 * seeds, high: seeds},
		// Only full links can time a flag. The usual limit is within their noise, where a check may err by 5%.
		{name: "a harmless flag", flags: []string{"-s"}, high: 0.05 * seeds},
		{name: "the same, under a limit above the noise", flags: []string{"-s"}, limit: 0.2, high: 0.01 * seeds},
		{name: "a flag and a cost", flags: []string{"-s"}, added: 4, low: 0.9 * seeds, high: seeds},
	} {
		b.head.Added, b.head.Flags = map[int]float64{changed: c.added}, c.flags
		var failed int
		for range seeds {
			f := b.decide(t, func(gate *Check) {
				gate.Saved, gate.Base = CostsOf(saved.Result), saved.Survey
				gate.Policy.Time.Fraction = cmp.Or(c.limit, gate.Policy.Time.Fraction)
				if b.head.Flags != nil {
					gate.Restored = b.restored().Survey()
				}
			})
			if f.Verdict == Fail {
				failed++
			}
		}
		t.Logf("%s: %d of %d", c.name, failed, seeds)
		if failed < c.low || failed > c.high {
			t.Errorf("%s fails %d times in %d", c.name, failed, seeds)
		}
	}
}

// watched is a Linker that shows each order to a function first.
type watched struct {
	Linker
	see func(Order)
}

func (w watched) Link(ctx context.Context, orders []Order, done func(int, bisect.Trial) error) error {
	for _, o := range orders {
		w.see(o)
	}
	return w.Linker.Link(ctx, orders, done)
}

func TestWhatAnOlderRunCouldNotRecordIsNoChangeAndIsInEveryLink(t *testing.T) {
	b, changed := project(1)
	saved, err := b.base.Run(t.Context(), 4)
	if err != nil {
		t.Fatal(err)
	}
	// The older run has no row for the last library.
	last := b.base.Linker.Units - 1
	base := saved.Survey.Phases[0].Description
	base.Libraries, base.Gaps.Inputs = base.Libraries[:last], true
	saved.Records = slices.DeleteFunc(saved.Records, func(r rundir.Record) bool {
		return slices.Contains(r.Units, last)
	})
	b.head.Added = map[int]float64{changed: 0.5}
	var links, without int
	f := b.decide(t, func(c *Check) {
		c.Saved, c.Base = CostsOf(saved.Result), saved.Survey
		c.Head.Phases[0].Description.Libraries[last].Discovered = true
		c.Linker = watched{b, func(o Order) {
			links++
			if !slices.Contains(o.Request.Units, last) {
				without++
			}
		}}
	})
	if f.Verdict != Fail || len(f.Changes) != 1 || f.Changes[0].Library != simulated.Name(changed) {
		t.Errorf("the verdict is %s, and the changes are %+v", f.Verdict, f.Changes)
	}
	if links == 0 || without > 0 || !strings.Contains(strings.Join(f.Warnings, " "), "were not compared") {
		t.Errorf("%d of %d links lack the library, and the warnings are %q", without, links, f.Warnings)
	}
}

// quiet is a project on a machine with next to no noise.
func quiet() (b builds, changed int) {
	b, changed = project(1)
	b.head.Linker.Noise, b.head.Linker.Drift, b.head.Linker.Outliers = 0.005, 0, 0
	return b, changed
}

func TestFullLinksCountHoweverSmallTheCostInCompany(t *testing.T) {
	b, changed := quiet()
	b.head.Added, b.head.Pair = map[int]float64{changed: 0.001}, 0.12
	if f := b.decide(t, nil); f.Verdict != Fail || !f.Increase.Holds(0.12*f.Base) {
		t.Errorf("the verdict is %s, with %v of %.0fs", f.Verdict, f.Increase, f.Base)
	}
}

// stalling is a Linker whose first full link of one version takes three times as long.
type stalling struct {
	Linker
	of         Version
	hasStalled bool
}

func (s *stalling) Link(ctx context.Context, orders []Order, done func(int, bisect.Trial) error) error {
	return s.Linker.Link(ctx, orders, func(i int, t bisect.Trial) error {
		if orders[i].Of == s.of && t.Purpose == bisect.Real && !s.hasStalled {
			t.Seconds *= 3
			s.hasStalled = true
		}
		return done(i, t)
	})
}

func TestOneStalledLinkGivesNoWrongVerdict(t *testing.T) {
	for _, c := range []struct {
		of    Version
		added float64
		wrong string
	}{{Head, 0, Fail}, {Base, 0.3, Pass}} {
		b, changed := quiet()
		b.head.Added, b.head.Flags = map[int]float64{changed: c.added}, []string{"-s"}
		f := b.decide(t, func(check *Check) { check.Linker = &stalling{Linker: b, of: c.of} })
		if f.Verdict == c.wrong {
			t.Errorf("with %g added, the verdict is %s after %d links", c.added, f.Verdict, f.Timed)
		}
	}
}

func TestASavedBaseThatCannotBeRestoredHasNoEstimate(t *testing.T) {
	b, _ := quiet()
	saved, err := b.base.Run(t.Context(), 4)
	if err != nil {
		t.Fatal(err)
	}
	b.head.Flags = []string{"-s"}
	f := b.decide(t, func(c *Check) { c.Saved, c.Base = CostsOf(saved.Result), saved.Survey })
	if f.Verdict != Undecided || !f.LacksEvidence || !f.Limits[0].Unmeasured || !strings.Contains(f.Reason, "--base") {
		t.Errorf("the findings are %+v", f)
	}
}
