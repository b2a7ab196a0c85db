// Package checkall decides whether a change adds too much to the sum over all links of a build.
//
// The two plans show which libraries differ in which links, with no link run. A few links that between them
// have those libraries are checked as a single one is, and what a library adds there is carried to its other links.
package checkall

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/check"
	"github.com/linkbisect/linkbisect/internal/policy"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
)

// Builds runs the links of a change and of its base.
type Builds interface {
	// Time runs some of the change's links as they are, and adds them to the view's record.
	Time(ctx context.Context, v *runall.View, purpose string, links []int) error
	// CanCheck reports whether a link of the base can be compared with. Of a saved run, only the samples can.
	CanCheck(base int) bool
	// Check is an ordinary check of one link against the base's.
	Check(ctx context.Context, head, base int, p *policy.Policy, budget run.Budget) (*check.Findings, error)
}

// A Check is one check command.
type Check struct {
	// Head is the change's record, which has only been planned.
	Head   *rundir.WholeRecord
	Base   *forecast.Forecast
	Builds Builds
	Policy *policy.Policy
	// Budget is in the time of linking every target once. If it is zero, the build's size decides.
	Budget run.Budget
	Began  time.Time

	findings *check.Findings
	view     *runall.View
	// paces is by family. See runall.View.Pace.
	paces []float64
	// differences lists the libraries that differ in links which both sides have, and others the links of one side only.
	differences []*difference
	paired      []pair
	others      []runall.LinkChange
	// checked holds what the ordinary checks have spent.
	checked bisect.Spent
}

// A pair is a link that differs from the base's.
type pair struct {
	runall.LinkChange
	// own is parallel to Differences, with nil for a library that is waived.
	own     []*difference
	checked bool
}

// Do reaches a verdict.
func (c *Check) Do(ctx context.Context) (*check.Findings, error) {
	links := len(c.Head.Forecast.Links)
	c.findings = &check.Findings{
		Format: 1, Target: show.Count(links, "link"), Links: links, Verdict: check.Pass,
		Limits: []check.Limit{}, Changes: []check.Change{}, Setup: []string{}, Warnings: append([]string{}, c.Head.Forecast.Notes...),
	}
	c.compare()
	if len(c.paired)+len(c.others) == 0 {
		c.findings.Limits = []check.Limit{{Scope: wholeLink, Quantity: "time", Verdict: check.Pass}}
		return c.findings, nil
	}
	if err := c.scale(ctx); err != nil {
		return nil, err
	}
	const maxChecks = 12
	for checks := 0; checks < maxChecks && c.isOpen(); checks++ {
		next := c.mostTelling()
		if next == nil {
			break
		}
		if err := c.checkOne(ctx, next); err != nil {
			return nil, err
		}
	}
	c.conclude()
	return c.findings, nil
}

// compare passes over a link that either side had to leave out.
func (c *Check) compare() {
	head := &c.Head.Forecast.Forecast
	leftOut := map[string]bool{}
	for _, l := range slices.Concat(head.LeftOut, c.Base.LeftOut) {
		if !leftOut[l.Target] {
			c.leaveOut(l.Target, l.Reason)
		}
		leftOut[l.Target] = true
	}
	known := map[[2]string]*difference{}
	for _, change := range runall.Compare(head, c.Base) {
		switch {
		case len(change.Differences) == 0 || leftOut[c.target(change)]:
		case change.Head < 0 || change.Base < 0:
			c.others = append(c.others, change)
		default:
			p := pair{LinkChange: change}
			for _, d := range change.Differences {
				key := [2]string{d.Phase, d.Library}
				if known[key] == nil {
					known[key] = c.newDifference(d)
					c.differences = append(c.differences, known[key])
				}
				p.own = append(p.own, known[key].add(d))
			}
			c.paired = append(c.paired, p)
		}
	}
}

func (c *Check) target(change runall.LinkChange) string {
	if change.Head < 0 {
		return c.Base.Links[change.Base].Target
	}
	return c.Head.Forecast.Links[change.Head].Target
}

func (c *Check) leaveOut(target, reason string) {
	c.findings.Warnings = append(c.findings.Warnings, fmt.Sprintf("%s was left out: %s", target, reason))
}

