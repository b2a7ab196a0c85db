package bisect

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// A ladder holds the random subsets of an Unfinished link against what their units take in the partition. It needs no
// cost model. That would take a few subsets for stalls, where each is ten times slower than the sum of its parts.
type ladder struct {
	exponent Estimate
	// largest is the subset with the most units.
	largest Trial
	// apart is what all units would take in the partition, if they are like those of the subsets.
	apart float64
}

// steepLadder is nil unless the subsets grow firmly faster than their size, and none has had all units.
func steepLadder(p *Problem, trials []Trial) *ladder {
	// Two random subsets of one size differ by this much, as a logarithm. No law holds better than minError.
	const spread, minError, errors = 0.35, 0.08, 2
	timed := lists.Where(trials, Trial.Timed)
	if !p.Unfinished || len(timed) == 0 || slices.ContainsFunc(timed, p.isFullLink) {
		return nil
	}
	empty := slices.Min(lists.Map(timed, func(t Trial) float64 { return t.Seconds }))
	seconds, groupSize := apart(p, timed, empty)
	var l ladder
	var squares, products float64
	for _, t := range lists.Where(timed, func(t Trial) bool { return t.Purpose == Growth }) {
		if slices.ContainsFunc(t.Units, func(u int) bool { return groupSize[u] == 0 }) {
			continue
		}
		groups := lists.Sum(t.Units, func(u int) float64 { return 1 / groupSize[u] })
		sum := empty + lists.Sum(t.Units, func(u int) float64 { return seconds[u] })
		step := math.Log(max(groups, 1))
		squares, products = squares+step*step, products+step*math.Log(t.Seconds/sum)
		if len(t.Units) > len(l.largest.Units) {
			l.largest, l.apart = t, sum*float64(p.Units)/float64(len(t.Units))
		}
	}
	if squares == 0 {
		return nil
	}
	value, margin := 1+products/squares, errors*math.Hypot(spread/math.Sqrt(squares), minError)
	if l.exponent = (Estimate{Value: value, Low: value - margin, High: value + margin}); l.exponent.Low < maxNLogN {
		return nil
	}
	return &l
}

// apart gives each unit an equal part of its group in the partition, and that group's size. Both are 0 if it had none.
func apart(p *Problem, timed []Trial, empty float64) (seconds, groupSize []float64) {
	seconds, groupSize = make([]float64, p.Units), make([]float64, p.Units)
	for _, t := range lists.Where(timed, func(t Trial) bool { return t.Purpose == Partition }) {
		for _, u := range t.Asked() {
			groupSize[u] = float64(len(t.Asked()))
			seconds[u] = (t.Seconds - empty) / groupSize[u]
		}
	}
	return seconds, groupSize
}

// secondsOf estimates a random subset of so many units.
func (l *ladder) secondsOf(units int) float64 { return l.scaled(units, l.exponent.Value) }

// atLeast is a low estimate of the same. The largest subset may have been a slow one of its size.
func (l *ladder) atLeast(units int) float64 {
	const caution = 0.7
	return caution * l.scaled(units, l.exponent.Low)
}

func (l *ladder) scaled(units int, exponent float64) float64 {
	return l.largest.Seconds * math.Pow(float64(units)/float64(len(l.largest.Units)), exponent)
}
