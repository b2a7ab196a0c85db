package check

import (
	"cmp"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A side is one phase of one version. It may be empty: the version has no such phase.
type side struct {
	version     Version
	observation *survey.Observation
	description *survey.Description
	// One that can be linked has its problem. A saved run has its costs instead.
	problem *bisect.Problem
	saved   *Costs
}

func (s side) exists() bool { return s.observation != nil }

func (s side) isLive() bool { return s.problem != nil }

// A difference is one library that is not the same in the base and the head.
type difference struct {
	diff.Library
	waiver string
}

// A comparison is one phase of two versions.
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
	// rearranged lists the other changes of the command, and of the archives that it searches.
	rearranged []string
	// unexplained lists the signs of a change that nothing else shows.
	unexplained []string
	// isSecondStep says that its base is the restored version.
	isSecondStep bool
}

func (c *Check) newComparison(phase string, head, base side) *comparison {
	p := &comparison{Check: c, name: phase, head: head, base: base}
	for u, lib := range head.description.Libraries[:head.description.Used()] {
		if lib.Discovered && base.description.Gaps.Inputs {
			p.unrecorded = append(p.unrecorded, u)
		}
	}
	p.findDifferences()
	if head.exists() && base.exists() {
		p.setup = head.description.SetupChanges(base.description)
		p.rearranged = p.rearrangements()
	}
	if len(p.differences) == 0 && !p.isChanged() {
		p.unexplained = p.disagreements()
	}
	return p
}

func (c *comparison) findDifferences() {
	var libraries []diff.Library
	libraries, c.matches = diff.Surveys(c.head.description, c.base.description)
	for _, lib := range libraries {
		if slices.Contains(c.unrecorded, lib.Head) {
			continue
		}
		d := difference{Library: lib}
		if d.Head >= 0 {
			d.waiver = c.waiverFor(c.head.description.Libraries[d.Head])
		}
		c.differences = append(c.differences, d)
	}
}

// rearrangements lists how the commands differ beyond their flags, and beyond the libraries that come and go.
func (c *comparison) rearrangements() []string {
	now, then := c.head.description.Command, c.base.description.Command
	changes := now.Rearrangements(then)
	isListed := func(s side, unit func(difference) int) func(input string) bool {
		return func(input string) bool {
			return slices.ContainsFunc(c.differences, func(d difference) bool {
				return unit(d) >= 0 && s.description.Libraries[unit(d)].IsNamedBy(input)
			})
		}
	}
	added := slices.DeleteFunc(now.InputsNotIn(then), isListed(c.head, func(d difference) int { return d.Head }))
	if len(added) > 0 {
		changes = append(changes, "the command now names "+show.List(added))
	}
	gone := slices.DeleteFunc(then.InputsNotIn(now), isListed(c.base, func(d difference) int { return d.Base }))
	if len(gone) > 0 {
		changes = append(changes, "the command no longer names "+show.List(gone))
	}
	grown, _ := c.searchGrowth()
	for _, lib := range grown {
		if c.base.description.Named(lib.Name) != nil && now.Mentions(lib) == then.Mentions(lib) {
			changes = append(changes, "there is more to search in "+lib.Name)
		}
	}
	return changes
}

// describeSetup words all changes that are no library's.
func (c *comparison) describeSetup() (changes []string) {
	switch {
	case !c.base.exists():
		return []string{"the " + c.name + " link is new"}
	case !c.head.exists():
		return []string{"the " + c.name + " link is gone"}
	}
	changes = slices.Concat(c.setup, c.rearranged)
	for _, sign := range c.unexplained {
		changes = append(changes, sign+", though its libraries and flags are the same")
	}
	return lists.Map(changes, func(change string) string { return "in the " + c.name + " link, " + change })
}

// isWholesale reports whether the phase differs in a way that no subset of it shows.
func (c *comparison) isWholesale() bool {
	return len(c.setup) > 0 || !c.head.exists() || !c.base.exists()
}

// isCommandChanged reports whether anything but the libraries differs.
func (c *comparison) isCommandChanged() bool {
	return c.isWholesale() || len(c.rearranged)+len(c.unexplained) > 0
}

func (c *comparison) isChanged() bool { return c.isCommandChanged() || len(c.counted()) > 0 }

// counted lists the differences that no waiver covers, and waived the others.
func (c *comparison) counted() []difference {
	return lists.Where(c.differences, func(d difference) bool { return d.waiver == "" })
}

func (c *comparison) waived() []difference {
	return lists.Where(c.differences, func(d difference) bool { return d.waiver != "" })
}

// picksMembers reports whether a link can hold only the members that differ. Otherwise it holds all of
// their libraries.
func (c *comparison) picksMembers() bool {
	return backend.Of(cmp.Or(c.head.description.Tool, c.base.description.Tool)).Can().PicksMembers
}

// of gives a difference's library on one side, or -1, and its members that only that side has.
func (c *comparison) of(s side, d difference) (unit int, members []int) {
	if s.version == c.head.version {
		return d.Head, d.Added
	}
	return d.Base, d.Removed
}

// members lists those of a difference that only one side has.
func (c *comparison) members(s side, d difference) []survey.Member {
	unit, places := c.of(s, d)
	return lists.Map(places, func(m int) survey.Member { return s.description.Libraries[unit].Members[m] })
}

// linked lists the members that a link of one difference holds.
func (c *comparison) linked(s side, d difference) []survey.Member {
	if unit, _ := c.of(s, d); unit >= 0 && !c.picksMembers() {
		return s.description.Libraries[unit].Members
	}
	return c.members(s, d)
}

// weigh is a first guess at the cost of some members, from their features. Both sides are weighed at the head's rates.
func (c *comparison) weigh(s side, members []survey.Member) float64 {
	return lists.Sum(members, func(m survey.Member) float64 { return s.description.Weigh(m, c.head.description.Rates) })
}

// partOf is the part of a base's library that a difference has taken out or replaced.
func (c *comparison) partOf(d difference) float64 {
	all, removed := c.base.description.Libraries[d.Base].Members, c.linked(c.base, d)
	if weight := c.weigh(c.base, all); weight > 0 {
		return c.weigh(c.base, removed) / weight
	}
	return float64(len(removed)) / float64(len(all))
}

// guess is what a difference's features say that it adds.
func (c *comparison) guess(d difference) float64 {
	return c.weigh(c.head, c.members(c.head, d)) - c.weigh(c.base, c.members(c.base, d))
}

// growth gives what a difference adds to each of the head's features.
func (c *comparison) growth(d difference) []float64 {
	total := func(s side, feature string) float64 {
		return s.description.Total(survey.Library{Members: c.members(s, d)}, feature)
	}
	return lists.Map(c.head.description.Features, func(f string) float64 { return total(c.head, f) - total(c.base, f) })
}

// churn is like guess, but counts a feature that shrinks as one that grows.
func (c *comparison) churn(d difference) float64 {
	changes := lists.Map(c.growth(d), math.Abs)
	return c.weigh(c.head, []survey.Member{{Values: changes}})
}
