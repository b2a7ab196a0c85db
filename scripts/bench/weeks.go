package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/internal/history"
)

const weeks, growsIn, slowsIn = 12, 5, 7

// weeks follows two projects under a load that comes and goes. The first never changes, and each of its
// runs stands alone. The second uses the weekly job: one library grows, and later the machine slows.
func (b *bench) weeks() error {
	defer b.addLoad()()
	return b.step("both", func() error {
		steady, err := b.follow("steady", func(*fixtures.Project, int) (string, error) {
			return `bin/linkbisect run "$1" --out "$0/runs/$2" --quiet --seed "$2"`, nil
		})
		if err != nil {
			return err
		}
		changing, err := b.follow("changing", b.eventfulWeek)
		if err != nil {
			return err
		}
		for week := range weeks {
			b.addRow("%d | %s | %s", week+1, weekCells(steady, week), weekCells(changing, week))
		}
		return nil
	})
}

// eventfulWeek halves the machine's speed by a compiler that does everything twice. A busy loop would not
// do: waiting for a core is left out of the times.
func (b *bench) eventfulWeek(p *fixtures.Project, week int) (script string, err error) {
	if week == growsIn {
		_, err = b.growOne(p)
	}
	script = `export LINKBISECT=bin/linkbisect BUDGET=15x; ` +
		`scripts/weekly "$0/runs" "$1" --quiet --seed "$2" || test $? = 1`
	if week >= slowsIn {
		script = `mkdir -p "$0/slow" && printf '#!/bin/sh\n%s "$@" >/dev/null 2>&1\nexec %s "$@"\n' ` +
			`"$(command -v ld)" "$(command -v ld)" >"$0/slow/ld" &&
			chmod +x "$0/slow/ld" && export COMPILER_PATH="$0/slow"; ` + script
	}
	return script, err
}

// A weeklyScript gives the shell text for a week, whose arguments are a folder, the build and the week.
type weeklyScript func(p *fixtures.Project, week int) (string, error)

// follow runs a script for each week, and reads the history of its runs.
func (b *bench) follow(name string, script weeklyScript) (*history.History, error) {
	dir, err := filepath.Abs(runDir(name))
	if err == nil {
		err = os.RemoveAll(dir)
	}
	if err != nil {
		return nil, err
	}
	spec := fixtures.Spec{Scenario: "shared", Seed: 1, Cache: ".tools/cache"}
	p, err := fixtures.Generate(b.ctx, filepath.Join(dir, "project"), spec)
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
	list := exec.CommandContext(b.ctx, "bin/linkbisect", "history", filepath.Join(dir, "runs"), "--format=json")
	data, err := list.Output()
	if err != nil {
		return nil, err
	}
	var h history.History
	return &h, json.Unmarshal(data, &h)
}

func weekCells(h *history.History, run int) string {
	notes := h.Runs[run].Marks
	for _, e := range h.Events {
		if e.Kind == "regression" && e.Run == run {
			notes = append(notes, "regression: "+e.Library)
		}
	}
	time := cmp.Or(h.Series[0].Seconds[run], &bisect.Estimate{})
	return fmt.Sprintf("%.2fs [%.2f, %.2f] | %s", time.Value, time.Low, time.High, strings.Join(notes, "; "))
}
