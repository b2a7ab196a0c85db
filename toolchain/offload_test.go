package toolchain_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// An offloading is a way to build fixtures/samples/offload.
type offloading struct {
	compiler string
	// flags are for the compiles and the link, and the other two for one of them.
	flags, compileFlags, linkFlags string
}

const (
	twoAMD        = "-O2 --offload-arch=gfx90a:xnack- --offload-arch=gfx1030"
	offloadInputs = " main.o libsolver.a libinlined.a -L. -lcalled libalone.a libruntime.a -o app"
	allDeviceCode = "alone.o called.o inlined.o main.o solver.o"
)

func hipWith(driver string) offloading {
	return offloading{
		"clang++-22",
		twoAMD + " -fgpu-rdc " + driver,
		"-x hip -nogpulib -nogpuinc",
		"--hip-link -no-hip-rt",
	}
}

var (
	oldHIP = hipWith("--no-offload-new-driver")
	newHIP = hipWith("--offload-new-driver")
	openMP = offloading{"clang++-19", twoAMD + " -fopenmp", "-nogpulib -nogpuinc", "-Wl,-rpath,/usr/lib/llvm-19/lib"}
	// GCC has any ptxas on PATH check its code, and a new one knows none of its architectures.
	gccOpenMP = offloading{
		"g++",
		"-O2 -fopenmp -foffload=nvptx-none",
		"",
		"-foffload-options=nvptx-none=-Wa,--no-verify",
	}
)

func (o offloading) build(t *testing.T) (dir string) {
	t.Helper()
	testenv.Need(t, o.compiler, "g++")
	if o.compiler == newHIP.compiler {
		// Debian's clang-22 runs this tool, but its package does not bring it.
		testenv.Need(t, "llvm-offload-binary-22")
	}
	script, err := filepath.Abs("../fixtures/samples/offload/build.sh")
	if err != nil {
		t.Fatal(err)
	}
	build := strings.Join([]string{quote.Command(script), o.compiler, o.flags, o.compileFlags}, " ")
	if strings.Contains(o.flags, " -flto") {
		// Only the system's own ar indexes LLVM bitcode.
		build = "PATH=/usr/bin:$PATH " + build
	}
	return filepath.Join(suite.Built(t, nil, "mkdir 'a build'; cd 'a build'; "+build), "a build")
}

func (o offloading) link() string { return o.compiler + " " + o.flags + " " + o.linkFlags }

func TestClangsDeviceLinkIsAPhaseOfItsOwn(t *testing.T) {
	t.Parallel()
	for name, o := range map[string]offloading{"old driver": oldHIP, "new driver": newHIP, "OpenMP": openMP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectDivided(t, o)
		})
	}
}

func expectDivided(t *testing.T, o offloading) {
	t.Helper()
	dir := o.build(t)
	before := testenv.Snapshot(t, dir)
	phases := surveyText(t, dir, o.link()+offloadInputs)
	device, host := phases[link.Device], phases[link.Host]
	d := device.Describe()
	equal(t, "the members of the device link", loaded(device), allDeviceCode)
	equal(t, "its architectures", d.Archs, []string{"gfx1030", "gfx90a:xnack-"})
	equal(t, "its notes", d.Notes, nil)
	for _, arch := range d.Archs {
		if device.Observation.ArchSeconds[arch] <= 0 {
			t.Errorf("%s has no time: %v", arch, device.Observation.ArchSeconds)
		}
	}
	expectInlinedPair(t, d)
	expectRemedies(t, device, host)

	// The roots keep the function that another library calls, and not the one that nothing does.
	trials := linkEach(t, device)
	called := d.Named("libcalled.a")
	added := trials["libcalled.a"].OutputBytes - trials["none"].OutputBytes
	if added < 4000 || 2*d.Total(*called, survey.IR) > float64(called.OffloadBytes) {
		t.Errorf("alone, libcalled.a adds %d bytes; %v of its %d bytes of IR count as compiled",
			added, d.Total(*called, survey.IR), called.OffloadBytes)
	}
	linkEach(t, host)
	if host.Observation.Hidden != nil || host.Describe().Named("device-link object") == nil {
		t.Errorf("the host link ran %v, or lacks the device link's output", host.Observation.Hidden)
	}
	equal(t, "the build", testenv.Snapshot(t, dir), before)
}

