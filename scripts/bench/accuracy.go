package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/whatif"
)

var headlineSeeds = []uint64{1, 2, 3, 4, 5}

// defaultBudget is that of a run with no flags.
const defaultBudget = "15x"

// A plantedRun is a run on a generated project, whose answer is known.
type plantedRun struct {
	*fixtures.Project
	run
}

func (b *bench) plantedRun(project string, spec fixtures.Spec, name string, args ...string) (plantedRun, error) {
	p, err := b.project(project, spec)
	if err != nil {
		return plantedRun{}, err
	}
	r, err := b.resume(name, append(args, p.Build)...)
	return plantedRun{p, r}, err
}

// headlineRun has one worker. More would spend links in order to save time, which the part 'clock' measures.
func (b *bench) headlineRun(seed uint64, budget string) (plantedRun, error) {
	name := fmt.Sprint("headline-", seed)
	spec := fixtures.Spec{Scenario: "headline", Seed: seed}
	return b.plantedRun(name, spec, name+"-"+budget, "--budget", budget, "--seed", fmt.Sprint(seed), "--jobs=1")
}

func (b *bench) headline() error {
	return eachStep(b, headlineSeeds, func(seed uint64) error {
		r, err := b.headlineRun(seed, defaultBudget)
		if err != nil {
			return err
		}
		trials, err := readTrials(fmt.Sprint("headline-", seed, "-", defaultBudget))
		for _, p := range r.Phases {
			names := planted(r.Culprits, p.Phase)
			_, first := ranks(namesOf(p.Libraries), names)
			b.addRow("%d | %s | %.1fs | %.0f | %s | %d of %d | %.1f | %.2f | %s",
				seed, p.Phase, p.Seconds.Value, p.Seconds.Value/p.Fixed.Value, shares(p, names),
				first, len(names), p.Spent.FullLinks,
				onVariants(trials, p.Phase)/p.Seconds.Value, p.Confirmation.Verdict)
		}
		return err
	})
}

// onVariants is the seconds that a phase spent on other linkers, on its flags and on what all its libraries have.
func onVariants(records []rundir.Record, phase string) (seconds float64) {
	for _, t := range rundir.Trials(records, phase) {
		if t.Purpose == bisect.Variant || t.Ablated == bisect.AllFlags {
			seconds += t.QuietSeconds()
		}
	}
	return seconds
}

// minBudget looks for the smallest budget that still ranks right.
func (b *bench) minBudget() error {
	return eachStep(b, []string{"3x", "2.5x"}, func(budget string) error {
		var right int
		var links []float64
		for _, seed := range headlineSeeds {
			r, err := b.headlineRun(seed, budget)
			if err != nil {
				return err
			}
			// So small a run never times the real link, so the time of that comes from the default run.
			timed, err := b.headlineRun(seed, defaultBudget)
			if err != nil {
				return err
			}
			for i, p := range r.Phases {
				names := planted(r.Culprits, p.Phase)
				if _, first := ranks(namesOf(p.Libraries), names); first == len(names) {
					right++
				}
				links = append(links, p.Spent.Seconds/timed.Phases[i].Seconds.Value)
			}
		}
		b.addRow("%s | %d of %d | %.1f | %.1f", budget, right, len(links), highMedian(links), slices.Max(links))
		return nil
	})
}

func (b *bench) scenarioRun(scenario string) (plantedRun, error) {
	return b.plantedRun(scenario, fixtures.Spec{Scenario: scenario, Seed: 1}, scenario)
}

// hard runs on each scenario that has no part of its own.
func (b *bench) hard() error {
	scenarios := slices.DeleteFunc(fixtures.Scenarios(), func(name string) bool {
		return name == "standard" || name == "headline" || slices.Contains(offloadScenarios, name) ||
			strings.HasPrefix(name, "dependenc") || strings.HasPrefix(name, "decoy")
	})
	return eachStep(b, scenarios, func(scenario string) error {
		r, err := b.scenarioRun(scenario)
		for _, p := range r.Phases {
			if names := planted(r.Culprits, p.Phase); len(names) > 0 || len(r.Culprits) == 0 {
				among, others := countCulprits(p, names)
				b.addRow("%s | %s | %d | %d | %d | %.0f%% | %.1f",
					scenario, p.Phase, len(names), among, others, percent(p.Unattributed, p), p.Spent.FullLinks)
			}
		}
		return err
	})
}

// saving compares a predicted saving with the real link without the library, as parts of the phase.
func (b *bench) saving() error {
	return eachStep(b, []string{"chains", "templates", "gc-sections"}, func(scenario string) error {
		r, err := b.scenarioRun(scenario)
		if err != nil {
			return err
		}
		plant := r.Culprits[0]
		p := r.Phase(plant.Phase)
		predicted := p.Library(plant.Library).Saving.Value / p.Seconds.Value
		// whatif runs a round for every four full links of its budget, if they fit.
		args := []string{"whatif", r.Build, "--only", "--without", plant.Library, "--budget=120x"}
		pairs, _, err := linkbisect[whatif.Findings](b, args...)
		for _, remedy := range pairs.Remedies {
			if remedy.Phase == plant.Phase {
				measured := 1 - remedy.Ratio.Value
				b.addRow("%s | %s | %.0f%% | %.0f%% | %+.0f%%",
					scenario, plant.Phase, 100*predicted, 100*measured, 100*(predicted/measured-1))
			}
		}
		return err
	})
}

// prior compiles the standard project again in another folder, and makes one library slow.
func (b *bench) prior() error {
	return b.step("1", func() error {
		if _, err := b.scenarioRun("standard"); err != nil {
			return err
		}
		spec := fixtures.Spec{Scenario: "standard", Seed: 1, Cache: filepath.Join(work, "rebuilt-cache")}
		project, err := b.project("rebuilt", spec)
		if err != nil {
			return err
		}
		changed, err := b.growOne(project)
		if err != nil {
			return err
		}
		r, err := b.afresh("prior", project.Build, "--prior", runDir("standard"))
		for _, p := range r.Phases {
			names := planted(project.Culprits, p.Phase)
			among, _ := countCulprits(p, names)
			b.addRow("%s | %d | %v | %d of %d | %.1f",
				p.Phase, p.Reused, p.Library(changed).Culprit, among, len(names), p.Spent.FullLinks)
		}
		return err
	})
}

// growOne adds 40,000 sections to a loaded member of the project's first library, and names that library.
func (b *bench) growOne(p *fixtures.Project) (string, error) {
	const script = `library=$(ls lib*.a | head -n 1); member=$(ar t $library | head -n 1); printf %s $library
		gcc -fPIC -c "$0"; ld -r ../src/objects/$member tables.o -o $member; ar rs $library $member`
	tables, err := filepath.Abs("fixtures/samples/src/tables.c")
	if err != nil {
		return "", err
	}
	grow := exec.CommandContext(b.ctx, "sh", "-ec", script, tables)
	grow.Dir = p.Build
	changed, err := grow.Output()
	return string(changed), err
}
