package check

import (
	"context"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/policy"
)

// A size is a quantity of a link that has next to no noise, and so is read from the surveys.
type size struct {
	name  string
	limit func(policy.Limits) *policy.SizeLimit
	of    func(bisect.Measurement) int64
	// join gives a link's figure from those of its phases so far and of the next one.
	join func(earlier, next float64) float64
}

var sizes = []size{
	{
		name:  "peak memory",
		limit: func(l policy.Limits) *policy.SizeLimit { return l.Peak },
		of:    func(m bisect.Measurement) int64 { return m.PeakBytes },
		join:  math.Max,
	},
	{
		name:  "output size",
		limit: func(l policy.Limits) *policy.SizeLimit { return l.Output },
		of:    func(m bisect.Measurement) int64 { return m.OutputBytes },
		join:  func(_, next float64) float64 { return next },
	},
}

func (c *Check) sizeLimits() (limits []Limit) {
	for _, s := range c.scoped() {
		for _, q := range sizes {
			if q.limit(s.Limits) == nil {
				continue
			}
			var base, head float64
			for _, p := range s.phases {
				if p.base.exists() {
					base = q.join(base, float64(q.of(p.base.observation.Measurement)))
				}
				if p.head.exists() {
					head = q.join(head, float64(q.of(p.head.observation.Measurement))-p.waivedBytes(q))
				}
			}
			limit := Limit{Scope: s.name, Quantity: q.name, Increase: exactly(head - base)}
			limit.Allowed = q.limit(s.Limits).Of(base)
			limit.Verdict = judge(exactly(head - base - limit.Allowed))
			limits = append(limits, limit)
		}
	}
	return limits
}

func (c *Check) tooLarge() bool { return worst(c.sizeLimits()) == Fail }

// waivedLinks is the links with and without the waived changes. Anchors have no part in a size.
func (c *comparison) waivedLinks() compare.Sum {
	if !c.head.exists() {
		return nil
	}
	isAnchor := func(a compare.Addend) bool { return c.probes[a.Name].Request.Purpose != ofChange }
	return slices.DeleteFunc(c.small(c.waived()), isAnchor)
}

// waivedBytes is what the waived changes add when they are linked by themselves, or 0 until they have been.
func (c *comparison) waivedBytes(q size) (bytes float64) {
	// In company they need their share of the padding and the tables too.
	const margin = 1.05
	links := c.waivedLinks()
	if len(c.unmeasured(links)) > 0 {
		return 0
	}
	for _, a := range links {
		bytes += a.Weight * float64(q.of(c.last[a.Name]))
	}
	return margin * math.Max(bytes, 0)
}

// weighWaivers links the waived changes where a size limit depends on them. The budget does not
// hold these links back: without them a waiver would count for nothing.
func (c *Check) weighWaivers(ctx context.Context) error {
	var names []string
	for _, p := range c.comparisons {
		names = append(names, c.unmeasured(p.waivedLinks())...)
	}
	if len(names) == 0 || !c.tooLarge() {
		return nil
	}
	return c.link(ctx, names)
}
