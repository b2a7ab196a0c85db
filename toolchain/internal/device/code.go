package device

import (
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
)

// code is a member's device code, as one device link would use it.
type code struct {
	// Module is empty where the code cannot be read: IR alone, or an unknown format.
	fatbin.Module
	readable bool
	// exact says that the sizes in Module are of machine code.
	exact bool
	// Bytes that the link copies, assembles and optimises, summed over its architectures.
	machine, assembled, optimised int64
	byArch                        map[string]int64
	assembledFor                  []string
	mathFlags                     []string
}

func archNumber(arch string) int {
	n, _ := strconv.Atoi(strings.Trim(arch, "abcdefghijklmnopqrstuvwxyz_"))
	return n
}

// readCode gives an error only if the member cannot be read at all.
func readCode(m *inventory.Member, archs []string, lto bool) (*code, error) {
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
		c.machine = int64(len(o.Fatbin))
	}
	var used []fatbin.Entry
	for _, arch := range archs {
		e, ok := choose(entries, archNumber(arch), lto)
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
	// Any readable form gives the symbols; the one that is linked is the most exact.
	for _, e := range slices.Concat(used, entries) {
		if module, err := e.Module(); err == nil {
			c.Module, c.readable, c.exact = *module, true, e.Kind == fatbin.Cubin
			break
		}
	}
	return c, nil
}

// choose picks the entry that nvlink takes for a target: IR under LTO, else machine code
// of the same family, else PTX; of each, the newest that is not too new.
func choose(entries []fatbin.Entry, target int, lto bool) (best fatbin.Entry, found bool) {
	for _, kind := range []fatbin.Kind{fatbin.IR, fatbin.Cubin, fatbin.PTX} {
		for _, e := range entries {
			fits := e.Kind == kind && e.Arch <= target && (kind != fatbin.IR || lto) && (kind != fatbin.Cubin || e.Arch/10 == target/10)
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
