package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/timeline"
)

// sample copies the sample project, and returns the folder of libcudart_static.a with it.
func sample(t *testing.T, tools ...string) (dir, cudaLib string) {
	t.Helper()
	testenv.Need(t, append(tools, "nvcc")...)
	return testenv.Copy(t, "../../fixtures/samples"), testenv.CUDALib(t)
}

// expectSample checks that a source gives the sample's two culprits, and its unused library.
func expectSample(t *testing.T, dir string, source ...string) *result.Result {
	t.Helper()
	r := measured(t, dir, append([]string{"--budget=5x"}, source...)...)
	for phase, want := range map[string]string{"device": "solver", "host": "tables"} {
		p := r.Phase(phase)
		if p == nil {
			t.Fatalf("%v has no %s link", source, phase)
		}
		if top := p.Libraries[0]; !strings.Contains(top.Name, want) || !top.Culprit {
			t.Errorf("%v: the %s link's first library is %s (culprit %v, %v of %v), want %s",
				source, phase, top.Name, top.Culprit, top.Seconds, p.Seconds, want)
		}
	}
	isUnusedLegacy := func(l result.Library) bool {
		return strings.Contains(l.Name, "legacy") && l.Basis == result.Unused
	}
	if !slices.ContainsFunc(r.Phase("host").Libraries, isUnusedLegacy) {
		t.Errorf("%v: legacy is not listed as unused", source)
	}
	return r
}

// expectSampleAsAWhole checks that --all finds the sample's culprits in a source, and foresees what the linkers load.
func expectSampleAsAWhole(t *testing.T, dir string, source ...string) *result.Whole {
	t.Helper()
	w := measuredAll(t, dir, append([]string{"--budget=8x"}, source...)...)
	for phase, want := range map[string]string{"device": "solver", "host": "tables"} {
		top := slices.MaxFunc(w.Libraries, func(a, b result.WholeLibrary) int {
			return cmp.Compare(a.Phases[phase].Value, b.Phases[phase].Value)
		})
		if !strings.Contains(top.Name, want) {
			t.Errorf("%v: the %s links' first library is %s, want %s", source, phase, top.Name, want)
		}
	}
	if len(w.Links) != 1 || len(w.LeftOut) > 0 || len(w.Samples) != 1 || w.Samples[0].Predicted < 0.95 {
		t.Errorf("%v: links %+v, left out %+v, samples %+v", source, w.Links, w.LeftOut, w.Samples)
	}
	return w
}

// expectSameLink checks that two sources give the same commands.
func expectSameLink(t *testing.T, dir string, got, want []string) {
	t.Helper()
	commands := func(source []string) (all [][]string) {
		var l link.Link
		unmarshal(t, linkbisect(t, dir, append([]string{"capture"}, source...)...), &l)
		for _, c := range l.Commands() {
			all = append(all, append(c.Args, c.Dir))
		}
		return all
	}
	if a, b := commands(got), commands(want); len(a) != 2 || !slices.EqualFunc(a, b, slices.Equal) {
		t.Errorf("%v gives\n%q\nand %v gives\n%q", got, a, want, b)
	}
}

func expectSteps(t *testing.T, s *timeline.Summary, compiles int) {
	t.Helper()
	var wall float64
	for _, k := range s.Kinds {
		wall += k.Wall
	}
	addsUp := wall >= 0.99*s.Seconds && wall <= 1.01*s.Seconds
	if s.Kinds[0].Steps != compiles || s.Kinds[1].Steps != 1 || s.Kinds[2].Steps != 1 || !addsUp {
		t.Errorf("want %d compiles and one link of each kind, with weights that add up to %g: %+v",
			compiles, s.Seconds, s.Kinds)
	}
}

