package stage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	options := cmp.Options{
		cmpopts.EquateEmpty(), cmpopts.EquateApprox(0, 1e-9), cmpopts.IgnoreUnexported(inventory.Member{}),
	}
	if diff := cmp.Diff(want, got, options); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestFlagsAreTheSameInAnotherBuildFolder(t *testing.T) {
	t.Parallel()
	for command, want := range map[string][]string{
		"g++ -O2 a.o -L/build/lib -lm -Wl,-rpath,/build/lib -o app":     {"-O2"},
		"g++ -Wl,--whole-archive liba.a -Wl,--no-whole-archive -u main": nil,
		"g++ -Wl,--version-script=/build/sub/exports.map":               {"-version-script=exports.map"},
		"g++ --sysroot=/build": {"-sysroot=."},
	} {
		line := cmdline.Parse(link.Command{Args: strings.Fields(command), Dir: "/build/sub"})
		equal(t, command, want, stage.Flags(line))
	}
}

func TestNameHashIgnoresWhatEachBuildChanges(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"__hip_cuid_1a2b", "__hip_cuid_3c4d", true},
		{"helper.lto_priv.0", "helper.lto_priv.7", true},
		{"__hip_cuid_1a2b", "__hip_fatbin_1a2b", false},
		{"_Z3runPi", "_Z4fillPi", false},
	} {
		equal(t, c.a+" hashes as "+c.b, c.same, stage.NameHash(c.a) == stage.NameHash(c.b))
	}
}

func TestKeysAreRelativeToTheBuild(t *testing.T) {
	t.Parallel()
	lib := &inventory.Library{Members: []*inventory.Member{
		{Name: "a.o", Path: "/build/lib/liba.a", Offset: 8},
		{Name: "a.o", Path: "/build/lib/liba.a", Offset: 800},
		{Name: "main.o", Path: "/build/main.o"},
		{Name: "b.o", Path: "/opt/libb.a", Offset: 8},
	}}
	keys := stage.KeyMaker{Top: "/build"}.Of(lib)
	var got []string
	for _, m := range lib.Members {
		got = append(got, keys[m])
	}
	equal(t, "keys", []string{"lib/liba.a(a.o)", "lib/liba.a(a.o)#2", "main.o", "/opt/libb.a(b.o)"}, got)
}

func TestRecallUndoesRecordAndRefusesAnotherLinksLists(t *testing.T) {
	t.Parallel()
	a, b, c := &inventory.Member{Name: "a.o"}, &inventory.Member{Name: "b.o"}, &inventory.Member{Name: "c.o"}
	libraries := []*inventory.Library{
		{Name: "libab.a", Members: []*inventory.Member{a, b}},
		{Name: "libc.a", Members: []*inventory.Member{c}},
	}
	lists := stage.Record(libraries, map[*inventory.Member]bool{b: true})
	equal(t, "lists", [][]int{{1}, {}}, lists)
	loaded, err := stage.Recall(lists, libraries)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "members", [][]*inventory.Member{{b}, nil}, loaded)
	_, err = stage.Recall([][]int{{0}}, libraries)
	equal(t, "too few lists", "the survey lists 1 libraries, and the command has 2", fmt.Sprint(err))
	_, err = stage.Recall([][]int{{0}, {1}}, libraries)
	equal(t, "no such member", "the survey lists a member that libc.a does not have", fmt.Sprint(err))
}

func TestApplyEditsACopyInOrder(t *testing.T) {
	t.Parallel()
	line := cmdline.Parse(link.Command{Args: strings.Fields("g++ -fuse-ld=gold a.o -o app"), Dir: "/build"})
	choosing := func(linker string) stage.Remedy {
		option := cmdline.Item{Name: "-fuse-ld", Words: []cmdline.Word{{Text: "-fuse-ld=" + linker}}}
		return stage.Remedy{Edit: stage.Removing([]string{"-fuse-ld"}, option)}
	}
	before := slices.Clone(line.Items)
	edited := stage.Apply([]stage.Remedy{choosing("lld"), {}, choosing("mold")}, 0, line.Items)
	equal(t, "the command's own items", before, line.Items)
	equal(t, "command", "g++ a.o -fuse-ld=mold -o app", strings.Join(line.Spell(edited, "app").Args, " "))
}

func TestGroupsAddUpHeaviestFirst(t *testing.T) {
	t.Parallel()
	var groups stage.Groups
	equal(t, "no groups", nil, groups.Term("pairs", true, 0.3))
	groups.Add(2, 0, 1)
	groups.Add(3, 0, 300)
	groups.Add(2, 0, 1)
	want := []survey.Group{{Libraries: []int{0, 1}, Weight: 4}, {Libraries: []int{0, 300}, Weight: 3}}
	terms := []survey.Term{{Name: "pairs", Joint: true, Expect: 0.3, Groups: want}}
	equal(t, "term", terms, groups.Term("pairs", true, 0.3))
}

func TestTracedTimeIsDividedAmongLoadedMembers(t *testing.T) {
	t.Parallel()
	caller, callee, unloaded := new(inventory.Member), new(inventory.Member), new(inventory.Member)
	p := &stage.Pinned{Used: []stage.Library{
		{Loaded: []*inventory.Member{caller}, Facts: make([]survey.Member, 1)},
		{Loaded: []*inventory.Member{callee}, Facts: make([]survey.Member, 1)},
	}}
	claims := map[string][]stage.Part{
		"kernel": {{Member: caller, Weight: 3}, {Member: callee, Weight: 1, Inlined: true}},
		"helper": {{Member: callee, Weight: 1}, {Member: unloaded, Weight: 1}},
	}
	o := &survey.Observation{Measurement: bisect.Measurement{Seconds: 30}}
	o.Timing = &survey.Timing{Compiling: 22.5, Functions: []survey.Timed{
		{Symbol: "kernel", Seconds: 8}, {Symbol: "helper", Seconds: 2}, {Symbol: "unknown", Seconds: 3},
	}}
	p.PlaceParts(o, func(f survey.Timed) []stage.Part { return claims[f.Symbol] })
	equal(t, "functions", []survey.TracedFunction{
		{Symbol: "kernel", Seconds: 6},
		{Symbol: "unknown", Seconds: 3, Library: -1, Member: -1},
		{Symbol: "kernel", Seconds: 2, Library: 1},
		{Symbol: "helper", Seconds: 2, Library: 1},
	}, p.Traced)
	equal(t, "the caller's own seconds", 6, p.Used[0].Facts[0].Traced)
	equal(t, "the callee's own seconds, without its inlined code", 2, p.Used[1].Facts[0].Traced)
	equal(t, "rate, the root of 22.5 s compiling over 10 s placed", 1.5, p.TracedRate)
}

func TestScope(t *testing.T) {
	t.Parallel()
	whole, inside := []stage.Pick{{Library: 3}}, []stage.Pick{{Library: 3, Inside: true}}
	equal(t, "whole libraries", stage.AllLibraries, stage.Subset{Picks: whole}.Scope())
	equal(t, "inside one", 3, stage.Subset{Picks: inside}.Scope())
	equal(t, "without cloning", stage.NoLibraries, stage.Subset{Picks: inside, Ablated: survey.AblateCloning}.Scope())
}
