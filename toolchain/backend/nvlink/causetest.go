package nvlink

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const (
	// nvlink reads this much of an archive in a few milliseconds.
	minUnloadedBytes = 8 << 20
	// Cloning matters from minCloning of the output's bytes, and a library's part in it from minPart.
	minCloning, minPart = 0.2, 0.05
)

// unloadedBytes is the size of the members that have no device code. nvlink reads them all.
func unloadedBytes(lib *inventory.Library) (bytes int64) {
	for _, m := range lib.Members {
		if m.Device == nil && lib.File != nil {
			bytes += m.Size
		}
	}
	return bytes
}

// findCloning gives each library its part in the clones that the real link's output holds.
func (l *Stage) findCloning(placeInUsed map[int]int) {
	owners, taken := map[string]int{}, map[string]bool{}
	l.eachSymbol(func(u int, _ *code, symbol fatbin.Symbol) {
		if symbol.Defined && symbol.Class == fatbin.Function {
			owners[symbol.Name] = u
		}
		taken[symbol.Name] = taken[symbol.Name] || symbol.AddressTaken
	})
	libraries := l.pinned.Used
	parts := make([]struct {
		survey.Cloning
		bytes float64
	}, len(libraries))
	lent := map[string]bool{}
	var all float64
	for _, clone := range l.observed.Clones {
		if !taken[clone.Function] {
			continue
		}
		holder := placeInUsed[clone.Library]
		parts[holder].Kernels = max(parts[holder].Kernels, clone.Copies)
		parts[holder].Functions++
		parts[holder].bytes += float64(clone.Bytes)
		all += float64(clone.Bytes)
		if owner, known := owners[clone.Function]; known && owner != holder {
			if !lent[clone.Function] {
				parts[owner].Lent++
			}
			lent[clone.Function] = true
			parts[owner].Into = lists.SortedSet(append(parts[owner].Into, text.Spell(libraries[holder].Name)))
			parts[owner].bytes += float64(clone.Bytes)
		}
	}
	// Clones are read from one architecture's code.
	if all*float64(len(l.steps[0].probe.Archs)) < minCloning*float64(l.observed.OutputBytes) {
		return
	}
	for u := range libraries {
		if parts[u].bytes > minPart*all {
			libraries[u].Cloning = &parts[u].Cloning
		}
	}
}

// causeTests lists the things that each library has, and that a link of it can do without.
func (l *Stage) causeTests() (tests []survey.Test) {
	// Only a link for one architecture can end with its PTX.
	stopsEarly := !l.anyStep(func(s *step) bool {
		return s.lto && (s.line.Program != cmdline.Nvcc || len(s.probe.Archs) != 1 || !s.offers(optimiserOptions))
	})
	for u, library := range l.pinned.Used {
		hasIR := l.anyStep(func(s *step) bool { return slices.ContainsFunc(library.Loaded, s.optimises) })
		if library.UnloadedBytes > 0 {
			tests = append(tests, survey.Test{Library: u, Ablated: survey.AblateUnloaded})
		}
		if library.Cloning != nil && l.pinned.Mode == fullLTO {
			tests = append(tests, survey.Test{Library: u, Ablated: survey.AblateCloning, Together: true})
		}
		if hasIR && stopsEarly {
			tests = append(tests, survey.Test{Library: u, Ablated: survey.AblateLTO})
		}
	}
	return tests
}

// withoutLTO has nvlink read and join the IR, and write it out as PTX with nothing optimised or assembled.
var withoutLTO = []cmdline.Item{cmdline.Option("-cubin"), toNvlink("-emit-ptx", "-Xnvvm=-opt=0")}
