package nvlink

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/survey"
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

// findDeviceDeps works out what binds each library to the device link.
func (l *Stage) findDeviceDeps() {
	libraries := l.pinned.Used
	ties := make([]survey.DeviceDeps, len(libraries))
	definers, variables := map[string][]int{}, map[string][]int{}
	var pointed, pointing []int
	l.eachSymbol(func(u int, _ *code, symbol fatbin.Symbol) {
		if symbol.Defined && !symbol.Local {
			definers[symbol.Name] = withLibrary(definers[symbol.Name], u)
			if symbol.Class == fatbin.Global || symbol.Class == fatbin.Constant {
				variables[symbol.Name] = definers[symbol.Name]
			}
		}
		if symbol.AddressTaken {
			pointed = withLibrary(pointed, u)
		}
		if symbol.CallsIndirectly {
			pointing = withLibrary(pointing, u)
		}
	})
	use := func(user string, definer int) { ties[definer].Users = append(ties[definer].Users, text.Spell(user)) }
	l.eachSymbol(func(u int, _ *code, symbol fatbin.Symbol) {
		switch holders := definers[symbol.Name]; {
		case symbol.Defined:
		case slices.Contains(holders, u) || (holders == nil && isOfDeviceRuntime(symbol.Name)):
			ties[u].Inside = true
		default:
			for _, definer := range holders {
				use(libraries[u].Name, definer)
				ties[u].Uses = append(ties[u].Uses, text.Spell(libraries[definer].Name))
			}
		}
	})
	// Host code can name another member's device variable only under separate compilation.
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			for _, need := range m.Needs {
				for _, definer := range variables[l.inventory.Names[need.Number]] {
					if libraries[definer].Library == lib {
						ties[definer].Inside = true
					} else {
						use(lib.Name, definer)
					}
				}
			}
		}
	}
	closed := l.closedLibraries()
	for u := range libraries {
		t := &ties[u]
		t.Users, t.Uses = distinct(t.Users), distinct(t.Uses)
		t.Pointers = (slices.Contains(pointed, u) && hasOther(pointing, u)) || (slices.Contains(pointing, u) && hasOther(pointed, u))
		t.Inside = t.Inside || (slices.Contains(pointed, u) && slices.Contains(pointing, u) && len(libraries[u].Loaded) > 1)
		t.Unsure = hasOther(closed, u)
		if !slices.Contains(closed, u) {
			libraries[u].DeviceDeps = t
		}
	}
}

// closedLibraries lists those with device code whose symbols are not known.
func (l *Stage) closedLibraries() (closed []int) {
	for _, s := range l.steps {
		for _, m := range s.members {
			if s.codes[m].closed() {
				closed = withLibrary(closed, l.libraryOf[m])
			}
		}
	}
	return closed
}

// isOfDeviceRuntime tells libcudadevrt.a's functions from those, such as vprintf, that the driver has.
func isOfDeviceRuntime(name string) bool {
	return strings.HasPrefix(name, "cuda") || strings.HasPrefix(name, "__cudaCDP")
}

func withLibrary(libraries []int, u int) []int {
	if slices.Contains(libraries, u) {
		return libraries
	}
	return append(libraries, u)
}

func hasOther(libraries []int, u int) bool {
	return slices.ContainsFunc(libraries, func(other int) bool { return other != u })
}

// distinct sorts names and drops repeats. It is never nil.
func distinct(names []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(names)))...)
}
