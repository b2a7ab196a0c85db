package ld

import (
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A graph is the references among the loaded members. Nodes are numbered by library, then
// by member; slices named for symbols are indexed by the inventory's numbers.
type graph struct {
	pinned *stage.Pinned
	nodes  []node
	// first is each library's first node, and libraryOf each loaded member's library.
	first     []int32
	libraryOf map[*inventory.Member]int
	// definer is the node whose definition wins, or -1, and definition is that one.
	definer    []int32
	definition []inventory.Symbol
	// needed counts the members that refer to a symbol.
	needed  []int32
	entries []int32
	// edges marks the __start_ and __stop_ symbols of sections that no member shows, as
	// happens when the section is still inside IR.
	edges map[int32]bool
	live  []byte
	// rooted says that the linker drops what nothing refers to.
	rooted bool
}

type node struct {
	*inventory.Member
	library, index int
	// out and in are edges without repeats. parent is the node before this one on a
	// shortest chain from the command, or -1.
	out, in  []int32
	parent   int32
	children []int32
}

func newGraph(pinned *stage.Pinned, symbols int) *graph {
	g := &graph{
		pinned: pinned, libraryOf: map[*inventory.Member]int{},
		definer: slices.Repeat([]int32{-1}, symbols), definition: make([]inventory.Symbol, symbols), needed: make([]int32, symbols),
	}
	for u, library := range pinned.Used {
		g.first = append(g.first, int32(len(g.nodes)))
		for i, m := range library.Loaded {
			for _, s := range m.Defines {
				if !library.Unneeded && g.wins(m, s) {
					g.definer[s.Number], g.definition[s.Number] = int32(len(g.nodes)), s
				}
			}
			g.nodes, g.libraryOf[m] = append(g.nodes, node{Member: m, library: u, index: i, parent: -1}), u
		}
	}
	lastFrom := slices.Repeat([]int32{-1}, len(g.nodes))
	for from := range int32(len(g.nodes)) {
		for _, s := range g.nodes[from].Needs {
			g.needed[s.Number]++
			if s.Kind == object.ThreadLocal {
				g.definition[s.Number].Kind = s.Kind
			}
			if to := g.definer[s.Number]; to >= 0 && !s.Weak && lastFrom[to] != from {
				lastFrom[to] = from
				g.nodes[from].out, g.nodes[to].in = append(g.nodes[from].out, to), append(g.nodes[to].in, from)
			}
		}
	}
	return g
}

// wins reports whether a member's definition replaces the one found so far. Any object's wins over
// a shared library's.
func (g *graph) wins(m *inventory.Member, s inventory.Symbol) bool {
	holder := g.definer[s.Number]
	switch {
	case holder < 0:
		return true
	case m.IsShared || int(holder) == len(g.nodes):
		return false
	}
	return g.nodes[holder].IsShared || (g.definition[s.Number].Weak && !s.Weak)
}

// addEntries has every trial define what a member needs.
func (g *graph) addEntries(m *inventory.Member) {
	for _, s := range m.Needs {
		g.entries = append(g.entries, s.Number)
	}
}

// trace finds the shortest chain of references to each member. Members that no chain
// reaches were pulled in by something that is no library, and count as roots.
func (g *graph) trace(names []string) {
	reached := make([]bool, len(g.nodes))
	spread := func(roots []int32) {
		for _, n := range roots {
			reached[n] = true
		}
		for queue := roots; len(queue) > 0; queue = queue[1:] {
			from := &g.nodes[queue[0]]
			for _, s := range from.Needs {
				if to := g.definer[s.Number]; to >= 0 && !s.Weak && !reached[to] {
					reached[to], g.nodes[to].parent = true, queue[0]
					from.children, queue = append(from.children, to), append(queue, to)
					facts := &g.pinned.Used[g.nodes[to].library].Facts[g.nodes[to].index]
					facts.From = &survey.Reference{Library: from.library, Member: from.index, Symbol: names[s.Number]}
				}
			}
		}
	}
	var roots []int32
	for n, node := range g.nodes {
		if g.pinned.Used[node.library].Forced {
			roots = append(roots, int32(n))
		}
	}
	for _, symbol := range g.entries {
		if n := g.definer[symbol]; n >= 0 && !slices.Contains(roots, n) {
			roots = append(roots, n)
		}
	}
	spread(roots)
	for n := range g.nodes {
		if !reached[n] {
			spread([]int32{int32(n)})
		}
	}
}

// exclusiveDeps finds, for each library, the members of others that only it pulls in, as fractions
// of their libraries by weight. Only members whose chain passes through the library can be such.
func (g *graph) exclusiveDeps(weight func(n *node) float64) [][]survey.ExclusiveDep {
	totals := make([]float64, len(g.pinned.Used))
	weights := make([]float64, len(g.nodes))
	for n := range g.nodes {
		weights[n] = weight(&g.nodes[n])
		totals[g.nodes[n].library] += weights[n]
	}
	drags := make([][]survey.ExclusiveDep, len(g.pinned.Used))
	cut := make([]bool, len(g.nodes))
	for u, library := range g.pinned.Used {
		var below, saved []int32
		for i := range int32(len(library.Loaded)) {
			below, cut[g.first[u]+i] = append(below, g.first[u]+i), true
		}
		for i := 0; i < len(below); i++ {
			for _, child := range g.nodes[below[i]].children {
				if !cut[child] {
					below, cut[child] = append(below, child), true
				}
			}
		}
		below = below[len(library.Loaded):]
		for _, n := range below {
			if slices.ContainsFunc(g.nodes[n].in, func(from int32) bool { return !cut[from] }) {
				saved, cut[n] = append(saved, n), false
			}
		}
		for i := 0; i < len(saved); i++ {
			for _, to := range g.nodes[saved[i]].out {
				if cut[to] && g.nodes[to].library != u {
					saved, cut[to] = append(saved, to), false
				}
			}
		}
		dragged := map[int]survey.ExclusiveDep{}
		for _, n := range below {
			if other := g.nodes[n].library; cut[n] {
				d := dragged[other]
				dragged[other] = survey.ExclusiveDep{
					Library: other, Fraction: d.Fraction + weights[n]/totals[other],
					Members: append(d.Members, g.nodes[n].Name),
				}
			}
			cut[n] = false
		}
		clear(cut[g.first[u] : int(g.first[u])+len(library.Loaded)])
		for _, other := range slices.Sorted(maps.Keys(dragged)) {
			drags[u] = append(drags[u], dragged[other])
		}
	}
	return drags
}

// sharedCopies weighs the weak definitions that several libraries hold: the linker keeps
// one copy, and pays less for the others.
func (g *graph) sharedCopies() []survey.Term {
	// A copy costs about as much in symbols and sections as this many bytes do.
	const bytesPerCopy = 2000
	holders := make([][]int, len(g.definer))
	for _, node := range g.nodes {
		for _, s := range node.Defines {
			if h := holders[s.Number]; s.Weak && !node.IsShared && (len(h) == 0 || h[len(h)-1] != node.library) {
				holders[s.Number] = append(h, node.library)
			}
		}
	}
	var groups stage.Groups
	var shared, defined float64
	for symbol, libraries := range holders {
		if n := g.definer[symbol]; n >= 0 && !g.nodes[n].IsShared {
			defined++
		}
		if len(libraries) > 1 {
			shared++
			groups.Add(bytesPerCopy+float64(g.definition[symbol].Size), libraries...)
		}
	}
	return groups.Term(survey.SharedCopies, false, 0.3*shared/defined)
}
