package nvlink

import (
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// code is a member's device code, as one device link would use it.
type code struct {
	// Module is empty where the code cannot be read: an unknown format, or IR alone, of which
	// the survey then lists the symbols.
	fatbin.Module
	readable bool
	// exact says that the sizes in Module are of machine code.
	exact bool
	// Bytes that the link copies, assembles and optimises, summed over its architectures.
	machine, assembled, optimised int64
	// lines, debug and data are the bytes of its cubins that are not code, and no part of machine.
	lines, debug, data int64
	// holds names every form in which the member has code, and unmatched says that none is linked.
	holds        []string
	unmatched    bool
	byArch       map[string]int64
	assembledFor []string
	mathFlags    []string
}

// opaque reports whether the link takes code whose symbols are not known.
func (c *code) opaque() bool { return !c.readable && c.Symbols == nil && !c.unmatched }

// kernels counts those of the member's that are not dead.
func (c *code) kernels(m *inventory.Member, dead map[string]bool) (count int64) {
	if !c.readable {
		return int64(m.Device.Stubs)
	}
	for _, symbol := range c.Symbols {
		if symbol.Defined && symbol.Class == fatbin.Kernel && !dead[symbol.Name] {
			count++
		}
	}
	return count
}

// fingerprint covers what a rebuild leaves as it was.
func (c *code) fingerprint(kernels int64) uint64 {
	var names uint64
	for i := 0; i < len(c.Symbols) && c.readable; i++ {
		size := uint64(0)
		if c.exact {
			size = uint64(c.Symbols[i].Size)
		}
		names += stage.Mix(stage.NameHash(c.Symbols[i].Name), size)
	}
	return stage.Mix(names, uint64(kernels), uint64(c.Relocations))
}

// readCode gives an error only if the member cannot be read at all.
func readCode(m *inventory.Member, probe survey.Probe, lto bool) (*code, error) {
	r, err := m.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	o, err := object.Read(r.SectionReader)
	if err != nil {
		return nil, err
	}
	c := &code{byArch: map[string]int64{}}
	entries, unknown := fatbin.Read(o.Fatbin)
	if unknown != nil {
		c.machine, entries = int64(len(o.Fatbin)), nil
	}
	var used []fatbin.Entry
	major, _, _ := strings.Cut(probe.Version, ".")
	release, _ := strconv.Atoi(major) // an unknown release counts as an old one
	for _, arch := range probe.Archs {
		e, ok := choose(entries, arch, release, lto)
		if !ok {
			continue
		}
		used, c.byArch[arch] = append(used, e), e.Size
		switch e.Kind {
		case fatbin.IR:
			c.optimised, c.mathFlags = c.optimised+e.Size, e.MathFlags()
		case fatbin.PTX:
			c.assembled, c.assembledFor = c.assembled+e.Size, append(c.assembledFor, arch)
		case fatbin.Cubin:
			c.machine += e.Size
		}
	}
	c.unmatched = unknown == nil && len(used) == 0
	for _, e := range entries {
		c.holds = append(c.holds, e.Target())
	}
	// Any readable form gives the symbols; the one that is linked is the most exact.
	for i, e := range slices.Concat(used, entries) {
		linked := i < len(used) && e.Kind == fatbin.Cubin
		if c.readable && !linked {
			continue
		}
		module, err := e.Module()
		if err == nil && !c.readable {
			c.Module, c.readable, c.exact = *module, true, e.Kind == fatbin.Cubin
		}
		if err == nil && linked {
			c.lines, c.debug, c.data = c.lines+module.LineBytes, c.debug+module.DebugBytes, c.data+module.DataBytes
		}
	}
	c.machine = max(c.machine-c.lines-c.debug-c.data, 0)
	return c, nil
}

// choose picks the entry that nvlink takes for a target: IR under LTO, else machine code,
// else PTX; of each, the newest that suits it.
func choose(entries []fatbin.Entry, arch string, release int, lto bool) (best fatbin.Entry, found bool) {
	for _, kind := range []fatbin.Kind{fatbin.IR, fatbin.Cubin, fatbin.PTX} {
		for _, e := range entries {
			fits := e.Kind == kind && e.Suits(arch, release) && (kind != fatbin.IR || lto)
			if fits && (!found || e.Arch > best.Arch) {
				best, found = e, true
			}
		}
		if found {
			break
		}
	}
	return best, found
}

// launched reports whether one of a member's patterns names the kernel.
func launched(patterns []string, kernel string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, _, open := strings.Cut(pattern, "*")
		return kernel == prefix || (open && strings.HasPrefix(kernel, prefix))
	})
}
