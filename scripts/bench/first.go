package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/toolchain"
)

// first ranks from one link where the largest library is a decoy, and times that link's tracing.
func (b *bench) first() error {
	for _, scenario := range fixtures.Scenarios() {
		if !strings.HasPrefix(scenario, "decoy") {
			continue
		}
		if err := b.step(scenario, func() ([]string, error) { return b.firstLink(scenario) }); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) firstLink(scenario string) ([]string, error) {
	const seeds = 5
	var right, decoyLargest int
	var parts []float64
	var p *fixtures.Project
	for seed := range uint64(seeds) {
		var err error
		name := fmt.Sprint(scenario, "-", seed+1)
		if p, err = b.project(name, fixtures.Spec{Scenario: scenario, Seed: seed + 1}); err != nil {
			return nil, err
		}
		r, err := b.afresh(name, p.Build, "--budget=1x", "--seed", fmt.Sprint(seed+1))
		if err != nil {
			return nil, err
		}
		culprit := p.Culprits[0]
		ph := r.Phases[slices.IndexFunc(r.Phases, func(ph phase) bool { return ph.Phase == culprit.Phase })]
		if ph.Libraries[0].Name == culprit.Library {
			right++
		}
		own := slices.DeleteFunc(slices.Clone(ph.Libraries), func(l library) bool { return l.Target == "" })
		if slices.MaxFunc(own, func(a, b library) int { return cmp.Compare(a.Bytes, b.Bytes) }).Name == p.Decoys[0].Library {
			decoyLargest++
		}
		parts = append(parts, 100*ph.library(culprit.Library).Fraction.Value)
	}
	cost, err := b.tracingCost(p.Build, p.Culprits[0].Phase)
	return []string{fmt.Sprintf("%s | %d of %d | %d of %d | %.0f%% to %.0f%% | %+.1f%% [%+.1f%%, %+.1f%%]",
		scenario, decoyLargest, seeds, right, seeds, slices.Min(parts), slices.Max(parts),
		100*(cost.Value-1), 100*(cost.Low-1), 100*(cost.High-1))}, err
}

// tracingCost is the time of a phase's survey over that of its real link, from interleaved pairs.
func (b *bench) tracingCost(build, name string) (ratio bisect.Estimate, err error) {
	const pairs = 20
	scratch, err := os.MkdirTemp("", "tracing")
	if err != nil {
		return ratio, err
	}
	defer os.RemoveAll(scratch)
	link, err := toolchain.Capture(b.ctx, toolchain.Source{Name: build})
	if err != nil {
		return ratio, err
	}
	workbench, err := toolchain.Open(b.ctx, link, toolchain.Options{Scratch: scratch, Keep: scratch, Executor: toolchain.Pool{}})
	if err != nil {
		return ratio, err
	}
	rounds := make([]compare.Round, pairs)
	for i := range rounds {
		traced, err := workbench.Survey(b.ctx, name)
		if err != nil {
			return ratio, err
		}
		phase, err := workbench.Pin(name, traced)
		if err != nil {
			return ratio, err
		}
		err = phase.Compare(b.ctx, []toolchain.Variant{nil}, func(_ int, plain bisect.Measurement) error {
			rounds[i] = compare.Round{0: {plain.QuietSeconds()}, 1: {traced.QuietSeconds()}}
			return nil
		})
		if err != nil {
			return ratio, err
		}
	}
	return compare.Ratios(rounds, 2)[1], nil
}
