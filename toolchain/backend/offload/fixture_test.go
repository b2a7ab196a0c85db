package offload_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/backend/offload"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func recorded(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	check(t, err)
	return string(data)
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	if *update {
		check(t, os.WriteFile(filepath.Join("testdata", name), []byte(got), 0o644))
	}
	equal(t, name+", which -update rewrites", recorded(t, name), got)
}

// replaying gives a command whose tools are the scripts that replay recorded output.
func replaying(t *testing.T, dir, command string) link.Command {
	t.Helper()
	bin, err := filepath.Abs("testdata/bin")
	check(t, err)
	return link.Command{Args: strings.Fields(command), Dir: dir, Env: []string{"PATH=" + bin + ":" + os.Getenv("PATH")}}
}

// archive writes an archive of some objects in dir. ar is far slower where it loads LLVM's plugin.
func archive(t *testing.T, dir, name string, objects ...string) {
	t.Helper()
	data := []byte("!<arch>\n")
	for _, member := range objects {
		content, err := os.ReadFile(filepath.Join(dir, member))
		check(t, err)
		data = fmt.Appendf(data, "%-16s%-12d%-6d%-6d%-8d%-10d`\n%s", member+"/", 0, 0, 0, 644, len(content), content)
		if len(content)%2 == 1 {
			data = append(data, '\n')
		}
	}
	check(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
}

// A fixture is a stage whose inputs and scratch files all lie in dir.
type fixture struct {
	stage.Linker
	dir    string
	pinned *stage.Pinned
}

func (f *fixture) pin(t *testing.T, o *survey.Observation) {
	t.Helper()
	var err error
	f.pinned, err = f.Pin(o)
	check(t, err)
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, name) }

// spell writes a command as if its folder were /build.
func (f *fixture) spell(c link.Command) string {
	return strings.ReplaceAll(strings.Join(c.Args, " "), f.dir, "/build")
}

// picks takes all that is loaded of the named libraries.
func (f *fixture) picks(t *testing.T, names ...string) (picks []stage.Pick) {
	t.Helper()
	for _, name := range names {
		u := slices.IndexFunc(f.pinned.Used, func(l stage.Library) bool { return l.Name == name })
		if u < 0 {
			t.Fatalf("%s is not among the used libraries: %v", name, f.loaded())
		}
		picks = append(picks, stage.Pick{Library: u, Members: f.pinned.Used[u].Loaded})
	}
	return picks
}

func (f *fixture) loaded() map[string][]string {
	loaded := map[string][]string{}
	for _, library := range f.pinned.Used {
		for _, m := range library.Loaded {
			loaded[library.Name] = append(loaded[library.Name], m.Name)
		}
	}
	return loaded
}

// describe writes each remedy with the command that it leads to.
func (f *fixture) describe(t *testing.T, remedies []stage.Remedy) string {
	t.Helper()
	var b strings.Builder
	for _, r := range remedies {
		staged, err := f.StageVariant(f.path("trial"), f.path("shared"), []stage.Remedy{r})
		check(t, err)
		b.WriteString(r.Name() + "\n" + field("how", r.How()) + field("caveat", r.Caveat()))
		for _, c := range slices.Concat(r.Prepare, staged.Commands) {
			b.WriteString(field("runs", f.spell(c)))
		}
	}
	return b.String()
}

func field(name, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf("  %-7s %s\n", name, strings.ReplaceAll(value, "\n", "\n          "))
}

func describeAdvice(title string, a change.Advice) string {
	snippets := field("cmake", a.CMake()) + field("bazel", a.Bazel())
	return title + "\n" + field("change", a.Text) + snippets + field("next", a.Next)
}

// totals maps features to the values of a library's one member.
type totals map[string]float64

// describedWith describes a link whose first library is libcore.a.
func describedWith(values totals) *survey.Description {
	d := &survey.Description{}
	var m survey.Member
	for feature, value := range values {
		d.Features = append(d.Features, feature)
		m.Values = append(m.Values, value)
	}
	d.Libraries = []survey.Library{{
		Name: "libcore.a", Path: "/build/libcore.a", Target: "core", Kind: inventory.KindArchive,
		Bytes: 4e6, Held: 3, Members: []survey.Member{m},
	}}
	return d
}

func TestMain(m *testing.M) {
	// Some remedies depend on the number of cores.
	runtime.GOMAXPROCS(4)
	m.Run()
}

// unpack copies recorded files into a new folder. There libNAME.a holds NAME.o, and libboth.a app.o and math.o,
// for each such archive that the command names.
func unpack(t *testing.T, folder, command string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", folder))))
	for word := range strings.FieldsSeq(command) {
		if word == "libboth.a" {
			archive(t, dir, word, "app.o", "math.o")
		} else if name, isArchive := strings.CutSuffix(word, ".a"); isArchive {
			archive(t, dir, word, strings.TrimPrefix(name, "lib")+".o")
		}
	}
	return dir
}

func inputsOf(t *testing.T, folder, command string, probe survey.Probe) stage.Inputs {
	t.Helper()
	c := link.Command{Args: strings.Fields(command), Dir: unpack(t, folder, command)}
	return stage.Inputs{Commands: []link.Command{c}, Probes: []survey.Probe{probe}, Inventory: inventory.New()}
}

func open(t *testing.T, in stage.Inputs) *fixture {
	t.Helper()
	linker, err := offload.Clang.Open(in)
	check(t, err)
	return &fixture{Linker: linker, dir: in.Commands[0].Dir}
}

// observeAll surveys a link that left no output, and so counts as having taken all its device code.
func (f *fixture) observeAll(t *testing.T) *survey.Observation {
	t.Helper()
	o := &survey.Observation{Measurement: bisect.Measurement{Seconds: 1, Failure: bisect.Failed}}
	check(t, f.Observe(stage.Staged{}, o, stage.ProbeRunner{}))
	return o
}

func (f *fixture) ties() map[string]*survey.DeviceDeps {
	ties := map[string]*survey.DeviceDeps{}
	for _, library := range f.pinned.Used {
		ties[library.Name] = library.DeviceDeps
	}
	return ties
}

// forecastTies names, for each library that has any, those that must be linked ahead with it.
func forecastTies(t *testing.T, in stage.Inputs) map[string][]string {
	t.Helper()
	forecaster := offload.Clang.Forecaster(in)
	libraries, err := forecaster.Forecast(in)
	check(t, err)
	var members [][]*inventory.Member
	for _, library := range libraries {
		members = append(members, library.Loaded)
	}
	ties := map[string][]string{}
	for u, others := range forecaster.DeviceDeps(members) {
		for _, other := range others {
			ties[libraries[u].Name] = append(ties[libraries[u].Name], libraries[other].Name)
		}
	}
	return ties
}
