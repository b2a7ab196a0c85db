package fix

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// opened is a Fix whose project has been generated, and whose target "app" has been built.
func opened(t *testing.T, files map[string]string) *Fix {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	testenv.Write(t, dir, files)
	testenv.Sh(t, dir, "cmake -G Ninja -B build && ninja -C build app")
	f := &Fix{target: "app", original: &state{}, sources: map[string][]byte{}, rows: map[string]*Change{"": {}}}
	f.best = f.original
	var err error
	f.Project, err = rebuild.ReadProject(filepath.Join(dir, "build"))
	must(err)
	f.sources[rebuild.BuildFile], err = os.ReadFile(f.source(rebuild.BuildFile))
	must(err)
	f.best.view, err = rebuild.Open(t.Context(), f.Project, t.TempDir())
	must(err)
	must(f.best.view.Prepare(t.Context(), f.target))
	f.model, err = f.best.view.Model(t.Context())
	must(err)
	f.best.compiles, err = f.best.view.Compiles(t.Context())
	must(err)
	return f
}

func toTargets(id change.ID, phase, targets string) candidate {
	c := candidate{phase: phase, targets: strings.Fields(targets)}
	c.Change = change.Change{ID: id, Target: change.Several(c.targets), Archs: []string{"sm_80"}}
	return c
}

// expectForm builds a change's first target. Its compiles must come out as meant, and the patch must match a pattern.
func expectForm(t *testing.T, f *Fix, c candidate, pattern string) {
	t.Helper()
	s, err := f.generate(t.Context(), c)
	if err != nil {
		t.Fatalf("%s of %s: %v", c.ID, c.targets, err)
	}
	defer s.view.Discard()
	if _, err := s.view.Make(t.Context(), c.targets[0]); err != nil {
		t.Errorf("%s of %s: %v", c.ID, c.targets, err)
	}
	f.best = s
	patch := f.diff()
	f.best = f.original
	if unmade(c, s) > 0 || len(s.recompiles) == 0 || !regexp.MustCompile(pattern).MatchString(patch) {
		t.Errorf("%s of %s leaves %d compiles as they were, under\n%s", c.ID, c.targets, unmade(c, s), patch)
	}
}

func TestDeviceChangesFindTheFormThatAProjectNeeds(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cmake", "ninja", "nvcc")
	f := opened(t, map[string]string{
		"k.cu": "__global__ void k() {}", "main.cu": "int main() {}",
		"CMakeLists.txt": `cmake_minimum_required(VERSION 3.25)
			set(CMAKE_CUDA_ARCHITECTURES 80)
			project(p CXX CUDA)
			option(P_GPU_RDC "" ON)
			option(P_RDC_TESTS "" ON)
			add_library(property k.cu)
			set_property(TARGET property PROPERTY CUDA_SEPARABLE_COMPILATION ${P_GPU_RDC})
			add_library(flag k.cu)
			target_compile_options(flag PRIVATE -rdc=true)
			add_library(ptx k.cu)
			set_property(TARGET ptx PROPERTY CUDA_ARCHITECTURES OFF)
			target_compile_options(ptx PRIVATE -gencode=arch=compute_80,code=compute_80)
			add_subdirectory(debug)
			add_subdirectory(lto)
			add_executable(app main.cu)
			set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON INTERPROCEDURAL_OPTIMIZATION ON)`,
		"debug/CMakeLists.txt": "string(APPEND CMAKE_CUDA_FLAGS \" -G\")\nadd_library(debug ../k.cu)",
		"lto/CMakeLists.txt": `add_library(lto ../k.cu)
			set_property(TARGET lto PROPERTY CUDA_ARCHITECTURES OFF)
			target_compile_options(lto PRIVATE -arch=sm_80 -rdc=true -dlto)`,
	})
	expectForm(t, f, toTargets(change.NoRDC, prelink, "property"), `SYMBOLS OFF\)\n\+endif\(\)\n$`)
	expectForm(t, f, toTargets(change.NoRDC, prelink, "flag"), "-rdc=false")
	expectForm(t, f, toTargets(change.AddMachineCode, prelink, "ptx"), "code=sm_80")
	expectForm(t, f, toTargets(change.NoDeviceDebug, prelink, "debug"), "^--- a/debug/")
	expectForm(t, f, toTargets(change.NoDeviceLTO, prelink, "lto"), "^--- a/lto/")
	expectForm(t, f, toTargets(change.PartialDeviceLTO, prelink, "app"), "app_no_ir")
	for target, want := range map[string]string{"property": "-DP_GPU_RDC=OFF", "flag": ""} {
		got, err := f.ownOption(t.Context(), toTargets(change.NoRDC, prelink, target))
		if got != want || err != nil {
			t.Errorf("the project's own switch for %s is %q, want %q: %v", target, got, want, err)
		}
	}
}

func TestManyTargetsGetOneSwitchUnlessTheyOverruleIt(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cmake", "ninja")
	const many = "a b c d e f g h i j k l m"
	f := opened(t, map[string]string{
		"main.c": "int main(void) { return 0; }",
		"CMakeLists.txt": `cmake_minimum_required(VERSION 3.20)
			project(p C)
			foreach(name ` + many + `)
			  add_library(${name} main.c)
			  target_compile_options(${name} PRIVATE -g -ffunction-sections -flto)
			endforeach()
			add_executable(app main.c)`,
	})
	expectForm(t, f, toTargets(change.SplitDebug, final, many), `project\(p C\)\n(\+.*\n)+.*add_compile_options`)
	for _, id := range []change.ID{change.LessDebug, change.NoFunctionSections, change.NoLTO} {
		expectForm(t, f, toTargets(id, final, many), `foreach\(target a b c`)
	}
}
