package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/check"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// extended builds linkbisect with what a maintainer would add for a new linker and a new feature: one file,
// and one line in each of two tables.
func extended(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	backend := filepath.Join(here, "../../toolchain/backend")
	files := map[string]string{backend + "/weld.go": here + "/testdata/madeup/weld.go.txt"}
	addEntry := func(file, table, entry string) {
		edited := filepath.Join(dir, filepath.Base(file))
		source := strings.Replace(string(read(t, backend, file)), table, table+entry, 1)
		if err := os.WriteFile(edited, []byte(source), 0o644); err != nil {
			t.Fatal(err)
		}
		files[filepath.Join(backend, file)] = edited
	}
	addEntry("table.go", "[]ld.Dialect{", "weld,")
	addEntry("ld/features.go", "stage.Features[quantities]{",
		`{Name: "moon phases", Rate: 1e-12, Of: func(q quantities) int64 { return 5000 + q.Sections }},`)
	overlay := marshal(t, map[string]map[string]string{"Replace": files})
	if err := os.WriteFile(dir+"/overlay.json", overlay, 0o644); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, here, "go", "build", "-overlay", dir+"/overlay.json", "-ldflags=-s", "-o", dir+"/linkbisect")
	return dir + "/linkbisect"
}

func TestANewLinkerAndANewFeatureAreOneEntryEach(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc", "go")
	program, dir := extended(t), testenv.Copy(t, "../../fixtures/samples/src")
	testenv.Sh(t, dir, `sed -i s/40000/10000/ tables.c && gcc -c tables.c logging.c
		ar rcs libtables.a tables.o && ar rcs liblogging.a logging.o
		echo 'int tables_size(), logging_level(); int main() { return tables_size() + logging_level(); }' |
			gcc -c -xc - -o main.o
		echo 'gcc main.o libtables.a liblogging.a -o app' >link.txt
		echo 'gcc -Bweld main.o libtables.a liblogging.a -o app' >weld.txt
		mkdir weld && cat >weld/ld <<-'END' && chmod +x weld/ld
			#!/bin/bash
			[[ " $* " == *" --version "* && " $* " != *" --help "* ]] && exec echo Weld 0.9
			[[ " $* " == *" --tell-all "* ]] && set -- "${@/--tell-all/--trace}" --trace
			exec ld.bfd "${@}" | grep -v '^GNU ld'; exit ${PIPESTATUS[0]}
		END`)
	measure := func(args ...string) *result.Result {
		return readResult(t, testenv.Run(t, dir, append([]string{program, "run", "--format=json"}, args...)...))
	}

	welded := measure("weld.txt", "--budget=4x", "--out=welded")
	host := welded.Phase(link.Host)
	libc := host.Library("libc.so.6")
	isUnknown := strings.Contains(strings.Join(welded.Warnings, " "), "not one that linkbisect knows")
	if host.Tool != "Weld 0.9" || libc == nil || isUnknown {
		t.Errorf("the new linker is %q, traced the C library as %v, and warns %q", host.Tool, libc, welded.Warnings)
	}
	why := testenv.Run(t, dir, program, "why", "welded", "libc.so.6")
	if !bytes.Contains(why, []byte("Weld is slow with shared")) {
		t.Errorf("the new linker's advice is missing from:\n%s", why)
	}

	linkbisect(t, dir, "run", "link.txt", "--budget=8x", "--out=runs/1")
	measure("link.txt", "--budget=4x", "--out=runs/2", "--prior=runs/1")
	then, now := load(t, dir+"/runs/1"), load(t, dir+"/runs/2")
	thenHost, nowHost := then.Survey.Phase(link.Host).Description, now.Survey.Phase(link.Host).Description
	if slices.Contains(thenHost.Features, "moon phases") || nowHost.Features[0] != "moon phases" {
		t.Fatalf("the features were %q, and are %q", thenHost.Features, nowHost.Features)
	}
	var offered, imported int
	for _, trial := range then.Records {
		if trial.Timed() && trial.Purpose != bisect.Real && trial.Purpose != bisect.Hunt {
			offered++
		}
	}
	for _, trial := range now.Records {
		if trial.Imported {
			imported++
		}
	}
	if imported != offered || imported == 0 || slices.Contains(nowHost.Match(thenHost), -1) {
		t.Errorf("%d of %d trials were taken over, and the libraries match %v",
			imported, offered, nowHost.Match(thenHost))
	}
	var f check.Findings
	unmarshal(t, testenv.Run(t, dir, program, "check", "link.txt", "--base=runs/1", "--format=json"), &f)
	if len(f.Changes) > 0 {
		t.Errorf("check sees the changes %+v", f.Changes)
	}
}

func load(t *testing.T, dir string) *rundir.Saved {
	t.Helper()
	saved, err := rundir.Dir(dir).Load()
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

// mayKnowNames matches the files that turn a build or a user's file into stages, and the back ends.
var mayKnowNames = regexp.MustCompile(`^toolchain/(backend|capture|internal/cmdline|link|timeline|watch)/|` +
	`/policy/policy\.go$`)

// knowsAName matches code that picks out one phase or one linker.
var knowsAName = regexp.MustCompile(`\b(toolchain|link|[lL]ink\b|l)\.(Device|Host)\b|` +
	`[=(,] ?"(GNU ld|gold|lld|mold|nvlink)"|[=!]= "(device|host)"`)

func TestOnlyBackEndsAndCaptureKnowALinkerOrAPhaseByName(t *testing.T) {
	t.Parallel()
	var checked int
	files := testenv.Sh(t, "../..", `find bisect cmd internal toolchain -name '*.go' ! -name '*_test.go'`)
	for path := range strings.FieldsSeq(files) {
		if mayKnowNames.MatchString(path) {
			continue
		}
		checked++
		for line := range strings.Lines(string(read(t, "../..", path))) {
			if code, _, _ := strings.Cut(line, "//"); knowsAName.MatchString(code) {
				t.Errorf("%s should ask the back end instead: %s", path, strings.TrimSpace(line))
			}
		}
	}
	if checked == 0 {
		t.Error("no file was checked")
	}
}
