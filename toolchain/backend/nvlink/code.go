package nvlink

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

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
	// content hashes the code, without paths.
	content uint64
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
func (c *code) fingerprint(kernels int64) string {
	var names uint64
	for i := 0; i < len(c.Symbols) && c.readable; i++ {
		size := uint64(0)
		// A string constant may be a path.
		if c.exact && !strings.HasPrefix(c.Symbols[i].Name, "$str") {
			size = uint64(c.Symbols[i].Size)
		}
		names += stage.Mix(stage.NameHash(c.Symbols[i].Name), size)
	}
	return stage.Fingerprint(stage.Mix(names, uint64(kernels), uint64(c.Relocations)))
}

// readCode gives an error only if the member cannot be read at all.
func readCode(m *inventory.Member, probe survey.Probe, lto bool) (*code, error) {
	r, err := m.Open()
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", m.Name, err)
	}
	defer r.Close()
	o, err := object.Read(r.SectionReader)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", m.Name, err)
	}
	c := &code{byArch: map[string]int64{}}
	entries, unknown := fatbin.Read(o.Fatbin)
	if unknown != nil {
		c.machine, c.content = int64(len(o.Fatbin)), xxhash.Sum64(o.Fatbin)
		entries = nil
	}
	var used []fatbin.Entry
	major, _, _ := strings.Cut(probe.Version, ".")
	release, _ := strconv.Atoi(major) // an unknown release counts as an old one
	for _, arch := range probe.Archs {
		e, ok := choose(entries, arch, release, lto)
		if !ok {
			continue
		}
		used = append(used, e)
		c.byArch[arch] = e.Size
		c.content += contentOf(e, entries)
		switch e.Kind {
		case fatbin.IR:
			c.optimised += e.Size
			c.mathFlags = e.MathFlags()
		case fatbin.PTX:
			c.assembled += e.Size
			c.assembledFor = append(c.assembledFor, arch)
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
			c.lines += module.LineBytes
			c.debug += module.DebugBytes
			c.data += module.DataBytes
		}
	}
	c.machine = max(c.machine-c.lines-c.debug-c.data, 0)
	return c, nil
}

// contentOf hashes an entry of a module. IR cannot be read and has the source's path mixed in, so another form of the
// module stands for it where there is one.
func contentOf(e fatbin.Entry, module []fatbin.Entry) uint64 {
	if e.Kind == fatbin.IR {
		isTwin := func(other fatbin.Entry) bool { return other.Kind != fatbin.IR && other.Arch == e.Arch }
		if i := slices.IndexFunc(module, isTwin); i >= 0 {
			e = module[i]
		}
	}
	code, err := e.Code()
	switch {
	case err != nil || e.Kind == fatbin.IR:
		return e.Hash()
	case e.Kind == fatbin.PTX:
		return fatbin.PTXContent(code)
	}
	return object.ContentOf(code)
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

// quantities is what is known of a member in one device link. Counts are for one architecture, and the
// code's bytes for all.
type quantities struct {
	*code
	archs, kernels int64
	// read is its size, with its part of the archive's members that have no device code.
	read int64
}

// each multiplies a count by the architectures.
func (q quantities) each(count int) int64 { return q.archs * int64(count) }

// readRate is for each byte of a member, loaded or not.
const readRate = 0.5e-9

// features holds nvlink's rough costs, in seconds. They only centre the fit's priors.
var features = stage.Features[quantities]{
	{Name: survey.Members, Rate: 200e-6, Drives: true, Of: func(q quantities) int64 { return q.archs }},
	{Name: survey.Kernels, Rate: 80e-6, Drives: true, Of: func(q quantities) int64 { return q.archs * q.kernels }},
	{Name: survey.Functions, Rate: 40e-6, Of: func(q quantities) int64 { return q.each(q.Functions) }},
	{Name: survey.Symbols, Rate: 5e-6, Drives: true, Of: func(q quantities) int64 { return q.each(q.Entries) }},
	{Name: survey.Relocations, Rate: 2e-6, Of: func(q quantities) int64 { return q.each(q.Relocations) }},
	{Name: survey.DeviceCode, Rate: 4e-9, Of: func(q quantities) int64 { return q.machine }},
	{Name: survey.Bytes, Rate: readRate, Of: func(q quantities) int64 { return q.archs * q.read }},
	{Name: survey.AssembledPTX, Rate: 3e-6, Of: func(q quantities) int64 { return q.assembled }},
	{Name: survey.IR, Rate: 10e-6, Drives: true, Of: func(q quantities) int64 { return q.optimised }},
	{Name: survey.DeviceLines, Rate: 4e-9, PartOf: survey.DeviceCode, Of: func(q quantities) int64 { return q.lines }},
	{Name: survey.DeviceDebug, Rate: 4e-9, PartOf: survey.DeviceCode, Of: func(q quantities) int64 { return q.debug }},
	{Name: survey.DeviceData, Rate: 4e-9, PartOf: survey.DeviceCode, Of: func(q quantities) int64 { return q.data }},
}
