package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// An ailment is a library NAME in a folder of its own, a program NAME_app, and the cost that the advice
// for one cause must take away. The cost is a count from the survey, so no test rests on a time.
type ailment struct {
	phase, cause string
	// sources are the library's. inFolder ends its CMakeLists.txt, and atTop follows the program.
	sources, inFolder, atTop string
	// row is the library that is advised, if that is not libNAME.a. tested is the test that has shown the cause.
	row, tested string
	cost        func(d *survey.Description, lib survey.Library) float64
}

func feature(name string) func(*survey.Description, survey.Library) float64 {
	return func(d *survey.Description, lib survey.Library) float64 { return d.Total(lib, name) }
}

// debugBytes includes the strings, which are nearly all .debug_str.
func debugBytes(d *survey.Description, lib survey.Library) float64 {
	return d.Total(lib, survey.Debug) + d.Total(lib, survey.Strings)
}

func holds(is func(d *survey.Description) bool) func(*survey.Description, survey.Library) float64 {
	return func(d *survey.Description, _ survey.Library) float64 { return map[bool]float64{true: 1}[is(d)] }
}

const (
	kernel, twoModules = "kernel.cu", "caller.cu callee.cu"
	withLTO            = "set_property(TARGET NAME PROPERTY INTERPROCEDURAL_OPTIMIZATION ON)"
	linkedWhole        = "set_property(TARGET NAME_app PROPERTY LINK_LIBRARIES $<LINK_LIBRARY:WHOLE_ARCHIVE,NAME>)"
)

var deviceAilments = map[string]ailment{
	"ptx": {
		cause:    cause.PTX,
		sources:  kernel,
		inFolder: "set_property(TARGET NAME PROPERTY CUDA_ARCHITECTURES 80-virtual)",
		cost:     feature(survey.AssembledPTX),
	},
	"objects": {
		cause: cause.Kernels, cost: feature(survey.Kernels),
		sources: kernel,
		inFolder: "add_library(NAME_parts OBJECT ../" + kernel + ")\n" +
			"set_property(TARGET NAME PROPERTY SOURCES $<TARGET_OBJECTS:NAME_parts>)",
	},
	"ir": {
		cause:    cause.IR,
		sources:  kernel,
		inFolder: withLTO,
		atTop:    "set_property(TARGET NAME_app PROPERTY INTERPROCEDURAL_OPTIMIZATION ON)",
		cost:     feature(survey.IR),
	},
	"clones": {
		cause: cause.Clones, sources: kernel, cost: feature(survey.IR),
		atTop: "set_property(TARGET NAME NAME_app PROPERTY INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)",
	},
	"architectures": {
		cause:   cause.Architectures,
		sources: kernel,
		atTop:   "set_property(TARGET NAME NAME_app PROPERTY CUDA_ARCHITECTURES 80-real 90-real)",
		cost:    holds(func(d *survey.Description) bool { return len(d.Archs) > 1 }),
	},
	"lines": {
		cause:    cause.Debug,
		sources:  kernel,
		inFolder: "target_compile_options(NAME PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)",
		cost:     feature(survey.DeviceLines),
	},
	"debug_flags": {
		cause:    cause.Debug,
		sources:  kernel,
		inFolder: `string(APPEND CMAKE_CUDA_FLAGS_RELEASE " -G")`,
		cost:     feature(survey.DeviceDebug),
	},
	"kernels":   {cause: cause.Kernels, sources: kernel, cost: feature(survey.Kernels)},
	"own_calls": {cause: cause.Kernels, sources: twoModules, cost: feature(survey.Kernels)},
	"forced_in": {
		phase:   link.Host,
		cause:   cause.DeviceLink,
		sources: "plain.c idle.cu",
		cost:    feature(survey.EmbeddedCode),
	},
	"cuda_shared": {phase: link.Host, cause: cause.Size, sources: kernel, cost: feature(survey.Bytes)},
}

var hostAilments = map[string]ailment{
	"lto": {cause: cause.IR, sources: "plain.c", inFolder: withLTO, cost: feature(survey.IR)},
	"types": {
		cause:    cause.Debug,
		sources:  "types.cc",
		inFolder: "target_compile_options(NAME PRIVATE -g)",
		cost:     debugBytes,
	},
	"compressed": {
		cause:    cause.Debug,
		tested:   survey.AblateCompression,
		sources:  "types.cc",
		inFolder: "target_compile_options(NAME PRIVATE -g)",
		atTop:    "target_link_options(NAME_app PRIVATE -gz)",
		cost: holds(func(d *survey.Description) bool {
			return !strings.Contains(strings.Join(d.Flags, " "), "compress-debug-sections=none")
		}),
	},
	"whole": {
		cause: cause.WholeArchive, sources: "plain.c spare.c", atTop: linkedWhole,
		cost: func(_ *survey.Description, lib survey.Library) float64 { return float64(len(lib.Members) - 1) },
	},
	"sections": {
		cause:    cause.Sections,
		sources:  "plain.c",
		inFolder: "target_compile_options(NAME PRIVATE -ffunction-sections)",
		cost:     feature(survey.Sections),
	},
	"inherited": {
		cause:   cause.Sections,
		sources: "plain.c",
		inFolder: "add_library(NAME_flags INTERFACE)\n" +
			"target_compile_options(NAME_flags INTERFACE -ffunction-sections)\n" +
			"target_link_libraries(NAME PRIVATE NAME_flags)",
		cost: feature(survey.Sections),
	},
	"hidden": {
		cause: cause.Size, sources: "plain.c", cost: feature(survey.Bytes),
		inFolder: "set_property(TARGET NAME PROPERTY C_VISIBILITY_PRESET hidden)",
	},
	"installed": {
		cause: cause.Size, sources: "plain.c", cost: feature(survey.Bytes),
		inFolder: "install(TARGETS NAME EXPORT parts)\ninstall(EXPORT parts DESTINATION lib/cmake)",
	},
	"exported": {
		cause: cause.Symbols, sources: "plain.c", atTop: "set_property(TARGET NAME_app PROPERTY ENABLE_EXPORTS ON)",
		cost: holds(func(d *survey.Description) bool { return d.Exports }),
	},
	"large":       {cause: cause.Size, sources: "plain.c", cost: feature(survey.Bytes)},
	"large_whole": {cause: cause.Size, sources: "plain.c spare.c", atTop: linkedWhole, cost: feature(survey.Bytes)},
	"linker": {
		cause: cause.Symbols, sources: "plain.c", row: "libc.so.6",
		cost: holds(func(d *survey.Description) bool { return strings.HasPrefix(d.Tool, "GNU ld") }),
	},
	"runtime": {
		cause:   cause.Size,
		sources: "types.cc",
		row:     "libstdc++.a",
		atTop:   "target_link_options(NAME_app PRIVATE -static-libstdc++)",
		cost:    feature(survey.Bytes),
	},
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	before, _ := os.ReadFile(path) // it may be new
	if err := errors.Join(err, os.WriteFile(path, append(before, text+"\n"...), 0o644)); err != nil {
		t.Fatal(err)
	}
}

