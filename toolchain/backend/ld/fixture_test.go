package ld_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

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

func run(t *testing.T, dir, command string) {
	t.Helper()
	args := strings.Fields(command)
	c := exec.CommandContext(t.Context(), args[0], args[1:]...)
	c.Dir = dir
	if output, err := c.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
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

// spell writes a command as if its folder were /build, and its program on PATH.
func (f *fixture) spell(c link.Command) string {
	words := append([]string{filepath.Base(c.Args[0])}, c.Args[1:]...)
	return strings.ReplaceAll(strings.Join(words, " "), f.dir, "/build")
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
