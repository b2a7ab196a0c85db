package toolchain_test

import (
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// strangeLinker is the folder of an ld that has a name of its own, and refuses to tell what it loads.
func strangeLinker(t *testing.T, otherwise string) string {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{"ld": `#!/bin/sh
		case " $* " in
		*" --version "*) echo 'Weld version 0.9.1 (compatible with GNU linkers)' ;;
		*" --trace "* | *--print-map* | *--dependency-file*) echo 'weld: unknown option' >&2; exit 1 ;;
		*) ` + otherwise + ` ;;
		esac`})
	return dir
}

func TestAnUnknownLinkerIsMeasuredByResolvingSymbols(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.Need(t, "gcc")
	dir, linker := hostProject(t), strangeLinker(t, `exec ld.bfd "$@"`)
	for _, flags := range []string{"", "-Wl,--gc-sections", "-shared"} {
		host := surveyText(t, dir, "gcc -B"+linker+" main.o liba.a -L. -lb libunused.a -lm -o app "+flags)[link.Host]
		d := host.Describe()
		equal(t, "the tool", d.Tool, "Weld 0.9.1")
		equal(t, "the members", loaded(host), "a.o b.o main.o")
		if len(d.Notes) != 1 || !strings.Contains(d.Notes[0], "Weld 0.9.1, is not one that linkbisect knows") {
			t.Errorf("the notes are %q", d.Notes)
		}
		linkEach(t, host)
	}
}

func TestALinkerThatTakesOtherOptionsIsRefused(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	linker := strangeLinker(t, "echo 'weld: use /OUT:' >&2; exit 1")
	l, err := capture(t, hostProject(t), "gcc -B"+linker+" main.o liba.a libb.a -o app")
	if err != nil {
		t.Fatal(err)
	}
	_, err = toolchain.Open(t.Context(), l, toolchain.Options{Scratch: t.TempDir()})
	const advice = "another linker that takes their options"
	if err == nil || !strings.Contains(err.Error(), advice) || !strings.Contains(err.Error(), "use /OUT:") {
		t.Errorf("the error is %v", err)
	}
}
