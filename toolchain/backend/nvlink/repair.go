package nvlink

import (
	"regexp"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

var (
	undefined = regexp.MustCompile(`Undefined reference to '([^']+)'`)
	refused   = regexp.MustCompile(`(?:match for|Multiple definition of|Linking globals named) '([^']+)'`)
)

// RepairTrial withdraws the stubs that nvlink refused, and adds the libraries that define what it missed.
// The fit takes out the cost of what was added.
func (l *Stage) RepairTrial(failed stage.Subset, output string) (stage.Subset, bool) {
	repaired := failed
	for _, m := range refused.FindAllStringSubmatch(output, -1) {
		repaired.Repairs = repaired.Repairs.With(survey.NoStub, m[1])
	}
	missing := repaired.Repairs.Symbols(survey.NoStub)
	for _, m := range undefined.FindAllStringSubmatch(output, -1) {
		missing = append(missing, m[1])
	}
	definers := l.definers()
	for _, name := range missing {
		if u, known := definers[name]; known {
			repaired.Picks = l.pinned.AddPick(repaired.Picks, u)
		}
	}
	repaired.Picks = l.pinned.Complete(repaired.Picks)
	return repaired, len(repaired.Repairs) > len(failed.Repairs) || len(repaired.Picks) > len(failed.Picks)
}

// definers maps each global device symbol to its library. Where a member's device code cannot be
// read, its host code still has a symbol for each function and kernel.
func (l *Stage) definers() map[string]int {
	definers := map[string]int{}
	for _, s := range l.steps {
		for _, m := range s.members {
			if s.codes[m].Symbols == nil {
				for _, symbol := range m.Defines {
					definers[l.inventory.Names[symbol.Number]] = l.libraryOf[m]
				}
			}
			for _, symbol := range s.codes[m].Symbols {
				if symbol.Defined && !symbol.Local {
					definers[symbol.Name] = l.libraryOf[m]
				}
			}
		}
	}
	return definers
}

// findCompanions notes, for each library, those that define a symbol which it needs and for which no stub can stand.
func (l *Stage) findCompanions() {
	definers := l.definers()
	l.eachSymbol(func(u int, _ *code, symbol fatbin.Symbol) {
		library := &l.pinned.Used[u]
		other, known := definers[symbol.Name]
		if known && !symbol.Defined && !canStub(symbol) && !slices.Contains(library.Companions, other) {
			library.Companions = append(library.Companions, other)
		}
	})
}

// canStub is false for a kernel, which cannot be made weak.
func canStub(symbol fatbin.Symbol) bool {
	return symbol.Class != fatbin.Kernel && identifier.MatchString(symbol.Name)
}
