package ld

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// offers is one index of the symbols of every archive and shared library of a build. With it, resolving a link
// costs only as much as the members that it loads.
type offers struct {
	// bySymbol lists the members that define each symbol.
	bySymbol [][]offer
	// symbols counts the definitions of each file that has been added.
	symbols map[*inventory.File]int
	// numbers is by the first member of a file, which a library's members lead back to.
	numbers map[*inventory.Member]int32
	// round counts the links resolved. A symbol is defined in this link if its entry in defined is round.
	round   int32
	defined []int32
	places  []place
}

type offer struct {
	member *inventory.Member
	file   int32
}

// A place is where a file stands among the libraries of the link of some round.
type place struct{ round, library int32 }

func newOffers() *offers {
	return &offers{symbols: map[*inventory.File]int{}, numbers: map[*inventory.Member]int32{}}
}

// add indexes a file, if its members may be loaded on demand. It returns how many symbols it defines.
func (o *offers) add(file *inventory.File, onDemand bool) int {
	if count, known := o.symbols[file]; known || !onDemand {
		return count
	}
	number := int32(len(o.places))
	o.places, o.numbers[file.Members[0]] = append(o.places, place{}), number
	var count int
	for _, m := range file.Members {
		count += len(m.Defines)
		for _, s := range m.Defines {
			o.bySymbol = atLeast(o.bySymbol, int(s.Number)+1)
			o.bySymbol[s.Number] = append(o.bySymbol[s.Number], offer{m, number})
		}
	}
	o.symbols[file] = count
	return count
}

func atLeast[T any](list []T, length int) []T {
	return append(list, make([]T, max(length-len(list), 0))...)
}

// resolve fills in what a link loads: all that is forced, and for each symbol that is then missing, the
// first member that defines it.
func (o *offers) resolve(libraries []stage.PredictedLibrary, entries []int32, symbols int) {
	o.round++
	o.bySymbol, o.defined = atLeast(o.bySymbol, symbols), atLeast(o.defined, symbols)
	wanted := slices.Clone(entries)
	load := func(library int32, m *inventory.Member) {
		libraries[library].Loaded = append(libraries[library].Loaded, m)
		// An archive that comes before a shared library has the first claim, so the latter only makes offers.
		for i := 0; i < len(m.Defines) && !m.IsShared; i++ {
			o.defined[m.Defines[i].Number] = o.round
		}
		for _, s := range m.Needs {
			if !s.Weak && o.defined[s.Number] != o.round {
				wanted = append(wanted, s.Number)
			}
		}
	}
	for u, lib := range libraries {
		o.place(lib.Library, int32(u))
		for i := 0; i < len(lib.Members) && lib.Forced; i++ {
			load(int32(u), lib.Members[i])
		}
	}
	for i := 0; i < len(wanted); i++ {
		if o.defined[wanted[i]] == o.round {
			continue
		}
		o.defined[wanted[i]] = o.round
		if m, library := o.first(wanted[i]); m != nil && !m.IsShared {
			load(library, m)
		}
	}
}

// place notes where a library's files stand in this round's link.
func (o *offers) place(lib *inventory.Library, position int32) {
	firsts := lib.Members
	if lib.File != nil {
		firsts = firsts[:1]
	}
	for _, m := range firsts {
		if number, indexed := o.numbers[m]; indexed {
			o.places[number] = place{o.round, position}
		}
	}
}

// first finds the earliest member of this round's link that defines a symbol.
func (o *offers) first(symbol int32) (m *inventory.Member, library int32) {
	for _, candidate := range o.bySymbol[symbol] {
		if at := o.places[candidate.file]; at.round == o.round && (m == nil || at.library < library) {
			m, library = candidate.member, at.library
		}
	}
	return m, library
}
