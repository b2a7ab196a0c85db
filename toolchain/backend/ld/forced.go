package ld

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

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
