package device

import (
	"regexp"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
)

var (
	undefined = regexp.MustCompile(`Undefined reference to '([^']+)'`)
	refused   = regexp.MustCompile(`(?:match for|Multiple definition of|Linking globals named) '([^']+)'`)
)

// Repair withdraws the stubs that nvlink refused, and adds the units that define what it missed.
// The fit takes out the cost of what was added.
func (l *Link) Repair(failed phase.Subset, words string) (phase.Subset, bool) {
	repaired := failed
	for _, m := range refused.FindAllStringSubmatch(words, -1) {
		repaired.Repairs = repaired.Repairs.With(phase.NoStub, m[1])
	}
	missing := repaired.Repairs.Symbols(phase.NoStub)
	for _, m := range undefined.FindAllStringSubmatch(words, -1) {
		missing = append(missing, m[1])
	}
	definers := l.definers()
	for _, name := range missing {
		if u, known := definers[name]; known {
			repaired.Picks = l.adding(repaired.Picks, u)
		}
	}
	repaired.Picks = l.Complete(repaired.Picks)
	return repaired, len(repaired.Repairs) > len(failed.Repairs) || len(repaired.Picks) > len(failed.Picks)
}

// definers maps each global device symbol to its unit. Where a member's device code cannot be
// read, its host code still has a symbol for each function and kernel.
func (l *Link) definers() map[string]int {
	definers := map[string]int{}
	for _, s := range l.steps {
		for _, m := range s.members {
			if s.codes[m].Symbols == nil {
				for _, symbol := range m.Defines {
					definers[l.inventory.Names[symbol.Number]] = l.unitOf[m]
				}
			}
			for _, symbol := range s.codes[m].Symbols {
				if symbol.Defined && !symbol.Local {
					definers[symbol.Name] = l.unitOf[m]
				}
			}
		}
	}
	return definers
}

func (l *Link) adding(picks []phase.Pick, unit int) []phase.Pick {
	if slices.ContainsFunc(picks, func(pick phase.Pick) bool { return pick.Unit == unit }) {
		return picks
	}
	return append(slices.Clone(picks), phase.Pick{Unit: unit, Members: l.pinned.Units[unit].Loaded})
}

// findCompanions notes, for each unit, those that define a symbol which it needs and for which no
// stub can stand. A unit is its own companion if one of its members needs another so.
func (l *Link) findCompanions() {
	l.companions = make([][]int, len(l.pinned.Units))
	definers := l.definers()
	for _, s := range l.steps {
		for _, m := range s.members {
			u := l.unitOf[m]
			for _, symbol := range s.codes[m].Symbols {
				other, known := definers[symbol.Name]
				if known && !symbol.Defined && !canStub(symbol) && !slices.Contains(l.companions[u], other) {
					l.companions[u] = append(l.companions[u], other)
				}
			}
		}
	}
}

// canStub is false for a kernel, which cannot be made weak.
func canStub(symbol fatbin.Symbol) bool {
	return symbol.Class != fatbin.Kernel && identifier.MatchString(symbol.Name)
}

// Complete adds the picks' companions, and theirs.
func (l *Link) Complete(picks []phase.Pick) []phase.Pick {
	for i := 0; i < len(picks); i++ {
		for _, u := range l.companions[picks[i].Unit] {
			picks = l.adding(picks, u)
		}
	}
	return picks
}

// Divisible is false for a unit with companions: its members can be compared only with nothing added.
func (l *Link) Divisible(unit int) bool { return len(l.companions[unit]) == 0 }
