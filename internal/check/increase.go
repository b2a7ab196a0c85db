package check

import (
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// The prior chances that a change costs more in company than small links show. Only a small edit of machine code is
// unlikely to.
const hiddenChance, hiddenChanceOfEdit = 0.25, 0.03

// A survey is traced and runs first, on a cold cache, so it gives a link's time only roughly.
const surveyError = 0.15

// increase is the one estimate of what the phase's changes add. It is not known until each of its links has run.
func (c *comparison) increase() (_ bisect.Estimate, isKnown bool) {
	full := c.full()
	if len(c.unmeasured(slices.Concat(full, c.parts(c.counted())))) > 0 {
		return bisect.Estimate{}, false
	}
	if !c.hasParts() {
		return c.estimate(full), true
	}
	e := compare.Evidence{
		Parts: c.estimateParts(c.counted()), Full: c.times.Estimate(full, 1),
		Hidden: hiddenChance, Link: c.baseSeconds().Value,
	}
	e.Widening = c.estimate(full).HalfWidth() / e.Full.HalfWidth()
	if c.isSmallEdit() {
		e.Hidden = hiddenChanceOfEdit
	}
	return e.Reconcile(), true
}

// secondOpinion is the increase by other links than the full ones, as long as those have not been repeated.
func (c *comparison) secondOpinion(increase bisect.Estimate) float64 {
	switch {
	case c.isRepeated(c.full()) || !c.head.exists() || !c.base.exists():
		return increase.Value
	case c.hasParts():
		return c.estimateParts(c.counted()).Value
	case c.base.isLive():
		return c.head.observation.QuietSeconds() - c.base.observation.QuietSeconds()
	}
	return increase.Value
}

// hasParts holds where small links say something of the increase, if only that no library adds to it.
func (c *comparison) hasParts() bool {
	return !c.isWholesale() && len(c.full()) > 0 && (c.base.isLive() || len(c.counted()) > 0)
}

// isSmallEdit holds where members of machine code have been replaced by others of nearly the same features.
func (c *comparison) isSmallEdit() bool {
	const maxPartOfLink = 0.02
	for _, d := range c.counted() {
		if d.Kind() != diff.Changed || slices.ContainsFunc(c.members(c.head, d), c.head.description.Compiles) {
			return false
		}
	}
	all := lists.Sum(c.head.description.Libraries, func(l survey.Library) float64 { return c.weigh(c.head, l.Members) })
	return !c.isCommandChanged() && lists.Sum(c.counted(), c.churn) <= maxPartOfLink*all
}

// parts is the time that some differences add, from links of little else.
func (c *comparison) parts(differences []difference) compare.Sum {
	switch {
	case len(differences) == 0 || !c.head.exists() || !c.base.exists():
		return nil
	case !c.base.isLive():
		return c.partsOverSaved(differences)
	}
	partners := c.partners(differences)
	return c.only(c.head, differences, partners).Minus(c.only(c.base, differences, partners))
}

// estimateParts gives a 95% interval for the parts, whose links must have run.
func (c *comparison) estimateParts(differences []difference) bisect.Estimate {
	e := c.times.Estimate(c.parts(differences), 1)
	if !c.base.isLive() {
		e = e.Plus(c.doubtOfEdits(differences))
	}
	return e
}

// full is the time that the changes add, from full links. It is empty if nothing that counts has changed.
func (c *comparison) full() compare.Sum {
	switch {
	case !c.isChanged():
		return nil
	case !c.base.exists():
		return c.unwaived(c.head)
	case !c.head.exists():
		return c.baseTime().Times(-1)
	case !c.base.isLive():
		return c.fullOverSaved()
	case len(c.waived()) > 0 && !c.isCommandChanged():
		return c.without(c.head, c.waived()).Minus(c.without(c.base, c.waived()))
	}
	return c.unwaived(c.head).Minus(c.unwaived(c.base))
}

// unwaived is a side's real link, less what its waived members cost in it.
func (c *comparison) unwaived(s side) compare.Sum {
	if !slices.ContainsFunc(c.waived(), func(d difference) bool { return len(c.linked(s, d)) > 0 }) {
		return c.real(s)
	}
	return c.real(s).Minus(c.without(s, nil).Minus(c.without(s, c.waived())))
}

// baseTime is the base's link as it would take here and now.
func (c *comparison) baseTime() compare.Sum {
	switch {
	case !c.base.exists():
		return nil
	case c.base.isLive():
		return c.real(c.base)
	}
	return c.savedTime()
}

// baseSeconds evaluates baseTime. Until its links have run, a survey stands in.
func (c *comparison) baseSeconds() bisect.Estimate {
	if len(c.unmeasured(c.baseTime())) == 0 {
		return c.estimate(c.baseTime())
	}
	surveyed := c.base
	if !c.base.isLive() && c.head.exists() {
		surveyed = c.head
	}
	return c.estimate(compare.Sum{{Weight: surveyed.observation.QuietSeconds(), SystematicError: surveyError}})
}
