package check

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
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
	return lists.Where(c.scoped(), func(b bound) bool { return b.Time != nil })
}

// base is the time of the base's phases, as it would be here and now.
func (b bound) base() (seconds bisect.Estimate) {
	for _, p := range b.phases {
		if !p.isSecondStep {
			seconds = seconds.Plus(p.baseSeconds())
		}
	}
	return seconds
}

// limit holds the increase so far against what the bound allows.
func (c *Check) limit(b bound) Limit {
	base := b.base()
	unmeasured := Limit{
		Scope: b.name, Quantity: ofTime, Allowed: b.Time.Of(base.Value), Verdict: Undecided, Unmeasured: true,
	}
	if c.isBlocked {
		return unmeasured
	}
	var increase bisect.Estimate
	var confirmed float64
	for _, p := range b.phases {
		own, isKnown := p.increase()
		if !isKnown {
			return unmeasured
		}
		increase = increase.Plus(own)
		confirmed += p.secondOpinion(own)
	}
	limit := timeLimit(b.scope, increase, base)
	// Any link may stall, so no verdict rests on one timing of each full link alone.
	isFailureDoubted := limit.Verdict == Fail && confirmed < increase.Value/2
	isPassDoubted := limit.Verdict == Pass && confirmed > limit.Allowed
	if isFailureDoubted || isPassDoubted {
		limit.Verdict = Undecided
	}
	return limit
}

// decide sets the verdict, and leaves it undecided if the budget ends first.
func (c *Check) decide(ctx context.Context) error {
	f := c.findings
	f.Verdict = Undecided
	obstacle := c.obstacle()
	c.isBlocked = obstacle != ""
	if err := c.linkForSizes(ctx); err != nil {
		return err
	}
	if c.tooLarge() {
		f.Verdict = Fail
		return nil
	}
	if c.isBlocked {
		f.Reason = obstacle
		return nil
	}
	for {
		f.Verdict = worst(lists.Map(c.bounds(), c.limit))
		if f.Verdict != Undecided || c.isFinal {
			return nil
		}
		round := c.nextRound()
		if len(round) == 0 {
			f.Reason = "the saved run's times are too rough to tell the increase from the limit; " + giveTheBuild
			return nil
		}
		if err := c.time(ctx, round, c.repeats()); errors.Is(err, errBudget) {
			c.isFinal = true
		} else if err != nil {
			return err
		}
	}
}

// repeats is the number of rounds before the next analysis. Each analysis spends some alpha, so later ones lie further
// apart.
func (c *Check) repeats() int { return max(int(math.Pow(1.5, float64(c.analyses-2))), 1) }

// nextRound names the links that can narrow the bounds which are still open.
func (c *Check) nextRound() (names []string) {
	const nearWidest = 0.3
	for _, b := range c.bounds() {
		limit := c.limit(b)
		if limit.Verdict != Undecided {
			continue
		}
		for _, p := range b.phases {
			own, isKnown := p.increase()
			if !isKnown {
				names = lists.AppendNew(names, slices.Concat(p.full(), p.parts(p.counted())).Links()...)
			} else if !limit.Unmeasured && own.HalfWidth() >= nearWidest*limit.Increase.HalfWidth() {
				names = lists.AppendNew(names, p.informative(limit.Allowed)...)
			}
			// Until the base's real link has run, the allowed increase rests on a survey.
			if !limit.Unmeasured &&
				b.Time.Fraction*p.baseSeconds().HalfWidth() > nearWidest*limit.Increase.HalfWidth() {
				names = lists.AppendNew(names, p.unmeasured(p.baseTime())...)
			}
		}
	}
	return names
}

// informative names the links whose repeats would tell more of the increase.
func (c *comparison) informative(allowed float64) (names []string) {
	const fineEnough = 0.05
	isNoisy := func(sum compare.Sum) bool {
		_, random, systematic := c.times.Errors(sum)
		return random > systematic/2
	}
	full, parts := c.full(), c.parts(c.counted())
	if isNoisy(full) || !c.isRepeated(full) {
		names = full.Links()
	}
	_, random, _ := c.times.Errors(parts)
	// Small links are worth repeating only while they are the cheaper way to the same precision.
	_, ofFull, _ := c.times.Errors(full)
	isCheaper := random*c.seconds(parts.Links()) < ofFull*c.seconds(full.Links())/2
	if c.hasParts() && isNoisy(parts) && random > fineEnough*allowed && (isCheaper || names == nil) {
		names = append(names, parts.Links()...)
	}
	return names
}
