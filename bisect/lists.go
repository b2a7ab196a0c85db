package bisect

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// Operations on lists of units and of trials. None changes its arguments.

// difference lists the units of a that are not in b.
func difference(a, b []int) []int {
	return lists.Where(a, func(u int) bool { return !slices.Contains(b, u) })
}

// containsAny reports whether any of the wanted units is among the others.
func containsAny(units, wanted []int) bool {
	return slices.ContainsFunc(wanted, func(u int) bool { return slices.Contains(units, u) })
}

// ranked sorts units by their values, largest first. Ties keep their order.
func ranked(units []int, values []float64) []int {
	units = slices.Clone(units)
	slices.SortStableFunc(units, func(a, b int) int { return descending(values[a], values[b]) })
	return units
}

func descending(a, b float64) int { return cmp.Compare(b, a) }

// deal gives each item in turn to the part with the least weight so far.
func deal[T any](items []T, parts int, weight func(T) float64) [][]T {
	dealt, load := make([][]T, parts), make([]float64, parts)
	for _, item := range items {
		lightest := floats.MinIdx(load)
		dealt[lightest] = append(dealt[lightest], item)
		load[lightest] += weight(item)
	}
	return dealt
}
