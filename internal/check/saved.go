package check

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
)

// Costs is what a saved run found of one phase, in the seconds of its own machine and day. Only their ratios are used.
type Costs struct {
	// Total has the search in it, which is in no library's cost. Fixed is the time of an empty link.
	Total, Search, Fixed bisect.Estimate
	Libraries            map[string]LibraryCost
}

// A LibraryCost is what a library adds to the rest of its link, and to an empty one.
type LibraryCost struct{ InCompany, Alone bisect.Estimate }

// CostsOf reads them from a run's result, by phase.
func CostsOf(r *result.Result) map[string]Costs {
	phases := map[string]Costs{}
	for _, p := range r.Phases {
		costs := Costs{Total: p.Seconds, Search: p.OnlyInRealLink(), Fixed: p.Fixed}
		costs.Libraries = map[string]LibraryCost{}
		for _, lib := range p.Libraries {
			cost := LibraryCost{InCompany: lib.Saving, Alone: lib.Alone}
			if lib.Permanent {
				cost.InCompany = lib.Seconds
			}
			costs.Libraries[lib.Name] = cost
		}
		phases[p.Phase] = costs
	}
	return phases
}

const (
	// Parts of a link do not all speed up alike on another machine. An empty link is mostly the starting of programs,
	// which says still less of it.
	speedError, speedErrorOfEmptyLink = 0.05, 0.2
	// A library's cost is divided among its members by their features, no better than this.
	memberError = 0.3
	// featureError is that of a cost which is foretold from a change of features.
	featureError = 0.4
)

// removed is what the saved run says that the base's members of some differences cost.
func (c *comparison) removed(differences []difference, cost func(LibraryCost) bisect.Estimate) (sum bisect.Estimate) {
	for _, d := range differences {
		if d.Base < 0 {
			continue
		}
		seconds, part := cost(c.base.saved.Libraries[c.base.description.Libraries[d.Base].Name]), c.partOf(d)
		sum = sum.Plus(seconds.Times(part)).Plus(plusMinus(2 * memberError * min(part, 1-part) * seconds.Value))
	}
	return sum
}

func inCompany(cost LibraryCost) bisect.Estimate { return cost.InCompany }

func alone(cost LibraryCost) bisect.Estimate { return cost.Alone }

// here turns some of the saved run's seconds into this machine's. What has not changed is linked here, and shows
// the machine's speed against what it took then.
func (c *comparison) here(seconds bisect.Estimate) compare.Sum {
	if seconds.Value <= 0 {
		return nil
	}
	saved, removed := c.base.saved, c.removed(c.differences, inCompany)
	unchanged := exactly(saved.Total.Value - saved.Search.Value).Plus(removed.Times(-1))
	// A small difference of two large times is poorly known, so a small rest is added up from its own parts.
	if removed.Value > unchanged.Value {
		unchanged = saved.Fixed
		for _, lib := range c.base.description.Libraries {
			own := saved.Libraries[lib.Name].Alone
			if d := lists.Find(c.differences, c.isOf(lib.Name)); d != nil {
				own = own.Times(1 - c.partOf(*d))
			}
			unchanged = unchanged.Plus(own)
		}
	}
	if unchanged.Value <= 0 {
		return compare.Sum{{Weight: seconds.Value, SystematicError: 1}}
	}
	ofMachine := max(speedError, speedErrorOfEmptyLink*min(saved.Fixed.Value/unchanged.Value, 1))
	relativeError := math.Hypot(ofMachine, math.Hypot(seconds.RelativeError(), unchanged.RelativeError()))
	return c.without(c.head, c.differences).Times(seconds.Value / unchanged.Value).WithSystematicError(relativeError)
}

func (c *comparison) isOf(baseLibrary string) func(difference) bool {
	return func(d difference) bool {
		return d.Base >= 0 && c.base.description.Libraries[d.Base].Name == baseLibrary
	}
}

