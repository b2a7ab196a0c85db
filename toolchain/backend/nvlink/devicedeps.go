package nvlink

import (
	"cmp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// eachSymbol visits the device symbols of every loaded member.
func (l *Stage) eachSymbol(visit func(u int, c *code, symbol fatbin.Symbol)) {
	for _, s := range l.steps {
		for _, m := range s.members {
			for _, symbol := range s.codes[m].Symbols {
				visit(l.libraryOf[m], s.codes[m], symbol)
			}
		}
	}
}

// deviceSymbols gives what a member defines and uses in the steps that link it. It is nil if none does.
func deviceSymbols(codes ...*code) (all *stage.DeviceSymbols) {
	for _, c := range codes {
		if c == nil {
			continue
		}
		all = cmp.Or(all, &stage.DeviceSymbols{})
		all.Opaque = all.Opaque || c.opaque()
		for _, symbol := range c.Symbols {
			all.TakesAddress = all.TakesAddress || symbol.AddressTaken
			all.CallsIndirectly = all.CallsIndirectly || symbol.CallsIndirectly
			if !symbol.Defined {
				all.Needs = append(all.Needs, symbol.Name)
			} else if !symbol.Local {
				all.Defines = append(all.Defines, symbol.Name)
				if symbol.Class == fatbin.Global || symbol.Class == fatbin.Constant {
					all.Variables = append(all.Variables, symbol.Name)
				}
			}
		}
	}
	return all
}

// findDeviceDeps works out what binds each library to the device link.
func (l *Stage) findDeviceDeps() {
	graph := l.pinned.SetDeviceDeps(l.inventory.Names, func(m *inventory.Member) *stage.DeviceSymbols {
		var codes []*code
		for _, s := range l.steps {
			if _, loaded := l.libraryOf[m]; loaded {
				codes = append(codes, s.codes[m])
			}
		}
		return deviceSymbols(codes...)
	})
	for u, library := range l.pinned.Used {
		if library.DeviceDeps != nil && slices.ContainsFunc(graph[u].Undefined, isOfDeviceRuntime) {
			library.DeviceDeps.Inside = true
		}
	}
}

// isOfDeviceRuntime tells libcudadevrt.a's functions from those, such as vprintf, that the driver has.
func isOfDeviceRuntime(name string) bool {
	return strings.HasPrefix(name, "cuda") || strings.HasPrefix(name, "__cudaCDP")
}
