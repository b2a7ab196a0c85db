package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/linkbisect/linkbisect/fixtures"
)

func median(values []float64) float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

// seeds runs on the LLVM link again and again, and holds each run's fractions against the mean of all.
func (b *bench) seeds() error {
	const seeds, top = 8, 5
	return b.step("llvm", func() (rows []string, err error) {
		source, err := b.write(packagedLinks[0])
		if err != nil {
			return nil, err
		}
		var runs []phase
		for seed := 1; seed <= seeds; seed++ {
			r, err := b.afresh(fmt.Sprint("seeds-", seed), append(source, "--seed", fmt.Sprint(seed))...)
			if err != nil {
				return nil, err
			}
			runs = append(runs, r.Phases[0])
		}
		var allWidths []float64
		var allHeld int
		for _, name := range runs[0].order()[:top] {
			var values, widths []float64
			for _, p := range runs {
				f := p.library(name).Fraction
				values, widths = append(values, f.Value), append(widths, f.HalfWidth()/f.Value)
			}
			mean, spread := stat.MeanStdDev(values, nil)
			held := len(slices.DeleteFunc(slices.Clone(runs), func(p phase) bool { return !p.library(name).Fraction.Holds(mean) }))
			rows = append(rows, fmt.Sprintf("%s | %.1f%% | %.0f%% | %.0f%% | %d of %d", name, 100*mean, 100*spread/mean, 100*median(widths), held, seeds))
			allWidths, allHeld = append(allWidths, widths...), allHeld+held
		}
		return append(rows, fmt.Sprintf("all | | | %.0f%% | %d of %d", 100*median(allWidths), allHeld, len(allWidths))), nil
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
	if err := b.step("llvm", func() ([]string, error) { return b.quietAndBusy("LLVM", llvm) }); err != nil {
		return err
	}
	return b.step("standard", func() ([]string, error) { return b.quietAndBusy("generated", []string{project.Build}) })
}

func (b *bench) quietAndBusy(name string, source []string) (rows []string, err error) {
	quiet, err := b.afresh("quiet-"+name, source...)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(b.ctx)
	defer stop()
	go pester(ctx)
	go pester(ctx)
	busy, err := b.afresh("busy-"+name, source...)
	if err != nil {
		return nil, err
	}
	for i, p := range busy.Phases {
		then := quiet.Phases[i]
		var culprits int
		var worst float64
		for _, l := range then.Libraries {
			if off := p.library(l.Name).Seconds.Value/l.Seconds.Value - 1; l.Culprit {
				if culprits++; math.Abs(off) > math.Abs(worst) {
					worst = off
				}
			}
		}
		rows = append(rows, fmt.Sprintf("%s | %s | %.0f%% | %.2fs | %.2fs | %d | %+.0f%%", name, p.Phase, 100*p.Waited, then.Seconds.Value, p.Seconds.Value, culprits, 100*worst))
	}
	return rows, nil
}
