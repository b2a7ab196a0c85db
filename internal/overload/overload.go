// Package overload says which units are to blame when a link passes a limit on size.
package overload

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A unit with under lightLoad of the whole is never blamed for an overflow. The reference that falls short is often
// in such a one, so the link may well need it in order to fail.
const lightLoad = 0.01

// Part gives the heavy units, heaviest first, and the light ones. enough is the fewest of the heavy that pass
// the limit beside the light; it is 0 if the light do so alone.
func Part(loads []float64) (heavy, light []int, enough int) {
	var sum float64
	whole := floats.Sum(loads)
	for u, load := range loads {
		if load >= lightLoad*whole {
			heavy = append(heavy, u)
		} else {
			light, sum = append(light, u), sum+load
		}
	}
	slices.SortStableFunc(heavy, func(a, b int) int { return cmp.Compare(loads[b], loads[a]) })
	for ; enough < len(heavy) && sum <= 1; enough++ {
		sum += loads[heavy[enough]]
	}
	return heavy, light, enough
}

// Causes gives the fewest heavy units that pass the limit beside the light ones, from each one's part of that limit.
func Causes(loads []float64) []int {
	heavy, _, enough := Part(loads)
	return heavy[:enough]
}
