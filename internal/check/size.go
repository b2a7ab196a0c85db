package check

import (
	"context"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/policy"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A size is a quantity of a link that has next to no noise, and so is read from one link of each side.
type size struct {
	name  string
	limit func(policy.Limits) *policy.SizeLimit
	of    func(bisect.Measurement) int64
	// join gives a link's figure from those of its phases so far and of the next one.
	join func(earlier, next float64) float64
	// guess is a member's rough part of it, in bytes.
	guess func(*survey.Description, survey.Member) float64
}

var (
	peakSize = size{
		name:  "peak memory",
		limit: func(l policy.Limits) *policy.SizeLimit { return l.Peak },
		of:    func(m bisect.Measurement) int64 { return m.PeakBytes },
		join:  math.Max,
		guess: (*survey.Description).MemoryOf,
	}
	outputSize = size{
		name:  "output size",
		limit: func(l policy.Limits) *policy.SizeLimit { return l.Output },
		of:    func(m bisect.Measurement) int64 { return m.OutputBytes },
		join:  func(_, next float64) float64 { return next },
		guess: (*survey.Description).OutputOf,
	}
	sizes = []size{peakSize, outputSize}
)

func (q size) weigh(d *survey.Description, members []survey.Member) float64 {
	return lists.Sum(members, func(m survey.Member) float64 { return q.guess(d, m) })
}

func (c *Check) sizeLimits() (limits []Limit) {
	for _, s := range c.scoped() {
		for _, q := range sizes {
			if q.limit(s.Limits) != nil {
				limits = append(limits, c.sizeLimit(s, q))
			}
		}
	}
	return limits
}

func (c *Check) sizeLimit(b bound, q size) Limit {
	limit := Limit{Scope: b.name, Quantity: q.name}
	var base, head float64
	for _, phase := range link.Phases() {
		steps := lists.Where(b.phases, func(p *comparison) bool { return p.name == phase })
		if len(steps) == 0 {
			continue
		}
		if first := steps[0]; first.base.exists() {
			bytes, isKnown := first.baseBytes(q)
			base, limit.Unmeasured = q.join(base, bytes), limit.Unmeasured || !isKnown
		}
		if last := steps[len(steps)-1]; last.head.exists() {
			waived := lists.Sum(steps, func(p *comparison) float64 { return p.waivedBytes(q) })
			head = q.join(head, float64(q.of(last.head.observation.Measurement))-waived)
		}
	}
	limit.Allowed, limit.Verdict = q.limit(b.Limits).Of(base), Undecided
	if !limit.Unmeasured {
		limit.Increase, limit.Verdict = exactly(head-base), judge(exactly(head-base-limit.Allowed))
	}
	return limit
}

func (c *Check) tooLarge() bool { return worst(c.sizeLimits()) == Fail }

// bytesOf evaluates a sum of links in a size. It is not known until they have run.
func (c *Check) bytesOf(q size, sum compare.Sum) (bytes float64, isKnown bool) {
	for _, a := range sum {
		bytes += a.Weight * float64(q.of(c.last[a.Name]))
	}
	return bytes, len(c.unmeasured(sum)) == 0
}

// baseBytes is a size of the base. A saved whole build has not run every link, and then today's link tells it.
func (c *comparison) baseBytes(q size) (bytes float64, isKnown bool) {
	if recorded := q.of(c.base.observation.Measurement); recorded > 0 || c.base.isLive() || !c.head.exists() {
		return float64(recorded), true
	}
	gain, isKnown := c.bytesOf(q, c.gainOverSaved(q))
	return float64(q.of(c.head.observation.Measurement)) - gain, isKnown && len(c.setup) == 0
}

// gainOverSaved is the size of the members that only the head has, less that of the base's in proportion.
func (c *comparison) gainOverSaved(q size) compare.Sum {
	if c.base.isLive() || !c.head.exists() || !c.base.exists() || q.of(c.base.observation.Measurement) > 0 {
		return nil
	}
	var now, then float64
	for _, d := range c.differences {
		now += q.weigh(c.head.description, c.linked(c.head, d))
		then += q.weigh(c.base.description, c.linked(c.base, d))
	}
	if now <= then {
		return nil
	}
	return c.without(c.head, nil).Minus(c.without(c.head, c.differences)).Times(1 - then/now)
}

// waivedLinks is the small links with and without the waived changes.
func (c *comparison) waivedLinks() compare.Sum {
	if c.base.isLive() || !c.head.exists() {
		return c.parts(c.waived())
	}
	return c.added(c.waived())
}

// waivedBytes is what the waived changes add when they are linked by themselves, or 0 until they have been.
func (c *comparison) waivedBytes(q size) float64 {
	// In company they need their share of the padding and the tables too.
	const margin = 1.05
	if bytes, isKnown := c.bytesOf(q, c.waivedLinks()); isKnown {
		return margin * math.Max(bytes, 0)
	}
	return 0
}

// linkForSizes runs the links that a limit on a size depends on. The budget does not hold these back: without
// them a waiver would count for nothing.
func (c *Check) linkForSizes(ctx context.Context) error {
	if worst(c.sizeLimits()) == Pass {
		return nil
	}
	var names []string
	for _, p := range c.comparisons {
		sum := slices.Concat(p.waivedLinks(), p.gainOverSaved(peakSize), p.gainOverSaved(outputSize))
		names = lists.AppendNew(names, sum.Links()...)
	}
	if len(names) == 0 {
		return nil
	}
	return c.link(ctx, names, 1)
}
