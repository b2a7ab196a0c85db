package shell

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/linkbisect/linkbisect/internal/text"
)

// calls reads a script in a folder, as the file "s".
func calls(t *testing.T, dir, script string) []Call {
	t.Helper()
	found, err := New(dir).Read(script, Place{"s", 1})
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return found
}

// spell writes the calls with "|" between their words, and in brackets those that would not run.
func spell(calls []Call) string {
	var lines []string
	for _, call := range calls {
		line := strings.Join(call.Args, "|")
		if call.Skipped {
			line = "(" + line + ")"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func project(t *testing.T) string {
	t.Helper()
	const archive = "-- liba.a --\n-- libb.a --\n-- sub/deep/x --\n-- vars.sh --\nFLAGS=-O2\n"
	dir := t.TempDir()
	files, err := txtar.FS(txtar.Parse([]byte(archive)))
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestCommandsThatNeedNoGuessAreThoseAShellWouldRun(t *testing.T) {
	dir := project(t)
	for _, c := range []struct{ script, want string }{
		{`cc "a b.o" 'c d.o' e\ f.o >log`, "cc|a b.o|c d.o|e f.o"},
		{`L="a b"; cc $L "$L"`, "cc|a|b|a b"},
		{`L=a; L+=b; cc $L ${L/a/x} ${NO_SUCH:-d} $((1+2))`, "cc|ab|xb|d|3"},
		{`L=(a "b c"); L+=(d); cc "${L[@]}"`, "cc|a|b c|d"},
		{`cc lib*.a {x,y}.o`, "cc|liba.a|libb.a|x.o|y.o"},
		{"cc caf\xe9.o", "cc|caf\xe9.o"},
		{`: && a && b | c`, "a; b; c"},
		{`false && a; true || b; false || c; ! false && d`, "c; d"},
		{`L=a; (L=b); cc $L`, "cc|a"},
		{`L=a; unset L; cc ${L:-gone}`, "cc|gone"},
		{`if [ 1 -gt 2 ]; then a; elif test -n x -a y = y; then b; else c; fi`, "b"},
		{`if [[ ab == a* && ! -z x ]]; then a; fi; (( 2 < 1 )) && b`, "a"},
		{`case x.o in *.a) a ;; *.c|*.o) b ;; *) c ;; esac`, "b"},
		{`for l in a b c d; do [ $l = b ] && continue; [ $l = d ] && break; cc $l; done`, "cc|a; cc|c"},
		{`for ((i = 0; i < 2; i++)); do cc $i; done`, "cc|0; cc|1"},
		{`set -- a b; while [ $# -gt 0 ]; do cc $1; shift; done`, "cc|a; cc|b"},
		{`L=out; f() { local L=$1; cc $L; return; never; }; f in; cc $L`, "cc|in; cc|out"},
		{`. ./vars.sh; eval "cc $FLAGS"`, "cc|-O2"},
		{"sh <<E\ncc a.o\nE", "sh; cc|a.o"},
		{`a; (exit); b; exit; c`, "a; b"},
	} {
		found := calls(t, dir, c.script)
		if got := spell(found); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.script, got, c.want)
		}
		if slices.ContainsFunc(found, func(call Call) bool { return len(call.Guesses) > 0 }) {
			t.Errorf("%s needs a guess: %+v", c.script, found)
		}
	}
}

func TestACommandCarriesTheGuessBehindIt(t *testing.T) {
	dir := project(t)
	for _, c := range []struct{ script, want, guess string }{
		{"cc $NO_SUCH a", "cc|a", "s:1: $NO_SUCH is not set here, and was taken as empty"},
		{"[ -f liba.a ] || cc a", "(cc|a)", "s:1: a test of liba.a was decided by the files as they are now"},
		{"L=a\n[ -d no ] && L=b\ncc $L", "cc|a", "s:2: a test of no was decided by the files as they are now"},
		{"which mold && cc a", "which|mold; cc|a", "s:1: which was taken to succeed"},
		{`[ -z "$(id)" ] && cc a`, "cc|a", "s:1: " + undecided},
		{". ./missing.sh\ncc a", "cc|a", "s:1: the file that is sourced here could not be read"},
		{"xargs cc", "xargs|cc", "s:1: xargs adds arguments that are not known"},
	} {
		found := calls(t, dir, c.script)
		if got := spell(found); got != c.want || !slices.Equal(found[len(found)-1].Guesses, []string{c.guess}) {
			t.Errorf("%s\n got %s in %+v\nwant %s and %q", c.script, got, found, c.want, c.guess)
		}
	}
}

func TestACommandRunsInTheFolderLastEntered(t *testing.T) {
	dir := project(t)
	for script, want := range map[string]string{
		"cd sub && cd deep && cc":         "sub/deep",
		"(cd sub); cc":                    "",
		"cd sub; cd deep; cd -; cc":       "sub",
		"pushd sub; pushd deep; popd; cc": "sub",
		"cd sub; cd sub/deep; cc":         "sub/deep", // it leads nowhere from sub, so it is tried from Base
	} {
		if got := calls(t, dir, script)[0].Dir; got != filepath.Join(dir, want) {
			t.Errorf("%s runs in %s, want %q", script, got, want)
		}
	}
}

func TestAnExportStaysInItsSubshellOrSkippedBranch(t *testing.T) {
	for _, export := range []string{"(export GNUTARGET)", "if false; then export GNUTARGET; fi"} {
		found := calls(t, "/", "GNUTARGET=elf; "+export+"; cc")
		if env := found[len(found)-1].Env; len(env) > 0 {
			t.Errorf("after %q, the settings are %q", export, env)
		}
	}
}

func TestOnlyExportedVariablesReachACommand(t *testing.T) {
	found := calls(t, "/", "MOLD_JOBS=1; export GNUTARGET=elf OTHER=x; LDEMULATION=e cc")
	if want := []string{"GNUTARGET=elf", "LDEMULATION=e"}; !slices.Equal(found[0].Env, want) {
		t.Errorf("the settings are %q, want %q", found[0].Env, want)
	}
}

func TestASubstitutionIsMarkedAndNeverRun(t *testing.T) {
	const script = "L=$(touch ran)\ncc $L\ncc a"
	dir := t.TempDir()
	t.Chdir(dir)
	if place, found := calls(t, dir, script)[0].Substituted(); !found || place != "s:1" {
		t.Errorf("the substitution is at %q, want s:1", place)
	}
	if got := Commands(dir, script); len(got) != 1 || !slices.Equal(got[0].Args, []string{"cc", "a"}) {
		t.Errorf("the commands that are known are %+v", got)
	}
	if text.Exists("ran") {
		t.Error("the substitution was run")
	}
}

func TestAnUnfinishedScriptIsToldFromAWrongOne(t *testing.T) {
	for _, c := range []struct {
		script           string
		complete, goesOn bool
	}{
		{"cc a.o\n", true, false},
		{"if true; then\n", false, true},
		{"L=\"a\n", false, true},
		{"cc ) a.o\n", false, false},
	} {
		if complete, goesOn := Check(c.script); complete != c.complete || goesOn != c.goesOn {
			t.Errorf("%q: complete %v, goes on %v", c.script, complete, goesOn)
		}
	}
}

func TestNestingHasALimit(t *testing.T) {
	for _, script := range []string{"f() { f; }; f", strings.Repeat("( ", maxNesting+1)} {
		if _, err := New("/").Read(script, Place{}); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%.20s: %v", script, err)
		}
	}
}
