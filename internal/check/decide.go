package check

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// A bound is a scope with the comparisons of its phases.
type bound struct {
	scope
	phases []*comparison
}

// scoped leaves out the scopes of phases that neither side has.
func (c *Check) scoped() (bounds []bound) {
	for _, s := range c.scopes() {
		phases := lists.Where(c.comparisons, func(p *comparison) bool { return s.covers(p.name) })
		if len(phases) > 0 {
			bounds = append(bounds, bound{s, phases})
		}
	}
	return bounds
}

// bounds lists those that have a limit on time.
func (c *Check) bounds() []bound {
	return slices.DeleteFunc(c.scoped(), func(b bound) bool { return b.Time == nil })
}

func (c *Check) openBounds() []bound {
	return slices.DeleteFunc(c.bounds(), func(b bound) bool { return c.verdictOn(b) != Undecided })
}

func (c *Check) tooSlow() bool {
	return slices.ContainsFunc(c.bounds(), func(b bound) bool { return c.verdictOn(b) == Fail })
}

func (c *comparison) increase() compare.Sum {
	if c.byFullLinks {
		return c.full()
	}
	return c.small(c.counted())
}

func (b bound) sums() (increase, base compare.Sum) {
	for _, p := range b.phases {
		increase = append(increase, p.increase()...)
		base = append(base, p.baseTime()...)
	}
	return increase, base
}

// excess is the increase less what the limit allows.
func (b bound) excess() compare.Sum {
	increase, base := b.sums()
	if len(increase) == 0 {
		return nil
	}
	return slices.Concat(increase, base.Times(-b.Time.Fraction), compare.Sum{{Weight: -b.Time.Amount}})
}

func (c *Check) verdictOn(b bound) string {
	if excess, ok := c.known(b.excess()); ok {
		return judge(excess)
	}
	return Undecided
}

// decide sets the verdict, and leaves it undecided if the budget ends first.
func (c *Check) decide(ctx context.Context) error {
	c.findings.Verdict = Undecided
	if err := c.weighWaivers(ctx); err != nil {
		return err
	}
	if c.tooLarge() {
		c.findings.Verdict = Fail
		return nil
	}
	if c.rough() {
		return c.decideRoughly(ctx)
	}
	for !c.tooSlow() {
		open := c.openBounds()
		names := c.mostInformative(open)
		if len(open) == 0 {
			names = c.fullLinksWanted()
			if names == nil && !c.switchToFullLinks() {
				c.findings.Verdict = Pass
				return nil
			}
		}
		err := c.time(ctx, names)
		if errors.Is(err, errBudget) {
			// What is left may still cover each link once.
			err = c.time(ctx, lists.SortedSet(names))
		}
		if errors.Is(err, errBudget) && !c.isFinal {
			c.isFinal = true
		} else if err != nil {
			return err
		}
	}
	c.findings.Verdict = Fail
	return nil
}

// rough reports whether a saved run's times cannot be related closely to this machine's.
func (c *Check) rough() bool {
	isChanged := slices.ContainsFunc(c.comparisons, (*comparison).isChanged)
	return isChanged && slices.ContainsFunc(c.comparisons, (*comparison).lacksAnchors)
}

// decideRoughly can only fail a change. A slower empty link would pass for a slower machine, and hide
// some of an increase. One stall can double a time, so where the budget allows, each link is timed twice
// before any is judged.
func (c *Check) decideRoughly(ctx context.Context) error {
	const repeats = 2
	related := !slices.ContainsFunc(c.comparisons, (*comparison).lacksSpeed)
	for i := 0; related && i < repeats; i++ {
		var names []string
		for _, b := range c.bounds() {
			names = slices.AppendSeq(names, maps.Keys(c.times.Worth(b.excess())))
		}
		if err := c.time(ctx, lists.SortedSet(names)); errors.Is(err, errBudget) {
			break
		} else if err != nil {
			return err
		}
	}
	if related && c.tooSlow() {
		c.findings.Verdict = Fail
		return nil
	}
	c.findings.Reason = "no subset that the saved run timed is still the same, " +
		"so its times cannot be related to this machine's; give the base's build as --base"
	return nil
}

// mostInformative names the links that have not run yet, or else those that take most variance from the open
// bounds for their cost.
func (c *Check) mostInformative(open []bound) (names []string) {
	const nearBest = 0.3
	worth := map[string]float64{}
	for _, b := range open {
		for name, w := range c.times.Worth(b.excess()) {
			if c.times.Count(name) == 0 {
				names = lists.AppendNew(names, name)
			}
			worth[name] += w / c.times.Mean(name)
		}
		for _, p := range b.phases {
			if !p.base.isLive() {
				continue
			}
			// Until the base's real link has run, the allowed increase rests on its survey.
			if name := p.real(p.base)[0].Name; c.times.Count(name) == 0 {
				worth[name] += square(b.Time.Fraction) * p.base.observation.QuietSeconds() / 2
			}
		}
	}
	if len(names) > 0 || len(worth) == 0 {
		slices.Sort(names)
		return names
	}
	best := slices.Max(slices.Collect(maps.Values(worth)))
	for _, name := range slices.Sorted(maps.Keys(worth)) {
		if worth[name] >= nearBest*best {
			// Each analysis spends some alpha, so a link is repeated more often between later ones.
			names = append(names, slices.Repeat([]string{name}, 1+c.times.Count(name)/3)...)
		}
	}
	return names
}

// gross is how far a phase's full links may lie above its small ones: one pair of full links
// resolves little more.
const gross = 0.25

func (c *comparison) grossExcess() bool {
	return c.estimate(c.full()).Value-c.estimate(c.increase()).Value > gross*c.estimate(c.baseTime()).Value
}

// fullLinksWanted names the full links of each changed phase that has had none, or that looks far too slow in
// its first few.
func (c *Check) fullLinksWanted() (names []string) {
	const pairsToConfirm = 3
	for _, p := range c.comparisons {
		var links []string
		pairs := math.MaxInt
		for _, a := range p.full() {
			if a.Name != "" && !p.byFullLinks {
				links = append(links, a.Name)
				pairs = min(pairs, c.times.Count(a.Name))
			}
		}
		if pairs == 0 || (pairs < pairsToConfirm && p.grossExcess()) {
			names = append(names, links...)
		}
	}
	return names
}

// switchToFullLinks hands each phase with a gross excess over to full links, and reports whether there was one.
func (c *Check) switchToFullLinks() (found bool) {
	for _, p := range c.comparisons {
		if !p.byFullLinks && p.grossExcess() {
			p.byFullLinks, found = true, true
		}
	}
	return found
}