func TestCMakeWithNinja(t *testing.T) {
	t.Parallel()
	dir, _ := sample(t, "cmake", "ninja")
	testenv.Sh(t, dir, `cmake -G 'Ninja Multi-Config' -B multi -DCMAKE_NINJA_FORCE_RESPONSE_FILE=1
		ninja -C multi -f build-Release.ninja`)
	// The one configuration that is built is taken without being asked for.
	expectSameLink(t, dir, []string{"multi"}, []string{"multi", "--config", "release", "--target", "app"})
	if r := measured(t, dir, "multi", "--budget=1x"); r.Phase("device").Library("libsolver.a").Target != "solver" {
		t.Errorf("libsolver.a has no target: %+v", r.Phase("device").Libraries)
	}

	testenv.Sh(t, dir, `cmake -G Ninja -B build -DCMAKE_CUDA_FLAGS=--fdevice-time-trace=-
		ninja -C build -v >build.log
		rm build/post-build`)
	before := testenv.Snapshot(t, filepath.Join(dir, "build"))
	expectSample(t, dir, "build")
	expectSameLink(t, dir, []string{"build.log"}, []string{"build"})
	s := ask[timeline.Summary](t, dir, "phases", "build", "--trace", "trace.json")
	expectSteps(t, s, 8)
	hasDeviceTrace := strings.Contains(testenv.Sh(t, dir, "cat trace.json"), `"pid":2`)
	if s.Scope != "full rebuild" || !strings.HasSuffix(s.Links[0].Run, "/build --target app") || !hasDeviceTrace {
		t.Errorf("scope %q, links %+v, or no device trace was joined", s.Scope, s.Links)
	}
	if testenv.Snapshot(t, filepath.Join(dir, "build")) != before {
		t.Error("the build tree changed")
	}
	testenv.Sh(t, dir, "rm build/app && ninja -C build")
	if s := ask[timeline.Summary](t, dir, "phases", "build"); s.Scope != "relink" {
		t.Errorf("after a relink the scope is %q", s.Scope)
	}
}

func TestCMakeWithMakefilesAndItsLog(t *testing.T) {
	t.Parallel()
	dir, _ := sample(t, "cmake", "make")
	testenv.Sh(t, dir, "cmake -G 'Unix Makefiles' -B build && make -C build -j2 VERBOSE=1 >build.log")
	expectSample(t, dir, "build")
	expectSameLink(t, dir, []string{"build.log"}, []string{"build"})
	expectSample(t, dir, "build.log")
	expectSampleAsAWhole(t, dir, "build")
}

func TestMeson(t *testing.T) {
	t.Parallel()
	dir, cudaLib := sample(t, "meson", "ninja")
	testenv.Sh(t, dir, "LDFLAGS=-L"+cudaLib+" meson setup build && ninja -C build")
	testenv.Sh(t, dir, "head -c 7 build/libtables.a | grep -q thin")
	if r := expectSample(t, dir, "build"); r.Phase("host").Libraries[0].Target != "tables" {
		t.Errorf("Meson's name is missing: %+v", r.Phase("host").Libraries[0])
	}
}

func TestAWatchedMakefileAndAOneStepLink(t *testing.T) {
	t.Parallel()
	dir, cudaLib := sample(t, "make")
	const watch = "linkbisect capture --watch --out watched.json -- make -j2"
	testenv.Sh(t, dir, "API_TOKEN=hunter2 LIBRARY_PATH="+cudaLib+" "+watch+" && ! grep -q hunter2 watched.json")
	expectSample(t, dir, "watched.json")
	s := ask[timeline.Summary](t, dir, "phases", "watched.json")
	if expectSteps(t, s, 8); s.Nvcc == nil || s.Nvcc.Device == 0 || s.Nvcc.Host == 0 {
		t.Errorf("nvcc's times were not split: %+v", s.Nvcc)
	}
	if w := expectSampleAsAWhole(t, dir, "watched.json"); w.Timeline == nil || w.Libraries[0].Wall == 0 {
		t.Errorf("the watched build's times were not used: %+v", w.Libraries[0])
	}
	oneStep := strings.Fields("-- " + testenv.Sh(t, dir, "make --dry-run --no-print-directory one-step"))
	expectSample(t, dir, oneStep...)
	expectSampleAsAWhole(t, dir, oneStep...)
}

// plantStrings gives the sample's tables.c strings to merge instead of sections. Gold, which Bazel chooses, would need
// 400,000 sections, and those take far longer to assemble than to link.
func plantStrings(t *testing.T, dir string) {
	t.Helper()
	const source = `__asm__(".section .rodata.str1.1,\"aMS\",%%progbits,1\n.incbin \"%s/strings\"\n.text");
		int tables_size(void) { return 1; }`
	testenv.Sh(t, dir, `seq 800000 | tr '\n' '\0' >strings`)
	testenv.Write(t, dir, map[string]string{"src/tables.c": fmt.Sprintf(source, dir)})
}

