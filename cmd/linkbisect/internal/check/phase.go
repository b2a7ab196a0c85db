package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain"
)

// A side is one phase of the head or the base. It may be empty: the side has no such phase.
type side struct {
	observation *toolchain.Observation
	description *toolchain.Description
	// live can link; a saved run has its result and trials instead.
	live   *toolchain.Phase
	saved  *result.Phase
	trials []bisect.Trial
}

func (s side) exists() bool { return s.observation != nil }

// A comparison is one phase of both sides.
type comparison struct {
	*Check
	name        string
	head, base  side
	differences []difference
	matches     []int
	setup       []string
	// unexplained lists the signs of a change that neither setup nor differences show.
	unexplained []string
	// speed is this machine's time for one of the saved run's seconds; nil if there is no anchor.
	speed bisect.Sum
}

const (
	// A survey is traced and runs first, on a cold cache, so it gives a link's time only roughly.
	surveyDoubt = 0.15
	// A library's cost is divided among its members by their features, no better than this.
	memberDoubt = 0.3
	// Parts of a link do not all speed up alike on another machine.
	anchorDoubt = 0.05
	// An empty link is mostly the starting of programs, which says less of a machine.
	emptyDoubt = 0.2
)

// ofChange is the purpose of a link of what differs.
const ofChange bisect.Purpose = "change"

// probe names a link, and returns the sum that is its time.
func (c *comparison) probe(s side, r bisect.Request) bisect.Sum {
	r.Alone = true
	slices.Sort(r.Units)
	name := fmt.Sprint(c.name, s.live == c.head.live, r.Purpose == bisect.Real, r.Units, r.Only)
	c.probes[name] = toolchain.Order{Phase: s.live, Request: r}
	return bisect.Sum{{Name: name, Weight: 1}}
}

func (c *comparison) real(s side) bisect.Sum {
	if !s.exists() {
		return nil
	}
	return c.probe(s, bisect.Request{Purpose: bisect.Real, Units: c.problems[s.live].All()})
}

// baseTime is the base's link as it would take here and now.
func (c *comparison) baseTime() bisect.Sum {
	switch {
	case !c.base.exists():
		return nil
	case c.base.live == nil && c.speed != nil:
		return doubted(c.speed.Times(c.base.saved.Seconds.Value), relativeError(c.base.saved.Seconds))
	case c.base.live != nil && c.times.Count(c.real(c.base)[0].Name) > 0:
		return c.real(c.base)
	}
	return bisect.Sum{{Weight: c.base.observation.QuietSeconds(), Doubt: surveyDoubt}}
}

func square(x float64) float64 { return x * x }

func relativeError(e bisect.Estimate) float64 { return e.HalfWidth() / 2 / math.Max(e.Value, 1e-9) }

// doubted adds one error that all addends share.
func doubted(sum bisect.Sum, doubt float64) bisect.Sum {
	for i := range sum {
		sum[i].Doubt = math.Hypot(sum[i].Doubt, doubt*math.Sqrt(float64(len(sum))))
	}
	return sum
}

// findAnchors chooses the saved run's longest subsets that are small and unchanged. Under other flags or
// scripts, only the empty link is left.
func (c *comparison) findAnchors() {
	const most, largest = 2, 0.35
	if c.base.saved == nil || !c.head.exists() || c.head.description.Tool != c.base.description.Tool {
		return
	}
	if len(c.setup) > 0 {
		empty := c.probe(c.head, bisect.Request{Purpose: bisect.Control, Units: []int{}})
		c.speed = doubted(empty.Times(1/c.base.saved.Fixed.Value), math.Hypot(emptyDoubt, relativeError(c.base.saved.Fixed)))
		return
	}
	type anchor struct {
		units []int
		then  []float64
	}
	var anchors []anchor
	toHead := c.base.description.Match(c.head.description)
	for _, t := range c.base.trials {
		var units []int
		for _, u := range t.Units {
			if t.Within == nil {
				units = append(units, toHead[u])
			}
		}
		if slices.Sort(units); !t.Timed() || t.Imported || t.Purpose == bisect.Real || len(units) == 0 || units[0] < 0 {
			continue
		}
		i := slices.IndexFunc(anchors, func(a anchor) bool { return slices.Equal(a.units, units) })
		if i < 0 {
			i, anchors = len(anchors), append(anchors, anchor{units: units})
		}
		anchors[i].then = append(anchors[i].then, t.QuietSeconds())
	}
	// A long anchor shows the machine best, until it costs too much of a full link.
	worth := func(a anchor) float64 {
		part := bisect.Typical(a.then).Value / c.base.saved.Seconds.Value
		return math.Min(part, largest*largest/part) * math.Sqrt(float64(len(a.then)))
	}
	slices.SortStableFunc(anchors, func(a, b anchor) int { return cmp.Compare(worth(b), worth(a)) })
	anchors = anchors[:min(len(anchors), most)]
	for _, a := range anchors {
		now := c.probe(c.head, bisect.Request{Purpose: "anchor", Units: a.units}).Times(1 / bisect.Typical(a.then).Value / float64(len(anchors)))
		c.speed = append(c.speed, doubted(now, math.Hypot(anchorDoubt, c.base.saved.Noise/math.Sqrt(float64(len(a.then)))))...)
	}
}

