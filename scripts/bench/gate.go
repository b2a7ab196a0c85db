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
	"github.com/linkbisect/linkbisect/internal/check"
)

// addLoad keeps a core busy and idle by turns, for up to two seconds each, until stop is called.
func (b *bench) addLoad() (stop func()) {
	ctx, stop := context.WithCancel(b.ctx)
	go func() {
		for ctx.Err() == nil {
			for end := time.Now().Add(rand.N(2 * time.Second)); time.Now().Before(end) && ctx.Err() == nil; {
				continue
			}
			time.Sleep(rand.N(2 * time.Second))
		}
	}()
	return stop
}

// checks runs n checks, of the sources in turn, and sums them up in a row.
func (b *bench) checks(name, cause string, n int, base []string, sources ...[]string) error {
	verdicts := map[string]int{}
	var named int
	var links, parts []float64
	for i := range n {
		args := slices.Concat([]string{"check", "--seed", fmt.Sprint(i), "--base"}, base, sources[i%len(sources)])
		found, _, err := linkbisect[check.Findings](b, args...)
		if err != nil {
			return err
		}
		verdicts[found.Verdict]++
		if found.Verdict == "fail" && blames(found, cause) {
			named++
		}
		links = append(links, found.Spent.FullLinks)
		parts = append(parts, found.Increase.Value/found.Base)
	}
	b.addRow("%s | %.1f%% | %d | %d | %d | %d | %d | %.1f", name, 100*highMedian(parts), n,
		verdicts["pass"], verdicts["undecided"], verdicts["fail"], named, highMedian(links))
	return nil
}

// blames reports whether a check names a library first, or a file among the changes of the link itself.
func blames(found check.Findings, cause string) bool {
	if len(found.Setup) > 0 {
		return strings.Contains(found.Setup[0], cause)
	}
	return len(found.Changes) > 0 && found.Changes[0].Library == cause
}

func (b *bench) gate() error {
	defer b.addLoad()()
	if err := b.addedDependencies("dependencies", 10); err != nil {
		return err
	}
	if err := b.addedDependencies("dependency-lto", 2); err != nil {
		return err
	}
	if err := b.otherInputs(); err != nil {
		return err
	}
	return b.step("rebuilds", func() error {
		var builds [][]string
		for _, name := range []string{"dependencies", "rebuild", "second-rebuild"} {
			cache := filepath.Join(work, name+"-cache")
			p, err := b.project(name, fixtures.Spec{Scenario: "dependencies", Seed: 1, Cache: cache})
			if err != nil {
				return err
			}
			builds = append(builds, []string{p.Build})
		}
		return b.checks("rebuild in another folder", "", 20, builds[0], builds[1:]...)
	})
}

// addedDependencies checks each dependency that a scenario offers, n times.
func (b *bench) addedDependencies(scenario string, n int) error {
	base, err := b.project(scenario, fixtures.Spec{Scenario: scenario, Seed: 1})
	for i := 0; err == nil && i < len(base.Dependencies); i++ {
		d := base.Dependencies[i]
		err = b.step(d.Phase+"-"+d.Kind, func() error {
			commands, err := base.With(b.ctx, d)
			if err != nil {
				return err
			}
			path := filepath.Join(work, "with.txt")
			if err := os.WriteFile(path, []byte(commands), 0o644); err != nil {
				return err
			}
			name := d.Kind + " " + d.Phase + " dependency"
			return b.checks(name, d.Library, n, []string{base.Build}, []string{"-C", base.Build, path})
		})
	}
	return err
}

// otherInputs checks the changes that add no archive.
func (b *bench) otherInputs() error {
	dir, err := filepath.Abs(projectDir("other-inputs"))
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
		if err := b.step(c.folder, func() error { return b.checks(c.name, c.cause, 10, base, head) }); err != nil {
			return err
		}
	}
	return nil
}
