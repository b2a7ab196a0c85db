package device

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
)

// eachSymbol visits the device symbols of every loaded member.
func (l *Link) eachSymbol(visit func(u int, c *code, symbol fatbin.Symbol)) {
	for _, s := range l.steps {
		for _, m := range s.members {
			for _, symbol := range s.codes[m].Symbols {
				visit(l.unitOf[m], s.codes[m], symbol)
			}
		}
	}
}

// findTies works out what binds each unit to the device link.
func (l *Link) findTies() {
	units := l.pinned.Units
	ties := make([]phase.Ties, len(units))
	definers, variables := map[string][]int{}, map[string][]int{}
	var pointed, pointing []int
	l.eachSymbol(func(u int, _ *code, symbol fatbin.Symbol) {
		if symbol.Defined && !symbol.Local {
			definers[symbol.Name] = withUnit(definers[symbol.Name], u)
			if symbol.Class == fatbin.Global || symbol.Class == fatbin.Constant {
				variables[symbol.Name] = definers[symbol.Name]
			}
		}
		if symbol.AddressTaken {
			pointed = withUnit(pointed, u)
		}
		if symbol.CallsIndirectly {
			pointing = withUnit(pointing, u)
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
				use(units[u].Name, definer)
				ties[u].Uses = append(ties[u].Uses, text.Spell(units[definer].Name))
			}
		}
	})
	// Host code can name another member's device variable only under separate compilation.
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			for _, need := range m.Needs {
				for _, definer := range variables[l.inventory.Names[need.Number]] {
					if units[definer].Library == lib {
						ties[definer].Inside = true
					} else {
						use(lib.Name, definer)
					}
				}
			}
		}
	}
	closed := l.closedUnits()
	for u := range units {
		t := &ties[u]
		t.Users, t.Uses = distinct(t.Users), distinct(t.Uses)
		t.Pointers = (slices.Contains(pointed, u) && hasOther(pointing, u)) || (slices.Contains(pointing, u) && hasOther(pointed, u))
		t.Inside = t.Inside || (slices.Contains(pointed, u) && slices.Contains(pointing, u) && len(units[u].Loaded) > 1)
		t.Unsure = hasOther(closed, u)
		if !slices.Contains(closed, u) {
			units[u].Ties = t
		}
	}
}

// closedUnits lists those with device code whose symbols are not known.
func (l *Link) closedUnits() (closed []int) {
	for _, s := range l.steps {
		for _, m := range s.members {
			if s.codes[m].closed() {
				closed = withUnit(closed, l.unitOf[m])
			}
		}
	}
	return closed
}

// isOfDeviceRuntime tells libcudadevrt.a's functions from those, such as vprintf, that the driver has.
func isOfDeviceRuntime(name string) bool {
	return strings.HasPrefix(name, "cuda") || strings.HasPrefix(name, "__cudaCDP")
}

func withUnit(units []int, u int) []int {
	if slices.Contains(units, u) {
		return units
	}
	return append(units, u)
}

func hasOther(units []int, u int) bool {
	return slices.ContainsFunc(units, func(other int) bool { return other != u })
}

// distinct sorts names and drops repeats. It is never nil.
func distinct(names []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(names)))...)
}
