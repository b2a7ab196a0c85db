package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/fixtures"
)

// pester keeps a core busy and idle by turns, for up to two seconds each, until ctx ends.
func pester(ctx context.Context) {
	for ctx.Err() == nil {
		for end := time.Now().Add(rand.N(2 * time.Second)); time.Now().Before(end) && ctx.Err() == nil; {
			continue
		}
		time.Sleep(rand.N(2 * time.Second))
	}
}

// checks runs n checks, of the sources in turn, and sums them up in a row.
func (b *bench) checks(name, library string, n int, base *fixtures.Project, sources ...[]string) ([]string, error) {
	verdicts := map[string]int{}
	var named int
	var links, parts []float64
	for i := range n {
		r, err := b.linkbisect(slices.Concat([]string{"check", "--base", base.Build, "--seed", fmt.Sprint(i)}, sources[i%len(sources)])...)
		if err != nil {
			return nil, err
		}
		if verdicts[r.Verdict]++; r.Verdict == "fail" && r.Changes[0].Library == library {
			named++
		}
		links, parts = append(links, r.Spent.FullLinks), append(parts, r.Increase.Value/r.Base)
	}
	slices.Sort(links)
	slices.Sort(parts)
	return []string{fmt.Sprintf("%s | %.1f%% | %d | %d | %d | %d | %d | %.1f", name, 100*parts[n/2], n, verdicts["pass"], verdicts["undecided"], verdicts["fail"], named, links[n/2])}, nil
}

func (b *bench) gate() error {
	ctx, stop := context.WithCancel(b.ctx)
	defer stop()
	go pester(ctx)
	for _, c := range []struct {
		scenario string
		checks   int
	}{{"dependencies", 10}, {"dependency-lto", 2}} {
		base, err := b.project(c.scenario, fixtures.Spec{Scenario: c.scenario, Seed: 1})
		for i := 0; err == nil && i < len(base.Dependencies); i++ {
			d := base.Dependencies[i]
			err = b.step(d.Phase+"-"+d.Kind, func() ([]string, error) {
				commands, err := base.With(b.ctx, d)
				path := filepath.Join(work, "with.txt")
				if err == nil {
					err = os.WriteFile(path, []byte(commands), 0o644)
				}
				if err != nil {
					return nil, err
				}
				return b.checks(d.Kind+" "+d.Phase+" dependency", d.Library, c.checks, base, []string{"-C", base.Build, path})
			})
		}
		if err != nil {
			return err
		}
	}
	return b.step("rebuilds", func() ([]string, error) {
		var projects []*fixtures.Project
		for _, name := range []string{"dependencies", "rebuild", "second-rebuild"} {
			p, err := b.project(name, fixtures.Spec{Scenario: "dependencies", Seed: 1, Cache: filepath.Join(work, name+"-cache")})
			if projects = append(projects, p); err != nil {
				return nil, err
			}
		}
		return b.checks("rebuild in another folder", "", 20, projects[0], []string{projects[1].Build}, []string{projects[2].Build})
	})
}

// weeks runs the weekly job eight times. One library grows before the fifth, and the seventh
// shares its one core with two busy loops.
func (b *bench) weeks() error {
	return b.step("8", func() (rows []string, err error) {
		dir := runDir("weeks")
		if err := os.RemoveAll(dir); err != nil {
			return nil, err
		}
		p, err := fixtures.Generate(b.ctx, filepath.Join(dir, "project"), fixtures.Spec{Scenario: "shared", Seed: 1, Cache: ".tools/cache"})
		for week := 1; week <= 8 && err == nil; week++ {
			script := `scripts/weekly "$0/runs" "$1" --quiet --seed "$2" >/dev/null || test $? = 1`
			if week == 5 {
				_, err = b.growOne(p)
			}
			if week == 7 {
				script = `spin() { exec taskset -c 0 sh -c 'while :; do :; done'; }; spin & first=$!; spin & trap "kill $first $!" EXIT; taskset -c 0 ` + script
			}
			job := exec.CommandContext(b.ctx, "sh", "-c", script, dir, p.Build, fmt.Sprint(week))
			if job.Env, job.Stderr = append(os.Environ(), "BUDGET=20s", "LINKBISECT=bin/linkbisect"), os.Stderr; err == nil {
				err = job.Run()
			}
		}
		if err != nil {
			return nil, err
		}
		return b.weekRows(filepath.Join(dir, "runs"))
	})
}

func (b *bench) weekRows(dir string) (rows []string, err error) {
	var h struct {
		Runs []struct {
			Name  string
			Marks []string
		}
		Events []struct {
			Kind, Library string
			Run           int
		}
	}
	data, err := os.ReadFile(filepath.Join(dir, "history.json"))
	if err == nil {
		err = json.Unmarshal(data, &h)
	}
	for i, run := range h.Runs {
		r, err := b.linkbisect("report", filepath.Join(dir, run.Name))
		if err != nil {
			return nil, err
		}
		var regressions []string
		for _, e := range h.Events {
			if e.Kind == "regression" && e.Run == i {
				regressions = append(regressions, e.Library)
			}
		}
		rows = append(rows, fmt.Sprintf("%d | %.1f | %s | %s", i+1, r.Phases[0].Spent.FullLinks, strings.Join(run.Marks, "; "), strings.Join(regressions, ", ")))
	}
	return rows, err
}
