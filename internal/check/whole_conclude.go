package check

import (
	"cmp"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/why"
)

// changes lists what each difference adds, and each link that only one side has.
func (c *WholeCheck) changes() (changes []Change) {
	for _, d := range c.differences {
		change := Change{
			Phase: d.Phase, Library: cmp.Or(d.Library, "(flags, scripts or tools)"), Target: d.target, Kind: d.Kind,
			Basis: result.Modelled, PulledInBy: []why.Reference{},
		}
		if d.reported != nil {
			change = *d.reported
		}
		change.Seconds, change.Links, change.Waived = c.estimate(d), d.links, d.waiver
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
		if s.Time != nil {
			limits = append(limits, c.timeLimit(s, changes))
		}
	}
	return append(limits, c.sizeLimits...)
}

// timeLimit adds up the ends of the changes' intervals, since the errors of one check are correlated.
func (c *WholeCheck) timeLimit(s scope, changes []Change) Limit {
	var increase bisect.Estimate
	for _, change := range changes {
		if s.covers(change.Phase) {
			increase.Value += change.Seconds.Value
			increase.Low += change.Seconds.Low
			increase.High += change.Seconds.High
		}
	}
	base := c.baseTime(s.name, increase.Value)
	excess := increase.Plus(base.Times(-s.Time.Fraction)).Plus(exactly(-s.Time.Amount))
	allowed := s.Time.Of(base.Value)
	return Limit{Scope: s.name, Quantity: ofTime, Allowed: allowed, Increase: increase, Verdict: judge(excess)}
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

func (c *WholeCheck) verdict() string {
	if c.findings.Verdict == Fail {
		return Fail
	}
	return worst(c.limits())
}

func (c *WholeCheck) conclude() {
	f := c.findings
	f.Verdict = c.verdict()
	if f.Verdict != Fail {
		c.warnOfUnknown()
	}
	f.conclude(c.limits(), c.changes())
	f.Base = c.baseTime(allPhases, f.Increase.Value).Value
	f.Spent = c.spent().Spent(f.Base)
	f.Timed += len(c.Head.Timings.Links)
	if f.Verdict != Undecided {
		return
	}
	if slices.ContainsFunc(c.paired, func(l *changedLink) bool { return c.Linker.CanCheck(l.Base) && !l.checked }) {
		f.BudgetToDecide = math.Ceil(max(2*f.Spent.FullLinks, f.Spent.FullLinks+maxLinks/float64(f.Links)))
	} else if slices.ContainsFunc(c.paired, func(l *changedLink) bool { return !l.checked }) {
		f.Reason = "the saved run took too few of the changed links apart; give the base's build as --base"
	}
}

// warnOfUnknown names the differences that no check has had. A new library may cost anything, and so allows no pass.
func (c *WholeCheck) warnOfUnknown() {
	f := c.findings
	var unknown, added []string
	for _, d := range c.differences {
		if !c.isUnknown(d) {
			continue
		}
		name := cmp.Or(d.Library, "the change of flags")
		unknown = append(unknown, name)
		if d.Kind == diff.New {
			added = append(added, name)
		}
	}
	if len(unknown) > 0 {
		names := show.List(lists.SortedSet(unknown))
		f.warn("No checked link has " + names + ", so only sizes and counts speak for that.")
	}
	if len(added) > 0 && f.Verdict == Pass {
		f.Verdict = Undecided
		f.Reason = "no link with " + show.List(lists.SortedSet(added)) + " could be checked"
	}
}
