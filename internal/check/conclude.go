package check

import (
	"context"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/why"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// measureEach links the likeliest few differences one by one, so that a failure names the right one.
func (c *Check) measureEach(ctx context.Context) error {
	const maxPerPhase = 6
	var names []string
	for _, p := range c.comparisons {
		differences := lists.Where(p.reported(), func(d difference) bool { return d.waiver == "" && d.Head >= 0 })
		lists.SortLargestFirst(differences, p.guess)
		for i := range min(len(differences), maxPerPhase) {
			names = lists.AppendNew(names, c.unmeasured(p.parts(differences[i:i+1]))...)
		}
	}
	if len(names) == 0 {
		return nil
	}
	// These links are not counted as an interim analysis, so they spend no alpha.
	analyses := c.analyses
	defer func() { c.analyses = analyses }()
	return c.time(ctx, names, 1)
}

func (c *Check) conclude() {
	f := c.findings
	f.Spent = c.ledger.Spent(c.fullLink())
	limits := lists.Map(c.bounds(), c.limit)
	if f.Verdict == Undecided && f.Reason == "" {
		f.BudgetToDecide = budgetToDecide(limits, max(f.Spent.FullLinks, c.allowed()/c.fullLink()))
	}
	var changes []Change
	for _, p := range c.comparisons {
		changes = append(changes, p.changes()...)
	}
	f.Base = c.bounds()[0].base().Value
	f.conclude(append(limits, c.sizeLimits()...), changes)
}

// budgetToDecide guesses the budget that would settle every open limit, from the one that did not.
func budgetToDecide(limits []Limit, spent float64) (budget float64) {
	const usualFactor, maxFactor, spare = 2.0, 50, 3
	factor := usualFactor
	for _, l := range limits {
		if l.Verdict == Undecided && !l.Unmeasured {
			// An interval narrows with the root of the links spent on it.
			factor = max(factor, min(square(l.Increase.HalfWidth()/(l.Increase.Value-l.Allowed)), maxFactor))
		}
	}
	return math.Ceil(factor*spent + spare)
}

// reported leaves out the differences that only show how two linkers or drivers take the same files.
func (c *comparison) reported() []difference {
	if c.head.description.Tool == c.base.description.Tool || !c.head.exists() || !c.base.exists() {
		return c.differences
	}
	return lists.Where(c.differences, func(d difference) bool {
		if d.Kind() == diff.Gone {
			return isOwnChange(c.base.description.Libraries[d.Base], c.head.description)
		}
		isEdited := slices.ContainsFunc(c.members(c.head, d), func(now survey.Member) bool {
			return slices.ContainsFunc(c.members(c.base, d), func(then survey.Member) bool {
				return then.Name == now.Name && (then.Fingerprint != now.Fingerprint || then.Content != now.Content)
			})
		})
		return isEdited || isOwnChange(c.head.description.Libraries[d.Head], c.base.description)
	})
}

// isOwnChange holds for a library that the build names, and that the other side does not have in the same size.
func isOwnChange(lib survey.Library, other *survey.Description) bool {
	twin := other.Named(lib.Name)
	return lib.AddedBy == "" && (twin == nil || twin.Bytes != lib.Bytes)
}

func (c *comparison) changes() (changes []Change) {
	adviser := diagnose.Adviser{Program: c.Head.Target, Description: c.head.description}
	adviser.Earlier = c.Head.Before(c.name)
	for _, d := range c.reported() {
		change := Change{Phase: c.name, Kind: d.Kind(), Waived: d.waiver, PulledInBy: []why.Reference{}}
		change.Seconds, change.Basis = c.secondsOf(d)
		if d.Head < 0 {
			lib := c.base.description.Libraries[d.Base]
			change.Library, change.Target, change.Members = lib.Name, lib.Target, len(d.Removed)
			changes = append(changes, change)
			continue
		}
		lib := c.head.description.Libraries[d.Head]
		kind, cause := c.causeOf(d)
		change.Library, change.Target, change.Members, change.Cause = lib.Name, lib.Target, len(d.Added), cause
		change.Advice = adviser.Advise(lib.Name, kind, nil)
		change.PulledInBy = why.ChainTo(c.head.description, d.Head, d.Added)
		changes = append(changes, change)
	}
	return changes
}

// secondsOf gives a difference its own time where that was measured, and else a part of their sum by its features.
func (c *comparison) secondsOf(d difference) (_ bisect.Estimate, basis string) {
	if d.waiver != "" || c.isBlocked {
		return bisect.Estimate{}, Unmeasured
	}
	counted, own := c.counted(), []difference{d}
	together, isKnown := c.increase()
	isAllThatChanged := isKnown && len(c.setup)+len(c.rearranged) == 0
	if isAllThatChanged && len(counted) == 1 {
		return together, result.Measured
	}
	if parts := c.parts(own); len(parts) > 0 && len(c.unmeasured(parts)) == 0 && !c.costsInCompany() {
		return c.estimateParts(own), result.Measured
	}
	churn := lists.Sum(counted, c.churn)
	if !isAllThatChanged || churn == 0 {
		return bisect.Estimate{}, Unmeasured
	}
	return together.Times(math.Copysign(c.churn(d)/churn, c.guess(d)*together.Value)), result.Modelled
}

// costsInCompany holds where most of the increase lies in how the differences meet the rest.
func (c *comparison) costsInCompany() bool {
	if c.isBlocked || c.isCommandChanged() || !c.hasParts() {
		return false
	}
	together, isKnown := c.increase()
	// An edit's old cost is only inferred from a saved run, so a gap there says nothing of company.
	isInferred := !c.base.isLive() && slices.ContainsFunc(c.counted(), c.isEdit)
	return isKnown && !isInferred && together.Low > 2*max(c.estimateParts(c.counted()).High, 0)
}

// causeOf explains what a library has gained, and not what it had before.
func (c *comparison) causeOf(d difference) (kind, text string) {
	const minPartOfMembers = 0.1
	members := c.members(c.head, d)
	gain := survey.Member{Values: lists.Map(c.growth(d), func(more float64) float64 { return max(more, 0) })}
	hasGrown := c.weigh(c.head, []survey.Member{gain}) > minPartOfMembers*c.weigh(c.head, members)
	if d.Kind() == diff.Changed && hasGrown {
		members = slices.Repeat([]survey.Member{{Values: make([]float64, len(gain.Values))}}, len(members))
		members[0] = gain
	}
	if len(members) == 0 {
		return "", ""
	}
	description := *c.head.description
	description.Libraries = slices.Clone(description.Libraries)
	description.Libraries[d.Head].Members = members
	kind, text = diagnose.Guess(&description, c.head.problem, d.Head, c.costsInCompany())
	if d.Kind() == diff.Changed && hasGrown && !c.costsInCompany() {
		text = "it gains " + text
	}
	return kind, text
}
