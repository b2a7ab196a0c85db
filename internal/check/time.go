package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/rundir"
)

// estimate evaluates a sum at the current analysis.
func (c *Check) estimate(sum compare.Sum) bisect.Estimate {
	if c.isFinal {
		return c.times.EstimateLast(sum, max(c.analyses, 1))
	}
	return c.times.Estimate(sum, max(c.analyses, 1))
}

func (c *Check) unmeasured(sum compare.Sum) []string {
	return lists.Where(sum.Links(), func(name string) bool { return c.times.Count(name) == 0 })
}

func (c *Check) isRepeated(sum compare.Sum) bool {
	return !slices.ContainsFunc(sum.Links(), func(name string) bool { return c.times.Count(name) < 2 })
}

// seconds is what the named links are expected to take, once each.
func (c *Check) seconds(names []string) float64 {
	return lists.Sum(names, func(name string) float64 { return cmp.Or(c.times.Mean(name), c.probes[name].guess) })
}

// fullLink is the time of all the head's phases: the unit of the budget.
func (c *Check) fullLink() float64 {
	return lists.Sum(c.Head.Phases, func(p rundir.SurveyedPhase) float64 {
		i := slices.IndexFunc(c.comparisons, func(one *comparison) bool {
			return one.name == p.Name && one.head.version == Head
		})
		return c.seconds(c.comparisons[i].real(c.comparisons[i].head).Links())
	})
}

// allowed is the budget in quiet seconds.
func (c *Check) allowed() float64 {
	// The rest of a time is for reading inputs and writing trials.
	const linking = 0.85
	switch {
	case c.Budget.IsZero():
		return max(usualLinks*c.fullLink(), usualSeconds)
	case c.Budget.Wall > 0:
		return linking * c.Budget.Wall.Seconds()
	}
	return c.Budget.Links * c.fullLink()
}

// time runs some rounds of the named links, or as many as the budget covers. They are one interim analysis.
func (c *Check) time(ctx context.Context, names []string, rounds int) error {
	const overrun = 1.05
	left := c.ledger.Left(c.allowed(), c.Budget.Deadline(c.Began), overrun)
	covered := 0
	for covered < rounds && left.Take(c.seconds(names)) {
		covered++
	}
	if covered == 0 {
		return errBudget
	}
	c.analyses++
	spent := c.ledger.Spent(c.fullLink())
	c.Console.Log.Info().Msgf("Timing %d more links; %.1f full links spent", covered*len(names), spent.FullLinks)
	return c.link(ctx, names, covered)
}

// link runs rounds of the named links. Every second round reverses the one before, so that a steady drift cancels.
func (c *Check) link(ctx context.Context, names []string, rounds int) error {
	var all []string
	for round := range rounds {
		if round%2 == 0 {
			c.rng.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		} else {
			slices.Reverse(names)
		}
		// The long links stand together, so that they can run side by side.
		isLong := func(name string) bool { return c.probes[name].MayShare }
		names = slices.Concat(lists.Where(names, isLong), slices.DeleteFunc(slices.Clone(names), isLong))
		all = append(all, names...)
	}
	orders := lists.Map(all, func(name string) Order { return c.probes[name].Order })
	// Links that ran side by side may end in any order, and are recorded in that of their rounds.
	trials := make([][]bisect.Trial, len(all))
	err := c.Linker.Link(ctx, orders, func(i int, t bisect.Trial) error {
		trials[i] = append(trials[i], t)
		return c.unusable(all[i], t)
	})
	for i, name := range all {
		if i%len(names) == 0 && trials[i] != nil {
			c.times.NextRound()
		}
		for _, t := range trials[i] {
			c.record(name, t)
		}
	}
	return err
}

func (c *Check) unusable(name string, t bisect.Trial) error {
	if t.Purpose == bisect.Survey || t.Timed() {
		return nil
	}
	return &fault.Error{
		Tool: true, Cause: fmt.Sprintf("a subset of the %s link failed (%s)", c.probes[name].Phase, t.Failure),
		Output: t.Output, Remedy: "'linkbisect run' on the same build shows more.",
	}
}

func (c *Check) record(name string, t bisect.Trial) {
	c.ledger.Add(t.Measurement)
	c.findings.Timed++
	hasMoved := t.Host != c.host && c.host != ""
	switch {
	case !t.Timed():
	case hasMoved && c.findings.Verdict == Fail:
		// These only tell the differences apart, and must not undo the times behind the verdict.
	default:
		// When its node fails, the check begins again on another.
		if hasMoved {
			c.times = compare.Series{}
		}
		c.host = t.Host
		c.last[name] = t.Measurement
		c.times.Add(name, t.QuietSeconds())
	}
}
