package fix

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// The test binary stands for the program inside a view.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != InspectCommand {
		os.Exit(m.Run())
	}
	if err := Inspect(context.Background(), os.Args[2], os.Stdout, quiet()); err != nil {
		panic(err)
	}
}

func quiet() *console.Console { return console.New(os.Stderr, true, false) }

// opened is a Fix of a whole build that is ready to try changes. The source is given from the build's folder.
func opened(t *testing.T, dir, source string) *Fix {
	t.Helper()
	if !capture.IsLabel(source) {
		source = filepath.Join(dir, source)
	}
	f := &Fix{Project: &rebuild.Project{Source: capture.Source{Name: source, Dir: dir}, IsWhole: true}}
	f.Console = quiet()
	if err := f.Project.Read(t.Context()); err != nil {
		t.Fatal(err)
	}
	view, err := rebuild.Open(t.Context(), f.Project, t.TempDir())
	if view != nil {
		t.Cleanup(view.Close)
	}
	if err == nil {
		err = f.prepare(t.Context(), view)
	}
	if err != nil {
		t.Fatal(err)
	}
	f.rows[""] = &Change{}
	return f
}

type example struct {
	change.Change
	targets string
}

// examples has each change that fix can try, with the targets of testdata/forms that it may be tried on. Each spells
// its flags in another way, so that each form finds one on which it works.
var examples = []example{
	{change.Change{ID: change.UseLinker, Flags: "-fuse-ld=gold"}, "app"},
	{change.Change{ID: change.ThinLTOCache, Flags: "--thinlto-cache-dir=", Linker: "-fuse-ld=lld"}, "app"},
	{change.Change{ID: change.ParallelLTO}, "app"},
	{change.Change{ID: change.LTOPartitions, Flags: "--lto-partitions=8", Linker: "-fuse-ld=lld"}, "app"},
	{change.Change{ID: change.NoStringMerging, Flags: "-O0", Linker: "-fuse-ld=lld"}, "app"},
	{change.Change{ID: change.DropFlag, Value: "--gc-sections", Flags: "-Wl,--no-gc-sections"}, "app"},
	{change.Change{ID: change.HostThreads, Flags: "--threads", Linker: "-fuse-ld=gold"}, "app"},
	{change.Change{ID: change.NoAsNeeded}, "app"},
	{change.Change{ID: change.NoDebugCompression}, "app"},
	{change.Change{ID: change.DropRepeats}, "app"},
	{change.Change{ID: change.DeviceThreads}, "gpu"},
	{change.Change{ID: change.CompressFatbin}, "gpu"},
	{change.Change{ID: change.CompressZstd}, "gpu"},
	{change.Change{ID: change.PtxasLevel, Value: "1"}, "gpu"},
	{change.Change{ID: change.FastCompile, Value: "min"}, "gpu"},
	{change.Change{ID: change.SplitCompile}, "gpu"},
	{change.Change{ID: change.PartialDeviceLTO}, "gpu"},
	{change.Change{ID: change.OffloadJobs, Flags: "--offload-jobs=2"}, "app"},
	{change.Change{ID: change.OffloadPartitions, Flags: "-Xoffload-linker --lto-partitions=2"}, "app"},
	{change.Change{ID: change.OffloadCodegen, Value: "1"}, "app"},
	{change.Change{ID: change.OffloadOptimiser, Value: "1"}, "app"},
	{change.Change{ID: change.OffloadLevel, Value: "1"}, "app"},
	{change.Change{ID: change.NoLTO}, "used"},
	{change.Change{ID: change.ThinLTO}, "used"},
	{change.Change{ID: change.SplitDebug}, "used"},
	{change.Change{ID: change.LessDebug}, "used"},
	{change.Change{ID: change.NoFunctionSections}, "used"},
	{change.Change{ID: change.AddMachineCode}, "ptx spelt gpu"},
	{change.Change{ID: change.NoDeviceLTO}, "lto gpu"},
	{change.Change{ID: change.NoDeviceDebug, Value: "-G"}, "debug flag gpu"},
	{change.Change{ID: change.NoRDC}, "property flag gpu"},
	{change.Change{ID: change.NoDeviceLink}, "property flag"},
	{change.Change{ID: change.OneArchitecture}, "lto ptx gpu"},
	{change.Change{ID: change.MakeShared}, "used"},
	{change.Change{ID: change.DeviceLinkOnce}, "property"},
	{change.Change{ID: change.NoWholeArchive, Flags: pushState}, "whole"},
	{change.Change{ID: change.DropUnused}, "app"},
	{change.Change{ID: change.LinkPool, Value: "1", Flags: "100"}, "app"},
}

