package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/why"
)

// describeSetups words each change of a command or a script once, with the links that have it.
func (c *WholeCheck) describeSetups() {
	const maxListed = 10
	var changes []string
	targets := map[string][]string{}
	for _, l := range c.paired {
		for _, load := range l.Loads {
			for _, change := range slices.Concat(load.Setup, load.Rearranged) {
				change = "in the " + load.Phase + " link, " + change
				if targets[change] == nil {
					changes = append(changes, change)
				}
				targets[change] = append(targets[change], c.target(l.Pair))
			}
		}
	}
	lists.SortLargestFirst(changes, func(change string) int { return len(targets[change]) })
	for _, change := range lists.First(changes, maxListed) {
		c.findings.Setup = append(c.findings.Setup, "for "+show.List(targets[change])+", "+change)
	}
	if more := len(changes) - maxListed; more > 0 {
		c.findings.Setup = append(
			c.findings.Setup,
			fmt.Sprintf("fewer links have %s", show.Count(more, "other change")),
		)
	}
}

// name is a difference's in the findings.
func (d *summedDifference) name() string {
	switch {
	case d.Library != diff.Setup:
		return d.Library
	case len(d.Setup) == 0:
		return "(the order and repeats of inputs)"
	}
	return "(flags, scripts or tools)"
}

// changes lists what each difference adds, and each link that only one side has.
func (c *WholeCheck) changes() (changes []Change) {
	for _, d := range c.differences {
		change := Change{
			Phase: d.Phase, Target: d.target, Kind: d.Kind, Basis: result.Modelled, PulledInBy: []why.Reference{},
		}
		if d.reported != nil {
			change = *d.reported
		}
		change.Library, change.Seconds, change.Links, change.Waived = d.name(), c.estimate(d), d.links, d.waiver
		change.IsOfCommand = d.Library == diff.Setup
		if change.Basis == Unmeasured {
			change.Basis = result.Modelled
		}
		// Sizes and counts say nothing of a change of setup.
		if d.waiver != "" || (change.IsOfCommand && len(d.observations) == 0) {
			change.Seconds, change.Basis = bisect.Estimate{}, Unmeasured
		}
		changes = append(changes, change)
	}
	for _, l := range c.unpaired {
		for step, d := range l.Loads {
			change := Change{
				Phase: d.Phase, Library: "(all of " + c.target(l.Pair) + ")", Kind: d.Kind, Links: 1,
				Seconds: c.guess(d), Basis: result.Modelled, PulledInBy: []why.Reference{},
			}
			if l.Head >= 0 {
				change.Seconds = c.view.StepSeconds(l.Head, step).Estimate()
			}
			changes = append(changes, change)
		}
	}
	return changes
}

// limits begins with that on all the time, and ends with those on the sizes of the checked links.
func (c *WholeCheck) limits() (limits []Limit) {
	changes := c.changes()
	for _, s := range c.scopes() {
		if s.Time == nil {
			continue
		}
		// The ends of the intervals are added up, since the errors of one check are correlated.
		var increase bisect.Estimate
		for _, change := range changes {
			if s.covers(change.Phase) {
				increase.Value += change.Seconds.Value
				increase.Low += change.Seconds.Low
				increase.High += change.Seconds.High
			}
		}
		limits = append(limits, timeLimit(s, increase, c.baseTime(s.name, increase.Value)))
	}
	return append(limits, c.sizeLimits...)
}

// baseTime is the base's links in a scope, as they would take here and now: the head's, less the increase.
func (c *WholeCheck) baseTime(scope string, increase float64) bisect.Estimate {
	const minPart = 0.05
	head := c.view.Total(scope).Estimate()
	if head.Value == 0 {
		return exactly(max(-increase, 0))
	}
	return head.Times(max(1-increase/head.Value, minPart))
}

// verdict is on what has been compared so far.
func (c *WholeCheck) verdict() string {
	if c.findings.Verdict == Fail {
		return Fail
	}
	return worst(c.limits())
}

// concludeUnchanged is for builds in which no link differs that both sides could read.
func (c *WholeCheck) concludeUnchanged() {
	f := c.findings
	limit := Limit{Scope: allPhases, Quantity: ofTime, Verdict: Pass}
	if len(c.obstacles) > 0 {
		f.Verdict, f.Reason = Undecided, c.obstacles[0]
		limit.Verdict, limit.Unmeasured = Undecided, true
	}
	f.conclude([]Limit{limit}, nil)
}

func (c *WholeCheck) conclude() {
	f := c.findings
	limits, changes := c.limits(), c.changes()
	f.Verdict = c.verdict()
	f.Base = c.baseTime(allPhases, limits[0].Increase.Value).Value
	f.Spent = c.spent().Spent(cmp.Or(f.Base, 1))
	f.Timed += len(c.Head.Timings.Links)
	gap := c.gap()
	if f.Verdict != Fail && gap != "" {
		f.Verdict, f.Reason = Undecided, gap
	}
	// A link that fails has no time, and leaves the sum open.
	for i, l := range limits {
		if l.Quantity == ofTime && l.Verdict != Fail && (gap != "" || f.Reason != "") {
			limits[i].Verdict, limits[i].Unmeasured, limits[i].Increase = Undecided, true, bisect.Estimate{}
		}
	}
	if f.Verdict == Undecided && len(c.obstacles) == 0 {
		f.BudgetToDecide = c.budgetToDecide()
	}
	f.conclude(limits, changes)
	if bySize := c.judgedBySize(); f.Verdict != Fail && gap == "" && len(bySize) > 0 {
		f.warn(
			"No checked link has " + show.List(bySize) + ", whose machine code has next to the same sizes and counts.",
		)
	}
}

// gap says what has not been compared and allows no pass, or is empty.
func (c *WholeCheck) gap() string {
	const ended = "the budget ended before "
	targets := lists.Map(c.unbuilt(), func(l int) string { return c.Head.Forecast.Links[l].Target })
	names := lists.Map(c.unknown(), (*summedDifference).name)
	switch suspects := c.sizeSuspects(); {
	case len(c.obstacles) > 0:
		return c.obstacles[0]
	case len(targets) > 0:
		return ended + show.List(targets) + " could be linked, which the change's build has not done either"
	case len(suspects) > 0:
		return ended + "the sizes of " + show.List(suspects) + " could be compared"
	case len(names) > 0:
		return ended + "a link with the changes of " + show.List(lists.SortedSet(names)) + " could be compared"
	}
	return ""
}

// budgetToDecide is twice what did not suffice, and at least what a check of each open link takes.
func (c *WholeCheck) budgetToDecide() float64 {
	const ofOneCheck = 8
	needed := lists.Sum(c.unbuilt(), c.view.MeanOf)
	counted := map[*summedDifference]bool{}
	for _, l := range c.paired {
		isNew := func(p part) bool { return !counted[p.sum] && c.showsUnknown(p) }
		if !l.checked && (slices.ContainsFunc(l.parts, isNew) || c.sizeSuspicion(l) > 0) {
			needed += ofOneCheck * c.view.MeanOf(l.Head)
			for _, p := range l.parts {
				counted[p.sum] = true
			}
		}
	}
	spent := max(c.spent().QuietSeconds(), c.allowed())
	return math.Ceil(max(2*spent, spent+needed) / cmp.Or(c.view.Mean(), 1))
}

// judgedBySize names the small edits that no check has had.
func (c *WholeCheck) judgedBySize() (names []string) {
	for _, d := range c.differences {
		if d.waiver == "" && len(d.observations) == 0 && len(d.unseen) > 0 {
			names = lists.AppendNew(names, d.name())
		}
	}
	return names
}