func expectInlinedPair(t *testing.T, d *survey.Description) {
	t.Helper()
	inlined, solver := d.Named("libinlined.a"), d.Named("libsolver.a")
	if inlined.Inlining == nil || solver.Inlining == nil || d.Named("libcalled.a").Inlining != nil {
		t.Fatalf("inlining: %+v into %+v", inlined.Inlining, solver.Inlining)
	}
	equal(t, "where libinlined.a is inlined", inlined.Inlining.Into, []string{"libsolver.a"})
	equal(t, "who uses libcalled.a", d.Named("libcalled.a").DeviceDeps.Users, []string{"libsolver.a"})
	// The kernel is nearly all inlined code, and that is no time of the caller's own.
	own := d.Total(*solver, survey.TracedSeconds)
	if own > solver.Inlining.Taken || d.Total(*d.Named("libcalled.a"), survey.TracedSeconds) == 0 {
		t.Errorf("libsolver.a has %gs of its own and %gs that it took in, or libcalled.a has none",
			own, solver.Inlining.Taken)
	}
}

// expectRemedies links the program under each, and runs it.
func expectRemedies(t *testing.T, device, host *toolchain.Phase) {
	t.Helper()
	var names []string
	for _, r := range device.Remedies() {
		// The other partitions and levels differ only in a number.
		names = append(names, r.Name())
		if strings.HasSuffix(r.Name(), "partitions") || strings.HasSuffix(r.Name(), "O0") {
			continue
		}
		links, err := device.Program(t.Context(), toolchain.Variant{r}, host, func(program string) error {
			image, err := os.ReadFile(program)
			dropped, drops := strings.CutPrefix(r.Name(), "drop ")
			if drops && strings.Contains(string(image), "amdhsa--"+dropped) {
				t.Errorf("%s: the program still has that code", r.Name())
			}
			runs := testenv.Sh(t, ".", quote.Command(program)) == "linked\n"
			equal(t, r.Name(), strings.Contains(string(image), "solve") && runs, true)
			return err
		})
		if last := links[len(links)-1]; err != nil || last.Failure != "" {
			t.Errorf("%s: %v %s", r.Name(), err, last.Output)
		}
	}
	for _, want := range []string{"drop gfx1030", "drop gfx90a:xnack-", "O1"} {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, want) }) {
			t.Errorf("no remedy %q among %q", want, names)
		}
	}
	variants := []toolchain.Variant{{device.Without(0)}, {device.Without(2)}}
	err := device.Compare(t.Context(), variants, func(_ int, m bisect.Measurement, _ []string) error {
		isSmaller := m.OutputBytes < device.Observation.OutputBytes && m.OutputBytes >= device.Observation.OutputBytes/3
		if m.Failure != "" || !isSmaller {
			t.Errorf("without a library the link wrote %d of %d bytes: %s",
				m.OutputBytes, device.Observation.OutputBytes, m.Output)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestTrialsAreSerialWhereTheBuildIsNot(t *testing.T) {
	t.Parallel()
	dir := newHIP.build(t)
	for flags, want := range map[string]string{
		"":                                    "8 partitions",
		"-Xoffload-linker --lto-partitions=1": "",
		"-flto-partitions=3 --offload-jobs=2": "3 partitions and 2 jobs",
	} {
		device := surveyText(t, dir, newHIP.link()+" "+flags+offloadInputs)[link.Device]
		var got string
		if parallel := device.Describe().Parallel; parallel != nil {
			got = parallel.How
		}
		equal(t, "how the link with "+flags+" is parallel", got, want)
		for purpose, isSerial := range map[bisect.Purpose]bool{
			bisect.Real: true, bisect.Full: true, bisect.Wall: want == "",
		} {
			path, err := device.Export(bisect.Request{Purpose: purpose, Units: device.Problem().All()}, t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			script := testenv.Sh(t, ".", "cat "+quote.Command(path))
			runsSerially := strings.Contains(script, "partitions=1") && !strings.Contains(script, "offload-jobs")
			equal(t, string(purpose)+" with "+flags, runsSerially, isSerial)
		}
	}
}

func TestDeviceCodeThatClangLeavesOutIsNamed(t *testing.T) {
	t.Parallel()
	dir := newHIP.build(t)
	testenv.Write(t, dir, map[string]string{"plain.cc": "int main() {}"})
	testenv.Sh(t, dir, "g++ -c plain.cc")
	const inArchives = " -fgpu-rdc --hip-link -no-hip-rt --offload-new-driver plain.o libalone.a -o app"
	skipped := surveyText(t, dir, "clang++-22"+inArchives)[link.Device].Describe()
	if skipped.Used() != 0 || len(skipped.Notes) != 1 || !strings.Contains(skipped.Notes[0], "links no device code") {
		t.Errorf("%d libraries are used; notes %q", skipped.Used(), skipped.Notes)
	}

	// With an architecture named, the driver takes a member that the host link leaves out.
	const named = "clang++-22 --offload-arch=gfx1030 libruntime.a -u hipLaunchKernel libruntime.a"
	phases := surveyText(t, dir, named+inArchives)
	equal(t, "the device link's members", loaded(phases[link.Device]), "alone.o")
	equal(t, "the host link's", loaded(phases[link.Host]), "plain.o runtime.o")
	linkEach(t, phases[link.Device])
	for _, r := range phases[link.Host].Remedies() {
		if strings.Contains(r.Name(), "unused") {
			t.Errorf("%q would take libalone.a off the link", r.Name())
		}
	}
}

func TestParallelRegionsThatAreCopiedAcrossLibrariesAreTold(t *testing.T) {
	t.Parallel()
	testenv.Need(t, openMP.compiler)
	dir := t.TempDir()
	// The serial part of each kernel makes it start its regions through the runtime.
	const source = `void NAME(float* p, int n) {
		#pragma omp target teams distribute map(p[:n])
		for (int i = 0; i < n; i++) {
			#pragma omp parallel for
			for (int j = 0; j < n; j++) { float x = p[i], y = p[j]; BODY p[j] = x + y; }
		}
	}`
	arithmetic := strings.Repeat("x = x * y + 1; y = y * y - x; ", 100)
	testenv.Write(t, dir, map[string]string{
		"main.cc": `void small(float*, int), large(float*, int);
			int main(int n, char**) { small(0, n); large(0, n); }`,
		"small.cc": strings.NewReplacer("NAME", "small", "BODY", "").Replace(source),
		"large.cc": strings.NewReplacer("NAME", "large", "BODY", arithmetic).Replace(source),
	})
	const flags = " -O3 -fopenmp --offload-arch=gfx90a " +
		"-fopenmp-assume-no-nested-parallelism -fopenmp-assume-no-thread-state "
	testenv.Sh(t, dir, openMP.compiler+flags+"-nogpulib -nogpuinc -c *.cc")
	d := surveyText(t, dir, openMP.compiler+flags+"main.o small.o large.o -o app")[link.Device].Describe()
	if in := d.Named("large.o").Inlining; in == nil || in.Regions == 0 || !slices.Equal(in.Into, []string{"small.o"}) {
		t.Errorf("large.o's inlining is %+v", in)
	}
}

func TestDeviceCodeIsFoundInsideTheHostsBitcode(t *testing.T) {
	t.Parallel()
	o := newHIP
	o.flags += " -flto"
	o.linkFlags += " -fuse-ld=lld"
	device := surveyText(t, o.build(t), o.link()+offloadInputs)[link.Device]
	equal(t, "the members", loaded(device), allDeviceCode)
	expectInlinedPair(t, device.Describe())
}

func TestALongHIPCommandReachesTheStandInThroughAFile(t *testing.T) {
	t.Parallel()
	dir := oldHIP.build(t)
	// What the driver prints of this is longer than is kept of a link's output. A folder's name is no option.
	padding := strings.Repeat(" -L/"+strings.Repeat("x", 200), 3000)
	testenv.Sh(t, dir, "mkdir time-trace && mv libcalled.a time-trace")
	device := surveyText(t, dir, oldHIP.link()+padding+" -Ltime-trace"+offloadInputs)[link.Device]
	equal(t, "the members", loaded(device), allDeviceCode)
	equal(t, "its partitions", device.Describe().Parallel.How, "8 partitions")
}

func TestCodeThatIsNotRelocatableHasNoDeviceLink(t *testing.T) {
	t.Parallel()
	o := oldHIP
	o.flags = twoAMD + " --offload-compress"
	testenv.Need(t, o.compiler)
	dir := t.TempDir()
	sample, _ := filepath.Abs("../fixtures/samples/offload") // the compile says so if it is wrong
	testenv.Sh(t, dir, fmt.Sprintf(`clang++-22 -x hip -nogpulib -nogpuinc -fPIC %s -c %[2]s/alone.cc
		g++ -fPIC -c %[2]s/runtime.cc`, o.flags, quote.Command(sample)))
	phases := surveyText(t, dir, o.link()+" -shared alone.o runtime.o -o libalone.so")
	bytes := phases[link.Host].Describe().Named("alone.o").DeviceBytes
	if len(phases) != 1 || bytes["gfx1030"] == 0 || bytes["gfx90a:xnack-"] == 0 {
		t.Errorf("%d phases; alone.o has the device code %v", len(phases), bytes)
	}
}

// cudaFolder lays out nvcc's toolkit as clang expects it.
func cudaFolder(t *testing.T) string {
	t.Helper()
	testenv.Need(t, "nvcc")
	dir := t.TempDir()
	testenv.Sh(t, dir, `top=$(dirname "$(dirname "$(readlink -f "$(command -v nvcc)")")")
		ln -s "$top/bin" "$top/nvvm" .
		ln -s "$(dirname "$(find -L "$top" -name cuda_runtime.h | head -n 1)")" include
		mkdir lib64`)
	return dir
}

func TestClangsCUDALinkIsDividedToo(t *testing.T) {
	t.Parallel()
	for mode, flag := range map[string]string{"CUDA": "", "CUDA device LTO": "-foffload-lto"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			flags := "-O2 -fgpu-rdc --offload-new-driver --offload-arch=sm_80 -Wno-unknown-cuda-version"
			flags += " --cuda-path=" + quote.Command(cudaFolder(t))
			o := offloading{"clang++-22", flags + " " + flag, "-x cuda -nogpuinc", "--offload-link"}
			phases := surveyText(t, o.build(t), o.link()+offloadInputs)
			device := phases[link.Device]
			equal(t, "the mode", device.Describe().Mode, mode)
			equal(t, "the members", loaded(device), allDeviceCode)
			equal(t, "a time for sm_80", device.Observation.ArchSeconds["sm_80"] > 0, true)
			linkEach(t, device, "libsolver.a")
			equal(t, "a device link in the host link", phases[link.Host].Observation.Hidden, nil)
		})
	}
}

func needGCCOffload(t *testing.T) {
	t.Helper()
	testenv.Need(t, "g++")
	testenv.Need(t, strings.TrimSpace(testenv.Sh(t, ".", "g++ -print-prog-name=accel/nvptx-none/mkoffload")))
}

func TestGCCsOffloadIsTimedByItsTools(t *testing.T) {
	t.Parallel()
	needGCCOffload(t)
	dir := gccOpenMP.build(t)
	testenv.Write(t, dir, map[string]string{
		"weak.cc": "template <int> void scale(float* p) {\n#pragma omp target map(p[:1])\np[0] *= 2;\n}\n" +
			"template void scale<1>(float*);",
		"user.cc":  "template <int> void scale(float*); void use() { scale<1>(nullptr); }",
		"spare.cc": "void spare(float* p) {\n#pragma omp target map(p[:1])\np[0] *= 3;\n}",
	})
	compile := "g++ -fPIC -c " + gccOpenMP.flags
	testenv.Sh(t, dir, compile+" weak.cc user.cc; "+compile+" -flto spare.cc")
	testenv.Sh(t, dir, "ar rcs libweak.a weak.o; gcc-ar rcs libspare.a spare.o; cp libalone.a libcopy.a")
	phases := surveyText(t, dir, gccOpenMP.link()+" user.o"+offloadInputs+" libweak.a libspare.a libcopy.a")
	device := phases[link.Device]
	equal(t, "the members", loaded(device), allDeviceCode+" weak.o")
	equal(t, "a device link in the host link", phases[link.Host].Observation.Hidden, nil)
	var added int
	batch := []bisect.Request{{Purpose: bisect.Control}}
	for u := range device.Describe().Used() {
		batch = append(batch, bisect.Request{Purpose: "alone", Units: []int{u}})
	}
	err := device.Link(t.Context(), batch, func(trial bisect.Trial) error {
		if added += len(trial.Added); trial.Failure != "" {
			t.Errorf("the trial of %v failed: %s", trial.Units, trial.Output)
		}
		return nil
	})
	if err != nil || added == 0 {
		t.Errorf("%v; %d libraries were added for those that call them", err, added)
	}

	// Without device code, -fopenmp is an ordinary link.
	l, err := capture(t, dir, "g++ -fopenmp -shared runtime.o -o libruntime.so")
	if err != nil || len(l.Device) > 0 || len(l.Notes) > 0 {
		t.Errorf("%v: %+v", err, l)
	}
}

func TestADeviceLinkThatAWrapperHidesIsSeenInItsProcesses(t *testing.T) {
	t.Parallel()
	dir := oldHIP.build(t)
	testenv.Write(t, dir, map[string]string{"mpicxx": "#!/bin/sh\nexec " + oldHIP.link() + ` "$@"`})
	phases := surveyText(t, dir, "./mpicxx"+offloadInputs)
	hidden := phases[link.Host].Observation.Hidden
	if len(phases) != 1 || hidden == nil || !slices.Contains(hidden.Tools, "lld") {
		t.Errorf("%d phases; seen: %+v", len(phases), hidden)
	}
}

func TestHipccIsUnwrapped(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "hipcc", "file", oldHIP.compiler)
	dir := oldHIP.build(t)
	// Debian's hipcc runs one release of clang, by its name, and links two libraries that this sample does without.
	testenv.Sh(t, dir, `mkdir -p rocm/bin
		ln -s "$(command -v clang++-22)" rocm/bin/clang++-15
		ar rcs libamdhip64.a
		ar rcs libclang_rt.builtins-$(uname -m).a`)
	const environment = "HIP_PLATFORM=amd ROCM_PATH=rocm HIP_PATH=rocm HIP_CLANG_PATH=rocm/bin"
	const captured = environment + " hipcc -fgpu-rdc --offload-arch=gfx1030"
	l, err := capture(t, dir, captured+offloadInputs)
	if err != nil {
		t.Fatal(err)
	}
	phases := surveyed(t, l)
	equal(t, "the members of the device link", loaded(phases[link.Device]), allDeviceCode)
	equal(t, "a device link in the host link", phases[link.Host].Observation.Hidden, nil)
	solver := phases[link.Host].Describe().Named("libsolver.a")
	equal(t, "libsolver.a, which hipcc unpacks, is loaded whole", solver.WholeArchive, true)
}
