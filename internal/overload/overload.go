// Package overload says which units are to blame when a link passes a limit on size.
package overload

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A unit with under lightLoad of the total is never blamed for an overflow. Such a unit often holds the relocation
// that is out of range, so the link may need it in order to fail.
const lightLoad = 0.01

// Part gives the heavy units, heaviest first, and the light ones. Each load is a fraction of the limit. enough is
// how many of the heavy ones it takes to pass the limit beside the light ones; it is 0 if those do so alone.
func Part(loads []float64) (heavy, light []int, enough int) {
	var sum float64
	total := floats.Sum(loads)
	for u, load := range loads {
		if load >= lightLoad*total {
			heavy = append(heavy, u)
		} else {
			light = append(light, u)
			sum += load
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