func TestEveryChangeThatCanBeTriedHasAnExample(t *testing.T) {
	for _, id := range change.IDs() {
		isExample := func(e example) bool { return e.ID == id }
		if (change.Change{ID: id}).Gain() > 0 && !slices.ContainsFunc(examples, isExample) {
			t.Errorf("%s has none", id)
		}
	}
}

// A spelling gives a target of testdata/forms the name that a build system has for it.
type spelling func(target string) string

// applyEveryForm generates each form of each change, and builds it.
func applyEveryForm(t *testing.T, f *Fix, name spelling) {
	t.Helper()
	for _, example := range examples {
		var works []bool
		var failures []error
		for target := range strings.FieldsSeq(example.targets) {
			if f.model.Named(name(target)).Name == "" {
				continue
			}
			c := exampleFor(f, example.Change, name, target)
			for i, form := range c.Forms(f.forms, c.targets) {
				if works = append(works, make([]bool, max(i+1-len(works), 0))...); works[i] {
					continue
				}
				err := applyForm(t.Context(), f, made{c, form})
				works[i], failures = err == nil, append(failures, err)
			}
		}
		if i := slices.Index(works, false); i >= 0 {
			t.Errorf("form %d of %s works on no target: %v", i+1, example.ID, errors.Join(failures...))
		}
	}
}

// exampleFor also makes the target's link the only one that the forms are for.
func exampleFor(f *Fix, by change.Change, name spelling, target string) candidate {
	c := candidate{Change: by, phase: final, targets: []string{name(target)}}
	c.Target, c.Program, c.Archs = change.Several(c.targets), change.NewTarget("app"), []string{"sm_80"}
	idle := filepath.Join(f.Project.Build, "libidle.a")
	c.Unused = []change.Unused{{Link: name("app"), Targets: []string{name("idle")}, Paths: []string{idle}}}
	if by.IsOfDevice() {
		c.phase = prelink
	}
	f.forms.Links, f.forms.IsWhole = []string{name("app")}, by.ID == change.MakeShared
	if by.IsLinkFlag() {
		f.forms.Links = c.targets
	}
	return c
}

func applyForm(ctx context.Context, f *Fix, c made) error {
	s, err := f.withForm(ctx, f.original, c)
	if s != nil {
		defer s.view.Discard()
	}
	// Before version 3.31, CMake passes over that one.
	if c.ID == change.DropRepeats && errors.Is(err, errNoEffect) {
		return nil
	} else if err != nil {
		return err
	}
	if c.ID == change.LinkPool {
		return s.view.RequirePool(ctx)
	}
	if c.Recompiles() && unmade(c.candidate, s) > 0 {
		return errors.New("a compile lacks the change")
	}
	targets := c.targets
	if !c.Recompiles() {
		targets = lists.AppendNew(slices.Clone(f.forms.Links), targets...)
	}
	if f.Project.System == change.Commands {
		targets = f.model.Users(targets)
	}
	if err := s.view.Make(ctx, targets...); err != nil || c.Recompiles() || c.ID == change.DeviceLinkOnce {
		return err
	}
	return f.capture(ctx, s)
}

// withClang builds the C of testdata/forms with a compiler that takes every host flag of the table.
const withClang = "export CC=clang-22 CC_LD=lld CFLAGS=-ffat-lto-objects\n"

func plainly(target string) string { return target }

