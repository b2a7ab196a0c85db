package host

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
)

// markForced marks the members that nothing needs: those that would not be loaded without their
// archive's --whole-archive, or without the device link, which refers to every module in it.
func (g *graph) markForced() {
	units := g.pinned.Units
	mark := func(reached []bool, from, to int) {
		for n := from; n < to; n++ {
			if node := g.nodes[n]; !reached[n] && units[node.unit].Kind() == inventory.KindArchive {
				units[node.unit].Facts[node.index].Forced = true
			}
		}
	}
	mark(g.reachWithout(func(u int) bool { return units[u].DeviceLink }), 0, len(g.nodes))
	for u, unit := range units {
		if unit.Forced && unit.Kind() == inventory.KindArchive {
			first := int(g.first[u])
			mark(g.reachWithout(func(other int) bool { return other == u }), first, first+len(unit.Loaded))
		}
	}
}

// reachWithout marks the members that the link would load if it did not force some units in. A lifted
// device link is gone altogether, though members need it for their own registration.
func (g *graph) reachWithout(lifted func(unit int) bool) []bool {
	units := g.pinned.Units
	var queue []int32
	for n, node := range g.nodes {
		// A member that no chain explains was pulled in by something which is no library.
		unexplained := node.parent < 0 && !units[node.unit].Forced
		if (units[node.unit].Forced || unexplained) && !lifted(node.unit) {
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
		unit := g.nodes[n].unit
		if reached[n] || (units[unit].DeviceLink && lifted(unit)) {
			continue
		}
		reached[n] = true
		queue = append(queue, g.nodes[n].out...)
	}
	return reached
}
