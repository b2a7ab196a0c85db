package object

import (
	"debug/elf"
	"slices"
	"strings"
)

// The sections in which clang and GCC keep device code.
const (
	// BundlePrefix and a target name a section of clang's old offload driver, or of SYCL.
	BundlePrefix = "__CLANG_OFFLOAD_BUNDLE__"
	// OffloadRecords is that of clang's new driver. Where it is mapped, it holds OpenMP's linked code.
	OffloadRecords = ".llvm.offloading"
	// HIPFatbin holds HIP's linked code.
	HIPFatbin = ".hip_fatbin"
	gccPrefix = ".gnu.offload_lto_"
	// embeddedImages is the variable that stands for OffloadRecords where the host's code is bitcode too.
	embeddedImages = "llvm.embedded.object"
)

// holdsOffloadInput reports whether a section is for a device link that the compiler driver runs.
func holdsOffloadInput(s *elf.Section) bool {
	if s.Name == OffloadRecords {
		return s.Flags&elf.SHF_ALLOC == 0
	}
	return strings.HasPrefix(s.Name, BundlePrefix) || strings.HasPrefix(s.Name, gccPrefix)
}

// registrars are the functions by which clang-linker-wrapper's object registers its code.
var registrars = []string{".hip.fatbin_reg", ".cuda.fatbin_reg", ".omp_offloading.descriptor_reg"}

// wrapsImage knows the old driver's object by the fatbin that it defines for others. The new driver's has a
// registrar and no global function; with such functions it is a library that was linked with -r.
func wrapsImage(symbols []elf.Symbol) bool {
	var registers bool
	for _, s := range symbols {
		switch isGlobal := elf.ST_BIND(s.Info) != elf.STB_LOCAL; {
		case s.Section == elf.SHN_UNDEF:
		case isGlobal && elf.ST_TYPE(s.Info) == elf.STT_FUNC:
			return false
		case isGlobal && strings.HasPrefix(s.Name, "__hip_fatbin"), slices.Contains(registrars, s.Name):
			registers = true
		}
	}
	return registers
}
