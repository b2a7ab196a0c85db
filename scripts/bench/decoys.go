package main

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain"
)

// first ranks from one link where the largest library is a decoy, and times that link's tracing.
func (b *bench) first() error {
	hasNoDecoy := func(scenario string) bool { return !strings.HasPrefix(scenario, "decoy") }
	return eachStep(b, slices.DeleteFunc(fixtures.Scenarios(), hasNoDecoy), b.firstLink)
}

func (b *bench) firstLink(scenario string) (err error) {
	const seeds = 5
	var right, decoyLargest int
	var parts []float64
	var project *fixtures.Project
	for seed := uint64(1); seed <= seeds; seed++ {
		name := fmt.Sprint(scenario, "-", seed)
		if project, err = b.project(name, fixtures.Spec{Scenario: scenario, Seed: seed}); err != nil {
			return err
		}
		r, err := b.afresh(name, project.Build, "--budget=1x", "--seed", fmt.Sprint(seed))
		if err != nil {
			return err
		}
		culprit := project.Culprits[0]
		p := r.Phase(culprit.Phase)
		if p.Libraries[0].Name == culprit.Library {
			right++
		}
		own := slices.DeleteFunc(slices.Clone(p.Libraries), func(l result.Library) bool { return l.Target == "" })
		largest := slices.MaxFunc(own, func(a, b result.Library) int { return cmp.Compare(a.Bytes, b.Bytes) })
		if largest.Name == project.Decoys[0].Library {
			decoyLargest++
		}
		parts = append(parts, 100*p.Part(*p.Library(culprit.Library)).Value)
	}
	return b.withWorkbench(toolchain.Source{Name: project.Build}, func(w workbench) error {
		cost, err := b.tracingCost(w, project.Culprits[0].Phase)
		b.addRow("%s | %d of %d | %d of %d | %.0f%% to %.0f%% | %+.1f%% [%+.1f%%, %+.1f%%]",
			scenario, decoyLargest, seeds, right, seeds, slices.Min(parts), slices.Max(parts),
			100*(cost.Value-1), 100*(cost.Low-1), 100*(cost.High-1))
		return err
	})
}

// tracingCost is the time of a phase's survey over that of its real link, from interleaved pairs.
func (b *bench) tracingCost(w workbench, name string) (ratio bisect.Estimate, err error) {
	const pairs = 20
	rounds := make([]compare.Round, pairs)
	for i := range rounds {
		traced, err := w.Survey(b.ctx, name)
		if err != nil {
			return ratio, err
		}
		phase, err := w.Pin(name, traced)
		if err != nil {
			return ratio, err
		}
		err = phase.Compare(
			b.ctx,
			[]toolchain.Variant{nil},
			func(_ int, untraced bisect.Measurement, _ []string) error {
				rounds[i] = compare.Round{0: {untraced.QuietSeconds()}, 1: {traced.QuietSeconds()}}
				return nil
			},
		)
		if err != nil {
			return ratio, err
		}
	}
	return compare.Ratios(rounds, 2)[1], nil
}

// offloadScenarios are those whose device link runs inside clang.
var offloadScenarios = []string{"hip", "hip-new-driver", "openmp"}

func (b *bench) offload() error {
	const seeds uint64 = 3
	for _, scenario := range offloadScenarios {
		for seed := range seeds {
			name := fmt.Sprint(scenario, "-", seed+1)
			if err := b.step(name, func() error { return b.offloadRow(name, scenario, seed+1) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) offloadRow(name, scenario string, seed uint64) error {
	p, err := b.project(name, fixtures.Spec{Scenario: scenario, Seed: seed})
	if err != nil {
		return err
	}
	first, err := b.afresh(name, p.Build, "--budget=1x", "--seed", fmt.Sprint(seed))
	if err != nil {
		return err
	}
	r, err := b.afresh(name, p.Build, "--seed", fmt.Sprint(seed))
	if err != nil {
		return err
	}
	trials, err := readTrials(name)
	if err != nil {
		return err
	}
	culprit, device, host := p.Culprits[0].Library, r.Phases[0], r.Phases[1]
	measured, err := b.directSaving(p.Build, culprit)
	saving := device.Library(culprit).Saving.Value + host.Library(culprit).Saving.Value
	predicted := saving / (device.Seconds.Value + host.Seconds.Value)
	rank := 1 + slices.Index(namesOf(first.Phases[0].Libraries), culprit)
	named, others := countCulprits(device, planted(p.Culprits, device.Phase))
	failed := countFailures(trials, device.Phase) + countFailures(trials, host.Phase)
	b.addRow("%s | %d | %.1fs | %d | %d of %d | %d | %.0f%% | %d | %.1f | %.0f%% | %.0f%%",
		scenario, seed, device.Seconds.Value, rank, named, len(p.Culprits), others,
		percent(device.Unattributed, device), failed, device.Spent.FullLinks, 100*predicted, 100*measured)
	return err
}

// directSaving runs the build's own command with and without a library, in turn and without linkbisect. It gives the
// part of the wall time that is saved.
func (b *bench) directSaving(build, library string) (float64, error) {
	const pairs = 10
	commands, err := exec.CommandContext(b.ctx, "ninja", "-C", build, "-t", "commands", "-s", "app").Output()
	if err != nil {
		return 0, err
	}
	rewrite := strings.NewReplacer(": && ", "", " && :", "", "-o app", "-o plain-app")
	with := rewrite.Replace(strings.TrimSpace(string(commands)))
	// clang 19 gives the device linker's options to a clang.
	lenient := " -Wl,--noinhibit-exec -Xoffload-linker --noinhibit-exec"
	if strings.Contains(with, "clang++-19") {
		lenient = " -Wl,--noinhibit-exec -Xoffload-linker -Wl,--noinhibit-exec"
	}
	both := []string{with, strings.ReplaceAll(with, " "+library, "") + lenient}
	rounds := make([]compare.Round, pairs)
	for i := range rounds {
		rounds[i] = compare.Round{}
		for _, arm := range []int{i % 2, 1 - i%2} {
			cmd, began := exec.CommandContext(b.ctx, "sh", "-c", both[arm]), time.Now()
			cmd.Dir = build
			if output, err := cmd.CombinedOutput(); err != nil {
				return 0, fmt.Errorf("%s: %w\n%s", both[arm], err, output)
			}
			rounds[i][arm] = []float64{time.Since(began).Seconds()}
		}
	}
	return 1 - compare.Ratios(rounds, len(both))[1].Value, nil
}
