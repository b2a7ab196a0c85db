package check

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/why"
)

// guess is what a difference's features say that it adds.
func (c *comparison) guess(d difference) (weight float64) {
	if d.head >= 0 {
		weight += c.weigh(c.head, d.head, d.added)
	}
	if d.base >= 0 && c.head.exists() {
		weight -= c.weigh(c.base, d.base, d.removed)
	}
	return weight
}

func (c *Check) unmeasured(sum compare.Sum) (names []string) {
	for _, a := range sum {
		if a.Name != "" && c.times.Count(a.Name) == 0 {
			names = append(names, a.Name)
		}
	}
	return names
}

// measureEach links the likeliest few differences one by one, so that a failure names the right one.
func (c *Check) measureEach(ctx context.Context) error {
	const most = 6
	var names []string
	for _, p := range c.comparisons {
		differences := slices.DeleteFunc(p.selected(false), func(d difference) bool { return d.head < 0 })
		slices.SortStableFunc(differences, func(a, b difference) int { return cmp.Compare(p.guess(b), p.guess(a)) })
		for i := 0; i < min(len(differences), most) && (p.base.saved == nil || (p.speed != nil && len(p.setup) == 0)); i++ {
			names = append(names, c.unmeasured(p.small(differences[i:i+1]))...)
		}
	}
	// These links decide nothing, so they are no look.
	looks := c.looks
	defer func() { c.looks = looks }()
	return c.time(ctx, slices.Compact(slices.Sorted(slices.Values(names))))
}

// known evaluates a sum, or is zero where one of its links has not run.
func (c *Check) known(sum compare.Sum) (bisect.Estimate, bool) {
	if len(c.unmeasured(sum)) > 0 {
		return bisect.Estimate{}, false
	}
	return c.estimate(sum), true
}

func (c *Check) conclude() {
	f := c.findings
	f.Spent = c.ledger.Spent(c.fullLink())
	for i, b := range c.bounds() {
		increase, baseSum := b.sums()
		base, ok := c.known(baseSum)
		if !ok {
			base.Value = c.fullLink()
		}
		limit := Limit{Scope: b.scope, Quantity: "time", Allowed: b.limit.Of(base.Value), Verdict: c.verdictOn(b)}
		if limit.Increase, _ = c.known(increase); f.Reason != "" || (c.rough() && limit.Verdict != Fail) {
			limit.Verdict, limit.Increase = Undecided, bisect.Estimate{}
		}
		if i == 0 {
			f.Increase, f.Base = limit.Increase, base.Value
		}
		if excess, ok := c.known(b.excess()); limit.Verdict == Undecided && f.Verdict == Undecided && f.Reason == "" {
			// An interval narrows with the root of the links spent on it.
			more := 2.0
			if ok {
				more = math.Min(square(excess.HalfWidth()/excess.Value), 50)
			}
			f.BudgetToDecide = math.Max(f.BudgetToDecide, math.Ceil(f.Spent.FullLinks*more+3))
		}
		f.Limits = append(f.Limits, limit)
	}
	if f.Verdict == Undecided && f.Reason == "" {
		f.Reason = "the budget ended before the increase could be told from the limit"
		f.BudgetToDecide = math.Max(f.BudgetToDecide, math.Ceil(c.Budget.FullLinks(c.Head.Seconds())+3))
	}
	f.Limits = append(f.Limits, c.sizeLimits()...)
	for _, p := range c.comparisons {
		f.Changes = append(f.Changes, p.changes()...)
	}
	slices.SortStableFunc(f.Changes, func(a, b Change) int { return cmp.Compare(b.Seconds.Value, a.Seconds.Value) })
}

func (c *comparison) changes() (changes []Change) {
	counted := c.selected(false)
	together, _ := c.known(c.increase())
	// Where only full links show the cost, it lies in how the differences meet the rest.
	inCompany := c.byFull[c.name] && !c.wholesale()
	var guessed float64
	for _, d := range counted {
		guessed += math.Abs(c.guess(d))
	}
	adviser := diagnose.Adviser{Program: c.Head.Target, Description: c.head.description, Earlier: c.Head.Before(c.name)}
	for _, d := range c.differences {
		change := Change{
			Phase: c.name, Kind: d.kind(), Members: len(d.added), Waived: d.waiver, Basis: result.Modelled,
			PulledInBy: []why.Reference{},
		}
		if d.waiver == "" && guessed > 0 && len(c.setup) == 0 {
			change.Seconds = together.Times(math.Abs(c.guess(d)) / guessed)
		}
		if d.head < 0 {
			lib := c.base.description.Libraries[d.base]
			change.Library, change.Target, change.Members = lib.Name, lib.Target, len(d.removed)
			if len(counted) > 1 {
				change.Seconds = bisect.Estimate{}
			}
			changes = append(changes, change)
			continue
		}
		lib := c.head.description.Libraries[d.head]
		if alone, ok := c.known(c.small([]difference{d})); ok && !inCompany && c.findings.Reason == "" {
			change.Seconds, change.Basis = alone, result.Measured
		}
		kind, cause := diagnose.Guess(c.head.description, c.head.problem, d.head, inCompany)
		change.Library, change.Target, change.Cause, change.Advice = lib.Name, lib.Target, cause, adviser.Advise(lib.Name, kind, nil)
		change.PulledInBy = why.ChainTo(c.head.description, d.head, d.added)
		changes = append(changes, change)
	}
	return changes
}