// partners lists the head's unchanged libraries that the differences are expected to interact with.
func (c *comparison) partners(differences []difference) (units []int) {
	const most = 8
	if !c.head.exists() {
		return nil
	}
	for _, term := range c.problems[c.head.live].Terms {
		for _, g := range term.Groups {
			if !term.Joint || !slices.ContainsFunc(differences, func(d difference) bool { return slices.Contains(g.Units, d.head) }) {
				continue
			}
			for _, u := range g.Units {
				if c.matches[u] >= 0 && !slices.Contains(units, u) && len(units) < most {
					units = append(units, u)
				}
			}
		}
	}
	return units
}

// pick asks for members of a unit. The device link's stubs only cover whole libraries.
func (c *comparison) pick(r *bisect.Request, unit int, members []int) {
	if unit < 0 || (len(members) == 0 && c.name == toolchain.Host) {
		return
	}
	if r.Units = append(r.Units, unit); c.name == toolchain.Host {
		r.Only[unit] = members
	}
}

// small is the time that some differences add, from links of little else.
func (c *comparison) small(differences []difference) bisect.Sum {
	if len(differences) == 0 {
		return nil
	}
	partners := c.partners(differences)
	now, then := bisect.Request{Purpose: ofChange, Only: map[int][]int{}}, bisect.Request{Purpose: ofChange, Only: map[int][]int{}}
	for _, d := range differences {
		c.pick(&now, d.head, d.added)
		c.pick(&then, d.base, d.removed)
	}
	now.Units = append(now.Units, partners...)
	if c.base.live != nil && len(then.Units) > 0 {
		for _, u := range partners {
			then.Units = append(then.Units, c.matches[u])
		}
		return append(c.probe(c.head, now), c.probe(c.base, then).Times(-1)...)
	}
	rest := c.probe(c.head, bisect.Request{Purpose: ofChange, Units: partners, Only: map[int][]int{}})
	return slices.Concat(c.probe(c.head, now), rest.Times(-1), c.savedCost(differences, len(partners) > 0).Times(-1))
}

// savedCost is what the saved run says that the removed members cost: alone, or in company.
func (c *comparison) savedCost(differences []difference, inCompany bool) bisect.Sum {
	var seconds, variance float64
	for _, d := range differences {
		if c.base.saved == nil || d.base < 0 {
			continue
		}
		lib := c.base.description.Libraries[d.base]
		saved := c.base.saved.Library(lib.Name)
		if saved == nil {
			continue
		}
		cost, part, doubt := saved.Alone, 1.0, 0.0
		if inCompany {
			cost = saved.Saving
		}
		if c.name == toolchain.Host && len(d.removed) < len(lib.Members) {
			part, doubt = c.weigh(lib, d.removed)/c.weigh(lib, lib.All()), memberDoubt
		}
		seconds += part * cost.Value
		variance += square(part * cost.Value * math.Hypot(doubt, relativeError(cost)))
	}
	if seconds == 0 {
		return nil
	}
	return doubted(c.speed.Times(seconds), math.Sqrt(variance)/seconds)
}

// weigh is a first guess at the cost of some members, from their features.
func (c *comparison) weigh(lib toolchain.Library, members []int) (weight float64) {
	rates := c.head.live.Rates()
	for _, m := range members {
		for k, v := range lib.Members[m].Values {
			weight += rates[k] * v
		}
	}
	return weight
}

func (c *comparison) selected(waived bool) []difference {
	return slices.DeleteFunc(slices.Clone(c.differences), func(d difference) bool { return (d.waiver != "") != waived })
}

// wholesale reports whether the phase differs in a way that no subset of it shows.
func (c *comparison) wholesale() bool {
	return len(c.setup) > 0 || !c.head.exists() || !c.base.exists()
}

// full is the time that the differences add, from full links.
func (c *comparison) full() bisect.Sum {
	waived := c.selected(true)
	switch {
	case !c.wholesale() && len(waived) == len(c.differences) && len(c.unexplained) == 0:
		return nil
	case !c.head.exists():
		return c.baseTime().Times(-1)
	case c.base.saved == nil:
		return slices.Concat(c.real(c.head), c.real(c.base).Times(-1), c.small(waived).Times(-1))
	case len(c.setup)+len(c.unexplained) > 0:
		return slices.Concat(c.real(c.head), c.baseTime().Times(-1), c.small(waived).Times(-1))
	}
	// The base cannot be linked, so the head without its differences stands in.
	all := c.problems[c.head.live].All()
	kept := bisect.Request{Purpose: ofChange, Only: map[int][]int{}}
	for _, u := range all {
		i := slices.IndexFunc(c.differences, func(d difference) bool { return d.head == u && d.waiver == "" })
		if i < 0 {
			kept.Units = append(kept.Units, u)
		} else if c.name == toolchain.Host {
			members := c.head.description.Libraries[u].All()
			c.pick(&kept, u, slices.DeleteFunc(members, func(m int) bool { return slices.Contains(c.differences[i].added, m) }))
		}
	}
	return slices.Concat(c.probe(c.head, bisect.Request{Purpose: bisect.Whole, Units: all}), c.probe(c.head, kept).Times(-1), c.savedCost(c.selected(false), true).Times(-1))
}
