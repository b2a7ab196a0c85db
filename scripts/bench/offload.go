package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/fixtures"
)

// offloadScenarios are those whose device link runs inside clang.
var offloadScenarios = []string{"hip", "hip-new-driver", "openmp"}

func (b *bench) offload() error {
	const seeds uint64 = 3
	for _, scenario := range offloadScenarios {
		for seed := range seeds {
			name := fmt.Sprint(scenario, "-", seed+1)
			if err := b.step(name, func() ([]string, error) { return b.offloadRow(name, scenario, seed+1) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) offloadRow(name, scenario string, seed uint64) ([]string, error) {
	p, err := b.project(name, fixtures.Spec{Scenario: scenario, Seed: seed})
	if err != nil {
		return nil, err
	}
	first, err := b.afresh(name, p.Build, "--budget=1x", "--seed", fmt.Sprint(seed))
	if err != nil {
		return nil, err
	}
	r, err := b.afresh(name, p.Build, "--seed", fmt.Sprint(seed))
	if err != nil {
		return nil, err
	}
	trials, err := os.ReadFile(filepath.Join(runDir(name), "trials.jsonl"))
	if err != nil {
		return nil, err
	}
	culprit, device, host := p.Culprits[0].Library, r.Phases[0], r.Phases[1]
	measured, err := b.plainSaving(p.Build, culprit)
	predicted := (device.library(culprit).Saving.Value + host.library(culprit).Saving.Value) / (device.Seconds.Value + host.Seconds.Value)
	named, others := device.named(planted(p.Culprits, device.Phase))
	return []string{fmt.Sprintf("%s | %d | %.1fs | %d | %d of %d | %d | %.0f%% | %d | %.1f | %.0f%% | %.0f%%",
		scenario, seed, device.Seconds.Value, 1+slices.Index(first.Phases[0].order(), culprit), named, len(p.Culprits), others,
		100*device.Unattributed.Value/device.Seconds.Value, failures(trials, device.Phase)+failures(trials, host.Phase),
		device.Spent.FullLinks, 100*predicted, 100*measured)}, err
}

// plainSaving runs the build's own command with and without a library, in turn and without linkbisect. It gives the
// part of the wall time that goes.
func (b *bench) plainSaving(build, library string) (float64, error) {
	const pairs = 10
	commands, err := exec.CommandContext(b.ctx, "ninja", "-C", build, "-t", "commands", "-s", "app").Output()
	if err != nil {
		return 0, err
	}
	with := strings.NewReplacer(": && ", "", " && :", "", "-o app", "-o plain-app").Replace(strings.TrimSpace(string(commands)))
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
			if words, err := cmd.CombinedOutput(); err != nil {
				return 0, fmt.Errorf("%s: %w\n%s", both[arm], err, words)
			}
			rounds[i][arm] = []float64{time.Since(began).Seconds()}
		}
	}
	return 1 - compare.Ratios(rounds, len(both))[1].Value, nil
}
