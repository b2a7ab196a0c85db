package check

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/policy"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
)

// A WholeLinker runs the links of a change and of its base.
type WholeLinker interface {
	// Time runs some of the change's links as they are, and adds them to the view's record.
	Time(ctx context.Context, v *runall.View, purpose string, links []int) error
	// CanCheck reports whether a link of the base can be compared with. Of a saved run, only the samples can.
	CanCheck(base int) bool
	// Check carries out a check of one link against the base's. The check has its policy, budget and seed.
	Check(ctx context.Context, c *Check, head, base int) (*Findings, error)
}

// A WholeCheck holds the sum over all links of a build to the limits. Its budget is in the time of linking every
// target once; if that is zero, the build's size decides.
//
// The two forecasts show which libraries differ in which links, with no link run. A few links that between them have
// those libraries each get a Check, and what a library adds there is extrapolated to its other links.
type WholeCheck struct {
	Gate
	// Head is the change's record, which has only its forecast.
	Head   *rundir.WholeRecord
	Base   *forecast.Forecast
	Linker WholeLinker

	view *runall.View
	// paired lists the links that both sides have and that differ, and differences the libraries by which they do.
	paired      []*changedLink
	differences []*summedDifference
	// unpaired lists the links that only one side has.
	unpaired []diff.Link
	// sizeLimits holds the limits on sizes, as the checks of single links have judged them.
	sizeLimits []Limit
	// checked holds what those checks have spent.
	checked bisect.Ledger
}

// A changedLink is a link that differs from the base's.
type changedLink struct {
	diff.Pair
	// parts leaves out the libraries that are waived.
	parts   []part
	checked bool
}

// A part is how a library differs in one link, with its sum over all links.
type part struct {
	diff.Load
	sum *summedDifference
}

// Do reaches a verdict.
func (c *WholeCheck) Do(ctx context.Context) (*Findings, error) {
	links := len(c.Head.Forecast.Links)
	c.begin(show.Count(links, "link"), c.Head.Forecast.Notes)
	f := c.findings
	f.Links, f.Verdict = links, Pass
	c.compare()
	if len(c.paired)+len(c.unpaired) == 0 {
		f.conclude([]Limit{{Scope: allPhases, Quantity: ofTime, Verdict: Pass}}, nil)
		return f, nil
	}
	if err := c.scale(ctx); err != nil {
		return nil, err
	}
	const maxChecks = 12
	for checks := 0; checks < maxChecks && c.isOpen(); checks++ {
		next := c.mostInformative()
		if next == nil {
			break
		}
		if err := c.checkOne(ctx, next); err != nil {
			return nil, err
		}
	}
	c.conclude()
	return f, nil
}

// compare passes over a link that either side had to leave out.
func (c *WholeCheck) compare() {
	head := &c.Head.Forecast.Forecast
	leftOut := map[string]bool{}
	for _, l := range slices.Concat(head.LeftOut, c.Base.LeftOut) {
		if !leftOut[l.Target] {
			c.leaveOut(l.Target, l.Reason)
		}
		leftOut[l.Target] = true
	}
	sums := map[[2]string]*summedDifference{}
	for _, l := range diff.Forecasts(head, c.Base) {
		switch {
		case len(l.Loads) == 0 || leftOut[c.target(l.Pair)]:
		case l.Head < 0 || l.Base < 0:
			c.unpaired = append(c.unpaired, l)
		default:
			changed := &changedLink{Pair: l.Pair}
			for _, load := range l.Loads {
				key := [2]string{load.Phase, load.Library}
				if sums[key] == nil {
					sums[key] = c.newDifference(load)
					c.differences = append(c.differences, sums[key])
				}
				sums[key].add(load)
				if sums[key].waiver == "" {
					changed.parts = append(changed.parts, part{load, sums[key]})
				}
			}
			c.paired = append(c.paired, changed)
		}
	}
}

func (c *WholeCheck) target(l diff.Pair) string {
	if l.Head < 0 {
		return c.Base.Links[l.Base].Target
	}
	return c.Head.Forecast.Links[l.Head].Target
}

func (c *WholeCheck) leaveOut(target, reason string) {
	c.findings.warn(target + " was left out: " + reason)
}

