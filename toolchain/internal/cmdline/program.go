// Package cmdline reads the command lines of compilers and linkers: what kind of step
// one is, which of its words are inputs, and which name files that it writes.
package cmdline

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Program is a family of tools that share a command-line syntax.
type Program int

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
	driverName = regexp.MustCompile(triple + `(?:cc|c\+\+|CC|gcc|g\+\+|gfortran|clang|clang\+\+|flang|flang-new|` +
		`icc|icpc|icx|icpx|ifx|ifort|nvc|nvc\+\+|nvfortran|` +
		`f77|f95|ftn|cray(?:cc|CC|cxx|ftn)|dpcpp|hipcc|(?:amd|arm)(?:clang|clang\+\+|flang)|` +
		`mpi(?:cc|CC|cxx|c\+\+|fort|f77|f90|icc|icpc|icx|icpx|ifort|ifx))` + version + `(?:\.openmpi|\.mpich)?$` +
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

// ProgramOf tells the family of a command's program.
func ProgramOf(c link.Command) Program {
	switch c.ActsAs {
	case link.AsDriver, link.AsDeviceLink:
		return Driver
	case link.AsLinker:
		return Linker
	case link.AsNvcc:
		return Nvcc
	}
	return Identify(c.Args[0])
}

// A Step is what a command does in a build.
type Step int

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
	compileOnly = strings.Fields(`-c -S -E -M -MM -fsyntax-only --compile --precompile -dc -dw --device-c --device-w
		-cuda --cuda`)
	nvccCompileOnly = strings.Fields("-ptx --ptx -cubin --cubin -fatbin --fatbin -ltoir --ltoir -optix-ir")
	mayHoldInputs   = strings.Fields("-options-file -optf -Xlinker -T -script")
	queries         = strings.Fields("--version -dumpversion -dumpmachine --help -### --dryrun -dryrun")
)

// Classify tells the step of an unwrapped command.
func Classify(c link.Command) Step {
	if len(c.Args) < 2 || ProgramOf(c) == Unknown {
		return Other
	}
	program := ProgramOf(c)
	// What is handed to another tool means something else there: to a linker, -E exports symbols.
	var own []string
	for i, a := range c.Args[1:] {
		if !strings.HasPrefix(c.Args[i], "-X") || strings.Contains(c.Args[i], "=") {
			own = append(own, a)
		}
	}
	has := func(flags ...string) bool {
		return slices.ContainsFunc(own, func(a string) bool { return slices.Contains(flags, a) })
	}
	nvcc := program == Nvcc || program == NvccWrapper
	deviceLink := program == Nvlink || c.ActsAs == link.AsDeviceLink || (nvcc && has("-dlink", "--device-link"))
	// To nvc++, -cuda is a link flag; to nvcc it asks for preprocessing.
	compiles := slices.ContainsFunc(own, func(a string) bool {
		return slices.Contains(compileOnly, a) && (nvcc || !strings.HasSuffix(a, "-cuda"))
	})
	compiles = (compiles && program != Linker) || (nvcc && has(nvccCompileOnly...))
	switch {
	case has(queries...):
		return Other
	case compiles && !deviceLink:
		return Compile
	}
	sources, inputs := countInputs(Parse(c))
	switch {
	case deviceLink && sources == 0 && inputs > 0:
		return DeviceLink
	case compiles:
		return Compile
	case nvcc && has("-lib", "--lib"), sources+inputs == 0:
		return Other
	case sources > 0:
		return CompileAndLink
	case nvcc:
		return BothLinks
	}
	return HostLink
}

func countInputs(l *Line) (sources, others int) {
	for _, item := range l.Items {
		switch {
		case item.Role == Path && item.Words[0].Via == "" && sourceName.MatchString(item.Value):
			sources++
		case item.Role == Path, item.Role == Search, item.Words[0].Via != "", slices.Contains(mayHoldInputs, item.Name):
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

func hasAnyPrefix(word string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) })
}
