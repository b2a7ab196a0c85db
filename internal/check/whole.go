package check

import (
	"context"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
)

// A WholeLinker runs the links of a change and of its base.
type WholeLinker interface {
	// Time runs some of the change's links as they are, and adds them to the view's record.
	Time(ctx context.Context, v *runall.View, purpose string, links []int) error
	// Check carries out a check of one link against the base's. The check has its policy, budget and seed.
	Check(ctx context.Context, c *Check, l diff.Link) (*Findings, error)
}

// A WholeCheck holds the sum over all links of a build to the limits on time, and each link to all else. Its budget is
// in the time of linking every target once; if that is zero, the build's size decides.
//
// The two forecasts show which libraries differ in which links, with no link run. A few links that between them have
// those libraries each get a Check, and what a library adds there is extrapolated to its other links. So does any link
// that fails, or that may be over a limit on size.
type WholeCheck struct {
	Gate
	// Head is the change's record, which has only its forecast.
	Head *rundir.WholeRecord
	Base *forecast.Forecast
	// Relinks says that the change's build system links again when a command changes.
	Relinks bool
	Linker  WholeLinker

	view *runall.View
	// paired lists the links that both sides have and that differ, and differences the libraries by which they do.
	paired      []*changedLink
	differences []*summedDifference
	// unpaired lists the links that only one side has.
	unpaired []diff.Link
	// sizeLimits holds the limits on sizes, as the checks of single links have judged them.
	sizeLimits []Limit
	// obstacles says why some links could not be compared. No budget would help those.
	obstacles []string
	// checked holds what the checks of single links have spent, and onUnbuilt the seconds of runUnbuilt.
	checked   bisect.Ledger
	onUnbuilt float64
	// restarts counts the calls of startOver that began the checks again.
	restarts int
}

