package ld_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/golden"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	. "github.com/linkbisect/linkbisect/toolchain/backend/internal/fixture"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const recordedLink = "-nostdlib main.o libmath.a libbase.a libidle.a libmath.a -o app"

// linkers maps the folder of each linker's recordings, which is its name after -fuse-ld, to that of its back end.
var linkers = map[string]string{"bfd": "GNU ld", "gold": "gold", "lld": "lld", "mold": "mold"}

func run(t *testing.T, dir, command string) {
	t.Helper()
	args := strings.Fields(command)
	c := exec.CommandContext(t.Context(), args[0], args[1:]...)
	c.Dir = dir
	if output, err := c.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

// compile makes the recorded link's inputs in a new folder.
func compile(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	Check(t, os.CopyFS(dir, os.DirFS("testdata/src")))
	run(t, dir, "gcc -c -g main.c scale.c spare.c base.c idle.c")
	run(t, dir, "ar rcs libmath.a scale.o spare.o")
	run(t, dir, "ar rcs libbase.a base.o")
	run(t, dir, "ar rcs libidle.a idle.o")
	return dir
}

// surveyed replays a linker's recorded trace, as that of the recorded link with some more flags.
func surveyed(t *testing.T, dir, linker, flags string) *Stage {
	t.Helper()
	c := Replaying(t, dir, "gcc -fuse-ld="+linker+" "+recordedLink+" "+flags)
	probe := survey.Probe{Linker: linkers[linker], Options: []string{"--dependency-file"}}
	in := stage.Inputs{Commands: []link.Command{c}, Probes: []survey.Probe{probe}, Inventory: inventory.New()}
	f := Open(t, in)
	scratch := t.TempDir()
	staged, err := f.StageTraced(scratch)
	Check(t, err)
	Check(t, os.CopyFS(scratch, os.DirFS(filepath.Join("testdata", linker))))
	// The empty link succeeds, and loads nothing.
	ask := stage.ProbeRunner{Dir: scratch, Run: func(stage.Staged) (proc.Result, error) { return proc.Result{}, nil }}
	o := &survey.Observation{Measurement: bisect.Measurement{Seconds: 1}}
	Check(t, f.Observe(staged, o, ask))
	f.Pin(t, o)
	return f
}

func TestProbeKnowsEachLinker(t *testing.T) {
	t.Parallel()
	const list, undefined = "--dependency-file", "--undefined-version"
	for linker, want := range map[string]survey.Probe{
		"bfd":  {Linker: "GNU ld", Version: "2.40", Options: []string{list, undefined}},
		"gold": {Linker: "gold", Version: "2.40", Options: []string{list, undefined}},
		"lld":  {Linker: "lld", Version: "14.0.6", Options: []string{list, undefined, "--time-trace"}},
		"mold": {Linker: "mold", Version: "1.10.1", Options: []string{list, undefined, "--perf"}},
	} {
		t.Run(linker, func(t *testing.T) {
			t.Parallel()
			c := Replaying(t, t.TempDir(), "gcc -fuse-ld="+linker+" -L/build/lib "+recordedLink)
			c.Env = append(c.Env, "LIBRARY_PATH=")
			got, err := backend.Probe(t.Context(), link.Stage{Phase: link.Host}, c, t.TempDir())
			Check(t, err)
			want.Search = []string{"/build/lib", "/usr/local/lib"}
			Equal(t, "probe", want, got)
		})
	}
}

func TestEachLinkersTraceGivesTheSameSurvey(t *testing.T) {
	t.Parallel()
	dir := compile(t)
	for linker := range linkers {
		t.Run(linker, func(t *testing.T) {
			t.Parallel()
			f := surveyed(t, dir, linker, "")
			var got []string
			for _, library := range f.Pinned.Used {
				for i, m := range library.Loaded {
					why := "the command"
					if from := library.Facts[i].From; from != nil {
						why = from.Symbol + " in " + f.Pinned.Used[from.Library].Loaded[from.Member].Name
					}
					got = append(got, m.Name+" for "+why)
				}
			}
			for _, library := range f.Pinned.Unused {
				got = append(got, library.Name+" unused")
			}
			Equal(t, "members", []string{
				"main.o for the command", "scale.o for scale in main.o", "base.o for depth in main.o",
				"libidle.a unused",
			}, got)
		})
	}
}

func TestRepairsFromEachLinkersErrors(t *testing.T) {
	t.Parallel()
	dir := compile(t)
	for linker := range linkers {
		t.Run(linker, func(t *testing.T) {
			t.Parallel()
			f := surveyed(t, dir, linker, "")
			output := Recorded(t, linker+"/undefined.txt")
			// No member of this trial needs depth or scale, so it has no stubs for them yet.
			stubbed, again := f.RepairTrial(stage.Subset{}, output)
			Equal(t, "stubs", []string{"depth", "scale"}, stubbed.Repairs.Symbols(survey.Stub))
			Equal(t, "worth trying with stubs", true, again)
			unchecked, again := f.RepairTrial(stubbed, output)
			Equal(t, "second repair", stubbed.Repairs.With(survey.NoChecks, ""), unchecked.Repairs)
			Equal(t, "worth trying without checks", true, again)
			_, again = f.RepairTrial(unchecked, output)
			Equal(t, "worth a third try", false, again)
		})
	}
}

func TestCommandsOfEachLinkerGolden(t *testing.T) {
	t.Parallel()
	dir := compile(t)
	hash := regexp.MustCompile(`[0-9a-f]{16}`)
	var got string
	for _, linker := range []string{"bfd", "gold", "lld", "mold"} {
		const flags = "-s -Wl,--gc-sections -Wl,-Map=app.map"
		f := surveyed(t, dir, linker, flags)
		traced, err := f.StageTraced(f.Path("survey"))
		Check(t, err)
		Check(t, os.MkdirAll(f.Path(linker), 0o755))
		subset, err := f.StageSubset(f.Path(linker), f.Path("shared"), stage.Subset{Picks: f.Picks(t, "libmath.a")})
		Check(t, err)
		got += fmt.Sprintf("== %s, with %s\n", linker, flags)
		got += Field("traced", f.Spell(traced.Commands[0]))
		got += Field("subset", hash.ReplaceAllString(f.Spell(subset.Commands[0]), "HASH"))
	}
	golden.Check(t, "testdata/commands.golden", got)
}

func TestASubsetGetsStubsForWhatAbsentMembersDefine(t *testing.T) {
	t.Parallel()
	f := surveyed(t, compile(t), "lld", "")
	_, err := f.StageSubset(f.Dir, f.Path("shared"), stage.Subset{Picks: f.Picks(t, "libmath.a")})
	Check(t, err)
	var stubs []string
	Check(t, object.Defined(f.Path("stubs.o"), func(name string, _ object.Kind) { stubs = append(stubs, name) }))
	slices.Sort(stubs)
	Equal(t, "stubs", []string{"_start", "base"}, stubs)
}

func TestRemediesGolden(t *testing.T) {
	t.Parallel()
	dir := compile(t)
	Check(t, os.WriteFile(filepath.Join(dir, "exports.map"), []byte("{ local: *; };\n"), 0o644))
	var got string
	for _, c := range []struct{ linker, flags string }{
		{"bfd", ""},
		{"lld", "-Wl,--gc-sections -Wl,--compress-debug-sections=zlib"},
		{"mold", "-s -Wl,--version-script=exports.map"},
	} {
		f := surveyed(t, dir, c.linker, c.flags)
		got += fmt.Sprintf("== %s, with %q\n", c.linker, c.flags)
		got += f.Describe(t, f.Remedies(f.Path("shared"))) + "\n"
	}
	golden.Check(t, "testdata/remedies.golden", got)
}

func TestSizeRemediesGolden(t *testing.T) {
	t.Parallel()
	dir := compile(t)
	const device = `__attribute__((section(".nv_fatbin"))) const char image[64] = {1};`
	Check(t, os.WriteFile(filepath.Join(dir, "device.c"), []byte(device), 0o644))
	run(t, dir, "gcc -c device.c")
	run(t, dir, "ar rs libidle.a device.o")
	f := surveyed(t, dir, "lld", "")
	archs := []string{"sm_80", "sm_90"}
	account := &footprint.Account{Fixes: []footprint.Fix{
		{Kind: string(change.MoveDeviceCode), Name: "device code last", Fits: true},
		{Kind: string(change.DropArchitectures), Architectures: archs, Fits: true},
		{Kind: string(change.DropArchitectures), Architectures: archs, AnyOne: true, Fits: true},
		{Kind: string(change.DropArchitectures), Architectures: []string{"gfx90a"}, Fits: true},
		{Kind: "split", Name: "make libmath.a shared", Libraries: []string{"libmath.a"}, Fits: true},
		{Kind: string(change.MoveDeviceCode), Name: "not enough"},
		{Kind: string(change.SplitDebug), Fits: true},
	}}
	account.Architectures = []footprint.Architecture{{Name: "sm_80"}, {Name: "sm_90"}, {Name: "compute_90"}}
	remedies, err := f.Linker.(footprint.Imager).SizeRemedies(account, f.Path("shared"))
	Check(t, err)
	golden.Check(t, "testdata/size-remedies.golden", f.Describe(t, remedies))
}

func TestARemedyThatSplitsALibraryHasTheNameOfItsFix(t *testing.T) {
	t.Parallel()
	f := surveyed(t, compile(t), "lld", "")
	const name = "split libmath.a into shared libraries"
	fix := footprint.Fix{Kind: "split", Name: name, Libraries: []string{"libmath.a"}, Fits: true}
	account := &footprint.Account{Fixes: []footprint.Fix{fix}}
	remedies, err := f.Linker.(footprint.Imager).SizeRemedies(account, f.Path("shared"))
	Check(t, err)
	if got := remedies[0].Name(); got != name {
		t.Errorf("the remedy is called %q, want %q", got, name)
	}
}
