package report

import "slices"

// firstOf is a list's first n entries, or all if it has fewer.
func firstOf[T any](list []T, n int) []T { return list[:min(len(list), n)] }

// where copies the entries of a list that meet a condition.
func where[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(entry T) bool { return !keep(entry) })
}

// each converts every entry of a list.
func each[T, U any](list []T, convert func(T) U) (converted []U) {
	for _, entry := range list {
		converted = append(converted, convert(entry))
	}
	return converted
}

func sumOf[T any, N int | int64 | float64](list []T, amount func(T) N) (sum N) {
	for _, entry := range list {
		sum += amount(entry)
	}
	return sum
}
