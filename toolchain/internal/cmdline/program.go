// Package cmdline reads the command lines of compilers and linkers: what kind of step
// one is, which of its words are inputs, and which name files that it writes.
package cmdline

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Program is a family of tools that share a command-line syntax.
type Program int

// The families. Only these are ever run.
const (
	Unknown Program = iota
	Driver          // gcc, clang and the scripts that stand in for them
	Linker          // ld, called directly
	Nvcc
	Nvlink
	NvccWrapper // Kokkos' script, which chooses between nvcc and the host compiler
)

const (
	triple  = `^(?:[\w.+]+-)*`
	version = `(?:-?[\d.]+)?(?:-posix)?`
)

var (
	driverName = regexp.MustCompile(triple + `(?:cc|c\+\+|CC|gcc|g\+\+|gfortran|clang|clang\+\+|flang|flang-new|icc|icpc|icx|icpx|ifx|ifort|nvc|nvc\+\+|nvfortran|` +
		`hipcc|amdclang|amdclang\+\+|mpi(?:cc|CC|cxx|c\+\+|fort|f90|icc|icpc|icx|icpx))` + version + `(?:\.openmpi|\.mpich)?$` +
		`|^(?:crosstool_wrapper_driver_\w+|cc_wrapper(?:\.sh)?)$`)
	linkerName = regexp.MustCompile(triple + `(?:ld|ld\.(?:bfd|gold|lld|mold)|gold|mold)` + version + `$`)
)

// Identify tells the family from a program's name.
func Identify(program string) Program {
	switch name := filepath.Base(program); {
	case name == "nvcc":
		return Nvcc
	case name == "nvlink":
		return Nvlink
	case name == "nvcc_wrapper":
		return NvccWrapper
	case driverName.MatchString(name):
		return Driver
	case linkerName.MatchString(name):
		return Linker
	}
	return Unknown
}

// A Step is what a command does in a build.
type Step int

// The steps.
const (
	Other Step = iota
	Compile
	DeviceLink
	HostLink
	// BothLinks is nvcc making a program or shared library in one command.
	BothLinks
	// CompileAndLink makes a program straight from sources.
	CompileAndLink
)

// IsLink reports whether the step is one that can be measured.
func (s Step) IsLink() bool { return s == DeviceLink || s == HostLink || s == BothLinks }

var (
	sourceName  = regexp.MustCompile(`\.(?:c|cc|cp|cpp|cxx|c\+\+|C|cu|hip|i|ii|s|S|m|mm|[fF](?:or|90|95|03|08)?|stub)$`)
	compileOnly = []string{
		"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "--compile", "--precompile", "-dc", "-dw", "--device-c", "--device-w", "-cuda", "--cuda",
	}
	nvccCompileOnly = []string{"-ptx", "--ptx", "-cubin", "--cubin", "-fatbin", "--fatbin", "-ltoir", "--ltoir", "-optix-ir"}
	queries         = []string{"--version", "-dumpversion", "-dumpmachine", "--help", "-###", "--dryrun", "-dryrun"}
)

// Classify tells the step from the arguments of an unwrapped command.
func Classify(args []string) Step {
	if len(args) < 2 {
		return Other
	}
	program := Identify(args[0])
	// What is handed to another tool means something else there: to a linker, -E exports symbols.
	var own []string
	for i, a := range args[1:] {
		if !strings.HasPrefix(args[i], "-X") || strings.Contains(args[i], "=") || (args[i] == ToLinker && a == "-r") {
			own = append(own, a)
		}
	}
	has := func(flags ...string) bool {
		return slices.ContainsFunc(own, func(a string) bool { return slices.Contains(flags, a) })
	}
	if program == Unknown || has(queries...) {
		return Other
	}
	nvcc := program == Nvcc || program == NvccWrapper
	sources, inputs := countInputs(args, nvcc || program == Nvlink)
	// To nvc++, -cuda is a link flag; to nvcc it asks for preprocessing.
	compiles := slices.ContainsFunc(own, func(a string) bool {
		return slices.Contains(compileOnly, a) && (nvcc || !strings.HasSuffix(a, "-cuda"))
	})
	switch {
	case program == Nvlink && inputs > 0, nvcc && has("-dlink", "--device-link") && sources == 0 && inputs > 0:
		return DeviceLink
	case program != Linker && compiles, nvcc && has(nvccCompileOnly...):
		return Compile
	case nvcc && has("-lib", "--lib"), sources+inputs == 0, has("-r", "--relocatable", "-Wl,-r") && program != Nvlink:
		return Other
	case sources > 0:
		return CompileAndLink
	case nvcc:
		return BothLinks
	}
	return HostLink
}

func countInputs(args []string, nvcc bool) (sources, others int) {
	valued := driverValued
	if nvcc {
		valued = nvccValued
	} else if Identify(args[0]) == Linker {
		valued = nil
	}
	for i := 1; i < len(args); i++ {
		switch a := args[i]; {
		case a == "--options-file" || a == "-optf" || a == "-Xlinker" || a == "-l":
			others, i = others+1, i+1
		case valued[a] || a == "-o":
			i++
		case strings.HasPrefix(a, "-l") && a != "-lineinfo", strings.HasPrefix(a, "-Wl,"), strings.HasPrefix(a, "--options-file="), strings.HasPrefix(a, "-optf="):
			others++
		case strings.HasPrefix(a, "-"):
		case sourceName.MatchString(a):
			sources++
		default:
			others++
		}
	}
	return sources, others
}

func set(words string) map[string]bool {
	s := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}
