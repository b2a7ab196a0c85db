package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/check"
	"github.com/linkbisect/linkbisect/internal/history"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// firstRun was saved by the first release, which counted only the objects and archives that a command names.
const firstRun = "testdata/saved/release-469b49b"

// rebuildFirstRun builds the project of firstRun, and puts a copy of the run beside it, as runs/1.
func rebuildFirstRun(t *testing.T) (dir string) {
	t.Helper()
	testenv.Need(t, "gcc", "nvcc")
	dir = testenv.Copy(t, "../../fixtures/samples/src", firstRun)
	versions := testenv.Sh(t, dir, "nvcc --version; ld --version")
	if !strings.Contains(versions, "release 12.9") || !strings.Contains(versions, " 2.40\n") {
		testenv.Lacking(t, "CUDA 12.9 and GNU ld 2.40, which the saved run had")
	}
	testenv.Sh(t, dir, `gcc -c tables.c logging.c && ar rcs libtables.a tables.o
		echo 'INPUT(libtables.a)' >libscript.a
		nvcc -arch=sm_80 -dc -lineinfo render.cu mesh.cu && ar rcs libkernels.a render.o mesh.o
		echo 'int tables_size(); int main() { return tables_size(); }' | gcc -c -xc - -o main.o
		echo 'nvcc -arch=sm_80 main.o logging.o libkernels.a -L. -Xlinker libscript.a -o app' >link.txt
		cuda=$(dirname "$(dirname "$(command -v nvcc)")")
		sed -i "s|/src/first|$PWD|g; s|/usr/local/cuda|$cuda|g" runs/1/*.json`)
	return dir
}

func TestTheFirstReleasesRunOpensWhole(t *testing.T) {
	t.Parallel()
	for stored, command := range map[string]string{
		"runs/1/result.json":  "report runs/1 --format=json",
		"runs/1/capture.json": "capture runs/1/capture.json",
	} {
		expectWhole(t, command, read(t, firstRun, stored), linkbisect(t, firstRun, strings.Fields(command)...))
	}
	now := linkbisect(t, firstRun, "history", "runs", "--format=json")
	expectWhole(t, "the history", withoutTimes(read(t, firstRun, "history.json")), withoutTimes(now))
}

func TestTheFirstReleasesRunStillServes(t *testing.T) {
	t.Parallel()
	dir := rebuildFirstRun(t)

	// As a prior it serves the device link, and says why not the other.
	r := ask[result.Result](t, dir, "run", "link.txt", "--budget=6x", "--out=runs/2", "--prior=runs/1")
	warnings := strings.Join(r.Warnings, " ")
	usedForDevice := r.Phase(link.Device).Reused > 0 || strings.Contains(warnings, "anchors of the device link")
	if !usedForDevice || !strings.Contains(warnings, "--prior was ignored for the host link: its trials all held") {
		t.Errorf("with the released run as a prior, %d trials were reused, and the warnings are %q",
			r.Phase(link.Device).Reused, warnings)
	}

	// Rows that the release lacked are no change.
	f := ask[check.Findings](t, dir, "check", "link.txt", "--base", "runs/1")
	isTold := strings.Contains(strings.Join(f.Warnings, " "), "were not compared")
	if f.Verdict != check.Pass || len(f.Changes) > 0 || !isTold {
		t.Errorf("against the released run: %+v", f)
	}
	h := ask[history.History](t, dir, "history", "runs")
	hasRow := slices.ContainsFunc(h.Series, func(s history.Series) bool { return s.Library == "libtables.a" })
	if len(h.Events) > 0 || !hasRow {
		t.Errorf("the events are %+v, and the series %+v", h.Events, h.Series)
	}
	// Its trials can still be written, and its folder is kept by a new run.
	testenv.Sh(t, dir, `for n in $(grep -n '"purpose":"control"' runs/1/trials.jsonl | cut -d: -f1 | sed -n '1p;$p'); do
			linkbisect report runs/1 --trial $n --out trial-$n && sh trial-$n/link.sh
		done
		linkbisect report runs/1 --refit 2>&1 | grep 'saved result opens'
		linkbisect run link.txt --budget=1x --out=runs/1 2>&1 | grep 'from a release .* is kept in'
		linkbisect report runs/1/earlier/*`)
}
