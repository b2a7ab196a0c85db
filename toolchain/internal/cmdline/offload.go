package cmdline

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/link"
)

// ToOffloadLinker hands a word to the linker of the device code.
const ToOffloadLinker = "-Xoffload-linker"

// offloadPrefixes begin the options that are about a device link inside the command. The last few are those of
// clang-linker-wrapper, which takes them from among the host linker's.
var offloadPrefixes = strings.Fields(`-offload- -no-offload- -hip-link -no-hip-rt -fgpu-rdc -fcuda-rdc -Xoffload-
	-foffload -flto-partitions -fopenmp-targets -fopenmp-new-driver -Xopenmp-target -cuda-gpu-arch -amdgpu-target
	-fsycl -Xsycl- -Xs -Xarch_device -Xcuda-ptxas -wrapper- -device-linker -device-compiler -opt-level
	-should-extract`)

// IsOffloadOption reports whether an item is about a device link that a compiler driver runs by itself.
func IsOffloadOption(item Item) bool { return hasAnyPrefix(item.Name, offloadPrefixes...) }

// takesToolOption reports whether an option hands the next word to a tool, perhaps for one triple only.
func takesToolOption(option string) bool {
	return option == "-Xs" || hasAnyPrefix(option, "-Xoffload-", "-Xopenmp-target", "-Xsycl-")
}

// Offloading returns the first option by which a driver's link says that it runs a device link too, or "".
func (l *Line) Offloading() string {
	names := []string{"-offload-link", "-fgpu-rdc", "-fcuda-rdc", "-foffload-lto", "-fopenmp-targets", "-fsycl"}
	if l.Has("-fopenmp") {
		names = append(names, "-offload-arch")
	}
	if strings.HasPrefix(filepath.Base(l.Command.Args[0]), "nv") {
		names = append(names, "-cuda", "-acc", "-stdpar", "-gpu")
	}
	for _, item := range l.Items {
		if l.Program == Driver && (slices.Contains(names, item.Name) || (item.Name == "-mp" && item.Value == "gpu")) {
			return item.Words[0].Text
		}
	}
	return ""
}

// ShowSteps asks clang, or a driver that is built on it, to print its steps and run none.
var ShowSteps = Option("-###")

// Shown is what such a driver would run for a link.
type Shown struct {
	// Device lists the steps before the host linker's.
	Device [][]string
	// Host is that step. Under the new offload driver it is clang-linker-wrapper, which runs all the others.
	Host []string
}

// ReadShown reads what ShowSteps prints. Host is nil if the driver printed no step.
func ReadShown(output string) (s Shown) {
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, ` "`) {
			continue
		}
		if s.Host != nil {
			s.Device = append(s.Device, s.Host)
		}
		s.Host = SplitResponse(line, true)
	}
	return s
}

// Wraps reports whether clang-linker-wrapper runs the link.
func (s Shown) Wraps() bool {
	return len(s.Host) > 0 && strings.HasPrefix(filepath.Base(s.Host[0]), "clang-linker-wrapper")
}

// Offloads reports whether the link holds a device link.
func (s Shown) Offloads() bool {
	isOffloadTool := func(step []string) bool { return strings.Contains(filepath.Base(step[0]), "clang-offload-") }
	return s.Wraps() || slices.ContainsFunc(s.Device, isOffloadTool)
}

// HandsOverAnObject reports whether the device link ends in an object that can be told from the host linker's other
// inputs: the wrapper's, or that of the old driver for HIP, which is assembled from a .mcin file.
func (s Shown) HandsOverAnObject() bool {
	isAssembly := func(word string) bool { return strings.HasSuffix(word, ".mcin") }
	return s.Wraps() || slices.ContainsFunc(slices.Concat(s.Device...), isAssembly)
}

// HostLine is the host linker's command, which runs in dir.
func (s Shown) HostLine(dir string) *Line {
	return Parse(link.Command{Args: s.Host, Dir: dir, ActsAs: link.AsLinker})
}
