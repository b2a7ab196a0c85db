package stage

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// A Resolver finds the archive members that links pull in, as a linker does: for each symbol that is needed and
// missing, the first member that defines it. It indexes each file once, so that a further link costs only as much
// as the members that it loads.
type Resolver struct {
	inventory *inventory.Inventory
	// mayLoad is nil if any member may be pulled in.
	mayLoad func(*inventory.Member) bool
	// definers is indexed by symbol, and files by a file's first member.
	definers [][]definer
	files    map[*inventory.Member]*indexedFile
	// round counts the links. A symbol is defined in the current one if its entry in defined equals round.
	round   int32
	defined []int32
}

type definer struct {
	member *inventory.Member
	file   *indexedFile
}

// An indexedFile records the last round whose link searched the file, and its library's position in that link.
type indexedFile struct {
	round, library int32
	definitions    int
}

// NewResolver returns one for any number of links over an inventory's files.
func NewResolver(v *inventory.Inventory) *Resolver {
	return &Resolver{inventory: v, files: map[*inventory.Member]*indexedFile{}}
}

// Resolve is for a single link, of which some members are known to be loaded. It adds the rest to loaded, and pulls
// in only those that mayLoad accepts, unless that is nil.
func Resolve(v *inventory.Inventory, libraries []*inventory.Library, entries []int32,
	loaded map[*inventory.Member]bool, mayLoad func(*inventory.Member) bool) {
	r := NewResolver(v)
	r.mayLoad = mayLoad
	predicted := make([]PredictedLibrary, len(libraries))
	for u, lib := range libraries {
		predicted[u] = PredictedLibrary{Library: lib, Loaded: inventory.Among(lib.Members, loaded)}
	}
	r.Resolve(predicted, entries)
	for _, lib := range predicted {
		for _, m := range lib.Loaded {
			loaded[m] = true
		}
	}
}

// Definitions counts the symbols that a file defines.
func (r *Resolver) Definitions(f *inventory.File) int { return r.index(f.Members).definitions }

// index enters the definitions of one file's members, unless it has already.
func (r *Resolver) index(members []*inventory.Member) *indexedFile {
	if file := r.files[members[0]]; file != nil {
		return file
	}
	file := &indexedFile{}
	r.files[members[0]] = file
	r.grow()
	for _, m := range members {
		if !m.IsShared && r.mayLoad != nil && !r.mayLoad(m) {
			continue
		}
		file.definitions += len(m.Defines)
		for _, s := range m.Defines {
			r.definers[s.Number] = append(r.definers[s.Number], definer{m, file})
		}
	}
	return file
}

// grow makes room for the symbols that the inventory has gained.
func (r *Resolver) grow() {
	gained := len(r.inventory.Names) - len(r.defined)
	r.definers = append(r.definers, make([][]definer, gained)...)
	r.defined = append(r.defined, make([]int32, gained)...)
}

// Resolve adds to each library's Loaded what the link forces in, and all that this and the entry points need.
func (r *Resolver) Resolve(libraries []PredictedLibrary, entries []int32) {
	r.round++
	r.grow()
	wanted := slices.Clone(entries)
	enter := func(m *inventory.Member) {
		// A shared library's symbols stay open, since an archive that comes before it has the first claim.
		if !m.IsShared {
			for _, s := range m.Defines {
				r.defined[s.Number] = r.round
			}
		}
		for _, s := range m.Needs {
			if !s.Weak && r.defined[s.Number] != r.round {
				wanted = append(wanted, s.Number)
			}
		}
	}
	for u, lib := range libraries {
		r.place(lib.Library, int32(u))
		if lib.Forced {
			libraries[u].Loaded = slices.Clone(lib.Members)
		}
		for _, m := range libraries[u].Loaded {
			enter(m)
		}
	}
	for i := 0; i < len(wanted); i++ {
		if r.defined[wanted[i]] == r.round {
			continue
		}
		r.defined[wanted[i]] = r.round
		if m, u := r.first(wanted[i]); m != nil && !m.IsShared {
			libraries[u].Loaded = append(libraries[u].Loaded, m)
			enter(m)
		}
	}
}

// place notes where a library stands in the current link, if that searches it.
func (r *Resolver) place(lib *inventory.Library, position int32) {
	if lib.Forced && lib.Kind() != inventory.KindShared {
		return
	}
	// Each object of a --start-lib block is a file of its own.
	perFile := 1
	if lib.File != nil {
		perFile = len(lib.Members)
	}
	for members := range slices.Chunk(lib.Members, perFile) {
		file := r.index(members)
		file.round, file.library = r.round, position
	}
}

// first finds the earliest member of the current link that defines a symbol.
func (r *Resolver) first(symbol int32) (m *inventory.Member, library int32) {
	for _, d := range r.definers[symbol] {
		if d.file.round == r.round && (m == nil || d.file.library < library) {
			m, library = d.member, d.file.library
		}
	}
	return m, library
}
