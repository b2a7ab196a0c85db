package checkall

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/check"
	"github.com/linkbisect/linkbisect/internal/policy"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/why"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// wholeLink is the scope of a limit on both phases.
const wholeLink = "link"

// changes lists what each difference adds, and each link that only one side has.
func (c *Check) changes() (changes []check.Change) {
	for _, d := range c.differences {
		change := check.Change{Phase: d.Phase, Library: cmp.Or(d.Library, "(flags, scripts or tools)"), Kind: kindOf(d.Difference)}
		change.Target, change.Basis, change.PulledInBy = d.library.Target, result.Modelled, []why.Reference{}
		if d.told != nil {
			change = *d.told
		}
		change.Seconds, change.Links, change.Waived = c.estimate(d), d.links, d.waiver
		changes = append(changes, change)
	}
	for _, link := range c.others {
		for i, d := range link.Differences {
			change := check.Change{
				Phase: d.Phase, Library: "(all of " + c.target(link) + ")", Kind: kindOf(d), Links: 1,
				Seconds: c.guess(d), Basis: result.Modelled, PulledInBy: []why.Reference{},
			}
			if link.Head >= 0 {
				change.Seconds = c.view.StepSeconds(link.Head, i).Estimate()
			}
			changes = append(changes, change)
		}
	}
	slices.SortStableFunc(changes, func(a, b check.Change) int { return cmp.Compare(b.Seconds.Value, a.Seconds.Value) })
	return changes
}

func kindOf(d runall.Difference) string {
	switch {
	case d.IsNew:
		return check.New
	case d.IsGone:
		return check.Gone
	}
	return check.Changed
}

// limits begins with that on all the time, and ends with those on the sizes of the checked links.
func (c *Check) limits() []check.Limit {
	changes := c.changes()
	limits := []check.Limit{c.limit(wholeLink, "", c.Policy.Time.Limit, changes)}
	for _, phase := range link.Phases() {
		if limit := c.Policy.Phase(phase).Time; limit != nil {
			limits = append(limits, c.limit(phase, phase, limit.Limit, changes))
		}
	}
	return append(limits, c.findings.Limits...)
}

// limit adds up the ends of the changes' intervals, since those of one check err together. The phase may be "" for all.
func (c *Check) limit(scope, phase string, limit policy.Limit, changes []check.Change) check.Limit {
	l := check.Limit{Scope: scope, Quantity: "time", Verdict: check.Undecided}
	for _, change := range changes {
		if e := change.Seconds; phase == "" || change.Phase == phase {
			l.Increase = bisect.Estimate{Value: l.Increase.Value + e.Value, Low: l.Increase.Low + e.Low, High: l.Increase.High + e.High}
		}
	}
	base := c.base(phase, l.Increase.Value)
	l.Allowed = limit.Of(base.Value)
	excess := l.Increase.Plus(base.Times(-limit.Fraction)).Plus(exactly(-limit.Amount))
	if excess.Low > 0 {
		l.Verdict = check.Fail
	} else if excess.High <= 0 {
		l.Verdict = check.Pass
	}
	return l
}

// base is the base's links as they would take here and now.
func (c *Check) base(phase string, increase float64) bisect.Estimate {
	const minPart = 0.05
	head := c.view.Total(phase).Estimate()
	if head.Value == 0 {
		return exactly(max(-increase, 0))
	}
	return head.Times(max(1-increase/head.Value, minPart))
}

func (c *Check) verdict(limits []check.Limit) string {
	has := func(verdict string) bool {
		return slices.ContainsFunc(limits, func(l check.Limit) bool { return l.Verdict == verdict })
	}
	switch {
	case has(check.Fail) || c.findings.Reason != "":
		return check.Fail
	case has(check.Undecided):
		return check.Undecided
	}
	return check.Pass
}

func (c *Check) conclude() {
	f := c.findings
	f.Changes, f.Limits = append(f.Changes, c.changes()...), c.limits()
	f.Verdict, f.Increase = c.verdict(f.Limits), f.Limits[0].Increase
	f.Base = c.base("", f.Increase.Value).Value
	f.Spent = runall.Spending(c.Head).Spent(1)
	f.Timed += f.Spent.Trials
	f.Spent.Trials, f.Spent.Seconds = f.Spent.Trials+c.checked.Trials, f.Spent.Seconds+c.checked.Seconds
	f.Spent.FullLinks = f.Spent.Seconds / f.Base
	c.doubtUnknown()
	if f.Verdict != check.Undecided {
		return
	}
	f.Reason = cmp.Or(f.Reason, "the budget ended before the increase could be told from the limit")
	if slices.ContainsFunc(c.paired, func(p pair) bool { return c.Builds.CanCheck(p.Base) && !p.checked }) {
		f.BudgetToDecide = math.Ceil(max(2*f.Spent.FullLinks, f.Spent.FullLinks+maxLinks/float64(f.Links)))
	} else if slices.ContainsFunc(c.paired, func(p pair) bool { return !p.checked }) {
		f.Reason = "the saved run took too few of the changed links apart; give the base's build as --base"
	}
}

// doubtUnknown names the differences that no check has had. A library that is new may cost anything, and so allows no pass.
func (c *Check) doubtUnknown() {
	f := c.findings
	var unknown, added []string
	for _, d := range c.differences {
		if !c.isUnknown(d) || f.Verdict == check.Fail {
			continue
		}
		name := cmp.Or(d.Library, "the change of flags")
		if unknown = append(unknown, name); d.IsNew {
			added = append(added, name)
		}
	}
	list := func(names []string) string { return show.List(slices.Compact(slices.Sorted(slices.Values(names)))) }
	if len(unknown) > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("No checked link has %s, so only sizes and counts speak for that.", list(unknown)))
	}
	if len(added) > 0 && f.Verdict == check.Pass {
		f.Verdict, f.Reason = check.Undecided, "no link with "+list(added)+" could be checked"
	}
}
