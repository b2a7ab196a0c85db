package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/fixtures"
)

const weeks, growsIn, slowsIn = 12, 5, 7

// A history is the part of that command's JSON that is judged.
type history struct {
	Runs   []struct{ Marks []string }
	Series []struct{ Seconds []bisect.Estimate }
	Events []struct {
		Kind, Library string
		Run           int
	}
}

// weeks follows two projects under a load that comes and goes. The first never changes, and each of its
// runs stands alone. The second uses the weekly job: one library grows, and later the machine slows.
func (b *bench) weeks() error {
	ctx, stop := context.WithCancel(b.ctx)
	defer stop()
	go pester(ctx)
	return b.step("both", func() (rows []string, err error) {
		steady, err := b.follow("steady", func(*fixtures.Project, int) (string, error) {
			return `bin/linkbisect run "$1" --out "$0/runs/$2" --quiet --seed "$2"`, nil
		})
		if err != nil {
			return nil, err
		}
		changing, err := b.follow("changing", b.eventfulWeek)
		if err != nil {
			return nil, err
		}
		for run := range weeks {
			rows = append(rows, fmt.Sprintf("%d | %s | %s", run+1, steady.cells(run), changing.cells(run)))
		}
		return rows, nil
	})
}

// eventfulWeek halves the machine's speed by a compiler that does everything twice. A busy loop would not
// do: waiting for a core is left out of the times.
func (b *bench) eventfulWeek(p *fixtures.Project, week int) (script string, err error) {
	if week == growsIn {
		_, err = b.growOne(p)
	}
	script = `export LINKBISECT=bin/linkbisect BUDGET=15x; scripts/weekly "$0/runs" "$1" --quiet --seed "$2" || test $? = 1`
	if week >= slowsIn {
		script = `mkdir -p "$0/slow" && printf '#!/bin/sh\n%s "$@" >/dev/null 2>&1\nexec %s "$@"\n' "$(command -v ld)" "$(command -v ld)" >"$0/slow/ld" &&
			chmod +x "$0/slow/ld" && export COMPILER_PATH="$0/slow"; ` + script
	}
	return script, err
}

// follow runs a script for each week. It is given a folder, the build and the week.
func (b *bench) follow(name string, script func(p *fixtures.Project, week int) (string, error)) (*history, error) {
	dir, err := filepath.Abs(runDir(name))
	if err == nil {
		err = os.RemoveAll(dir)
	}
	if err != nil {
		return nil, err
	}
	p, err := fixtures.Generate(b.ctx, filepath.Join(dir, "project"), fixtures.Spec{Scenario: "shared", Seed: 1, Cache: ".tools/cache"})
	if err != nil {
		return nil, err
	}
	for week := 1; week <= weeks; week++ {
		text, err := script(p, week)
		if err != nil {
			return nil, err
		}
		job := exec.CommandContext(b.ctx, "sh", "-c", text, dir, p.Build, fmt.Sprint(week))
		job.Stderr = os.Stderr
		if err := job.Run(); err != nil {
			return nil, err
		}
	}
	data, err := exec.CommandContext(b.ctx, "bin/linkbisect", "history", filepath.Join(dir, "runs"), "--format=json").Output()
	if err != nil {
		return nil, err
	}
	var h history
	return &h, json.Unmarshal(data, &h)
}

func (h *history) cells(run int) string {
	notes := h.Runs[run].Marks
	for _, e := range h.Events {
		if e.Kind == "regression" && e.Run == run {
			notes = append(notes, "regression: "+e.Library)
		}
	}
	time := h.Series[0].Seconds[run]
	return fmt.Sprintf("%.2fs [%.2f, %.2f] | %s", time.Value, time.Low, time.High, strings.Join(notes, "; "))
}
