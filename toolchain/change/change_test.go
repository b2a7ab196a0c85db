package change

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/golden"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// example has every argument that a row may read.
func example(id ID) Change {
	return Change{
		ID: id, Target: NewTarget("core"), Program: NewTarget("app"),
		Libraries: []string{"libcore.a"}, Archs: []string{"sm_80", "sm_90"}, Value: "VALUE", Flags: "-FLAGS",
		Unused: []Unused{{Link: "app", Targets: []string{"core"}}},
	}
}

func exampleProject(system System) Project {
	d := Definition{File: "file", Languages: []string{viaNvcc}, HasDeviceLink: true}
	return Project{
		System: system, Targets: map[string]Definition{"core": d, "app": d}, Links: []string{"app"},
		Users: func(string) []string { return []string{"app"} },
	}
}

func TestEveryRowIsComplete(t *testing.T) {
	unknownField := regexp.MustCompile(`\{[a-z,]+\}`)
	for id, row := range rows {
		c := example(id)
		if row.appliesTo == "" || row.alters == "" || c.Price() == "" || c.Name() == "" {
			t.Errorf("%s lacks its scope, its aspect, its price or its name", id)
		}
		if c.How() == "" && c.Text() == "" {
			t.Errorf("%s can be neither timed nor advised", id)
		}
		if c.Caveat() != "" && c.Price() == None {
			t.Errorf("%s changes the program, and has no price", id)
		}
		texts := strings.Join([]string{c.Name(), c.NameForAll(), c.How(), c.Caveat(), c.Text()}, " ")
		if field := unknownField.FindString(texts); field != "" {
			t.Errorf("%s names the unknown field %s", id, field)
		}
	}
}

func TestGoldenForms(t *testing.T) {
	var out strings.Builder
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		cuda, hip := example(id), example(id)
		hip.HIP, hip.Archs = true, []string{"gfx90a"}
		for _, c := range []Change{cuda, hip} {
			if c.HIP && rows[id].hipText == "" {
				continue
			}
			advice := c.Advice("")
			if forms := strings.TrimSpace(advice.CMake() + "\n" + advice.Bazel() + "\n" + advice.Meson()); forms != "" {
				fmt.Fprintf(&out, "== %s, HIP %v\n%s\n\n", id, c.HIP, forms)
			}
		}
	}
	golden.Check(t, "testdata/forms.txt", out.String())
}

// The manual's list of changes is written from the table.
func TestGoldenManual(t *testing.T) {
	const (
		page   = "../../docs/changes.md"
		header = "| change | name | applies to | alters | price | timed | `fix` tries it in |\n" +
			"|---|---|---|---|---|---|---|\n"
	)
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	introduction, _, _ := strings.Cut(string(text), header)
	ids := slices.SortedFunc(maps.Keys(rows), func(a, b ID) int {
		return cmp.Or(cmp.Compare(rows[a].appliesTo, rows[b].appliesTo), cmp.Compare(a, b))
	})
	var list strings.Builder
	for _, id := range ids {
		c := Change{ID: id, Libraries: []string{"LIBRARY"}, Archs: []string{"ARCH"}, Value: "*X*", Flags: "FLAGS"}
		var timed string
		if c.How() != "" {
			timed = "yes"
		}
		var systems []string
		for name, system := range map[string]System{"CMake": CMake, "Meson": Meson, "Bazel": Bazel, "any": Commands} {
			hasPatch := rows[id].gain > 0 || id == LinkPool
			if hasPatch && len(example(id).Forms(exampleProject(system), []string{"core"})) > 0 {
				systems = append(systems, name)
			}
		}
		slices.Sort(systems)
		fmt.Fprintf(&list, "| `%s` | %s | %s | %s | %s | %s | %s |\n",
			id, c.Name(), rows[id].appliesTo, rows[id].alters, c.Price(), timed, strings.Join(systems, ", "))
	}
	golden.Check(t, page, introduction+header+list.String())
}

