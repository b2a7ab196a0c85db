package nvlink

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// suspectFrom is the part of all cloned code that makes the library of its kernels a suspect.
const suspectFrom = 0.2

// interactions predicts what device LTO costs for pairs of libraries. Whole-program LTO
// clones each address-taken function into every kernel that uses any function's address, with
// no reference between the two; and it compiles a called function again in each caller.
// Where opaque IR hides whose the functions are, the libraries with most clones are only suspects.
func (l *Stage) interactions(placeInUsed map[int]int) (terms []survey.Term, suspects []int) {
	type definition struct {
		library int
		fatbin.Symbol
	}
	definitions := map[string]definition{}
	var cloned, inlined stage.Groups
	pair := func(groups *stage.Groups, weight float64, a, b int) {
		if a != b {
			groups.Add(weight, min(a, b), max(a, b))
		}
	}
	each := func(visit func(u int, c *code, symbol fatbin.Symbol)) {
		l.eachSymbol(func(u int, c *code, symbol fatbin.Symbol) {
			if c.optimised > 0 {
				visit(u, c, symbol)
			}
		})
	}
	taken := map[string]bool{}
	kernels := map[*code]float64{}
	indirect := make([]float64, len(l.pinned.Used))
	each(func(u int, c *code, symbol fatbin.Symbol) {
		if symbol.Defined && symbol.Class == fatbin.Function {
			definitions[symbol.Name] = definition{u, symbol}
		}
		if symbol.Class == fatbin.Kernel {
			kernels[c]++
		}
		if symbol.CallsIndirectly {
			indirect[u]++
		}
		taken[symbol.Name] = taken[symbol.Name] || symbol.AddressTaken
	})
	var seen bool
	var allClones int64
	ownerless := make([]int64, len(l.pinned.Used))
	for _, clone := range l.observed.Clones {
		if d, ok := definitions[clone.Function]; ok && taken[clone.Function] {
			pair(&cloned, float64(clone.Bytes), placeInUsed[clone.Library], d.library)
			seen = true
		} else if !ok {
			ownerless[placeInUsed[clone.Library]] += clone.Bytes
		}
		allClones += clone.Bytes
	}
	for u, bytes := range ownerless {
		if float64(bytes) > suspectFrom*float64(allClones) {
			suspects = append(suspects, u)
		}
	}
	each(func(u int, c *code, symbol fatbin.Symbol) {
		if d, ok := definitions[symbol.Name]; ok && !symbol.Defined && !taken[symbol.Name] {
			pair(&inlined, float64(d.Size+1)*max(kernels[c], 1), u, d.library)
		}
		// A link that did not finish has no clones to show, so they are predicted.
		if symbol.Defined && taken[symbol.Name] && !seen && l.observed.Failure != "" {
			for caller, count := range indirect {
				if count > 0 {
					pair(&cloned, count*float64(symbol.Size+1), caller, u)
				}
			}
		}
	})
	terms = slices.Concat(cloned.Term(survey.ClonedCalls, true, 0.3), inlined.Term(survey.InlinedCalls, true, 0.08))
	return terms, suspects
}
