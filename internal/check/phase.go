package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/lists"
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

// A difference is one library that is not the same in the base and the head.
type difference struct {
	diff.Library
	waiver string
}

// A comparison is one phase of both sides.
type comparison struct {
	*Check
	name        string
	head, base  side
	differences []difference
	// matches maps each library of the head to the same one in the base, or -1.
	matches []int
	// unrecorded lists the head's libraries that a saved base had in every trial, and gave no row. Each link here has
	// them too.
	unrecorded []int
	// setup lists the changes of flags, scripts, architectures and tools.
	setup []string
	// unexplained lists the signs of a change that neither setup nor differences show.
	unexplained []string
	// speed is this machine's time for one of the saved run's seconds; nil if there is no anchor.
	speed compare.Sum
	// byFullLinks says that the increase is taken from full links, and not from small ones.
	byFullLinks bool
}

func (c *comparison) isChanged() bool {
	return c.wholesale() || len(c.counted())+len(c.unexplained) > 0
}

// lacksSpeed holds for a saved run whose times cannot be related to this machine's at all.
func (c *comparison) lacksSpeed() bool { return c.base.saved != nil && c.speed == nil }

// lacksAnchors holds for a saved run that shares at most the empty link with the head.
func (c *comparison) lacksAnchors() bool {
	return c.lacksSpeed() || (c.base.saved != nil && len(c.setup) > 0)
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
	r.Units = append(r.Units, c.unrecorded...)
	slices.Sort(r.Units)
	r.Units = slices.Compact(r.Units)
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
	const maxPartners = 8
	if !c.head.exists() {
		return nil
	}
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

// picksMembers reports whether a link can hold only the members that differ. Otherwise it holds all of
// their libraries.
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
	now := bisect.Request{Purpose: ofChange, Only: map[int][]int{}}
	then := bisect.Request{Purpose: ofChange, Only: map[int][]int{}}
	for _, d := range differences {
		c.pick(&now, d.Head, d.Added)
		c.pick(&then, d.Base, d.Removed)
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
		if c.base.saved == nil || d.Base < 0 {
			continue
		}
		lib := c.base.description.Libraries[d.Base]
		saved := c.base.saved.Library(lib.Name)
		if saved == nil {
			continue
		}
		cost, part, partError := saved.Alone, 1.0, 0.0
		if inCompany {
			cost = saved.Saving
		}
		if c.picksMembers() && len(d.Removed) < len(lib.Members) {
			part = c.weigh(c.base, d.Base, d.Removed) / c.weigh(c.base, d.Base, lib.All())
			partError = memberError
		}
		seconds += part * cost.Value
		variance += square(part * cost.Value * math.Hypot(partError, cost.RelativeError()))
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

// counted lists the differences that no waiver covers, and waived the others.
func (c *comparison) counted() []difference {
	return lists.Where(c.differences, func(d difference) bool { return d.waiver == "" })
}

func (c *comparison) waived() []difference {
	return lists.Where(c.differences, func(d difference) bool { return d.waiver != "" })
}

// wholesale reports whether the phase differs in a way that no subset of it shows.
func (c *comparison) wholesale() bool {
	return len(c.setup) > 0 || !c.head.exists() || !c.base.exists()
}

// full is the time that the differences add, from full links.
func (c *comparison) full() compare.Sum {
	waived := c.waived()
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
		i := slices.IndexFunc(c.differences, func(d difference) bool { return d.Head == u && d.waiver == "" })
		if i < 0 {
			kept.Units = append(kept.Units, u)
		} else if c.picksMembers() {
			isAdded := func(m int) bool { return slices.Contains(c.differences[i].Added, m) }
			c.pick(&kept, u, slices.DeleteFunc(c.head.description.Libraries[u].All(), isAdded))
		}
	}
	everything := c.probe(c.head, bisect.Request{Purpose: bisect.Full, Units: all})
	return slices.Concat(everything, c.probe(c.head, kept).Times(-1), c.savedCost(c.counted(), true).Times(-1))
}
