package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/internal/result"
)

// seeds runs on the LLVM link again and again, and compares each run's fractions with the mean of all.
func (b *bench) seeds() error {
	const seeds, top = 8, 5
	return b.step("llvm", func() error {
		source, err := b.write(packagedLinks[0])
		if err != nil {
			return err
		}
		var runs []result.Phase
		for seed := 1; seed <= seeds; seed++ {
			r, err := b.afresh(fmt.Sprint("seeds-", seed), append(source, "--seed", fmt.Sprint(seed))...)
			if err != nil {
				return err
			}
			runs = append(runs, r.Phases[0])
		}
		var allWidths []float64
		var allHeld int
		for _, name := range namesOf(runs[0].Libraries[:top]) {
			fraction := func(p result.Phase) bisect.Estimate { return p.Part(*p.Library(name)) }
			var values, widths []float64
			for _, p := range runs {
				values = append(values, fraction(p).Value)
				widths = append(widths, fraction(p).HalfWidth()/fraction(p).Value)
			}
			mean, spread := stat.MeanStdDev(values, nil)
			held := count(runs, func(p result.Phase) bool { return fraction(p).Holds(mean) })
			b.addRow("%s | %.1f%% | %.0f%% | %.0f%% | %d of %d",
				name, 100*mean, 100*spread/mean, 100*lowMedian(widths), held, seeds)
			allWidths = append(allWidths, widths...)
			allHeld += held
		}
		b.addRow("all | | | %.0f%% | %d of %d", 100*lowMedian(allWidths), allHeld, len(allWidths))
		return nil
	})
}

// busy runs on a quiet machine, and then beside two busy loops that come and go.
func (b *bench) busy() error {
	llvm, err := b.write(packagedLinks[0])
	if err != nil {
		return err
	}
	project, err := b.project("standard-24", fixtures.Spec{Scenario: "standard", Archives: 24, Seed: 1})
	if err != nil {
		return err
	}
	if err := b.step("llvm", func() error { return b.quietAndBusy("LLVM", llvm...) }); err != nil {
		return err
	}
	return b.step("standard", func() error { return b.quietAndBusy("generated", project.Build) })
}

func (b *bench) quietAndBusy(name string, source ...string) error {
	quiet, err := b.afresh("quiet-"+name, source...)
	if err != nil {
		return err
	}
	defer b.addLoad()()
	defer b.addLoad()()
	busy, err := b.afresh("busy-"+name, source...)
	for i, p := range busy.Phases {
		before := quiet.Phases[i]
		var worst float64
		for _, l := range before.Culprits() {
			if moved := p.Library(l.Name).Seconds.Value/l.Seconds.Value - 1; math.Abs(moved) > math.Abs(worst) {
				worst = moved
			}
		}
		b.addRow("%s | %s | %.0f%% | %.2fs | %.2fs | %d | %+.0f%%",
			name, p.Phase, 100*p.Waited, before.Seconds.Value, p.Seconds.Value, len(before.Culprits()), 100*worst)
	}
	return err
}

// early compares runs with no flags with the same runs, continued under --thorough.
func (b *bench) early() error {
	err := eachStep(b, packagedLinks, func(l packagedLink) error {
		source, err := b.write(l)
		if err != nil {
			return err
		}
		return b.extend(l.name, "real-"+l.name, source...)
	})
	for i := 0; err == nil && i < len(headlineSeeds); i++ {
		seed := headlineSeeds[i]
		name := fmt.Sprint("headline-", seed)
		err = b.step(name, func() error {
			p, err := b.project(name, fixtures.Spec{Scenario: "headline", Seed: seed})
			if err != nil {
				return err
			}
			return b.extend(name, name+"-"+defaultBudget, p.Build, "--seed", fmt.Sprint(seed))
		})
	}
	return err
}

// extend runs until the verdict is firm, and then continues a copy of that run.
func (b *bench) extend(link, name string, args ...string) error {
	early, err := b.resume(name, args...)
	if err != nil {
		return err
	}
	extended := name + "-thorough"
	if err := os.RemoveAll(runDir(extended)); err != nil {
		return err
	}
	if err := os.CopyFS(runDir(extended), os.DirFS(runDir(name))); err != nil {
		return err
	}
	thorough, err := b.resume(extended, append(args, "--thorough")...)
	for i, later := range thorough.Phases {
		p := early.Phases[i]
		confirmation := p.Confirmation.Verdict
		if p.Confirmation.Pairs == 0 {
			confirmation = "none"
		}
		b.addRow("%s | %s | %.1f | %s | %d | %.1f | %s", link, p.Phase, p.Spent.FullLinks, confirmation,
			len(p.Culprits()), later.Spent.FullLinks, differing(p, later))
	}
	return err
}

// differing lists the libraries that one fit names and the other does not, with their part in the later
// one, and their chance of being a culprit in each.
func differing(first, later result.Phase) string {
	var listed []string
	for _, l := range later.Libraries {
		if before := first.Library(l.Name); before.Culprit != l.Culprit {
			listed = append(listed, fmt.Sprintf("%s (%.1f%%; chance %.2f, then %.2f)",
				l.Name, 100*later.Part(l).Value, before.CulpritChance, l.CulpritChance))
		}
	}
	return cmp.Or(strings.Join(listed, ", "), "none")
}
