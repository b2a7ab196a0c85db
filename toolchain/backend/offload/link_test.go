package offload_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/golden"
	. "github.com/linkbisect/linkbisect/toolchain/backend/internal/fixture"
	"github.com/linkbisect/linkbisect/toolchain/backend/offload"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const (
	hip     = "clang --hip-link -fgpu-rdc --offload-arch=gfx906 --offload-arch=gfx90a -o app "
	hipLink = hip + "libapp.a libmath.a libsolo.a"
)

var archs = []string{"gfx906", "gfx90a"}

// probeOf takes the kind of driver as saved probes spell it.
func probeOf(kind string, partitions, jobs int) survey.Probe {
	driver := &survey.OffloadDriver{Kind: kind, Partitions: partitions, Jobs: jobs}
	return survey.Probe{Linker: offload.Clang.Name(), Archs: archs, Offload: driver}
}

func TestMain(m *testing.M) {
	// Some remedies depend on the number of cores.
	runtime.GOMAXPROCS(4)
	m.Run()
}

func TestProbeTellsTheDriversApart(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		shown, help string
		family      offload.Backend
		version     string
		driver      survey.OffloadDriver
	}{
		{"clang-22.txt", "help-22.txt", offload.Clang, "22.1.8", *probeOf("wrapper", 8, 1).Offload},
		{"clang-19.txt", "help-19.txt", offload.Clang, "19.1.7", *probeOf("compiling wrapper", 1, 1).Offload},
		{"clang-22-old.txt", "", offload.Clang, "22.1.8", *probeOf("bundler", 8, 1).Offload},
		{"gcc.txt", "", offload.GCC, "12.2.0", *probeOf("watched", 1, 1).Offload},
	} {
		t.Run(c.shown, func(t *testing.T) {
			t.Parallel()
			command := Replaying(t, t.TempDir(), hipLink+" -L/build/lib")
			command.Env = append(command.Env, "SHOWN="+c.shown, "HELP="+c.help, "LIBRARY_PATH=")
			command.ActsAs = link.AsDeviceLink
			q := &stage.ProbeCache{Command: command, Temp: t.TempDir()}
			var got []survey.Probe
			for _, family := range []offload.Backend{offload.Clang, offload.GCC, offload.SYCL, offload.Other} {
				probe, runsIt, err := family.Probe(t.Context(), q)
				Check(t, err)
				if runsIt {
					got = append(got, probe)
				}
			}
			Equal(t, "probes", []survey.Probe{{
				Linker: c.family.Name(), Version: c.version, Archs: archs,
				Search: []string{"/build/lib"}, Offload: &c.driver,
			}}, got)
		})
	}
}

// surveyed replays the recorded link.
func surveyed(t *testing.T) (*Stage, *survey.Observation) {
	t.Helper()
	f := Open(t, InputsOf(t, "link", hipLink, probeOf("wrapper", 8, 1)))
	// The recorded log and traces already lie where a link that is staged in this folder leaves them.
	staged, err := f.StageTraced(f.Dir)
	Check(t, err)
	Check(t, os.Rename(f.Path("device.o"), staged.Outputs[0]))
	o := &survey.Observation{Measurement: bisect.Measurement{Seconds: 1}}
	Check(t, f.Observe(staged, o, stage.ProbeRunner{}))
	f.Pin(t, o)
	return f, o
}

func TestSurveyReadsTheOutputAndTheTrace(t *testing.T) {
	t.Parallel()
	f, o := surveyed(t)
	loaded := map[string][]string{"libapp.a": {"app.o"}, "libmath.a": {"math.o"}, "libsolo.a": {"solo.o"}}
	Equal(t, "loaded", loaded, f.Loaded())
	Equal(t, "architectures", archs, f.Pinned.Archs)
	Equal(t, "mode", "HIP device LTO", f.Pinned.Mode)
	Equal(t, "calls by name", true, o.Offload.CallsByName)
	Equal(t, "dropped bytes, though scale was inlined away", []int64{0, 0, 0}, o.Offload.Dropped)
	Equal(t, "seconds by architecture", map[string]float64{"gfx90a": 0.024415}, o.ArchSeconds)
	Equal(t, "timing", &survey.Timing{
		Seconds: 1,
		Passes: []survey.Pass{
			{Name: "optimiser for gfx90a", Seconds: 0.017657 - 0.009989},
			{Name: "code generation for gfx90a", Seconds: 0.009989},
			{Name: "linker for gfx90a", Seconds: 0.024415 - 0.017657},
			{Name: "unpacking, packing and starting tools", Seconds: 1 - 0.024415},
		},
		Compiling: 0.017657,
		Functions: []survey.Timed{
			{Symbol: "_Z3runPi", Seconds: 0.001294 + 0.000242 + 0.000256 + 0.007026},
			{Symbol: "_Z4fillPi", Seconds: 0.001904},
		},
	}, o.Timing)
	var inlined []string
	for _, in := range o.Offload.Inlined {
		inlined = append(inlined, in.Callee+" into "+in.Function)
	}
	Equal(t, "inlined across libraries", []string{"_Z5scalei into _Z3runPi"}, inlined)
}

func TestVerifyFindsThatNoDeviceLinkRan(t *testing.T) {
	t.Parallel()
	f, _ := surveyed(t)
	picks := f.Picks(t, "libsolo.a")
	Check(t, f.Verify(stage.Staged{Outputs: []string{"testdata/link/device.o"}}, picks, ""))
	staged, err := f.StageSubset(f.Path("trial"), f.Path("shared"), stage.Subset{Picks: picks})
	Check(t, err)
	Equal(t, "error", "the driver ran no device link for gfx906", fmt.Sprint(f.Verify(staged, picks, "")))
}