func TestEveryFormForCMake(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cmake", "ninja", "nvcc", "clang-22", "ld.gold", "ld.lld")
	dir := testenv.Copy(t, "testdata/forms")
	testenv.Sh(t, dir, withClang+"cmake -G Ninja -B build && ninja -C build")
	f := opened(t, dir, "build")
	applyEveryForm(t, f, plainly)
	for target, want := range map[string]string{"property": "-DP_GPU_RDC=OFF", "flag": ""} {
		got, err := f.ownOption(t.Context(), exampleFor(f, change.Change{ID: change.NoRDC}, plainly, target))
		if got != want || err != nil {
			t.Errorf("the project's own switch for %s is %q, want %q: %v", target, got, want, err)
		}
	}
	// The first form has no effect on this one.
	s, err := f.generate(t.Context(), exampleFor(f, change.Change{ID: change.NoRDC}, plainly, "flag"))
	if f.best = s; err != nil || !strings.Contains(f.diff(), "-rdc=false") {
		t.Errorf("no later form was taken: %v", err)
	}
}

func TestEveryFormForMeson(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "meson", "ninja", "nvcc", "clang-22", "ld.gold", "ld.lld")
	dir := testenv.Copy(t, "testdata/forms")
	testenv.Sh(t, dir, withClang+"meson setup build && ninja -C build")
	applyEveryForm(t, opened(t, dir, "build"), plainly)
}

func TestEveryFormForBazel(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "bazel", "nvcc", "clang-22", "ld.gold", "ld.lld")
	dir := testenv.Copy(t, "testdata/forms")
	offline, _ := filepath.Abs("../../scripts/bazel-offline")
	// Only this test reads these variables, so it may set them while others run.
	if err := errors.Join(os.Setenv("BAZEL", offline), os.Setenv("BAZEL_STATE", t.TempDir())); err != nil {
		t.Fatal(err)
	}
	label := func(target string) string { return "//:" + target }
	applyEveryForm(t, opened(t, dir, "//..."), label)
}

func TestEveryFormForCommands(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "make", "nvcc", "clang-22", "ld.gold", "ld.lld")
	dir := testenv.Copy(t, "testdata/forms")
	testenv.Sh(t, dir, withClang+"make >log")
	before := testenv.Snapshot(t, dir)
	name := func(target string) string { return cmp.Or(map[string]string{"used": "libused.a"}[target], target) }
	applyEveryForm(t, opened(t, dir, "log"), name)
	if testenv.Snapshot(t, dir) != before {
		t.Error("the build has changed")
	}
}

func TestEveryFormForHIP(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cmake", "ninja", "clang++-22", "llvm-offload-binary-22")
	dir := testenv.Copy(t, "../../cmd/linkbisect/testdata/hip")
	testenv.Sh(t, dir, `flags="--rocm-path=/usr --rocm-device-lib-path=$(echo /usr/lib/*/amdgcn/bitcode)"
		flags+=" -mcode-object-version=5 -D__AMDGCN_WAVEFRONT_SIZE=64 -w"
		echo '__attribute__((device)) void k() {}' >plain.cc
		echo 'enable_language(CXX)
			add_library(plain plain.cc)
			target_compile_options(plain PRIVATE -xhip -nogpulib -nogpuinc --offload-arch=gfx90a)' >>CMakeLists.txt
		CXX=clang++-22 cmake -G Ninja -B build \
			-DCMAKE_HIP_COMPILER=clang++-22 -DCMAKE_HIP_COMPILER_ROCM_ROOT="$PWD/rocm" \
			-DCMAKE_HIP_ARCHITECTURES="gfx908;gfx90a" -DCMAKE_HIP_FLAGS="$flags" -DCMAKE_BUILD_TYPE=Release
		ninja -C build`)
	f := opened(t, dir, "build")
	isToLeave := func(c candidate) bool { return c.ID == change.NoRDC && slices.Contains(c.targets, "alone") }
	if !slices.ContainsFunc(f.candidates(f.original), isToLeave) {
		t.Error("the library whose device code is its own is not to leave the device link")
	}
	for _, use := range []struct {
		id     change.ID
		form   int
		target string
	}{{change.NoRDC, 0, "alone"}, {change.NoRDC, 1, "plain"}, {change.OneArchitecture, 0, "alone"}} {
		c := exampleFor(f, change.Change{ID: use.id, HIP: true}, plainly, use.target)
		c.Archs = []string{"gfx90a"}
		if err := applyForm(t.Context(), f, made{c, c.Forms(f.forms, c.targets)[use.form]}); err != nil {
			t.Errorf("%+v: %v", use, err)
		}
	}
}
