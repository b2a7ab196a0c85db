// Package lists selects, converts and ranks the entries of slices, where package slices has no function for it.
package lists

import (
	"cmp"
	"slices"
)

// First is a list's first n entries, or all if it has fewer.
func First[T any](list []T, n int) []T { return list[:min(len(list), n)] }

// Find points to the first entry that matches, or is nil.
func Find[T any](list []T, matches func(T) bool) *T {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return &list[i]
	}
	return nil
}

// Where copies the entries that meet a condition.
func Where[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(entry T) bool { return !keep(entry) })
}

// Map converts every entry. It gives nil for an empty list.
func Map[T, U any](list []T, convert func(T) U) (converted []U) {
	for _, entry := range list {
		converted = append(converted, convert(entry))
	}
	return converted
}

// Sum adds up an amount of each entry, in their order.
func Sum[T any, N int | int64 | float64](list []T, amount func(T) N) (sum N) {
	for _, entry := range list {
		sum += amount(entry)
	}
	return sum
}

// SortLargestFirst keeps the order of entries that have the same amount.
func SortLargestFirst[T any, N cmp.Ordered](list []T, amount func(T) N) {
	slices.SortStableFunc(list, func(a, b T) int { return cmp.Compare(amount(b), amount(a)) })
}

// SortedSet copies each distinct entry once, in ascending order.
func SortedSet[T cmp.Ordered](list []T) []T {
	// The copy frees the room that the repeats took.
	return slices.Clone(slices.Compact(slices.Sorted(slices.Values(list))))
}

// AppendNew appends the entries that a list does not have yet.
func AppendNew[T comparable](list []T, entries ...T) []T {
	for _, entry := range entries {
		if !slices.Contains(list, entry) {
			list = append(list, entry)
		}
	}
	return list
}
