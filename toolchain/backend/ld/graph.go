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
		definer:    slices.Repeat([]int32{-1}, symbols),
		definition: make([]inventory.Symbol, symbols), needed: make([]int32, symbols),
	}
	for u, library := range pinned.Used {
		g.first = append(g.first, int32(len(g.nodes)))
		for i, m := range library.Loaded {
			for _, s := range m.Defines {
				if !library.Unneeded && g.wins(m, s) {
					g.definer[s.Number], g.definition[s.Number] = int32(len(g.nodes)), s
				}
			}
			g.nodes = append(g.nodes, node{Member: m, library: u, index: i, parent: -1})
			g.libraryOf[m] = u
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
				g.nodes[from].out = append(g.nodes[from].out, to)
				g.nodes[to].in = append(g.nodes[to].in, from)
			}
		}
	}
	return g
}

func (g *graph) facts(n int32) *survey.Member {
	return &g.pinned.Used[g.nodes[n].library].Facts[g.nodes[n].index]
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
					reached[to] = true
					g.nodes[to].parent = queue[0]
					from.children = append(from.children, to)
					queue = append(queue, to)
					reference := survey.Reference{Library: from.library, Member: from.index, Symbol: names[s.Number]}
					g.facts(to).From = &reference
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

// findExclusiveDeps gives each library the members of others that only it pulls in, as fractions of their
// libraries' predicted times.
func (g *graph) findExclusiveDeps() {
	totals := make([]float64, len(g.pinned.Used))
	weights := make([]float64, len(g.nodes))
	for n, node := range g.nodes {
		weights[n] = features.Predict(g.facts(int32(n)).Values)
		totals[node.library] += weights[n]
	}
	cut := make([]bool, len(g.nodes))
	for u := range g.pinned.Used {
		deps := map[int]survey.ExclusiveDep{}
		for _, n := range g.onlyThrough(u, cut) {
			other := g.nodes[n].library
			dep := deps[other]
			dep.Library = other
			dep.Fraction += weights[n] / totals[other]
			dep.Members = append(dep.Members, g.nodes[n].Name)
			deps[other] = dep
		}
		for _, other := range slices.Sorted(maps.Keys(deps)) {
			g.pinned.Used[u].ExclusiveDeps = append(g.pinned.Used[u].ExclusiveDeps, deps[other])
		}
	}
}

// onlyThrough lists the nodes of other libraries that nothing would reach without one. cut is scratch space, all
// false before and after.
func (g *graph) onlyThrough(library int, cut []bool) (exclusive []int32) {
	// The candidates are the library's own nodes, and those whose shortest chain passes through them.
	own := len(g.pinned.Used[library].Loaded)
	var candidates, saved []int32
	mark := func(list *[]int32, n int32, isCut bool) {
		*list = append(*list, n)
		cut[n] = isCut
	}
	for i := range int32(own) {
		mark(&candidates, g.first[library]+i, true)
	}
	for i := 0; i < len(candidates); i++ {
		for _, child := range g.nodes[candidates[i]].children {
			if !cut[child] {
				mark(&candidates, child, true)
			}
		}
	}
	// A reference from outside them saves a candidate, and all that it reaches.
	for _, n := range candidates[own:] {
		if slices.ContainsFunc(g.nodes[n].in, func(from int32) bool { return !cut[from] }) {
			mark(&saved, n, false)
		}
	}
	for i := 0; i < len(saved); i++ {
		for _, to := range g.nodes[saved[i]].out {
			if cut[to] && g.nodes[to].library != library {
				mark(&saved, to, false)
			}
		}
	}
	for i, n := range candidates {
		if cut[n] && i >= own {
			exclusive = append(exclusive, n)
		}
		cut[n] = false
	}
	return exclusive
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

// markForced marks the members that nothing needs: those that would not be loaded without their
// archive's --whole-archive, or without the device link, which refers to every module in it.
func (g *graph) markForced() {
	libraries := g.pinned.Used
	mark := func(reached []bool, from, to int) {
		for n := from; n < to; n++ {
			if node := g.nodes[n]; !reached[n] && libraries[node.library].Kind() == inventory.KindArchive {
				libraries[node.library].Facts[node.index].Forced = true
			}
		}
	}
	mark(g.reachWithout(func(u int) bool { return libraries[u].DeviceLink }), 0, len(g.nodes))
	for u, library := range libraries {
		if library.Forced && library.Kind() == inventory.KindArchive {
			first := int(g.first[u])
			mark(g.reachWithout(func(other int) bool { return other == u }), first, first+len(library.Loaded))
		}
	}
}

// reachWithout marks the members that the link would load if it did not force some libraries in. A lifted
// device link is gone altogether, though members need it for their own registration.
func (g *graph) reachWithout(lifted func(library int) bool) []bool {
	libraries := g.pinned.Used
	var queue []int32
	for n, node := range g.nodes {
		// A member that no chain explains was pulled in by something which is no library.
		unexplained := node.parent < 0 && !libraries[node.library].Forced
		if (libraries[node.library].Forced || unexplained) && !lifted(node.library) {
			queue = append(queue, int32(n))
		}
	}
	for _, symbol := range g.entries {
		queue = append(queue, g.definer[symbol])
	}
	queue = slices.DeleteFunc(queue, func(n int32) bool { return n < 0 })
	reached := make([]bool, len(g.nodes))
	for ; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		library := g.nodes[n].library
		if reached[n] || (libraries[library].DeviceLink && lifted(library)) {
			continue
		}
		reached[n] = true
		queue = append(queue, g.nodes[n].out...)
	}
	return reached
}
