package nvlink_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/golden"
	. "github.com/linkbisect/linkbisect/toolchain/backend/internal/fixture"
	"github.com/linkbisect/linkbisect/toolchain/backend/nvlink"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const (
	bothArchs = "nvcc -dlink -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 "
	plainLink = bothArchs + "libapp.a libmath.a libsolo.a -o dlink.o"
	ltoLink   = "nvcc -dlink -dlto -arch=sm_80 libapp.a libmath.a -o dlink.o"
)

func cuda129(archs ...string) survey.Probe {
	options := []string{"--compress-mode", "--Ofast-compile", "--Xnvvm"}
	return survey.Probe{Linker: "nvlink", Version: "12.9", Archs: archs, Options: options}
}

// surveyed replays the traced link that was recorded in a folder.
func surveyed(t *testing.T, folder, command string, probe survey.Probe) (*Stage, *survey.Observation) {
	t.Helper()
	f := Open(t, InputsOf(t, folder, command, probe))
	staged, err := f.StageTraced(f.Path("survey"))
	Check(t, err)
	Check(t, os.Rename(f.Path("dlink.o"), staged.Outputs[0]))
	Check(t, os.Rename(f.Path("times.csv"), filepath.Join(filepath.Dir(staged.Outputs[0]), "times.csv")))
	Check(t, os.Rename(f.Path("ptxas.txt"), string(staged.Log.Path)))
	o := &survey.Observation{Measurement: bisect.Measurement{Seconds: 1}}
	Check(t, f.Observe(staged, o, stage.ProbeRunner{}))
	f.Pin(t, o)
	return f, o
}

func TestMain(m *testing.M) {
	// Some remedies depend on the number of cores.
	runtime.GOMAXPROCS(4)
	m.Run()
}

func TestProbeReadsTheDryRun(t *testing.T) {
	t.Parallel()
	c := Replaying(t, t.TempDir(), plainLink)
	c.Env = append(c.Env, "LIBRARY_PATH=/build/lib")
	got, _, err := nvlink.Backend{}.Probe(t.Context(), &stage.ProbeCache{Command: c, Temp: t.TempDir()})
	Check(t, err)
	want := cuda129("sm_80", "sm_90")
	const lib = "/opt/cuda/targets/x86_64-linux/lib"
	want.Search = []string{lib + "/stubs", lib, "/build/lib"}
	for i, dir := range got.Search {
		got.Search[i] = filepath.Clean(dir)
	}
	Equal(t, "probe", want, got)
}

func TestSurveyOfALinkThatAssemblesPTX(t *testing.T) {
	t.Parallel()
	f, o := surveyed(t, "plain", plainLink, cuda129("sm_80", "sm_90"))
	loaded := map[string][]string{"libapp.a": {"app.o"}, "libmath.a": {"math.o"}, "libsolo.a": {"solo.o"}}
	Equal(t, "loaded", loaded, f.Loaded())
	Equal(t, "mode", "", f.Pinned.Mode)
	Equal(t, "architectures", map[string]float64{"sm_80": 0.035741, "sm_90": 0.04412}, o.ArchSeconds)
	// nvcc's time for nvlink includes that of ptxas.
	Equal(t, "timing", &survey.Timing{
		Seconds: 1,
		Passes: []survey.Pass{
			{Name: "ptxas for sm_80", Seconds: 0.014877},
			{Name: "nvlink for sm_80", Seconds: 0.035741 - 0.014877},
			{Name: "ptxas for sm_90", Seconds: 0.025031},
			{Name: "nvlink for sm_90", Seconds: 0.04412 - 0.025031},
			{Name: "fatbinary", Seconds: 0.004093},
			{Name: "compiling link.stub", Seconds: 0.038139},
			{Name: "nvcc (driver)", Seconds: 0.000502},
		},
		Compiling: 0.014877 + 0.025031,
		Functions: []survey.Timed{{Symbol: "_Z4fillPi", Seconds: 0.002271 + 0.008432}},
		Modules: []survey.Timed{
			{Module: "libsolo.a:solo.o", Seconds: 0.014877},
			{Module: "libsolo.a:solo.o", Seconds: 0.025031},
		},
	}, o.Timing)
	var traced []float64
	for _, library := range f.Pinned.Used {
		traced = append(traced, library.Facts[0].Traced)
	}
	Equal(t, "seconds of each library", []float64{0, 0, 0.014877 + 0.025031}, traced)
}

