package contents

import (
	"cmp"
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/naming"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A group is the instances of one template in one library, or one other function.
type group struct {
	survey.Code
	symbols []string
	seconds map[string]float64
	// held has the symbols of each member, by its index.
	held map[int][]string
}

// A grouping gathers one library's functions.
type grouping struct {
	groups []*group
	byKey  map[string]*group
	known  map[string]bool
}

// add counts a symbol once, however many members hold it.
func (g *grouping) add(symbol string, member int) *group {
	key := cmp.Or(naming.TemplateKey(symbol), symbol)
	if g.byKey[key] == nil {
		g.byKey[key] = &group{held: map[int][]string{}, seconds: map[string]float64{}}
		g.groups = append(g.groups, g.byKey[key])
	}
	found := g.byKey[key]
	found.held[member] = append(found.held[member], symbol)
	if !g.known[symbol] {
		g.known[symbol] = true
		found.symbols = append(found.symbols, symbol)
	}
	return found
}

// addCode lists each library's costliest functions. The costliest libraries are the first to get their sources.
func (r *reader) addCode() {
	const maxGroups = 6
	traced := map[int][]survey.TracedFunction{}
	for _, f := range r.pinned.Traced {
		traced[f.Library] = append(traced[f.Library], f)
	}
	order := make([]int, len(r.predicted))
	for u := range order {
		order[u] = u
	}
	lists.SortLargestFirst(order, func(u int) float64 { return r.predicted[u] })
	for _, u := range order {
		g := &grouping{byKey: map[string]*group{}, known: map[string]bool{}}
		if r.linksFunctions {
			r.addDefinitions(g, u)
		}
		for _, f := range traced[u] {
			found := g.add(f.Symbol, f.Member)
			found.Seconds += f.Seconds
			found.seconds[f.Symbol] += f.Seconds
		}
		lists.SortLargestFirst(g.groups, func(g *group) int64 { return g.Bytes })
		lists.SortLargestFirst(g.groups, func(g *group) float64 { return g.Seconds })
		for _, costly := range lists.First(g.groups, maxGroups) {
			r.Libraries[u].Code = append(r.Libraries[u].Code, r.describeCode(u, costly))
		}
	}
}

// addDefinitions adds what the link works on. Where it compiles some members, the others hardly count beside those.
func (r *reader) addDefinitions(g *grouping, library int) {
	members := r.Libraries[library].Members
	compilesSome := slices.ContainsFunc(members, r.Compiles)
	for i, m := range r.pinned.Used[library].Loaded {
		if compilesSome && !r.Compiles(members[i]) {
			continue
		}
		for _, def := range r.linker.Definitions(m) {
			found := g.add(def.Symbol, i)
			found.Bytes += def.Bytes
			found.Kernel = found.Kernel || def.Kernel
		}
	}
}

func (r *reader) describeCode(library int, g *group) survey.Code {
	const maxRead, maxMembers = 32, 20
	code := g.Code
	code.Count = len(g.symbols)
	costliest := naming.Costliest(g.symbols, g.seconds)
	code.Name = naming.Label(lists.Map(sample(costliest, maxRead), naming.ReadFunction))
	members := slices.Sorted(maps.Keys(g.held))
	lists.SortLargestFirst(members, func(i int) int { return len(g.held[i]) })
	code.Holders = len(members)
	for _, i := range lists.First(members, maxMembers) {
		code.Members = append(code.Members, r.Libraries[library].Members[i].Name)
	}
	code.Source = text.Spell(r.source(r.pinned.Used[library].Loaded[members[0]], g.held[members[0]]...))
	return code
}
