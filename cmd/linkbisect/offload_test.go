package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

func TestAHIPLinkNamesItsCulpritAndBothSidesOfAnInlinedPair(t *testing.T) {
	testenv.Need(t, "clang++-22", "llvm-offload-binary-22")
	project := generate(t, fixtures.Spec{Scenario: "hip-new-driver", Archives: 8, Seed: 1})
	first := measured(t, ".", project.Build, "--budget=1x").Phase(link.Device)
	top := first.Libraries[0]
	if top.Name != project.Culprits[0].Library || first.Wall == nil || first.Wall.Seconds != nil {
		t.Errorf("from one link, %s comes first; the wall time is %+v", top.Name, first.Wall)
	}
	r := measured(t, ".", project.Build, "--budget=8x")
	expectPlanted(t, project, r)
	p := r.Phase(link.Device)
	if len(p.Interactions) != 1 || p.Unattributed.Value > p.Seconds.Value/5 || p.Wall.Seconds == nil {
		t.Errorf("interactions %v; %v of %v is unattributed; wall time %+v",
			p.Interactions, p.Unattributed, p.Seconds, p.Wall)
	}
}

// hipLanguage configures CMake's HIP language for clang 22 and Debian's ROCm, whose headers are older.
const hipLanguage = `libraries=$(echo /usr/lib/*/amdgcn/bitcode)
flags="--rocm-path=/usr --rocm-device-lib-path=$libraries -mcode-object-version=5 -D__AMDGCN_WAVEFRONT_SIZE=64 -w"
cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Release \
	-DCMAKE_HIP_COMPILER=clang++-22 -DCMAKE_HIP_COMPILER_ROCM_ROOT="$PWD/rocm" \
	-DCMAKE_HIP_ARCHITECTURES="gfx908;gfx90a" -DCMAKE_HIP_FLAGS="$flags"`

func TestEachSnippetForCMakesHIPLanguageTakesItsCostAway(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cmake", "ninja", "clang++-22", "llvm-offload-binary-22")
	if _, err := os.Stat("/usr/include/hip/hip_runtime.h"); err != nil {
		testenv.Lacking(t, "Debian's libamdhip64-dev and rocm-device-libs")
	}
	dir := testenv.Copy(t, "testdata/hip")
	testenv.Sh(t, dir, hipLanguage+" && ninja -C build")
	build, lists := filepath.Join(dir, "build"), filepath.Join(dir, "CMakeLists.txt")
	before := describe(t, build, "app")[link.Device]
	if before.Used() != 3 || len(before.Archs) != 2 {
		t.Fatalf("the device link has %d libraries, for %v", before.Used(), before.Archs)
	}
	snippet := func(library string) string {
		return diagnose.Adviser{Program: "app", Description: before}.Advise(library, cause.IR, nil).CMake
	}

	// Each goes where its first line says.
	text := strings.Replace(string(read(t, lists)), "paired STATIC", "paired SHARED", 1)
	text = strings.Replace(text, "project(", snippet("app (objects)")+"\nproject(", 1)
	err := os.WriteFile(lists, []byte(text+snippet("libalone.a")+"\n"+snippet("libpaired.a")+"\n"), 0o644)
	if err != nil {
		t.Fatal(err)
	}
	testenv.Sh(t, dir, "ninja -C build && build/app")
	after := describe(t, build, "app")[link.Device]
	if after.Used() != 0 || after.Named("libalone.a").LinkedDeviceBytes == 0 {
		t.Errorf("the device link still has %d libraries, with:\n%s", after.Used(), read(t, lists))
	}
	if len(after.Notes) > 0 {
		t.Errorf("no kernel is left to link, and yet: %q", after.Notes)
	}
	own := describe(t, build, "paired")[link.Device]
	if own == nil || own.Used() != 1 || !slices.Equal(own.Archs, []string{"gfx90a"}) {
		t.Errorf("the shared library's own device link is %+v", own)
	}
}