func TestSurveyOfALinkWithLTO(t *testing.T) {
	t.Parallel()
	f, o := surveyed(t, "lto", ltoLink, cuda129("sm_80"))
	Equal(t, "mode", "device LTO", f.Pinned.Mode)
	Equal(t, "first passes", []survey.Pass{
		{Name: "optimiser for sm_80", Seconds: 0.011633},
		{Name: "ptxas for sm_80", Seconds: 0.00805},
		{Name: "nvlink for sm_80", Seconds: 0.0949 - 0.011633 - 0.00805},
	}, o.Timing.Passes[:3])
	Equal(t, "functions", []survey.TracedFunction{{Symbol: "_Z3runPi", Seconds: 0.001616}}, f.Pinned.Traced)
	Equal(t, "dead, though scale was inlined away", nil, o.Dead)
}

func TestDeviceDeps(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, inputs string
		survey       map[string]*survey.DeviceDeps
		forecast     map[string][]string
	}{
		{
			"a call across libraries", "libapp.a libmath.a libsolo.a",
			map[string]*survey.DeviceDeps{
				"libapp.a":  {Uses: []string{"libmath.a"}},
				"libmath.a": {Users: []string{"libapp.a"}},
				"libsolo.a": {},
			},
			map[string][]string{"libapp.a": {"libmath.a"}},
		},
		{
			"a call inside a library", "libapp+math.a",
			map[string]*survey.DeviceDeps{"libapp+math.a": {Inside: true}}, nil,
		},
		{
			"a call through a pointer", "libcaller.a libcallee.a libsolo.a",
			map[string]*survey.DeviceDeps{
				"libcaller.a": {Pointers: true},
				"libcallee.a": {Pointers: true},
				"libsolo.a":   {},
			},
			map[string][]string{"libcaller.a": {"libcallee.a"}, "libcallee.a": {"libcaller.a"}},
		},
		{
			"a pointer with nothing to point to", "libcaller.a libsolo.a",
			map[string]*survey.DeviceDeps{"libcaller.a": {}, "libsolo.a": {}}, nil,
		},
		{
			"host code names a device variable", "libreader.a libmath.a",
			map[string]*survey.DeviceDeps{"libmath.a": {Users: []string{"libreader.a"}}},
			map[string][]string{"libreader.a": {"libmath.a"}},
		},
		{
			"its own library defines that variable too", "libreader+math.a libmath.a",
			map[string]*survey.DeviceDeps{
				"libreader+math.a": {Inside: true},
				"libmath.a":        {Users: []string{"libreader+math.a"}},
			},
			map[string][]string{"libreader+math.a": {"libmath.a"}},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			in := InputsOf(t, "plain", "nvcc -dlink -arch=sm_80 -o dlink.o "+c.inputs, cuda129("sm_80"))
			f := Open(t, in)
			f.Pin(t, f.ObserveAll(t))
			Equal(t, "survey", c.survey, f.DeviceDeps())
			Equal(t, "forecast", c.forecast, ForecastDeviceDeps(t, in))
		})
	}
}

