package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/policy"
	"github.com/linkbisect/linkbisect/internal/run"
)

// checkOne holds a link to its part of the limit, so that its check goes on until that much can be told.
func (c *WholeCheck) checkOne(ctx context.Context, l *changedLink) error {
	own := *c.Policy
	own.Device.Time, own.Host.Time = nil, nil
	allowed := math.Ldexp(c.limits()[0].Allowed*c.partOfChange(l), -c.restarts)
	own.Time = &policy.TimeLimit{Limit: policy.Limit{Amount: allowed}}
	one := &Check{Gate: Gate{Policy: &own, Budget: c.budgetFor(l), Began: time.Now(), Seed: c.Seed}}
	l.checked = true
	found, err := c.Linker.Check(ctx, one, l.Link)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.checked.Merge(one.ledger)
	if err == nil {
		c.absorb(l, found)
		return nil
	}
	if known, isKnown := errors.AsType[*fault.Error](err); isKnown {
		c.noteObstacle(l, known.Cause)
	} else {
		c.noteObstacle(l, err.Error())
	}
	c.findings.warn(fmt.Sprintf("%s could not be checked: %v", c.target(l.Pair), err))
	return nil
}

// partOfChange is the part of all the differences' weight that lies in one link.
func (c *WholeCheck) partOfChange(l *changedLink) float64 {
	if len(l.parts) == 0 {
		return 1
	}
	here := lists.Sum(l.parts, func(p part) float64 { return weightOf(p.Load) })
	return here / lists.Sum(l.parts, func(p part) float64 { return weightOf(p.sum.Load) })
}

// budgetFor leaves most of the budget to other links, while there are any.
func (c *WholeCheck) budgetFor(l *changedLink) run.Budget {
	const ways, enoughForEstimate = 4, 12
	seconds := c.view.MeanOf(l.Head)
	if seconds == 0 {
		return run.Budget{Links: enoughForEstimate}
	}
	links := c.left() / seconds
	sharers := min(len(c.candidates()), ways)
	if unknown := lists.Sum(c.differences, c.unknownCount); unknown > ways {
		sharers = min(len(c.candidates()), unknown)
	}
	return run.Budget{Links: min(links, max(links/float64(max(sharers, 1)), enoughForEstimate))}
}

// noteObstacle records why a link gave no estimate. One that fails on both sides is only left out.
func (c *WholeCheck) noteObstacle(l *changedLink, reason string) {
	if c.view.Failure(l.Head) == "" {
		c.obstacles = append(c.obstacles, "for "+c.target(l.Pair)+", "+reason)
	}
	for _, p := range l.parts {
		p.sum.isBlocked = c.view.Failure(l.Head) == ""
	}
}

// absorb is the one way by which a link's findings reach the build's. A failure of its sizes, or one that no limit
// measures, fails the build. Its time only goes into the sum.
func (c *WholeCheck) absorb(l *changedLink, found *Findings) {
	f, target := c.findings, c.target(l.Pair)
	f.Timed += found.Timed
	f.Checked = append(f.Checked, target)
	if found.Verdict == Fail && found.Reason != "" {
		f.Verdict, f.Output = Fail, found.Output
		f.Reason = cmp.Or(f.Reason, "for "+target+", "+found.Reason)
		return
	}
	if c.view.Failure(l.Head) != "" {
		return
	}
	c.absorbSizes(l, found)
	for _, p := range l.parts {
		isOwn := func(change Change) bool { return change.Phase == p.Phase && p.isNamed(change.Library) }
		p.sum.reported = cmp.Or(lists.Find(found.Changes, isOwn), p.sum.reported)
	}
	switch {
	case !found.Limits[0].Unmeasured:
		c.apportion(l, found)
	case found.Verdict == Undecided && found.BudgetToDecide == 0:
		c.noteObstacle(l, found.Reason)
	}
}
