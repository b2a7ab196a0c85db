package phase

import (
	"cmp"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
)

// unstable marks the names into which nvcc or GCC puts a process id or a hash of a path.
var unstable = []string{"__cudaRegisterLinkedBinary", "__fatbinwrap", "_GLOBAL__N_", "_INTERNAL_", "__nv_static_", "tmpxft_", ".lto_priv", "$", ".c.", ".cc.", ".cpp."}

// NameHash hashes a symbol's name, or only its sort if the name changes with each build.
func NameHash(name string) uint64 {
	for _, mark := range unstable {
		if strings.Contains(name, mark) {
			return xxhash.Sum64String(mark)
		}
	}
	return xxhash.Sum64String(name)
}

// Mix hashes numbers in order.
func Mix(numbers ...uint64) uint64 {
	b := make([]byte, 0, 64)
	for _, n := range numbers {
		b = binary.LittleEndian.AppendUint64(b, n)
	}
	return xxhash.Sum64(b)
}

// Flags lists a command's options without those that only find and choose inputs, which differ
// between two build folders and come and go with libraries.
func Flags(l *cmdline.Line) []string {
	var flags []string
	for _, item := range l.Items {
		placement := slices.Contains([]string{
			"-L", "-library-path", "-I", "-isystem", "-rpath", "-rpath-link", "-start-lib", "-end-lib", "-whole-archive", "-no-whole-archive",
			"-u", "-undefined",
		}, item.Name)
		if item.Role != cmdline.Flag || placement || item.Name == "" {
			continue
		}
		// A secret must go while it is whole.
		words := link.Redact(item.Name, item.Value)
		flag := words[0]
		if item.Value = withoutFolder(words[1], l.Command.Dir); strings.Contains(item.Value, "/") {
			flag += "=" + filepath.Base(item.Value)
		} else if item.Value != "" {
			flag += "=" + item.Value
		}
		flags = append(flags, flag)
	}
	return flags
}

// withoutFolder puts a dot where a value's last path is the command's folder or one above it. The name
// of that folder would otherwise pass for a file's.
func withoutFolder(value, dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		at := strings.LastIndex(value, dir)
		if at < 0 {
			continue
		}
		if rest := strings.TrimPrefix(value[at+len(dir):], "/"); rest == "" || strings.ContainsRune(`=,:;"'`, rune(rest[0])) {
			return value[:at] + "/." + rest
		}
	}
	return value
}

// Largest keeps the largest few symbols, each name once.
func Largest(symbols []Sized) []Sized {
	const kept = 8
	slices.SortFunc(symbols, func(a, b Sized) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name)) })
	symbols = slices.Compact(symbols)
	return slices.Clone(symbols[:min(len(symbols), kept)])
}

// Groups gathers weights by the set of units that they belong to.
type Groups struct {
	index map[string]int
	list  []bisect.Group
}

// Add adds weight to the group of the units, which must be sorted.
func (g *Groups) Add(weight float64, units ...int) {
	var key []byte
	for _, u := range units {
		key = binary.AppendUvarint(key, uint64(u))
	}
	i, ok := g.index[string(key)]
	if !ok {
		if g.index == nil {
			g.index = map[string]int{}
		}
		i, g.index[string(key)], g.list = len(g.list), len(g.list), append(g.list, bisect.Group{Units: slices.Clone(units)})
	}
	g.list[i].Weight += weight
}

// Term returns the heaviest groups as a term, or nothing if there are none.
func (g *Groups) Term(name string, joint bool, expect float64) []bisect.Term {
	// Every fit evaluates each group on each trial, and the lightest change nothing.
	const most = 2000
	if len(g.list) == 0 {
		return nil
	}
	groups := slices.Clone(g.list)
	slices.SortStableFunc(groups, func(a, b bisect.Group) int { return cmp.Compare(b.Weight, a.Weight) })
	return []bisect.Term{{Name: name, Joint: joint, Groups: groups[:min(len(groups), most)], Expect: expect}}
}

// StartTerm is the cost that any unit with IR brings once: loading the optimiser.
func (p *Pinned) StartTerm() []bisect.Term {
	k := slices.IndexFunc(p.Features, func(f Feature) bool { return f.Name == IR })
	var holders []int
	for u, unit := range p.Units {
		if slices.ContainsFunc(unit.Facts, func(f Facts) bool { return f.Values[k] > 0 }) {
			holders = append(holders, u)
		}
	}
	var groups Groups
	if len(holders) > 1 {
		groups.Add(1, holders...)
	}
	return groups.Term(LTOStart, false, 0.02)
}
