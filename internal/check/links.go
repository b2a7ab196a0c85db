package check

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
)

// A probe is a link that can be timed again and again.
type probe struct {
	Order
	// guess is its time before it has run.
	guess float64
}

// ofChange is the purpose of a link of some of the libraries.
const ofChange bisect.Purpose = "change"

// probe names a link, and returns the sum that is its time.
func (c *comparison) probe(s side, r bisect.Request) compare.Sum {
	r.Alone = true
	if s.version == c.head.version {
		r.Units = append(r.Units, c.unrecorded...)
	}
	slices.Sort(r.Units)
	r.Units = slices.Compact(r.Units)
	name := fmt.Sprint(c.name, s.version, r.Purpose == bisect.Real, r.Units, r.Only)
	part := float64(len(r.Units)) / float64(max(s.description.Used(), 1))
	// Crowding touches links of about one length alike, and small ones are soon over anyway.
	const largePart = 0.5
	order := Order{Of: s.version, Phase: c.name, Request: r, MayShare: part > largePart}
	c.probes[name] = probe{order, part * s.observation.QuietSeconds()}
	return compare.Sum{{Name: name, Weight: 1}}
}

// real is the user's own command.
func (c *comparison) real(s side) compare.Sum {
	if !s.exists() {
		return nil
	}
	return c.probe(s, bisect.Request{Purpose: bisect.Real, Units: s.problem.All()})
}

// without is the link of all that a side loads, but for some differences. It searches no archive.
func (c *comparison) without(s side, differences []difference) compare.Sum {
	r := bisect.Request{Purpose: bisect.Full, Only: map[int][]int{}}
	leftOut := map[int][]int{}
	for _, d := range differences {
		if unit, members := c.of(s, d); unit >= 0 && (len(members) > 0 || !c.picksMembers()) {
			leftOut[unit], r.Purpose = members, ofChange
		}
	}
	for _, u := range s.problem.All() {
		if members, differs := leftOut[u]; !differs {
			r.Units = append(r.Units, u)
		} else if c.picksMembers() {
			isLeftOut := func(m int) bool { return slices.Contains(members, m) }
			c.pick(&r, u, slices.DeleteFunc(s.description.Libraries[u].All(), isLeftOut))
		}
	}
	return c.probe(s, r)
}

// only is the link of some differences as one side has them, and of some of the head's unchanged libraries.
func (c *comparison) only(s side, differences []difference, partners []int) compare.Sum {
	r := bisect.Request{Purpose: ofChange, Only: map[int][]int{}}
	for _, d := range differences {
		unit, members := c.of(s, d)
		c.pick(&r, unit, members)
	}
	// With none of the base's own members, the head can make the same link.
	if len(r.Units) == 0 {
		s = c.head
	}
	for _, u := range partners {
		if s.version != c.head.version {
			u = c.matches[u]
		}
		r.Units = append(r.Units, u)
	}
	return c.probe(s, r)
}

// pick asks for members of a unit.
func (c *comparison) pick(r *bisect.Request, unit int, members []int) {
	if unit < 0 || (len(members) == 0 && c.picksMembers()) {
		return
	}
	r.Units = append(r.Units, unit)
	if c.picksMembers() {
		r.Only[unit] = members
	}
}

// partners lists the head's unchanged libraries that the differences are expected to interact with.
func (c *comparison) partners(differences []difference) (units []int) {
	const maxPartners = 8
	isChanged := func(u int) bool {
		return slices.ContainsFunc(differences, func(d difference) bool { return d.Head == u })
	}
	for _, term := range c.head.problem.Terms {
		for _, g := range term.Groups {
			if !term.Joint || !slices.ContainsFunc(g.Units, isChanged) {
				continue
			}
			for _, u := range g.Units {
				if c.matches[u] >= 0 && !slices.Contains(units, u) && len(units) < maxPartners {
					units = append(units, u)
				}
			}
		}
	}
	return units
}

// added is what the head's members of some differences cost, in a link of little else.
func (c *comparison) added(differences []difference) compare.Sum {
	if !slices.ContainsFunc(differences, func(d difference) bool { return len(c.linked(c.head, d)) > 0 }) {
		return nil
	}
	partners := c.partners(differences)
	return c.only(c.head, differences, partners).Minus(c.only(c.head, nil, partners))
}
