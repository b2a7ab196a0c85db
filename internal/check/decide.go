package check

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/policy"
)

// A bound is a limit on time, over some phases.
type bound struct {
	scope  string
	limit  policy.Limit
	phases []*comparison
}

func (c *Check) bounds() []bound {
	bounds := []bound{{"link", c.Policy.Time.Limit, c.comparisons}}
	for _, p := range c.comparisons {
		if limit := c.Policy.Phase(p.name).Time; limit != nil {
			bounds = append(bounds, bound{p.name, limit.Limit, []*comparison{p}})
		}
	}
	return bounds
}

func (c *comparison) increase() compare.Sum {
	if c.byFull[c.name] {
		return c.full()
	}
	return c.small(c.selected(false))
}

func (b bound) sums() (increase, base compare.Sum) {
	for _, p := range b.phases {
		increase, base = append(increase, p.increase()...), append(base, p.baseTime()...)
	}
	return increase, base
}

// excess is the increase less what the limit allows.
func (b bound) excess() compare.Sum {
	increase, base := b.sums()
	if len(increase) == 0 {
		return nil
	}
	return slices.Concat(increase, base.Times(-b.limit.Fraction), compare.Sum{{Weight: -b.limit.Amount}})
}

func (c *Check) estimate(sum compare.Sum) bisect.Estimate {
	if c.lastLook {
		return c.times.EstimateLast(sum, max(c.looks, 1))
	}
	return c.times.Estimate(sum, max(c.looks, 1))
}

func (c *Check) verdictOn(b bound) string {
	excess := b.excess()
	switch e := c.estimate(excess); {
	case slices.ContainsFunc(excess, func(a compare.Addend) bool { return a.Name != "" && c.times.Count(a.Name) == 0 }):
		return Undecided
	case e.Low > 0:
		return Fail
	case e.High <= 0:
		return Pass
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
	for {
		var open []bound
		for _, b := range c.bounds() {
			switch c.verdictOn(b) {
			case Fail:
				c.findings.Verdict = Fail
				return nil
			case Undecided:
				open = append(open, b)
			}
		}
		names := c.mostTelling(open)
		if len(open) == 0 {
			if names = c.fullLinksWanted(); names == nil && !c.suspect() {
				c.findings.Verdict = Pass
				return nil
			}
		}
		err := c.time(ctx, names)
		if errors.Is(err, errBudget) {
			// What is left may still cover each link once.
			err = c.time(ctx, slices.Compact(slices.Sorted(slices.Values(names))))
		}
		if errors.Is(err, errBudget) && !c.lastLook {
			c.lastLook = true
		} else if err != nil {
			return err
		}
	}
}

// rough reports whether a saved run's times cannot be related closely to this machine's.
func (c *Check) rough() bool {
	return c.anyChange() && slices.ContainsFunc(c.comparisons, func(p *comparison) bool {
		return p.base.saved != nil && (p.speed == nil || len(p.setup) > 0)
	})
}

// decideRoughly can only fail a change. A slower empty link would pass for a slower machine, and hide
// some of an increase. One stall can double a time, so where the budget allows, each link is timed twice
// before any is judged.
func (c *Check) decideRoughly(ctx context.Context) error {
	const looks = 2
	related := !slices.ContainsFunc(c.comparisons, func(p *comparison) bool { return p.base.saved != nil && p.speed == nil })
	for look := 0; related && look < looks; look++ {
		var names []string
		for _, b := range c.bounds() {
			names = slices.AppendSeq(names, maps.Keys(c.times.Worth(b.excess())))
		}
		if err := c.time(ctx, slices.Compact(slices.Sorted(slices.Values(names)))); errors.Is(err, errBudget) {
			break
		} else if err != nil {
			return err
		}
	}
	if related && slices.ContainsFunc(c.bounds(), func(b bound) bool { return c.verdictOn(b) == Fail }) {
		c.findings.Verdict = Fail
		return nil
	}
	c.findings.Reason = "no subset that the saved run timed is still the same, " +
		"so its times cannot be related to this machine's; give the base's build as --base"
	return nil
}

// mostTelling names the links that have not run yet, or else those that narrow the open
// bounds most for their cost.
func (c *Check) mostTelling(open []bound) (names []string) {
	const nearBest = 0.3
	worth := map[string]float64{}
	for _, b := range open {
		for name, w := range c.times.Worth(b.excess()) {
			if c.times.Count(name) == 0 && !slices.Contains(names, name) {
				names = append(names, name)
			}
			worth[name] += w / c.times.Mean(name)
		}
		for _, p := range b.phases {
			if p.base.isLive() && c.times.Count(p.real(p.base)[0].Name) == 0 {
				worth[p.real(p.base)[0].Name] += b.limit.Fraction * b.limit.Fraction * p.base.observation.QuietSeconds() / 2
			}
		}
	}
	if slices.Sort(names); len(names) > 0 || len(worth) == 0 {
		return names
	}
	best := slices.Max(slices.Collect(maps.Values(worth)))
	for _, name := range slices.Sorted(maps.Keys(worth)) {
		if worth[name] >= nearBest*best {
			// Each look costs some confidence, so a link is repeated more between later ones.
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

// fullLinksWanted names the full links of each changed phase that has had none, or that has had
// only one pair and looks far too slow in it.
func (c *Check) fullLinksWanted() (names []string) {
	for _, p := range c.comparisons {
		var links []string
		least := math.MaxInt
		for _, a := range p.full() {
			if a.Name != "" && !c.byFull[p.name] {
				links, least = append(links, a.Name), min(least, c.times.Count(a.Name))
			}
		}
		if least == 0 || (least < 3 && p.grossExcess()) {
			names = append(names, links...)
		}
	}
	return names
}

// suspect hands each phase with a gross excess over to full links, and reports whether there was one.
func (c *Check) suspect() (found bool) {
	for _, p := range c.comparisons {
		if !c.byFull[p.name] && p.grossExcess() {
			c.byFull[p.name], found = true, true
		}
	}
	return found
}
