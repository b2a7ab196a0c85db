package check

import (
	"cmp"
	"context"
	"fmt"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// estimate evaluates a sum at the current analysis.
func (c *Check) estimate(sum compare.Sum) bisect.Estimate {
	if c.isFinal {
		return c.times.EstimateLast(sum, max(c.analyses, 1))
	}
	return c.times.Estimate(sum, max(c.analyses, 1))
}

func (c *Check) unmeasured(sum compare.Sum) (names []string) {
	for _, a := range sum {
		if a.Name != "" && c.times.Count(a.Name) == 0 {
			names = append(names, a.Name)
		}
	}
	return names
}

// known evaluates a sum, or is zero where one of its links has not run.
func (c *Check) known(sum compare.Sum) (bisect.Estimate, bool) {
	if len(c.unmeasured(sum)) > 0 {
		return bisect.Estimate{}, false
	}
	return c.estimate(sum), true
}

// fullLink is the time of all the head's phases: the unit of the budget.
func (c *Check) fullLink() (seconds float64) {
	for _, p := range c.comparisons {
		if p.head.exists() {
			seconds += cmp.Or(c.times.Mean(p.real(p.head)[0].Name), p.head.observation.QuietSeconds())
		}
	}
	return seconds
}

// time runs the named links in random order, if the budget covers them.
func (c *Check) time(ctx context.Context, names []string) error {
	const overrun = 1.15
	if c.isFinal && c.findings.Verdict == Undecided {
		return errBudget
	}
	cost := lists.Sum(names, func(name string) float64 { return cmp.Or(c.times.Mean(name), c.probes[name].guess) })
	left := c.ledger.Left(c.Budget.FullLinks(c.Head.Seconds())*c.fullLink(), c.Budget.Deadline(c.Began), overrun)
	if !left.Take(cost) {
		return errBudget
	}
	c.rng.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	if len(names) > 0 {
		c.analyses++
		spent := c.ledger.Spent(c.fullLink())
		c.Console.Log.Info().Msgf("Timing %d more links; %.1f full links spent", len(names), spent.FullLinks)
	}
	return c.link(ctx, names)
}

// link runs the named links in order.
func (c *Check) link(ctx context.Context, names []string) error {
	f := c.findings
	orders := lists.Map(names, func(name string) Order { return c.probes[name].Order })
	return c.Linker.Link(ctx, orders, func(i int, t bisect.Trial) error {
		c.ledger.Add(t.Measurement)
		f.Timed++
		switch {
		case t.Purpose == bisect.Survey:
		case !t.Timed():
			return &fault.Error{
				Tool: true, Cause: fmt.Sprintf("a subset of the %s link failed (%s)", orders[i].Phase, t.Failure),
				Output: t.Output, Remedy: "'linkbisect run' on the same build shows more.",
			}
		case t.Host != c.host && c.host != "" && f.Verdict == Fail:
			// These only tell the differences apart, and must not undo the times behind the verdict.
		default:
			// When its node fails, the check begins again on another.
			if t.Host != c.host && c.host != "" {
				c.times = compare.Series{}
			}
			c.host = t.Host
			c.last[names[i]] = t.Measurement
			c.times.Add(names[i], t.QuietSeconds())
		}
		return nil
	})
}
