package main

import (
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
)

// clock times whole runs with one worker and with more. A link that collects its sections cannot be foreseen, so its
// trials wait for the survey.
func (b *bench) clock() error {
	return eachStep(b, []string{"sleeping", "sleeping, --gc-sections", "headline"}, func(name string) error {
		switch name {
		case "sleeping":
			return b.sleepingRuns(name, []int{1, 4, 16})
		case "headline":
			return b.headlineRuns()
		}
		return b.sleepingRuns(name, []int{4, 16}, "-Wl,--gc-sections")
	})
}

func (b *bench) sleepingRuns(name string, workers []int, flags ...string) error {
	dir := projectDir("sleeping")
	generate := exec.CommandContext(b.ctx, "scripts/sleeping-link", append([]string{dir}, flags...)...)
	if out, err := generate.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	culprits := func(string) []string { return []string{"libpart42.a", "libpart137.a"} }
	return b.clockRows(name, workers, culprits, "-C", dir, filepath.Join(dir, "link.txt"))
}

func (b *bench) headlineRuns() error {
	p, err := b.project("headline-1", fixtures.Spec{Scenario: "headline", Seed: 1})
	if err != nil {
		return err
	}
	culprits := func(phase string) []string { return planted(p.Culprits, phase) }
	return b.clockRows("headline", []int{1, 2}, culprits, p.Build)
}

func (b *bench) clockRows(name string, workers []int, culprits func(phase string) []string, source ...string) error {
	var withOne float64
	for _, n := range workers {
		r, err := b.afresh(fmt.Sprint("clock-", n), append(source, fmt.Sprint("--jobs=", n))...)
		if err != nil {
			return err
		}
		elapsed, gain := r.wall.Seconds(), ""
		if n == 1 {
			withOne = elapsed
		} else if withOne > 0 {
			gain = fmt.Sprintf("%.2f", withOne/elapsed)
		}
		var all, named, others int
		for _, p := range r.Phases {
			among, beside := countCulprits(p, culprits(p.Phase))
			all, named, others = all+len(culprits(p.Phase)), named+among, others+beside
		}
		full := r.Seconds().Value
		spent := lists.Sum(r.Phases, func(p result.Phase) float64 { return p.Spent.FullLinks * p.Seconds.Value })
		b.addRow("%s | %d | %.0fs | %.2f | %s | %.1f | %d of %d | %d",
			name, n, elapsed, elapsed/full, gain, spent/full, named, all, others)
	}
	return nil
}