// describe surveys a program of a build.
func describe(t *testing.T, build, program string) map[string]*survey.Description {
	t.Helper()
	link, err := toolchain.Capture(t.Context(), toolchain.Source{Name: build, Target: program})
	if err != nil {
		t.Fatal(err)
	}
	bench, err := toolchain.Open(t.Context(), link, toolchain.Options{
		Scratch: t.TempDir(), Keep: t.TempDir(), Executor: toolchain.Pool{},
	})
	if err != nil {
		t.Fatal(err)
	}
	phases := map[string]*survey.Description{}
	for _, name := range bench.Phases() {
		observed, err := bench.Survey(t.Context(), name)
		if err != nil {
			t.Fatal(err)
		}
		phase, err := bench.Pin(name, observed)
		if err != nil {
			t.Fatal(err)
		}
		phases[name] = phase.Describe()
	}
	return phases
}

// costIn is zero for a library, or a phase, that has gone.
func (a ailment) costIn(d *survey.Description) float64 {
	if lib := d.Named(a.row); lib != nil {
		return a.cost(d, *lib)
	}
	return 0
}

// expectCured builds one project of all the ailments, pastes each one's snippet where it says, and builds again.
func expectCured(t *testing.T, phase, languages string, ailments map[string]ailment) {
	t.Helper()
	dir := testenv.Copy(t, "testdata/advice")
	top, build := filepath.Join(dir, "CMakeLists.txt"), filepath.Join(dir, "build")
	names := slices.Sorted(maps.Keys(ailments))
	appendTo(t, top, "project(ailments "+languages+")")
	for _, name := range names {
		a := ailments[name]
		sources := strings.ReplaceAll(a.sources, " ", " ../")
		folder := fmt.Sprintf("add_library(NAME STATIC ../%s)\n%s", sources, a.inFolder)
		program := "add_subdirectory(NAME)\nadd_executable(NAME_app main.cc)\n" +
			"target_link_libraries(NAME_app PRIVATE NAME)\n" + a.atTop
		appendTo(t, filepath.Join(dir, name, "CMakeLists.txt"), strings.ReplaceAll(folder, "NAME", name))
		appendTo(t, top, strings.ReplaceAll(program, "NAME", name))
	}
	testenv.Sh(t, dir, "cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Release && ninja -C build")

	before, pasted := map[string]float64{}, map[string]string{}
	for _, name := range names {
		a, phases := ailments[name], describe(t, build, name+"_app")
		a.phase, a.row = cmp.Or(a.phase, phase), cmp.Or(a.row, "lib"+name+".a")
		adviser := diagnose.Adviser{Program: name + "_app", Description: phases[a.phase], Earlier: phases[link.Device]}
		advice := adviser.Advise(a.row, a.cause, []bisect.TestedCause{
			{Ablated: a.tested, Gone: bisect.Estimate{Value: 1, Low: 1, High: 1}},
		})
		ailments[name], before[name], pasted[name] = a, a.costIn(phases[a.phase]), advice.CMake
	}
	for name, snippet := range pasted {
		if strings.HasPrefix(snippet, "# at the end of the CMakeLists.txt that defines "+name+"\n") {
			appendTo(t, filepath.Join(dir, name, "CMakeLists.txt"), snippet)
		} else {
			appendTo(t, top, snippet)
		}
	}
	testenv.Sh(t, dir, "ninja -C build && for program in build/*_app; do $program; done")
	for _, name := range names {
		a := ailments[name]
		if after := a.costIn(describe(t, build, name+"_app")[a.phase]); before[name] == 0 || after > before[name]/2 {
			t.Errorf("%s: the cost went from %g to %g with:\n%s", name, before[name], after, pasted[name])
		}
	}
}

func TestEachCMakeSnippetForTheHostLinkTakesItsCostAway(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cmake", "ninja", "g++", "ld.lld")
	expectCured(t, link.Host, "C CXX", maps.Clone(hostAilments))
}

func TestEachCMakeSnippetForDeviceCodeTakesItsCostAway(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cmake", "ninja", "nvcc")
	expectCured(t, link.Device, "C CXX CUDA", maps.Clone(deviceAilments))
}