// savedTime is a saved base's link as it would take here and now.
func (c *comparison) savedTime() compare.Sum {
	if c.head.exists() && len(c.differences) == 0 {
		return c.real(c.head)
	} else if c.head.exists() {
		return c.here(exactly(c.base.saved.Total.Value))
	}
	// A phase that is gone takes the machine's speed from another.
	for _, other := range c.comparisons {
		if other.head.exists() && other.base.saved != nil {
			ratio := c.base.saved.Total.Value / other.base.saved.Total.Value
			return other.savedTime().Times(ratio).WithSystematicError(speedErrorOfEmptyLink)
		}
	}
	return compare.Sum{{Weight: c.base.saved.Total.Value, SystematicError: 1}}
}

// fullOverSaved takes what the head's members cost in the full link, less what the base's did.
func (c *comparison) fullOverSaved() compare.Sum {
	sum := c.searchIncrease()
	if counted := c.counted(); len(counted) > 0 {
		now := c.without(c.head, c.waived()).Minus(c.without(c.head, c.differences))
		sum = slices.Concat(sum, now.Minus(c.here(c.removed(counted, inCompany))))
	}
	return sum
}

// searchIncrease is the part of the head's search that is due to archives which have grown.
func (c *comparison) searchIncrease() compare.Sum {
	grown, part := c.searchGrowth()
	if len(grown) == 0 {
		return nil
	}
	return c.real(c.head).Minus(c.without(c.head, nil)).Times(part)
}

// partsOverSaved is parts where the base's members cannot be linked. Those that were edited cost what today's do, in
// proportion to their features. The others cost what the saved run found.
func (c *comparison) partsOverSaved(differences []difference) compare.Sum {
	others := slices.DeleteFunc(slices.Clone(differences), c.isEdit)
	edits := lists.Where(differences, c.isEdit)
	ofEdits := c.byFeatures(edits)
	if c.contradictsFeatures(edits) {
		ofEdits = c.bySavedTimes(edits)
	}
	return slices.Concat(c.bySavedTimes(others), ofEdits, c.searchIncrease())
}

func (c *comparison) bySavedTimes(differences []difference) compare.Sum {
	return c.added(differences).Minus(c.here(c.removed(differences, alone)))
}

func (c *comparison) byFeatures(edits []difference) compare.Sum {
	if len(edits) == 0 {
		return nil
	}
	return c.added(edits).Times(lists.Sum(edits, c.guess) / c.weighHead(edits))
}

// contradictsFeatures holds once the saved run's times show, by three standard errors, that edits cost more than their
// features say.
func (c *comparison) contradictsFeatures(edits []difference) bool {
	const standardErrors = 3
	byTimes := c.bySavedTimes(edits)
	if len(edits) == 0 || len(c.unmeasured(byTimes)) > 0 {
		return false
	}
	more, random, systematic := c.times.Errors(byTimes.Minus(c.byFeatures(edits)))
	return more > standardErrors*math.Hypot(random, systematic)
}

// doubtOfEdits is the error of going by features.
func (c *comparison) doubtOfEdits(differences []difference) bisect.Estimate {
	edits := lists.Where(differences, c.isEdit)
	if len(edits) == 0 || c.contradictsFeatures(edits) {
		return bisect.Estimate{}
	}
	cost := c.times.Estimate(c.added(edits), 1)
	churn := lists.Sum(edits, c.churn) / c.weighHead(edits)
	return plusMinus(2 * featureError * churn * max(cost.Value, cost.HalfWidth()))
}

// isEdit holds where both sides have members of a difference, of roughly one size.
func (c *comparison) isEdit(d difference) bool {
	const maxRatio = 4
	now, then := c.weigh(c.head, c.linked(c.head, d)), c.weigh(c.base, c.linked(c.base, d))
	return min(now, then) > 0 && max(now, then) < maxRatio*min(now, then)
}

func (c *comparison) weighHead(differences []difference) float64 {
	return lists.Sum(differences, func(d difference) float64 { return c.weigh(c.head, c.linked(c.head, d)) })
}
