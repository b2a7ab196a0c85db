package check

import (
	"context"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/why"
)

// guess is what a difference's features say that it adds.
func (c *comparison) guess(d difference) (weight float64) {
	if d.Head >= 0 {
		weight += c.weigh(c.head, d.Head, d.Added)
	}
	if d.Base >= 0 && c.head.exists() {
		weight -= c.weigh(c.base, d.Base, d.Removed)
	}
	return weight
}

// measureEach links the likeliest few differences one by one, so that a failure names the right one.
func (c *Check) measureEach(ctx context.Context) error {
	const maxPerPhase = 6
	var names []string
	for _, p := range c.comparisons {
		if p.lacksAnchors() {
			continue
		}
		differences := slices.DeleteFunc(p.counted(), func(d difference) bool { return d.Head < 0 })
		lists.SortLargestFirst(differences, p.guess)
		for i := range min(len(differences), maxPerPhase) {
			names = append(names, c.unmeasured(p.small(differences[i:i+1]))...)
		}
	}
	// These links are not counted as an interim analysis, so they spend no alpha.
	analyses := c.analyses
	defer func() { c.analyses = analyses }()
	return c.time(ctx, lists.SortedSet(names))
}

func (c *Check) conclude() {
	f := c.findings
	f.Spent = c.ledger.Spent(c.fullLink())
	if f.Verdict == Undecided && f.Reason == "" {
		f.BudgetToDecide = c.budgetToDecide()
	}
	var limits []Limit
	for _, b := range c.bounds() {
		increase, _ := b.sums()
		limit := Limit{Scope: b.name, Quantity: ofTime, Allowed: b.Time.Of(c.baseSeconds(b)), Verdict: c.verdictOn(b)}
		limit.Increase, _ = c.known(increase)
		if f.Reason != "" || (c.rough() && limit.Verdict != Fail) {
			limit.Verdict, limit.Increase = Undecided, bisect.Estimate{}
		}
		limits = append(limits, limit)
	}
	var changes []Change
	for _, p := range c.comparisons {
		changes = append(changes, p.changes()...)
	}
	f.Base = c.baseSeconds(c.bounds()[0])
	f.conclude(append(limits, c.sizeLimits()...), changes)
}

// baseSeconds is the base's time in a bound's phases. Until that is known, the head's link stands in.
func (c *Check) baseSeconds(b bound) float64 {
	_, sum := b.sums()
	if base, ok := c.known(sum); ok {
		return base.Value
	}
	return c.fullLink()
}

// budgetToDecide guesses the full links that would settle every open bound.
func (c *Check) budgetToDecide() float64 {
	const usualFactor, maxFactor, spareLinks = 2.0, 50, 3
	links := c.Budget.FullLinks(c.Head.Seconds())
	for _, b := range c.openBounds() {
		factor := usualFactor
		if excess, ok := c.known(b.excess()); ok {
			// An interval narrows with the root of the links spent on it.
			factor = min(square(excess.HalfWidth()/excess.Value), maxFactor)
		}
		links = max(links, factor*c.findings.Spent.FullLinks)
	}
	return math.Ceil(links + spareLinks)
}

// changes gives each difference its own time where that was measured, and else a part of their sum by its features.
func (c *comparison) changes() (changes []Change) {
	counted := c.counted()
	together, _ := c.known(c.increase())
	// Where only full links show the cost, it lies in how the differences meet the rest.
	inCompany := c.byFullLinks && !c.wholesale()
	isDecided := c.findings.Verdict != Undecided && c.findings.Reason == ""
	guessed := lists.Sum(counted, func(d difference) float64 { return math.Abs(c.guess(d)) })
	adviser := diagnose.Adviser{Program: c.Head.Target, Description: c.head.description}
	adviser.Earlier = c.Head.Before(c.name)
	for _, d := range c.differences {
		change := Change{
			Phase: c.name, Kind: d.Kind(), Members: len(d.Added), Waived: d.waiver, Basis: result.Modelled,
			PulledInBy: []why.Reference{},
		}
		if d.waiver == "" && guessed > 0 && len(c.setup) == 0 {
			change.Seconds = together.Times(math.Abs(c.guess(d)) / guessed)
		}
		if d.Head < 0 {
			lib := c.base.description.Libraries[d.Base]
			change.Library, change.Target, change.Members = lib.Name, lib.Target, len(d.Removed)
			if len(counted) > 1 {
				change.Seconds = bisect.Estimate{}
			}
			changes = append(changes, change)
			continue
		}
		lib := c.head.description.Libraries[d.Head]
		if alone, ok := c.known(c.small([]difference{d})); ok && !inCompany && isDecided {
			change.Seconds, change.Basis = alone, result.Measured
		}
		kind, cause := diagnose.Guess(c.head.description, c.head.problem, d.Head, inCompany)
		change.Library, change.Target, change.Cause = lib.Name, lib.Target, cause
		change.Advice = adviser.Advise(lib.Name, kind, nil)
		change.PulledInBy = why.ChainTo(c.head.description, d.Head, d.Added)
		changes = append(changes, change)
	}
	return changes
}
