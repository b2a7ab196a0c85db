package device

import (
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
)

const (
	// nvlink reads this much of an archive in a few milliseconds.
	leastUnloadedBytes = 8 << 20
	// Cloning matters from muchCloning of the output's bytes, and a unit's part in it from partInCloning.
	muchCloning, partInCloning = 0.2, 0.05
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

// findCloning gives each unit its part in the clones that the real link's output holds.
func (l *Link) findCloning(unitOfLibrary map[int]int) {
	owners, taken := map[string]int{}, map[string]bool{}
	l.eachSymbol(func(u int, _ *code, symbol fatbin.Symbol) {
		if symbol.Defined && symbol.Class == fatbin.Function {
			owners[symbol.Name] = u
		}
		taken[symbol.Name] = taken[symbol.Name] || symbol.AddressTaken
	})
	units := l.pinned.Units
	parts, bytes := make([]phase.Cloning, len(units)), make([]float64, len(units))
	lent := map[string]bool{}
	var all float64
	for _, clone := range l.observed.Clones {
		if !taken[clone.Function] {
			continue
		}
		holder := unitOfLibrary[clone.Library]
		parts[holder].Kernels = max(parts[holder].Kernels, clone.Copies)
		parts[holder].Functions++
		bytes[holder] += float64(clone.Bytes)
		all += float64(clone.Bytes)
		if owner, known := owners[clone.Function]; known && owner != holder {
			if !lent[clone.Function] {
				parts[owner].Lent++
			}
			lent[clone.Function] = true
			parts[owner].Into = distinct(append(parts[owner].Into, text.Spell(units[holder].Name)))
			bytes[owner] += float64(clone.Bytes)
		}
	}
	// Clones are read from one architecture's code.
	if all*float64(len(l.steps[0].probe.Archs)) < muchCloning*float64(l.observed.OutputBytes) {
		return
	}
	for u := range units {
		if bytes[u] > partInCloning*all {
			units[u].Cloning = &parts[u]
		}
	}
}

// causeTests lists the things that each unit has, and that a link of it can do without.
func (l *Link) causeTests() (tests []bisect.CauseTest) {
	// Only a link for one architecture can end with its PTX.
	stopsEarly := !l.anyStep(func(s *step) bool {
		return s.lto && (s.line.Program != cmdline.Nvcc || len(s.probe.Archs) != 1 || !s.offers(optimiserOptions))
	})
	for u, unit := range l.pinned.Units {
		hasIR := l.anyStep(func(s *step) bool {
			return slices.ContainsFunc(unit.Loaded, func(m *inventory.Member) bool { return s.codes[m] != nil && s.codes[m].optimised > 0 })
		})
		if unit.UnloadedBytes > 0 {
			tests = append(tests, bisect.CauseTest{Unit: u, Lacking: phase.LackUnloaded})
		}
		if unit.Cloning != nil && l.pinned.Mode == wholeLTO {
			tests = append(tests, bisect.CauseTest{Unit: u, Lacking: phase.LackCloning, Together: true})
		}
		if hasIR && stopsEarly {
			tests = append(tests, bisect.CauseTest{Unit: u, Lacking: phase.LackLTO})
		}
	}
	return tests
}

// withoutLTO has nvlink read and join the IR, and write it out as PTX with nothing optimised or assembled.
var withoutLTO = []cmdline.Item{cmdline.Option("-cubin"), cmdline.Pass(cmdline.ToNvlink, "-emit-ptx", "-Xnvvm=-opt=0")}
