package survey

import (
	"maps"
	"slices"
)

// Valid reports whether a description that was read from a file is consistent.
func (d *Description) Valid() bool {
	used := d.Used()
	if slices.ContainsFunc(d.libraryIndexes(), func(i int) bool { return i < 0 || i >= used }) {
		return false
	}
	for _, f := range d.Traced {
		if f.Library >= used || (f.Library >= 0 && (f.Member < 0 || f.Member >= len(d.Libraries[f.Library].Members))) {
			return false
		}
	}
	for _, lib := range d.Libraries {
		for _, m := range lib.Members {
			if len(m.Values) != len(d.Features) {
				return false
			}
			if from := m.From; from != nil && (from.Member < 0 || from.Member >= len(d.Libraries[from.Library].Members)) {
				return false
			}
		}
	}
	return true
}

// libraryIndexes lists every place at which the description refers to a used library.
func (d *Description) libraryIndexes() []int {
	indexes := slices.Clone(d.Suspects)
	for _, term := range d.Terms {
		for _, g := range term.Groups {
			indexes = append(indexes, g.Libraries...)
		}
	}
	for _, test := range d.Tests {
		indexes = append(indexes, test.Library)
	}
	for _, lib := range d.Libraries {
		indexes = slices.AppendSeq(indexes, maps.Keys(lib.SmallExclusiveDeps))
		for _, drag := range lib.ExclusiveDeps {
			indexes = append(indexes, drag.Library)
		}
		for _, m := range lib.Members {
			if m.From != nil {
				indexes = append(indexes, m.From.Library)
			}
		}
	}
	return indexes
}
