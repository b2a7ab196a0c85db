package survey

import (
	"slices"
	"strings"
)

// Repairs is what one trial needs beyond its subset in order to link. Each is a kind, and for
// most kinds a symbol after it. Saved trials carry them.
type Repairs []string

// The kinds of repair.
const (
	// Stub defines a symbol that no member was seen to need.
	Stub = "stub "
	// ThreadLocalStub makes a symbol's stub thread-local.
	ThreadLocalStub = "thread-local stub "
	// NoStub withdraws a stub that the linker refused.
	NoStub = "no stub "
	// NoChecks has the linker write its output whatever it finds wrong with the program as a whole.
	NoChecks = "no checks"
)

// Symbols lists those of one kind of repair.
func (r Repairs) Symbols(kind string) (names []string) {
	for _, repair := range r {
		if name, ok := strings.CutPrefix(repair, kind); ok {
			names = append(names, name)
		}
	}
	return names
}

// With adds one kind of repair for a symbol. The result is sorted, and has no repeats.
func (r Repairs) With(kind, name string) Repairs {
	r = append(slices.Clone(r), kind+name)
	slices.Sort(r)
	return slices.Compact(r)
}