// scale times a few of the change's links, for the sum to which the limit applies. New links go first.
func (c *WholeCheck) scale(ctx context.Context) error {
	const maxNew, rounds, inRound = 3, 2, 4
	c.view = runall.QuickFit(c.Head)
	var links []int
	for _, change := range c.unpaired {
		if change.Head >= 0 && len(links) < maxNew {
			links = append(links, change.Head)
		}
	}
	for round := range rounds {
		// The first round gives the budget its unit.
		const partOfBudget = 0.3
		seconds := math.Inf(1)
		if round > 0 {
			links = nil
			seconds = c.left() - (1-partOfBudget)*c.view.Allowed(c.Budget)
		}
		chosen := c.view.WorthTiming(links, len(links)+inRound, seconds)
		if err := c.Linker.Time(ctx, c.view, rundir.ForFit, chosen); err != nil {
			return err
		}
		c.view = runall.Fit(c.Head)
	}
	for _, l := range c.view.Failed() {
		c.leaveOut(l.Target, l.Reason)
	}
	return nil
}

func (c *WholeCheck) spent() bisect.Ledger {
	spent := runall.Spending(c.Head)
	spent.Merge(c.checked)
	return spent
}

func (c *WholeCheck) left() float64 { return c.view.Left(c.Budget, c.Began, c.spent()) }

// isOpen holds while a limit is undecided, or a pass would rest on the size of a library that was never linked.
func (c *WholeCheck) isOpen() bool {
	if verdict := c.verdict(); verdict != Pass {
		return verdict == Undecided
	}
	limitsSize := func(s scope) bool { return s.Peak != nil || s.Output != nil }
	lacksSizes := len(c.findings.Checked) == 0 && slices.ContainsFunc(c.scopes(), limitsSize)
	return lacksSizes || slices.ContainsFunc(c.differences, c.isUnknown)
}

// A check of one link needs minLinks of it: two surveys, and a little more.
const minLinks, maxLinks = 3, 15

// mostInformative finds the link whose differences are most uncertain, for its cost. It is nil if the budget
// covers none.
func (c *WholeCheck) mostInformative() (best *changedLink) {
	left := c.left()
	uncertainty := map[*summedDifference]float64{}
	for _, d := range c.differences {
		uncertainty[d] = c.estimate(d).HalfWidth()
		if c.isUnknown(d) {
			uncertainty[d] += c.view.Mean()
		}
	}
	var bestWorth float64
	for _, l := range c.paired {
		seconds := c.view.MeanOf(l.Head)
		if l.checked || seconds == 0 || minLinks*seconds > left || !c.Linker.CanCheck(l.Base) {
			continue
		}
		worth := lists.Sum(l.parts, func(p part) float64 { return uncertainty[p.sum] })
		worth /= math.Sqrt(seconds)
		if worth > bestWorth {
			best, bestWorth = l, worth
		}
	}
	return best
}

// checkOne holds a link to its part of the limit, so that its check goes on until that much can be told.
func (c *WholeCheck) checkOne(ctx context.Context, l *changedLink) error {
	l.checked = true
	here := lists.Sum(l.parts, func(p part) float64 { return weightOf(p.Load) })
	everywhere := lists.Sum(l.parts, func(p part) float64 { return weightOf(p.sum.Load) })
	own := *c.Policy
	own.Device.Time, own.Host.Time = nil, nil
	own.Time = &policy.TimeLimit{Limit: policy.Limit{Amount: c.limits()[0].Allowed * here / everywhere}}
	budget := run.Budget{Links: min(maxLinks, c.left()/c.view.MeanOf(l.Head))}
	one := &Check{Gate: Gate{Policy: &own, Budget: budget, Began: time.Now(), Seed: c.Seed}}
	found, err := c.Linker.Check(ctx, one, l.Head, l.Base)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.checked.Merge(one.ledger)
	if err != nil {
		c.findings.warn(fmt.Sprintf("%s could not be checked: %v", c.target(l.Pair), err))
		return nil
	}
	c.absorb(l, found)
	return nil
}

// absorb is the one way by which a link's findings reach the build's. A failure of its sizes, or one that no limit
// measures, fails the build. Its time only goes into the sum.
func (c *WholeCheck) absorb(l *changedLink, found *Findings) {
	f, target := c.findings, c.target(l.Pair)
	f.Timed += found.Timed
	f.Checked = append(f.Checked, target)
	for _, change := range found.Setup {
		f.Setup = append(f.Setup, "for "+target+", "+change)
	}
	for _, limit := range found.Limits {
		if limit.Quantity != ofTime {
			limit.Target = target
			c.sizeLimits = append(c.sizeLimits, limit)
		}
	}
	switch {
	case found.Verdict == Fail && found.Reason != "":
		f.Verdict = Fail
		f.Reason = cmp.Or(f.Reason, "for "+target+", "+found.Reason)
	case found.Verdict == Pass || found.Increase.HalfWidth() > 0:
		c.apportion(l, found)
	}
}