func TestDeviceDeps(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, inputs string
		pointers     bool
		survey       map[string]*survey.DeviceDeps
		forecast     map[string][]string
	}{
		{
			"a call across libraries", "libapp.a libmath.a libsolo.a", false,
			map[string]*survey.DeviceDeps{
				"libapp.a":  {Uses: []string{"libmath.a"}},
				"libmath.a": {Users: []string{"libapp.a"}},
				"libsolo.a": {},
			},
			map[string][]string{"libapp.a": {"libmath.a"}},
		},
		{
			"a call inside a library", "libapp+math.a", false,
			map[string]*survey.DeviceDeps{"libapp+math.a": {Inside: true}}, nil,
		},
		{
			"a call through a pointer anywhere", "libmath.a libsolo.a", true,
			map[string]*survey.DeviceDeps{"libmath.a": {Pointers: true}, "libsolo.a": {Pointers: true}}, nil,
		},
		{
			"host code names a device variable", "libreader.a libtable.a", false,
			map[string]*survey.DeviceDeps{"libtable.a": {Users: []string{"libreader.a"}}},
			map[string][]string{"libreader.a": {"libtable.a"}},
		},
		{
			"host code beside device code names one", "libreader+solo.a libtable.a", false,
			map[string]*survey.DeviceDeps{"libreader+solo.a": {}, "libtable.a": {Users: []string{"libreader+solo.a"}}},
			map[string][]string{"libreader+solo.a": {"libtable.a"}},
		},
		{
			"two libraries define that variable", "libreader.a libtable.a libtable+solo.a", false,
			map[string]*survey.DeviceDeps{
				"libtable.a":      {Users: []string{"libreader.a"}},
				"libtable+solo.a": {Users: []string{"libreader.a"}},
			},
			map[string][]string{"libreader.a": {"libtable.a", "libtable+solo.a"}},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			in := InputsOf(t, "link", hip+c.inputs, probeOf("wrapper", 8, 1))
			f := Open(t, in)
			o := f.ObserveAll(t)
			o.Offload.CallsByName = !c.pointers
			f.Pin(t, o)
			Equal(t, "survey", c.survey, f.DeviceDeps())
			Equal(t, "forecast", c.forecast, ForecastDeviceDeps(t, in))
		})
	}
}

func TestUnreadableDeviceCodeMayUseAnyLibrary(t *testing.T) {
	t.Parallel()
	in := InputsOf(t, "link", hip+"solo.o libmath.a", probeOf("wrapper", 8, 1))
	path := filepath.Join(in.Commands[0].Dir, "solo.o")
	const bitcodeMagic = "BC\xc0\xde"
	damaged := strings.ReplaceAll(Recorded(t, "link/solo.o"), bitcodeMagic, "????")
	Check(t, os.WriteFile(path, []byte(damaged), 0o644))
	f := Open(t, in)
	f.Pin(t, f.ObserveAll(t))
	Equal(t, "survey", map[string]*survey.DeviceDeps{"solo.o": nil, "libmath.a": nil}, f.DeviceDeps())
	Equal(t, "forecast", map[string][]string{"solo.o": {"libmath.a"}}, ForecastDeviceDeps(t, in))
}

func TestCommandsOfEachDriverGolden(t *testing.T) {
	t.Parallel()
	var got string
	for _, kind := range []string{"wrapper", "compiling wrapper", "bundler", "watched"} {
		command := hipLink + " -s --offload-jobs=2 -save-temps"
		f := Open(t, InputsOf(t, "link", command, probeOf(kind, 8, 2)))
		traced, err := f.StageTraced(f.Path("survey"))
		Check(t, err)
		f.Pin(t, f.ObserveAll(t))
		Check(t, os.MkdirAll(f.Path("trial"), 0o755))
		picks := f.Pinned.Complete(f.Picks(t, "libapp.a"))
		subset, err := f.StageSubset(f.Path("trial"), f.Path("shared"), stage.Subset{Picks: picks})
		Check(t, err)
		got += fmt.Sprintf("== %s: %s\n", kind, command)
		got += Field("traced", f.Spell(traced.Commands[0])) + Field("subset", f.Spell(subset.Commands[0]))
	}
	golden.Check(t, "testdata/commands.golden", got)
}

func TestRemediesGolden(t *testing.T) {
	t.Parallel()
	oneArch := probeOf("wrapper", 4, 1)
	oneArch.Archs = archs[1:]
	var got string
	for _, c := range []struct {
		command string
		probe   survey.Probe
	}{
		{hipLink, probeOf("wrapper", 8, 1)},
		{hipLink + " -O0 --offload-jobs=2", probeOf("wrapper", 8, 2)},
		{"clang --hip-link -fgpu-rdc --offload-arch=gfx90a -O1 -flto-partitions=4 libsolo.a -o app", oneArch},
		{hipLink, probeOf("compiling wrapper", 1, 1)},
		{hipLink + " -O1", probeOf("bundler", 1, 1)},
		{"gcc -fopenmp libsolo.a -o app", probeOf("watched", 1, 1)},
	} {
		f := Open(t, InputsOf(t, "link", c.command, c.probe))
		f.Pin(t, f.ObserveAll(t))
		got += fmt.Sprintf("== %+v: %s\n", *c.probe.Offload, c.command)
		got += f.Describe(t, f.Remedies(f.Path("shared"))) + "\n"
	}
	golden.Check(t, "testdata/remedies.golden", got)
}
