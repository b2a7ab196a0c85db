package capture

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/toolchain/internal/bounded"
)

func FuzzLog(f *testing.F) {
	for _, log := range []string{
		"ninja: Entering directory `b'\n[1/2] : && g++ a.o -o app liba.a && :\n" +
			"\x1b[32m[2/2]\x1b[0m nvcc -dlink a.o -o d.o\r\n",
		"2026-03-01T10:00:00Z + cd x\nmake[1]: Entering directory '/x'\ngcc a.o \\\n -o app @r\n" +
			"make[1]: Leaving directory '/x'\ncmake -E cmake_link_script link.txt\n",
		"export CC=gcc PATH=$PATH:.\nlibs=(\n lib[ab].a {c,d}.a\n)\nL=\"a.o\n b.o\"\n" +
			"(cd d && $CC ${L//a/b} \"${libs[@]}\" ${X:=1} $((1+2)) `date` -o app)\n" +
			"if true; then time ld a.o; fi\npushd x; popd",
		"#!/bin/sh\nf() { local a=$1; case $a in x*) return 1 ;; esac; }\n" +
			"for l in a b; do [[ $l == a ]] && continue; f $l || . ./v; done\n" +
			"while [ $# -gt 0 ]; do shift; done\nsh <<E\neval gcc a.o\nE",
		`{"format": 1, "target": "app", "device": [], "host": {"args": ["gcc", "a.o"], "dir": "/b"}}`,
		`{"format": 1, "steps": [{"kind": "host link", "output": "/b/app", ` +
			`"command": {"args": ["gcc", "a.o"], "dir": "/b"}}]}`,
	} {
		f.Add([]byte(log))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		bounded.Run(t, func() {
			path := filepath.Join(dir, "log")
			if err := os.WriteFile(path, data, 0o644); err != nil {
				t.Fatal(err)
			}
			found, _ := Source{Dir: dir}.fromFile(path)
			// What follows a choice would run nvcc.
			if found != nil {
				_, _ = found.choose(newFlow(found.steps), "")
			}
		})
	})
}

func TestALinkIsFoundWhateverSurroundsIt(t *testing.T) {
	dir := t.TempDir()
	noise := rapid.SliceOf(rapid.SampledFrom([]string{
		"", "a.c:1: warning: can't (really) do that", "[3/9] gcc -c a.c -o a.o", "gcc version 12 (Debian",
		"collect2: error: ld returned 1 exit status", "# gcc b.o -o old",
	}))
	rapid.Check(t, func(t *rapid.T) {
		libraries := rapid.SliceOf(rapid.StringMatching(`lib[ -~é]{0,12}\.a`)).Draw(t, "libraries")
		want := append([]string{"g++", "main.o"}, libraries...)
		leads := []string{"", "[12/400] ", "+ ", "$ ", "libtool: link: ", "\x1b[1m", "ccache ", "A=1 ", "cd . && "}
		line := rapid.SampledFrom(leads).Draw(t, "lead") + "g++"
		for _, word := range want[1:] {
			line += rapid.SampledFrom([]string{" ", "\t", " \\\n  "}).Draw(t, "gap") + quote.Command(word)
		}
		log := strings.Join(slices.Concat(noise.Draw(t, "before"), []string{line}, noise.Draw(t, "after")), "\n")
		stamp := rapid.SampledFrom([]string{
			"", "2026-03-01T10:00:00.12Z ", "[10:00:01] ", "[10:00:01]i:\t [Step 1/2] ",
			"build\tRun make\t2026-03-01T10:00:00.12Z ", "2026-03-01T10:00:00.12Z 01O ",
			"build\t01-May-2026 10:00:00\t", "#5 1.25 ", "builder-1  | ", " 3: ", "[10:00:01] 0: ", "[1,0]<stdout>:",
			"\x1b_bk;t=1767225600000\x07",
		}).Draw(t, "stamp")
		stamped := stamp + strings.ReplaceAll(log, "\n", "\n"+stamp)
		found, err := Source{Dir: dir}.fromLog("log", strings.NewReader(stamped))
		if err != nil || len(found.steps) != 1 || !slices.Equal(found.steps[0].Command.Args, want) {
			t.Fatalf("found %+v, %v in\n%s", found, err, log)
		}
	})
}

func TestEndlessScriptsAreRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("each script runs until it reaches a limit")
	}
	large := "A='x x x x x x x x '\n" + strings.Repeat("A=$A$A\n", 16)
	for name, script := range map[string]string{
		"doubling":       "A=x\n" + strings.Repeat("A=$A$A\n", 60),
		"one long word":  large + "B=" + strings.Repeat("$A", 100_000),
		"many words":     large + "gcc" + strings.Repeat(" $A", 100),
		"many variables": large + strings.Repeat("B=$A\n", 1000),
		"replacement":    large + "B=${A//?/" + strings.Repeat("y", 100_000) + "}",
		"braces":         "gcc a.o {1..16000}" + strings.Repeat("y", 500_000),
		"parentheses":    "A=" + strings.Repeat("(", 10_000_000),
		"recursion":      "f() { f; f; }\nf",
		"loops":          "for a in {1..999}; do for b in {1..999}; do for c in {1..999}; do A=1; done; done; done",
		"keywords":       strings.Repeat("if ", 3_000_000) + "gcc",
	} {
		bounded.Run(t, func() {
			_, err := Source{Dir: t.TempDir()}.fromLog("log", strings.NewReader(script))
			if err == nil || !strings.Contains(err.Error(), "nests too deeply or expands too far") {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}