func TestBazel(t *testing.T) {
	t.Parallel()
	dir, cudaLib := sample(t, "bazel", "ld.gold")
	plantStrings(t, dir)
	// Only this test reads these variables, so it may set them while others run.
	offline := inRepository(t, "scripts/bazel-offline")
	if err := errors.Join(os.Setenv("BAZEL", offline), os.Setenv("BAZEL_STATE", t.TempDir())); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { testenv.Sh(t, dir, "$BAZEL shutdown; chmod -R u+w $BAZEL_STATE") })
	flags := []string{
		"--define=nvcc=" + strings.TrimSpace(testenv.Sh(t, dir, "command -v nvcc")),
		"--linkopt=-L" + cudaLib,
		"--spawn_strategy=local",
	}
	for i, more := range [][]string{{"--start_end_lib"}, {"--nostart_end_lib", "--linkopt=-fuse-ld=bfd"}} {
		source := []string{"//:app"}
		for _, flag := range slices.Concat(flags, more) {
			source = append(source, "--bazel-flag", flag)
		}
		profile := []string{"--profile=profile.gz", "--experimental_profile_include_target_label"}
		testenv.Run(t, dir, slices.Concat([]string{offline, "build", "//:app"}, profile, flags, more)...)
		captured := string(linkbisect(t, dir, append([]string{"capture"}, source...)...))
		if strings.Contains(captured, "--start-lib") != (i == 0) {
			t.Errorf("with %v the link is:\n%s", more, captured)
		}
		r := expectSample(t, dir, source...)
		if r.Phase("host").Libraries[0].Name != "//:tables" || r.Phase("host").Library("//:storage") == nil {
			t.Errorf("libraries are not named by label: %+v", r.Phase("host").Libraries)
		}
		if s := ask[timeline.Summary](t, dir, "phases", "profile.gz"); i == 0 {
			expectSteps(t, s, 8)
			namesLabel := func(l timeline.SlowLink) bool { return l.Run == "linkbisect run //:app" }
			if !slices.ContainsFunc(s.Links, namesLabel) {
				t.Errorf("no link names its label: %+v", s.Links)
			}
			w := expectSampleAsAWhole(t, dir, slices.Concat([]string{"//...", "--timeline=profile.gz"}, source[1:])...)
			if w.Timeline == nil {
				t.Error("the profile's times were not used")
			}
		}
	}
	expectBareLinkAndTree(t, dir, offline, flags)
}

// expectBareLinkAndTree gives the sample a device link by bare nvlink, and a library of a tree artifact.
func expectBareLinkAndTree(t *testing.T, dir, bazel string, flags []string) {
	t.Helper()
	testenv.Sh(t, ".", "cp testdata/bare-link.bzl "+dir)
	testenv.Sh(t, dir, `sed -i -e '1a load(":bare-link.bzl", "bare_device_link", "source_tree")' \
		-e 's/^cuda_device_link/bare_device_link/' -e 's/"tables", "logging"/"logging"/' BUILD
		echo 'source_tree(name = "tree", srcs = ["src/tables.c"])' >>BUILD
		echo 'cc_library(name = "tables", srcs = [":tree"], linkstatic = True)' >>BUILD`)
	testenv.Run(t, dir, slices.Concat([]string{bazel, "build", "//:app", "--profile=profile.gz"}, flags)...)
	source := []string{"//:app"}
	for _, flag := range flags {
		source = append(source, "--bazel-flag", flag)
	}
	r := expectSample(t, dir, source...)
	if slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.Contains(w, "other device links") }) {
		t.Errorf("a device link that is never built is named: %q", r.Warnings)
	}
	if s := ask[timeline.Summary](t, dir, "phases", "profile.gz"); s.Kinds[1].Steps < 3 {
		t.Errorf("nvlink, fatbinary and the compile of their output are not the device link: %+v", s.Kinds)
	}
}