// scale times a few of the change's links, for the sum to which the limit applies. New links go first.
func (c *Check) scale(ctx context.Context) error {
	const maxNew, rounds, inRound = 3, 2, 4
	c.view = runall.Fit(c.Head)
	var links []int
	for _, change := range c.others {
		if change.Head >= 0 && len(links) < maxNew {
			links = append(links, change.Head)
		}
	}
	for round := range rounds {
		// The first round gives the budget its unit.
		const partOfBudget = 0.3
		seconds := math.Inf(1)
		if round > 0 {
			links, seconds = nil, c.left()-(1-partOfBudget)*c.view.Allowed(c.Budget)
		}
		if err := c.Builds.Time(ctx, c.view, rundir.ForFit, c.view.WorthTiming(links, len(links)+inRound, seconds)); err != nil {
			return err
		}
		c.view = runall.Fit(c.Head)
	}
	for family := range c.Head.Forecast.Families {
		c.paces = append(c.paces, c.view.Pace(family))
	}
	for _, l := range c.view.Failed() {
		c.leaveOut(l.Target, l.Reason)
	}
	return nil
}

func (c *Check) left() float64 {
	left := c.view.Allowed(c.Budget) - runall.Spending(c.Head).QuietSeconds() - c.checked.Seconds
	if deadline := c.Budget.Deadline(c.Began); !deadline.IsZero() {
		return min(left, time.Until(deadline).Seconds())
	}
	return left
}

// isOpen holds while a limit is undecided, or a pass would rest on the size of a library that was never linked.
func (c *Check) isOpen() bool {
	switch c.verdict(c.limits()) {
	case check.Fail:
		return false
	case check.Undecided:
		return true
	}
	return slices.ContainsFunc(c.differences, c.isUnknown) || (c.hasSizeLimit() && c.checked.Trials == 0)
}

func (c *Check) hasSizeLimit() bool {
	return slices.ContainsFunc([]policy.Limits{c.Policy.Limits, c.Policy.Device, c.Policy.Host}, func(l policy.Limits) bool {
		return l.Peak != nil || l.Output != nil
	})
}

// A check of one link needs minLinks of it: two surveys, and a little more.
const minLinks, maxLinks = 3, 15

// mostTelling finds the link whose differences are least known. It is nil if the budget covers none.
func (c *Check) mostTelling() (best *pair) {
	left, worths := c.left(), map[*difference]float64{}
	for _, d := range c.differences {
		if worths[d] = c.estimate(d).HalfWidth(); c.isUnknown(d) {
			worths[d] += c.view.Mean()
		}
	}
	var bestWorth float64
	for i := range c.paired {
		p := &c.paired[i]
		seconds := c.view.MeanOf(p.Head)
		if p.checked || seconds == 0 || minLinks*seconds > left || !c.Builds.CanCheck(p.Base) {
			continue
		}
		var worth float64
		for _, d := range p.own {
			worth += worths[d]
		}
		if worth /= math.Sqrt(seconds); worth > bestWorth {
			best, bestWorth = p, worth
		}
	}
	return best
}

// checkOne holds a link to its part of the limit, so that the ordinary check goes on until that much can be told.
func (c *Check) checkOne(ctx context.Context, p *pair) error {
	p.checked = true
	var here, everywhere float64
	for i, d := range p.own {
		if d != nil {
			here, everywhere = here+touched(p.Differences[i]), everywhere+d.touched()
		}
	}
	own := *c.Policy
	own.Device.Time, own.Host.Time = nil, nil
	own.Time = &policy.TimeLimit{Limit: policy.Limit{Amount: c.limits()[0].Allowed * here / everywhere}}
	budget := run.Budget{Links: min(maxLinks, c.left()/c.view.MeanOf(p.Head))}
	f, err := c.Builds.Check(ctx, p.Head, p.Base, &own, budget)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	target := c.target(p.LinkChange)
	if err != nil {
		c.findings.Warnings = append(c.findings.Warnings, fmt.Sprintf("%s could not be checked: %v", target, err))
		return nil
	}
	c.checked.Trials, c.checked.Seconds = c.checked.Trials+f.Spent.Trials, c.checked.Seconds+f.Spent.Seconds
	c.findings.Timed += f.Timed
	c.findings.Checked = append(c.findings.Checked, target)
	for _, change := range f.Setup {
		c.findings.Setup = append(c.findings.Setup, "for "+target+", "+change)
	}
	for _, l := range f.Limits {
		if l.Quantity != "time" {
			l.Target = target
			c.findings.Limits = append(c.findings.Limits, l)
		}
	}
	switch {
	case f.Verdict == check.Fail && f.Reason != "":
		c.findings.Reason = cmp.Or(c.findings.Reason, "for "+target+", "+f.Reason)
	case f.Verdict == check.Pass || f.Increase.HalfWidth() > 0:
		c.learn(p, f)
	}
	return nil
}
