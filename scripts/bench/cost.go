package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/fixtures"
)

// clangRun runs on the Clang link under GNU ld.
func (b *bench) clangRun(jobs string) (*result, error) {
	dir := filepath.Join(work, "projects", "clang")
	if out, err := exec.CommandContext(b.ctx, "scripts/clang-link", dir).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, out)
	}
	return b.afresh("clang-"+jobs, "-C", dir, filepath.Join(dir, "bfd.txt"), "--jobs", jobs, "--seed", jobs)
}

// ownCost is for a run with one worker, in which all time outside the linkers is the program's.
func ownCost(name string, r *result) []string {
	own := r.wall.Seconds() - r.Phases[0].Spent.Seconds
	return []string{fmt.Sprintf("%s | %d | %.0fs | %.1fs (%.0f%%) | %d MB", name, len(r.Phases[0].Libraries), r.wall.Seconds(), own, 100*own/r.wall.Seconds(), r.memory/1000)}
}

func (b *bench) scale() error {
	err := b.step("clang", func() ([]string, error) {
		r, err := b.clangRun("1")
		if err != nil {
			return nil, err
		}
		return ownCost("Clang", r), nil
	})
	for _, archives := range []int{400, 4000} {
		if err != nil {
			break
		}
		err = b.step(fmt.Sprint(archives), func() ([]string, error) {
			name := map[int]string{400: "many-400", 4000: "many"}[archives]
			p, err := b.project(name, fixtures.Spec{Scenario: "many", Archives: archives, Seed: 1})
			if err != nil {
				return nil, err
			}
			r, err := b.afresh(name, p.Build, "--jobs=1")
			if err != nil {
				return nil, err
			}
			return ownCost("generated", r), nil
		})
	}
	return err
}

func (b *bench) workers() error {
	for _, jobs := range []string{"1", "2"} {
		err := b.step(jobs, func() ([]string, error) {
			run := func(string) (*result, error) { return b.linkbisect("report", runDir("clang-"+jobs)) }
			// The part "scale" may have left this very run.
			if _, err := os.Stat(filepath.Join(runDir("clang-"+jobs), "result.json")); err != nil {
				run = b.clangRun
			}
			r, err := run(jobs)
			if err != nil {
				return nil, err
			}
			took, err := firstPartition(runDir("clang-" + jobs))
			var culprits []string
			for _, l := range r.Phases[0].Libraries {
				if l.Culprit {
					culprits = append(culprits, strings.TrimSuffix(strings.TrimPrefix(l.Name, "lib"), ".a"))
				}
			}
			return []string{fmt.Sprintf("%s | %.1fs | %s", jobs, took.Seconds(), strings.Join(culprits, ", "))}, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// firstPartition is the elapsed time of the batch that links every library once.
func firstPartition(dir string) (time.Duration, error) {
	data, err := os.ReadFile(filepath.Join(dir, "trials.jsonl"))
	if err != nil {
		return 0, err
	}
	began, ended := map[int]time.Time{}, map[int]time.Time{}
	var batch int
	for line := range bytes.Lines(data) {
		var t struct {
			bisect.Trial
			Ended time.Time `json:"ended"`
		}
		if err := json.Unmarshal(line, &t); err != nil {
			return 0, err
		}
		if start := t.Ended.Add(-time.Duration(t.Seconds * float64(time.Second))); began[t.Batch].IsZero() || start.Before(began[t.Batch]) {
			began[t.Batch] = start
		}
		if ended[t.Batch] = t.Ended; batch == 0 && t.Purpose == "partition" {
			batch = t.Batch
		}
	}
	return ended[batch].Sub(began[batch]), nil
}
