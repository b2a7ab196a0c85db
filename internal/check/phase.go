package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A side is one phase of the head or the base. It may be empty: the side has no such phase.
type side struct {
	observation *survey.Observation
	description *survey.Description
	isBase      bool
	// One that can be linked has its problem. A saved run has its result and trials instead.
	problem *bisect.Problem
	saved   *result.Phase
	trials  []bisect.Trial
}

func (s side) exists() bool { return s.observation != nil }

func (s side) isLive() bool { return s.problem != nil }

// A probe is a link that can be timed again and again.
type probe struct {
	Order
	// guess is its time before it has run.
	guess float64
}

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
	speed compare.Sum
}

const (
	// A survey is traced and runs first, on a cold cache, so it gives a link's time only roughly.
	surveyError = 0.15
	// A library's cost is divided among its members by their features, no better than this.
	memberError = 0.3
)

// The purposes of a link of what differs, and of one that a saved run timed too.
const (
	ofChange bisect.Purpose = "change"
	ofAnchor bisect.Purpose = "anchor"
)

// probe names a link, and returns the sum that is its time.
func (c *comparison) probe(s side, r bisect.Request) compare.Sum {
	r.Alone = true
	slices.Sort(r.Units)
	name := fmt.Sprint(c.name, !s.isBase, r.Purpose == bisect.Real, r.Units, r.Only)
	part := float64(len(r.Units)) / float64(max(s.description.Used(), 1))
	c.probes[name] = probe{Order{OfBase: s.isBase, Phase: c.name, Request: r}, part * s.observation.QuietSeconds()}
	return compare.Sum{{Name: name, Weight: 1}}
}

func (c *comparison) real(s side) compare.Sum {
	if !s.exists() {
		return nil
	}
	return c.probe(s, bisect.Request{Purpose: bisect.Real, Units: s.problem.All()})
}

// baseTime is the base's link as it would take here and now.
func (c *comparison) baseTime() compare.Sum {
	switch {
	case !c.base.exists():
		return nil
	case !c.base.isLive() && c.speed != nil:
		return c.speed.Times(c.base.saved.Seconds.Value).WithSystematicError(c.base.saved.Seconds.RelativeError())
	case c.base.isLive() && c.times.Count(c.real(c.base)[0].Name) > 0:
		return c.real(c.base)
	}
	return compare.Sum{{Weight: c.base.observation.QuietSeconds(), SystematicError: surveyError}}
}

func square(x float64) float64 { return x * x }

// findAnchors relates the saved run's speed to this machine's, by its subsets that are unchanged. Under
// other flags or scripts, only the empty link is left.
func (c *comparison) findAnchors() {
	if c.base.saved == nil || !c.head.exists() || c.head.description.Tool != c.base.description.Tool {
		return
	}
	timeHere := func(purpose bisect.Purpose) func(units []int) compare.Sum {
		return func(units []int) compare.Sum { return c.probe(c.head, bisect.Request{Purpose: purpose, Units: units}) }
	}
	earlier := compare.EarlierRun{Seconds: c.base.saved.Seconds, Fixed: c.base.saved.Fixed, Noise: c.base.saved.Noise}
	if len(c.setup) > 0 {
		c.speed = earlier.ByEmptyLink(timeHere(bisect.Control))
		return
	}
	toHead := c.base.description.Match(c.head.description)
	for _, t := range c.base.trials {
		if t, unchanged := run.Renumber(t, toHead); unchanged {
			earlier.Trials = append(earlier.Trials, t)
		}
	}
	c.speed = earlier.BySubsets(timeHere(ofAnchor))
}

// partners lists the head's unchanged libraries that the differences are expected to interact with.
func (c *comparison) partners(differences []difference) (units []int) {
	const most = 8
	if !c.head.exists() {
		return nil
	}
	for _, term := range c.head.problem.Terms {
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

// picksMembers reports whether a link can hold only the members that differ. Otherwise it holds their
// whole libraries.
func (c *comparison) picksMembers() bool {
	return backend.Of(cmp.Or(c.head.description.Tool, c.base.description.Tool)).Can().PicksMembers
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

// small is the time that some differences add, from links of little else.
func (c *comparison) small(differences []difference) compare.Sum {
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
	if c.base.isLive() && len(then.Units) > 0 {
		for _, u := range partners {
			then.Units = append(then.Units, c.matches[u])
		}
		return append(c.probe(c.head, now), c.probe(c.base, then).Times(-1)...)
	}
	rest := c.probe(c.head, bisect.Request{Purpose: ofChange, Units: partners, Only: map[int][]int{}})
	return slices.Concat(c.probe(c.head, now), rest.Times(-1), c.savedCost(differences, len(partners) > 0).Times(-1))
}

// savedCost is what the saved run says that the removed members cost: alone, or in company.
func (c *comparison) savedCost(differences []difference, inCompany bool) compare.Sum {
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
		if c.picksMembers() && len(d.removed) < len(lib.Members) {
			part, doubt = c.weigh(c.base, d.base, d.removed)/c.weigh(c.base, d.base, lib.All()), memberError
		}
		seconds += part * cost.Value
		variance += square(part * cost.Value * math.Hypot(doubt, cost.RelativeError()))
	}
	if seconds == 0 {
		return nil
	}
	return c.speed.Times(seconds).WithSystematicError(math.Sqrt(variance) / seconds)
}

// weigh is a first guess at the cost of some members of a library, from their features. Both sides are
// weighed at the head's rates.
func (c *comparison) weigh(s side, library int, members []int) (weight float64) {
	for _, m := range members {
		for _, f := range c.head.description.Rates {
			weight += f.Rate * s.description.Value(s.description.Libraries[library].Members[m], f.Name)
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
func (c *comparison) full() compare.Sum {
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
	all := c.head.problem.All()
	kept := bisect.Request{Purpose: ofChange, Only: map[int][]int{}}
	for _, u := range all {
		i := slices.IndexFunc(c.differences, func(d difference) bool { return d.head == u && d.waiver == "" })
		if i < 0 {
			kept.Units = append(kept.Units, u)
		} else if c.picksMembers() {
			members := c.head.description.Libraries[u].All()
			c.pick(&kept, u, slices.DeleteFunc(members, func(m int) bool { return slices.Contains(c.differences[i].added, m) }))
		}
	}
	whole := c.probe(c.head, bisect.Request{Purpose: bisect.Full, Units: all})
	return slices.Concat(whole, c.probe(c.head, kept).Times(-1), c.savedCost(c.selected(false), true).Times(-1))
}
