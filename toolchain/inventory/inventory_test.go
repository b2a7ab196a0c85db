package inventory_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// build runs a script in a new folder that has a.o, which defines a and needs b, and b.o.
func build(t *testing.T, script string) (in func(name string) string) {
	t.Helper()
	const compile = `echo 'int b(void); int a(void) { return b(); }' | gcc -xc -c - -o a.o
echo 'int b(void) { return 1; }' | gcc -xc -c - -o b.o
`
	c := exec.CommandContext(t.Context(), "sh", "-ec", compile+script)
	c.Dir = t.TempDir()
	if output, err := c.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return func(name string) string { return filepath.Join(c.Dir, name) }
}

func load(t *testing.T, v *inventory.Inventory, path string) *inventory.File {
	t.Helper()
	f, err := v.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestEveryFormOfArchiveHasTheSameMembers(t *testing.T) {
	t.Parallel()
	in := build(t, "ar rcS full.a a.o b.o; ar rcST thin.a a.o b.o; ar rcST nested.a full.a; ln -s full.a alias.a")
	v := inventory.New()
	if err := inventory.WriteArchive(in("copy.a"), load(t, v, in("thin.a")).Members); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"full.a", "thin.a", "nested.a", "copy.a"} {
		var got []string
		for _, m := range load(t, v, in(name)).Members {
			got = append(got, m.Name+" defines "+v.Names[m.Defines[0].Number])
		}
		if diff := cmp.Diff([]string{"a.o defines a", "b.o defines b"}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	full := load(t, v, in("full.a"))
	if load(t, v, in("alias.a")) != full {
		t.Error("a symbolic link was read as another file")
	}
	b := full.Members[1].Defines[0]
	if !slices.ContainsFunc(full.Members[0].Needs, func(s inventory.Symbol) bool { return s.Number == b.Number }) {
		t.Error("a.o does not need the symbol that b.o defines")
	}
}

func TestAnUnusableInputIsExplained(t *testing.T) {
	t.Parallel()
	in := build(t, "ar rcS full.a a.o; head -c 200 full.a >cut.a; echo '<html>' >page.o")
	for name, want := range map[string]string{
		"absent.a": "does not exist", "cut.a": "is damaged", "page.o": "neither an archive, an object nor",
	} {
		if _, err := inventory.New().Load(in(name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want an error with %q", name, err, want)
		}
	}
}

func TestARewrittenInputIsNoticed(t *testing.T) {
	t.Parallel()
	in := build(t, "")
	before, after := inventory.New(), inventory.New()
	f := load(t, before, in("a.o"))
	if path := before.Changed(); path != "" {
		t.Errorf("%s counts as changed before it is", path)
	}
	if err := os.Rename(in("b.o"), in("a.o")); err != nil {
		t.Fatal(err)
	}
	load(t, after, in("a.o"))
	if before.Changed() != f.Path || before.Digest() == after.Digest() {
		t.Errorf("changed: %q; digests %x and %x", before.Changed(), before.Digest(), after.Digest())
	}
}

func TestInputsAreSortedIntoLibraries(t *testing.T) {
	t.Parallel()
	in := build(t, `mkdir -p x y CMakeFiles/app.dir; cp a.o b.o CMakeFiles/app.dir
ar rcS x/libm.a a.o; cp x/libm.a y`)
	c := link.Command{Dir: in("."), Args: strings.Fields(`ld CMakeFiles/app.dir/a.o CMakeFiles/app.dir/b.o x/libm.a
--whole-archive y/libm.a --no-whole-archive x/libm.a --start-lib a.o b.o --end-lib`)}
	set := inventory.New().NewLibrarySet(nil)
	pathOf := func(item cmdline.Item) string {
		if item.Role != cmdline.Path {
			return ""
		}
		return c.Abs(item.Value)
	}
	if _, err := set.AddAll(cmdline.Parse(c).Items, pathOf, false); err != nil {
		t.Fatal(err)
	}
	inventory.Disambiguate(set.Libraries)
	var got []string
	for _, lib := range set.Libraries {
		got = append(got, fmt.Sprintf("%s: %s of %d, forced %v", lib.Name, lib.Kind(), len(lib.Members), lib.Forced))
	}
	want := []string{
		"app (objects): objects of 2, forced true",
		"x/libm.a: archive of 1, forced false",
		"y/libm.a: archive of 1, forced true",
		"a.o: objects of 2, forced false",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
