package offload

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// hasStubs reports whether subsets link by themselves, with one generated module. That holds for AMD's code, whose
// linker lets a symbol be undefined. Any other subset is completed with the libraries that it needs.
func (l *Stage) hasStubs() bool {
	if l.driver.Kind == watched || len(l.members) == 0 || !allAMD(l.observed.Archs) {
		return false
	}
	language := l.codes[l.members[0]].language
	return language == gpuimage.HIP || language == gpuimage.OpenMP
}

const stubsName = "roots.o"

// Prepare compiles the module that joins every subset. It takes the address of each function that the real link
// compiled for another member, so that its library costs the same without that caller. It also makes the empty
// link run a device link, with the driver's own device libraries.
func (l *Stage) Prepare(shared string, _ int, _ survey.Repairs) (stage.Preparation, error) {
	path := filepath.Join(shared, stubsName)
	if !l.hasStubs() || cmdline.IsFile(path) {
		return stage.Preparation{}, nil
	}
	source := filepath.Join(shared, "roots.c")
	args := []string{l.line.Command.Args[0], "-x", "c", "-fopenmp"}
	if l.codes[l.members[0]].language == gpuimage.HIP {
		args = []string{l.line.Command.Args[0], "-x", "hip", "-fgpu-rdc", "--offload-new-driver"}
	}
	if l.driver.Kind == bundler {
		args[len(args)-1] = "--no-offload-new-driver"
	}
	for _, arch := range l.observed.Archs {
		args = append(args, "--offload-arch="+arch)
	}
	// A module that names a version of the code object format links only with others of the same.
	args = append(args, "-nogpulib", "-nogpuinc", "-Xclang", "-mcode-object-version=none", "-O2", "-fPIC", "-c", source, "-o", path)
	return stage.Preparation{
		Commands: []link.Command{l.line.Command.With(args...)},
		Failure:  "the link's compiler cannot compile a small module of device code, which every subset needs",
		Remedy:   "Check that it is the compiler which built the objects.",
	}, os.WriteFile(source, []byte(rootsSource(l.observed.Roots)), 0o644)
}

// rootsSource is HIP, and C with OpenMP. Its functions are weak, since a subset may lack them.
func rootsSource(functions []string) string {
	var declarations, addresses strings.Builder
	for i, name := range functions {
		fmt.Fprintf(&declarations, "DEVICE __attribute__((weak, visibility(\"hidden\"))) void root%d(void) __asm__(%q);\n", i, name)
		fmt.Fprintf(&addresses, "root%d, ", i)
	}
	return `#ifdef __HIP__
#define DEVICE __attribute__((device))
#else
#define DEVICE
#pragma omp begin declare target
#endif
` + declarations.String() + `DEVICE __attribute__((used)) void (*linkbisect_roots[])(void) = {` + addresses.String() + `0};
#ifndef __HIP__
#pragma omp end declare target
#endif
`
}