// A changedLink is a link that differs from the base's.
type changedLink struct {
	diff.Link
	// parts leaves out the libraries that are waived.
	parts   []part
	checked bool
	// isOutlier says that it took far longer than its libraries explain.
	isOutlier bool
	// sizeFactor is how its check found its sizes to grow, over what was forecast. It is nil where none was forecast.
	sizeFactor *float64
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
		c.concludeUnchanged()
		return f, nil
	}
	err := c.scale(ctx)
	if err == nil {
		err = c.runUnbuilt(ctx)
	}
	if err == nil {
		err = c.judgeFailures(ctx)
	}
	for err == nil && c.verdict() != Fail {
		next := c.next()
		if next != nil {
			err = c.checkOne(ctx, next)
		} else if !c.startOver() {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	c.conclude()
	return f, nil
}

// compare finds the links that differ, and by what.
func (c *WholeCheck) compare() {
	head := &c.Head.Forecast.Forecast
	leftOut := c.noteLeftOut()
	sums := map[differenceKey]*summedDifference{}
	for _, l := range diff.Forecasts(head, c.Base) {
		switch {
		case len(l.Loads) == 0 || leftOut[c.target(l.Pair)]:
		case l.Head < 0 || l.Base < 0:
			c.unpaired = append(c.unpaired, l)
		default:
			changed := &changedLink{Link: l}
			for _, load := range l.Loads {
				key := keyOf(load)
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
	c.describeSetups()
}

// noteLeftOut gives the links that a side could not read. One that neither could is no change.
func (c *WholeCheck) noteLeftOut() map[string]bool {
	sides := map[string]int{}
	all := slices.Concat(c.Head.Forecast.LeftOut, c.Base.LeftOut)
	for _, l := range all {
		sides[l.Target]++
	}
	leftOut := map[string]bool{}
	for i, l := range all {
		if leftOut[l.Target] {
			continue
		}
		leftOut[l.Target] = true
		c.leaveOut(l.Target, l.Reason)
		isOfHead := i < len(c.Head.Forecast.LeftOut)
		isInHead := slices.ContainsFunc(
			c.Head.Forecast.Links,
			func(h forecast.Link) bool { return h.Target == l.Target },
		)
		if sides[l.Target] == 1 && (isOfHead || isInHead) {
			c.obstacles = append(c.obstacles, l.Target+" can be read on one side only; build it on both")
		}
	}
	return leftOut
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
			seconds = c.left() - (1-partOfBudget)*c.allowed()
		}
		chosen := c.view.WorthTiming(links, len(links)+inRound, seconds)
		if err := c.Linker.Time(ctx, c.view, rundir.ForFit, chosen); err != nil {
			return err
		}
		c.view = runall.QuickFit(c.Head)
	}
	return nil
}

// unbuilt lists the changed and new links of which nothing shows that they still link: the build has not made them from
// their present inputs and commands, and they have not run here.
func (c *WholeCheck) unbuilt() (links []int) {
	all := append(lists.Map(c.paired, func(l *changedLink) diff.Link { return l.Link }), c.unpaired...)
	checked := map[int]bool{}
	for _, l := range c.paired {
		checked[l.Head] = l.checked
	}
	for _, l := range all {
		if l.Head < 0 || checked[l.Head] || c.view.WasRun(l.Head) {
			continue
		}
		hasOtherCommand := slices.ContainsFunc(l.Loads, func(load diff.Load) bool {
			return load.Library == diff.Setup || load.Now.Name == "" || load.Then.Name == ""
		})
		if c.Head.Forecast.Links[l.Head].OutputBytes == 0 || (hasOtherCommand && !c.Relinks) {
			links = append(links, l.Head)
		}
	}
	return links
}

// runUnbuilt runs each such link once, as far as a budget that the user gave allows. The usual budget is spent on top.
func (c *WholeCheck) runUnbuilt(ctx context.Context) error {
	const inBatch = 50
	before := c.spent().QuietSeconds()
	for batch := range slices.Chunk(c.unbuilt(), inBatch) {
		if !c.Budget.IsZero() && lists.Sum(batch, c.view.MeanOf) > c.left() {
			break
		}
		if err := c.Linker.Time(ctx, c.view, rundir.ForFit, batch); err != nil {
			return err
		}
	}
	c.onUnbuilt = c.spent().QuietSeconds() - before
	c.view = runall.Fit(c.Head)
	for _, outlier := range c.view.Outliers() {
		if l := c.changed(outlier); l != nil {
			l.isOutlier = true
		}
	}
	return nil
}

// changed finds one of the head's links among those that differ, or is nil.
func (c *WholeCheck) changed(link int) *changedLink {
	if i := slices.IndexFunc(c.paired, func(l *changedLink) bool { return l.Head == link }); i >= 0 {
		return c.paired[i]
	}
	return nil
}

// judgeFailures fails the build for a link that is new or changed, and that does not finish where the base's did.
func (c *WholeCheck) judgeFailures(ctx context.Context) error {
	f := c.findings
	for i, link := range c.Head.Forecast.Links {
		reason := c.view.Failure(i)
		if reason == "" || f.Verdict == Fail {
			continue
		}
		switch l := c.changed(i); {
		case l != nil:
			if err := c.checkOne(ctx, l); err != nil {
				return err
			}
		case slices.ContainsFunc(c.unpaired, func(l diff.Link) bool { return l.Head == i }):
			f.Verdict, f.Reason, f.Output = Fail, link.Target+" is new, and does not link", reason
		}
		if f.Verdict != Fail {
			c.leaveOut(link.Target, reason)
		}
	}
	return nil
}

func (c *WholeCheck) spent() bisect.Ledger {
	spent := runall.Spending(c.Head)
	spent.Merge(c.checked)
	return spent
}

// allowed is the budget in quiet seconds.
func (c *WholeCheck) allowed() float64 {
	if c.Budget.IsZero() {
		return max(c.view.Allowed(c.Budget), usualSeconds) + c.onUnbuilt
	}
	return c.view.Allowed(c.Budget)
}

func (c *WholeCheck) left() float64 {
	return c.spent().Left(c.allowed(), c.Budget.Deadline(c.Began), 1).Seconds()
}
