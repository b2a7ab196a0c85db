package main

import (
	"context"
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
func (b *bench) checks(name, cause string, n int, base []string, sources ...[]string) ([]string, error) {
	verdicts := map[string]int{}
	var named int
	var links, parts []float64
	for i := range n {
		r, err := b.linkbisect(slices.Concat([]string{"check", "--seed", fmt.Sprint(i), "--base"}, base, sources[i%len(sources)])...)
		if err != nil {
			return nil, err
		}
		if verdicts[r.Verdict]++; r.Verdict == "fail" && r.blames(cause) {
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
				return b.checks(d.Kind+" "+d.Phase+" dependency", d.Library, c.checks, []string{base.Build}, []string{"-C", base.Build, path})
			})
		}
		if err != nil {
			return err
		}
	}
	if err := b.otherInputs(); err != nil {
		return err
	}
	return b.step("rebuilds", func() ([]string, error) {
		var projects []*fixtures.Project
		for _, name := range []string{"dependencies", "rebuild", "second-rebuild"} {
			p, err := b.project(name, fixtures.Spec{Scenario: "dependencies", Seed: 1, Cache: filepath.Join(work, name+"-cache")})
			if projects = append(projects, p); err != nil {
				return nil, err
			}
		}
		return b.checks("rebuild in another folder", "", 20, []string{projects[0].Build}, []string{projects[1].Build}, []string{projects[2].Build})
	})
}

// blames reports whether a check names a library first, or a file among the changes of the link itself.
func (r *result) blames(cause string) bool {
	if len(r.Setup) > 0 {
		return strings.Contains(r.Setup[0], cause)
	}
	return len(r.Changes) > 0 && r.Changes[0].Library == cause
}

// otherInputs checks the changes that add no archive.
func (b *bench) otherInputs() error {
	dir, err := filepath.Abs(filepath.Join(work, "projects", "other-inputs"))
	if err != nil {
		return err
	}
	if out, err := exec.CommandContext(b.ctx, "scripts/gate-links", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("scripts/gate-links: %w: %s", err, out)
	}
	base := []string{dir + "/base/link.txt", "--base-directory", dir + "/base"}
	for _, c := range []struct{ folder, name, cause string }{
		{"comment", "a comment in the version script", ""},
		{"script", "slow version script", "exports.map"},
		{"shared", "new shared library", "libvendor.so"},
		{"growth", "every member grows by 900 bytes", "libmany.a"},
	} {
		head := []string{"-C", filepath.Join(dir, c.folder), filepath.Join(dir, c.folder, "link.txt")}
		if err := b.step(c.folder, func() ([]string, error) { return b.checks(c.name, c.cause, 10, base, head) }); err != nil {
			return err
		}
	}
	return nil
}
