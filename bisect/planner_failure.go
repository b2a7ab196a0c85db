package bisect

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/overload"
)

// smallestFailing returns the smallest set seen to fail for its size, and the sets that linked.
// Where the units have loads, the light ones are no part of a failing set.
func smallestFailing(p *Problem, trials []Trial) (failing []int, linked [][]bool) {
	heavy, _, enough := overload.Part(p.Loads)
	blamed := func(units []int) []int {
		if p.Loads == nil {
			return units
		}
		return lists.Where(heavy, func(u int) bool { return enough > 0 && slices.Contains(units, u) })
	}
	failing = blamed(p.All())
	for _, t := range trials {
		switch {
		case t.Imported || t.Purpose == Survey || t.Failure == OutOfTime:
		case !t.Failure.OfSize():
			linked = append(linked, p.mark(t.Asked()))
		case len(blamed(t.Asked())) > 0 && len(blamed(t.Asked())) < len(failing):
			failing = blamed(t.Asked())
		}
	}
	return failing, linked
}

// shrinkFailure looks for the smallest set that fails as the real link does.
func (v *view) shrinkFailure() []Request {
	if !v.problem.Broken || v.problem.Unfinished {
		return nil
	}
	failing, linked := smallestFailing(v.problem, v.trials)
	var units []int
	if v.problem.Loads != nil {
		units = overloaded(v.problem.Loads, len(failing), linked)
	} else {
		units = deltaDebug(v.bySize(failing), linked, 1)
	}
	if units == nil {
		return nil
	}
	r := v.request(Hunt, units)
	r.Alone = true
	return v.afford([]Request{r}, 0)
}

// overloaded returns the light units with the fewest heavy ones that pass the limit and are not known to link. It is
// nil if that takes as many heavy ones as are known to fail.
func overloaded(loads []float64, failing int, linked [][]bool) []int {
	heavy, light, enough := overload.Part(loads)
	for n := enough; n < failing; n++ {
		if units := slices.Concat(heavy[:n], light); !isHarmless(units, linked) {
			return units
		}
	}
	return nil
}

// brokenLink is the unit of the budget for a link that fails: the time that it took to do so. An overflow may be found
// before any output is written, so there it is at least the fitted time.
func brokenLink(p *Problem, fitted float64) float64 {
	if p.Loads == nil {
		return p.Scale
	}
	return max(p.Scale, fitted)
}