func TestRepairsFromErrors(t *testing.T) {
	t.Parallel()
	f, _ := surveyed(t, "plain", plainLink, cuda129("sm_80", "sm_90"))
	for _, c := range []struct {
		name, output string
		picked, want []string
		withdrawn    []string
		again        bool
	}{
		{"missing", "undefined.txt", []string{"libapp.a"}, []string{"libapp.a", "libmath.a"}, nil, true},
		{"nothing to add", "undefined.txt", []string{"libmath.a"}, []string{"libmath.a"}, nil, false},
		{
			"refused stubs", "twice.txt", []string{"libapp.a"}, []string{"libapp.a", "libmath.a"},
			[]string{"_Z5scalei", "table"}, true,
		},
	} {
		repaired, again := f.RepairTrial(stage.Subset{Picks: f.Picks(t, c.picked...)}, Recorded(t, c.output))
		var got []string
		for _, pick := range repaired.Picks {
			got = append(got, f.Pinned.Used[pick.Library].Name)
		}
		Equal(t, c.name+": libraries", c.want, got)
		Equal(t, c.name+": withdrawn stubs", c.withdrawn, repaired.Repairs.Symbols(survey.NoStub))
		Equal(t, c.name+": worth trying again", c.again, again)
	}
}

func TestVerifyFindsWhatNvlinkSilentlyLeftOut(t *testing.T) {
	t.Parallel()
	f, _ := surveyed(t, "plain", plainLink, cuda129("sm_80", "sm_90"))
	Check(t, f.Verify(stage.Staged{Outputs: []string{"testdata/plain/dlink.o"}}, f.Picks(t, "libsolo.a"), ""))
	err := f.Verify(stage.Staged{Outputs: []string{"testdata/lto/dlink.o"}}, f.Picks(t, "libsolo.a"), "")
	Equal(t, "error", "nvlink left out solo.o", fmt.Sprint(err))
}

func TestSubsetCommandsGolden(t *testing.T) {
	t.Parallel()
	f, _ := surveyed(t, "plain", plainLink, cuda129("sm_80", "sm_90"))
	var got string
	for _, names := range [][]string{{}, {"libapp.a"}, {"libapp.a", "libmath.a", "libsolo.a"}} {
		staged, err := f.StageSubset(f.Path("trial"), f.Path("shared"), stage.Subset{Picks: f.Picks(t, names...)})
		Check(t, err)
		got += fmt.Sprintln(names) + Field("runs", f.Spell(staged.Commands[0]))
	}
	golden.Check(t, "testdata/subsets.golden", got)
}

func TestRemediesGolden(t *testing.T) {
	t.Parallel()
	one, two := cuda129("sm_80"), cuda129("sm_80", "sm_90")
	old := survey.Probe{Linker: "nvlink", Version: "11.5", Archs: one.Archs}
	const small, large = 10 << 10, 1 << 20
	const machineCode = "nvcc -dlink -arch=sm_80 libapp.a libmath.a -o dlink.o"
	var got string
	for _, c := range []struct {
		folder, command string
		probe           survey.Probe
		outputBytes     int64
	}{
		{"plain", plainLink, two, small},
		{"plain", bothArchs + "--threads 2 libapp.a libmath.a -o dlink.o", two, small},
		{"plain", machineCode, one, small},
		{"plain", machineCode + " -no-compress", one, large},
		{"plain", machineCode + " -Xfatbin -compress-all --compress-mode=balance", one, large},
		{"plain", machineCode + " -Xnvlink -ignore-host-info", one, small},
		{"plain", machineCode, old, large},
		{"plain", "nvlink -arch=sm_80 libapp.a libmath.a -o dlink.cubin", one, large},
		{"lto", ltoLink, one, small},
		{"lto", ltoLink + " -split-compile=4 -Xptxas=-O1 -Ofc=min", one, small},
	} {
		f := Open(t, InputsOf(t, c.folder, c.command, c.probe))
		o := f.ObserveAll(t)
		o.OutputBytes = c.outputBytes
		f.Pin(t, o)
		got += fmt.Sprintf("== %s, output of %d bytes: %s\n", c.probe.Tool(), c.outputBytes, c.command)
		got += f.Describe(t, f.Remedies(f.Path("shared"))) + "\n"
	}
	golden.Check(t, "testdata/remedies.golden", got)
}
