package offload

import (
	"debug/elf"

	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// deviceSymbols gives what the code defines and uses. Calls through pointers show only in a link's output.
func (c *code) deviceSymbols() *stage.DeviceSymbols {
	all := &stage.DeviceSymbols{Opaque: !c.readable}
	for _, s := range c.Globals {
		if !s.Defined {
			all.Needs = append(all.Needs, s.Name)
			continue
		}
		all.Defines = append(all.Defines, s.Name)
		if s.Kind == object.Data && c.IsIR && s.Visibility != elf.STV_HIDDEN {
			all.Variables = append(all.Variables, s.Name)
		}
	}
	return all
}

// findDeviceDeps works out what binds each library to the device link.
func (l *Stage) findDeviceDeps() {
	graph := l.pinned.SetDeviceDeps(l.inventory.Names, func(m *inventory.Member) *stage.DeviceSymbols {
		if _, loaded := l.libraryOf[m]; !loaded {
			return nil
		}
		return l.codes[m].deviceSymbols()
	})
	allReadable := l.unreadable() == 0
	for u := range l.pinned.Used {
		library := &l.pinned.Used[u]
		l.needs = append(l.needs, graph[u].Uses)
		// Trials of a library's members are comparable only if no other library has to join them.
		library.Indivisible = len(graph[u].Uses) > 0 && !l.hasStubs()
		if !allReadable {
			library.DeviceDeps = nil
			continue
		}
		library.DeviceDeps.Pointers = !l.observed.CallsByName
		// Only HIP has a way to compile device code that needs no link.
		library.DeviceDeps.Unsure = !explain.IsHIP(l.pinned.Mode)
	}
}

// unreadable counts the loaded members whose device code cannot be read.
func (l *Stage) unreadable() (count int) {
	for _, m := range l.members {
		if !l.codes[m].readable {
			count++
		}
	}
	return count
}
