package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/check"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/history"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
)

// firstRelease counted only the objects and archives that a command names.
const firstRelease = "469b49b"

// released builds the first release's program from the repository's history.
func released(t *testing.T) string {
	t.Helper()
	need(t, "git", "go")
	if exec.CommandContext(t.Context(), "git", "cat-file", "-e", firstRelease).Run() != nil {
		t.Skip("this checkout lacks the history")
	}
	dir := t.TempDir()
	sh(t, "../..", "git archive "+firstRelease+" | tar -xC "+dir)
	run(t, dir, "go", "build", "./cmd/linkbisect")
	return filepath.Join(dir, "linkbisect")
}

func TestWhatTheReleaseSavedStillServes(t *testing.T) {
	t.Parallel()
	need(t, "gcc", "nvcc")
	old, dir := released(t), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../fixtures/samples/src")); err != nil {
		t.Fatal(err)
	}
	sh(t, dir, `gcc -c tables.c logging.c && ar rcs libtables.a tables.o && echo 'INPUT(libtables.a)' >libscript.a
		nvcc -arch=sm_80 -dc -lineinfo render.cu mesh.cu && ar rcs libkernels.a render.o mesh.o
		echo 'int tables_size(); int main() { return tables_size(); }' | gcc -c -xc - -o main.o
		echo 'nvcc -arch=sm_80 main.o logging.o libkernels.a -L. -Xlinker libscript.a -o app' >link.txt`)
	run(t, dir, old, "run", "link.txt", "--budget=6x", "--out=runs/1")
	for _, command := range []string{"report runs/1 --format=json", "capture runs/1"} {
		expectWhole(t, command, run(t, dir, strings.Fields(old+" "+command)...), run(t, dir, strings.Fields("linkbisect "+command)...))
	}
	run(t, dir, old, "capture", "link.txt", "--out=capture.json")
	expectWhole(t, "the capture", read(t, dir, "capture.json"), run(t, dir, "linkbisect", "capture", "capture.json"))
	oldHistory, history1 := run(t, dir, old, "history", "runs", "--format=json"), run(t, dir, "linkbisect", "history", "runs", "--format=json")
	expectWhole(t, "the history", withoutTimes(oldHistory), withoutTimes(history1))

	// As a prior it serves the device link, and says why not the other.
	r := ask[result.Result](t, dir, "run", "link.txt", "--budget=6x", "--out=runs/2", "--prior=runs/1")
	warnings := strings.Join(r.Warnings, " ")
	usedForDevice := r.Phase(toolchain.Device).Reused > 0 || strings.Contains(warnings, "anchors of the device link")
	if !slices.ContainsFunc(rundir.Trials(load(t, dir+"/runs/1").Records, toolchain.Device), isOfSomeLibrary) {
		// So short a link may leave the budget no room for a subset.
		usedForDevice = strings.Contains(warnings, "timed no subset of the device link")
	}
	if !usedForDevice || !strings.Contains(warnings, "--prior was ignored for the host link: its trials all held") {
		t.Errorf("with the released run as a prior, %d trials were reused, and the warnings are %q", r.Phase(toolchain.Device).Reused, warnings)
	}

	// Rows that the release lacked are no change.
	f := ask[check.Findings](t, dir, "check", "link.txt", "--base", "runs/1")
	if f.Verdict != check.Pass || len(f.Changes) > 0 || !strings.Contains(strings.Join(f.Warnings, " "), "were not compared") {
		t.Errorf("against the released run: %+v", f)
	}
	h := ask[history.History](t, dir, "history", "runs")
	hasRow := slices.ContainsFunc(h.Series, func(s history.Series) bool { return s.Library == "libtables.a" })
	if len(h.Events) > 0 || !hasRow {
		t.Errorf("the events are %+v, and the series %+v", h.Events, h.Series)
	}
	// Its trials can still be written, and its folder is kept by a new run.
	sh(t, dir, `for n in $(grep -n '"purpose":"control"' runs/1/trials.jsonl | cut -d: -f1 | sed -n '1p;$p'); do
			linkbisect report runs/1 --trial $n --out trial-$n && sh trial-$n/link.sh
		done
		linkbisect report runs/1 --refit 2>&1 | grep 'saved result opens'
		linkbisect run link.txt --budget=1x --out=runs/1 2>&1 | grep 'from a release .* is kept in'
		linkbisect report runs/1/earlier/*`)
}

// isOfSomeLibrary reports whether a trial is one that a later run can reuse, and no empty link.
func isOfSomeLibrary(t bisect.Trial) bool {
	return t.Timed() && t.Purpose != bisect.Real && t.Purpose != bisect.Hunt && len(t.Units) > 0
}
