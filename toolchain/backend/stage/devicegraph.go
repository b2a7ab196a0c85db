package stage

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// DeviceSymbols is what one member's device code defines and uses.
type DeviceSymbols struct {
	Defines, Needs []string
	// Variables lists those of Defines that host code can name.
	Variables []string
	// TakesAddress and CallsIndirectly are the two ends of a call through a pointer.
	TakesAddress, CallsIndirectly bool
	// Opaque says that the code cannot be read, so it may define and use anything.
	Opaque bool
}

// A DeviceGraph says which libraries share device symbols. It has a node for each, in their order.
type DeviceGraph []DeviceNode

// A DeviceNode is one library of a DeviceGraph.
type DeviceNode struct {
	// Uses lists the libraries whose symbols its device code needs, and HostUses those whose device variables its
	// host code names. Both are sorted, and have the library itself if one of its members needs another.
	Uses, HostUses []int
	// Undefined lists the device symbols that it needs and no library defines.
	Undefined []string
	// Each of these holds if it does for any member. linked says that the link takes some device code of it.
	takesAddress, callsIndirectly, opaque, linked bool
}

// NewDeviceGraph takes every member of each library, loaded or not, and the inventory's names. symbolsOf returns nil
// for a member of which the link takes no device code.
func NewDeviceGraph(libraries [][]*inventory.Member, names []string,
	symbolsOf func(*inventory.Member) *DeviceSymbols) DeviceGraph {
	g := make(DeviceGraph, len(libraries))
	definers, variables, needs := map[string][]int{}, map[string][]int{}, map[int][]string{}
	for u, members := range libraries {
		for _, m := range members {
			symbols := symbolsOf(m)
			if symbols == nil {
				continue
			}
			for _, name := range symbols.Defines {
				definers[name] = slices.Compact(append(definers[name], u))
			}
			for _, name := range symbols.Variables {
				variables[name] = slices.Compact(append(variables[name], u))
			}
			needs[u] = append(needs[u], symbols.Needs...)
			g[u].linked = true
			g[u].opaque = g[u].opaque || symbols.Opaque
			g[u].takesAddress = g[u].takesAddress || symbols.TakesAddress
			g[u].callsIndirectly = g[u].callsIndirectly || symbols.CallsIndirectly
		}
	}
	for u, members := range libraries {
		node := &g[u]
		for _, name := range needs[u] {
			switch {
			case definers[name] == nil:
				node.Undefined = append(node.Undefined, name)
			case slices.Contains(definers[name], u):
				node.Uses = append(node.Uses, u) // its own copy will do
			default:
				node.Uses = append(node.Uses, definers[name]...)
			}
		}
		// Only separate compilation lets host code name another member's device variable.
		for _, m := range members {
			for _, need := range m.Needs {
				node.HostUses = append(node.HostUses, variables[names[need.Number]]...)
			}
		}
		node.Uses, node.HostUses = lists.SortedSet(node.Uses), lists.SortedSet(node.HostUses)
	}
	return g
}

// mayCallAcross reports whether a call through a pointer may pass between two libraries, in either direction.
func (n DeviceNode) mayCallAcross(other DeviceNode) bool {
	return (n.callsIndirectly && other.takesAddress) || (n.takesAddress && other.callsIndirectly)
}

// Reach lists, for each library, the others that it uses or may use. It is the graph as a forecast saves it.
func (g DeviceGraph) Reach() [][]int {
	reach := make([][]int, len(g))
	for u, node := range g {
		used := slices.Concat(node.Uses, node.HostUses)
		for v, other := range g {
			if node.mayCallAcross(other) || (node.opaque && other.linked) {
				used = append(used, v)
			}
		}
		reach[u] = lists.SortedSet(slices.DeleteFunc(used, func(v int) bool { return v == u }))
	}
	return reach
}

// SetDeviceDeps gives each used library its DeviceDeps, unless its own code is opaque. The graph that it returns
// begins with those libraries.
func (p *Pinned) SetDeviceDeps(names []string, symbolsOf func(*inventory.Member) *DeviceSymbols) DeviceGraph {
	var libraries []string
	var members [][]*inventory.Member
	for _, lib := range p.All() {
		libraries = append(libraries, text.Spell(lib.Name))
		members = append(members, lib.Members)
	}
	g := NewDeviceGraph(members, names, symbolsOf)
	for u, node := range g[:len(p.Used)] {
		deps := &survey.DeviceDeps{Users: []string{}, Uses: []string{}}
		for v, other := range g {
			usesIt := has(other.Uses, u) || has(other.HostUses, u)
			if v == u {
				deps.Inside = usesIt || (node.mayCallAcross(node) && len(p.Used[u].Loaded) > 1)
				continue
			}
			if usesIt {
				deps.Users = append(deps.Users, libraries[v])
			}
			if has(node.Uses, v) {
				deps.Uses = append(deps.Uses, libraries[v])
			}
			deps.Pointers = deps.Pointers || node.mayCallAcross(other)
			deps.Unsure = deps.Unsure || other.opaque
		}
		slices.Sort(deps.Users)
		slices.Sort(deps.Uses)
		if !node.opaque {
			p.Used[u].DeviceDeps = deps
		}
	}
	return g
}

// has searches a sorted list.
func has(sorted []int, u int) bool {
	_, found := slices.BinarySearch(sorted, u)
	return found
}

// UndefinedOnDevice lists the device symbols that some libraries need, and that none of them defines.
func UndefinedOnDevice(libraries []PredictedLibrary, names []string,
	symbolsOf func(*inventory.Member) *DeviceSymbols) (symbols []string) {
	loaded := lists.Map(libraries, func(lib PredictedLibrary) []*inventory.Member { return lib.Loaded })
	for _, node := range NewDeviceGraph(loaded, names, symbolsOf) {
		symbols = append(symbols, node.Undefined...)
	}
	return symbols
}
