package fix

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// twoPrograms has 'plain', and 'odd', which alone loads lib's members. mold swaps their constructors.
func twoPrograms(t *testing.T) (f *Fix, dir string) {
	t.Helper()
	testenv.Need(t, "cmake", "ninja", "ld.mold")
	dir = t.TempDir()
	const constructor = "__attribute__((constructor)) static void "
	testenv.Write(t, dir, map[string]string{
		"plain.c":  "int main(void) { return 0; }",
		"odd.c":    "int second(void); int main(void) { return second(); }",
		"first.c":  constructor + "a(void) {}\n#ifndef GONE\nint first(void) { return 0; }\n#endif",
		"second.c": constructor + "b(void) {} int first(void); int second(void) { return first(); }",
		"CMakeLists.txt": `cmake_minimum_required(VERSION 3.20)
			project(p C)
			add_library(lib first.c second.c)
			link_libraries(lib)
			add_executable(plain plain.c)
			add_executable(odd odd.c)`,
	})
	testenv.Sh(t, dir, "cmake -G Ninja -B build && ninja -C build")
	return opened(t, dir, "build"), dir
}

func TestALinkThatFailsLateTakesOutTheChangeThatBrokeIt(t *testing.T) {
	t.Parallel()
	f, _ := twoPrograms(t)
	mold := lists.Find(f.candidates(f.original), func(c candidate) bool { return c.Flags == "-fuse-ld=mold" })
	f.rows[mold.key] = newRow(*mold)
	s, err := f.generate(t.Context(), *mold)
	if err == nil {
		err = cmp.Or(f.checkLink(t.Context(), s, s.links["plain"]), f.keep(t.Context(), s, f.rows[mold.key], true))
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := f.revert(t.Context(), "odd", f.confirm(t.Context())); err != nil {
		t.Fatal(err)
	}
	row := f.rows[mold.key]
	if f.best != f.original || row.Outcome != Rejected || !strings.HasPrefix(row.Reason, "it changes odd") {
		t.Errorf("the change is now %+v", row)
	}
}

func TestASymbolThatGoesMissingHasItsLinkBuilt(t *testing.T) {
	t.Parallel()
	f, _ := twoPrograms(t)
	c := candidate{Change: change.Change{ID: change.LessDebug}, targets: []string{"lib"}}
	form := appending("CMakeLists.txt", "\ntarget_compile_definitions(lib PRIVATE GONE)\n")
	s, err := f.withForm(t.Context(), f.original, made{c, form})
	if err == nil {
		err = cmp.Or(s.view.Make(t.Context(), "plain"), f.capture(t.Context(), s))
	}
	if err == nil {
		err = f.checkLink(t.Context(), s, s.links["plain"])
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := f.checkOthers(t.Context(), s, false); err != nil {
		t.Fatalf("a link of that kind has been checked, and yet: %v", err)
	}
	if err := f.checkOthers(t.Context(), s, true); !rebuild.IsFailure(err) || !strings.Contains(err.Error(), "first") {
		t.Errorf("got %v", err)
	}
}

func TestLinksThatDoNotFitTogetherGetAPool(t *testing.T) {
	t.Parallel()
	f, dir := twoPrograms(t)
	f.Project.Jobs, f.Memory = 2, 1<<20
	if _, err := f.timer.link(t.Context(), &f.best.links["odd"].stopwatch, bothSteps, 0, false); err != nil {
		t.Fatal(err)
	}
	if err := cmp.Or(f.addPool(t.Context()), f.Apply()); err != nil {
		t.Fatal(err)
	}
	testenv.Sh(t, dir, "ninja -C build && grep -A9 '^build odd:' build/build.ninja | grep -q 'pool = p_links'")
}

func TestAChangeThatSlowsTheBuildByTheClockIsNotKept(t *testing.T) {
	f, _, _ := simulated(newMachine(1, 0), 10, 0.5)
	f.original.compiles = rebuild.Compiles{"a.o": {Command: f.original.all()[0].final(), Object: "a.o"}}
	f.original.stepSeconds = map[string]float64{"a.o": 100}
	// Links have run ten at once, and compiles two.
	for _, l := range f.original.links {
		l.Wall = l.total() / 10
	}
	f.elapsed = 50 + f.original.total()/10
	exactly := func(seconds float64) *bisect.Estimate {
		return &bisect.Estimate{Value: seconds, Low: seconds, High: seconds}
	}
	for adds, want := range map[float64]bool{5: false, 20: true} {
		if got := f.slowsTheBuild(&Change{Saves: exactly(40), CompileAdds: exactly(adds)}); got != want {
			t.Errorf("with %g seconds more of compiling: %v", adds, got)
		}
	}
}

func TestALinkWhoseNewInputsAreNotYetBuiltIsReadOnceTheyAre(t *testing.T) {
	t.Parallel()
	f, _ := twoPrograms(t)
	c := candidate{Change: change.Change{ID: change.NoWholeArchive}}
	form := appending("CMakeLists.txt", "\ntarget_sources(odd PRIVATE first.c)\n")
	s, err := f.withForm(t.Context(), f.original, made{c, form})
	if err == nil {
		err = f.capture(t.Context(), s)
	}
	if err == nil {
		err = f.ready(t.Context(), s, s.links["odd"])
	}
	if err != nil {
		t.Fatal(err)
	}
	if args := s.links["odd"].final().Args; !slices.Contains(args, "CMakeFiles/odd.dir/first.c.o") {
		t.Errorf("it would be timed as %q", args)
	}
}