func TestBazelsCompileOptionsGoIntoTheRule(t *testing.T) {
	got := Change{ID: NoLTO, Target: NewTarget("@dep//c++:core")}.Advice("").Bazel()
	if want := "# in the rule @dep//c++:core\ncopts = [\"-fno-lto\"],"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABuildSystemGetsAllChangesOrNone(t *testing.T) {
	advice := Advice{Changes: []Change{example(DeviceLinkOnce), example(MachineCode)}}
	const want = `# at the end of the top CMakeLists.txt
set_target_properties(core PROPERTIES CUDA_RESOLVE_DEVICE_SYMBOLS ON)
set_target_properties(core PROPERTIES CUDA_ARCHITECTURES "80-real;90-real")`
	if advice.CMake() != want || advice.Bazel() != "" {
		t.Errorf("CMake gets\n%s\nand Bazel\n%s", advice.CMake(), advice.Bazel())
	}
}

func TestAnOddNameStaysText(t *testing.T) {
	const odd = `lib") {value} evil(.a`
	for id := range rows {
		c := example(id)
		c.Target = NewTarget(odd)
		if advice := c.Advice(""); advice.CMake()+advice.Bazel()+advice.Meson() != "" {
			t.Errorf("%s has a form for a target of that name", id)
		}
	}
	c := example(ExcludeLibs)
	c.Value = odd
	if advice := c.Advice(""); advice.CMake()+advice.Bazel()+advice.Meson() != "" {
		t.Error("an archive of that name is put into a form")
	}
	if got := (Change{ID: Without, Libraries: []string{odd}}).Name(); got != "without "+odd {
		t.Errorf("the name is %q", got)
	}
}

func TestOnlyChangesOfOneGroupExcludeEachOther(t *testing.T) {
	for _, c := range []struct {
		a, b ID
		want bool
	}{
		{UseLinker, UseLinker, true},
		{PartialDeviceLTO, NoDeviceLTO, true},
		{UseLinker, StripDebug, false},
		{DropRepeats, DropUnused, false},
	} {
		if got := example(c.a).Excludes(example(c.b)); got != c.want {
			t.Errorf("%s excludes %s: %v", c.a, c.b, got)
		}
	}
}

func TestABuildGetsOnlyItsOwnSystemsLines(t *testing.T) {
	ofCMake, ofBazel := example(NoRDC), example(NoRDC)
	ofCMake.Target = LibraryTarget(survey.Library{Target: "core", CompiledBy: []string{"parts"}})
	ofBazel.Target = NewTarget("//src:core")
	if a := ofCMake.Advice(""); !strings.Contains(a.CMake(), "(core parts ") || a.Bazel() != "" {
		t.Errorf("CMake's library gets %q and %q", a.CMake(), a.Bazel())
	}
	if a := ofBazel.Advice(""); !strings.Contains(a.Bazel(), "//src:core") || a.CMake() != "" {
		t.Errorf("Bazel's library gets %q and %q", a.CMake(), a.Bazel())
	}
}

func TestASharedTwinOfAssemblyIsLinkedInTheProgramsLanguage(t *testing.T) {
	for language, want := range map[string]bool{"ASM": true, "CXX": false} {
		p := Project{System: CMake, Links: []string{"app"}, Users: func(string) []string { return []string{"app"} }}
		p.Targets = map[string]Definition{"app": {Languages: []string{"C"}}}
		p.Targets["core"] = Definition{Languages: []string{"", language}}
		form := Change{ID: MakeShared, Target: NewTarget("core")}.Forms(p, []string{"core"})[0]
		if lines := form.Edits[0].Apply("", ""); strings.Contains(lines, "LINKER_LANGUAGE C)") != want {
			t.Errorf("for %s, the lines are\n%s", language, lines)
		}
	}
}

func TestFlagsForALinkThroughNvccArePassedOn(t *testing.T) {
	linker := Change{ID: UseLinker, Value: "mold", Flags: "-fuse-ld=mold", ByNvcc: true}
	stripping, compressing := Change{ID: StripDebug, ByNvcc: true}, Change{ID: CompressFatbin, ByNvcc: true}
	got := []string{linker.Text(), stripping.How(), compressing.How()}
	want := []string{"Link with mold: -Xcompiler=-fuse-ld=mold.", "-Xlinker=--strip-debug", "-Xfatbin -compress-all"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
