package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
)

const (
	// Parts of a link do not all speed up alike on another machine.
	partsError = 0.05
	// An empty link is mostly the starting of programs, which says less of a machine.
	emptyError = 0.2
)

// An EarlierRun is what a saved run offers for relating its machine's speed to this one's.
type EarlierRun struct {
	// Trials holds those of its trials that can be linked again, with their units as they are numbered
	// now and their times corrected for drift.
	Trials []bisect.Trial
	// Seconds, Fixed and Noise are those of its answer.
	Seconds, Fixed bisect.Estimate
	Noise          float64
}

// ByEmptyLink is this machine's time for one of the run's seconds, judged by the empty link alone.
// timeHere gives the time of a link of some units, here and now.
func (r EarlierRun) ByEmptyLink(timeHere func(units []int) Sum) Sum {
	ratio := timeHere([]int{}).Times(1 / r.Fixed.Value)
	return ratio.WithSystematicError(math.Hypot(emptyError, r.Fixed.RelativeError()))
}

// BySubsets is like ByEmptyLink, and judges by the run's longest subsets that are still small.
// It is nil if there is none.
func (r EarlierRun) BySubsets(timeHere func(units []int) Sum) (ratio Sum) {
	const maxAnchors = 2
	subsets := r.subsets()
	slices.SortStableFunc(subsets, func(a, b subset) int { return cmp.Compare(r.worth(b), r.worth(a)) })
	subsets = subsets[:min(len(subsets), maxAnchors)]
	for _, s := range subsets {
		part := timeHere(s.units).Times(1 / Typical(s.seconds).Value / float64(len(subsets)))
		noise := r.Noise / math.Sqrt(float64(len(s.seconds)))
		ratio = append(ratio, part.WithSystematicError(math.Hypot(partsError, noise))...)
	}
	return ratio
}

// A subset is some units with every time that the earlier run took of them.
type subset struct {
	units   []int
	seconds []float64
}

func (r EarlierRun) subsets() (subsets []subset) {
	for _, t := range r.Trials {
		if !t.Timed() || t.Imported || t.Purpose == bisect.Real || t.Within != nil || len(t.Units) == 0 {
			continue
		}
		i := slices.IndexFunc(subsets, func(s subset) bool { return slices.Equal(s.units, t.Units) })
		if i < 0 {
			i = len(subsets)
			subsets = append(subsets, subset{units: t.Units})
		}
		subsets[i].seconds = append(subsets[i].seconds, t.QuietSeconds())
	}
	return subsets
}

// worth rises with a subset's length, since a long link shows the machine best, until it costs too
// much of a full link.
func (r EarlierRun) worth(s subset) float64 {
	const bestPart = 0.35
	part := Typical(s.seconds).Value / r.Seconds.Value
	return min(part, square(bestPart)/part) * math.Sqrt(float64(len(s.seconds)))
}
