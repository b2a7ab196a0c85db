package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/fixtures"
)

const headlineSeeds = 5

// defaultBudget is that of a run with no flags.
const defaultBudget = "15x"

func (b *bench) headlineRun(seed uint64, budget string) (*fixtures.Project, *result, error) {
	name := fmt.Sprint("headline-", seed)
	p, err := b.project(name, fixtures.Spec{Scenario: "headline", Seed: seed})
	if err != nil {
		return nil, nil, err
	}
	r, err := b.measure(p, name+"-"+budget, "--budget", budget, "--seed", fmt.Sprint(seed))
	return p, r, err
}

func (b *bench) headline() error {
	for seed := uint64(1); seed <= headlineSeeds; seed++ {
		err := b.step(fmt.Sprint(seed), func() (rows []string, err error) {
			p, full, err := b.headlineRun(seed, defaultBudget)
			if err != nil {
				return nil, err
			}
			for _, ph := range full.Phases {
				names := planted(p.Culprits, ph.Phase)
				var shares []string
				for _, name := range names {
					shares = append(shares, fmt.Sprintf("%.0f%%", 100*ph.library(name).Seconds.Value/ph.Seconds.Value))
				}
				_, first := ranks(ph.order(), names)
				rows = append(rows, fmt.Sprintf("%d | %s | %.1fs | %.0f | %s | %d of %d | %.1f | %s", seed, ph.Phase, ph.Seconds.Value,
					ph.Seconds.Value/ph.Fixed.Value, strings.Join(shares, ", "), first, len(names), ph.Spent.FullLinks, ph.Confirmation.Verdict))
			}
			return rows, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// least looks for the smallest budget that still ranks right.
func (b *bench) least() error {
	for _, budget := range []string{"3x", "2.5x"} {
		err := b.step(budget, func() ([]string, error) {
			var right int
			var links []float64
			for seed := uint64(1); seed <= headlineSeeds; seed++ {
				p, r, err := b.headlineRun(seed, budget)
				if err != nil {
					return nil, err
				}
				// So small a run never times the real link, so its cost is counted in that of the larger one.
				_, timed, err := b.headlineRun(seed, defaultBudget)
				if err != nil {
					return nil, err
				}
				for i, ph := range r.Phases {
					names := planted(p.Culprits, ph.Phase)
					if _, first := ranks(ph.order(), names); first == len(names) {
						right++
					}
					links = append(links, ph.Spent.Seconds/timed.Phases[i].Seconds.Value)
				}
			}
			slices.Sort(links)
			return []string{fmt.Sprintf("%s | %d of %d | %.1f | %.1f", budget, right, len(links), links[len(links)/2], links[len(links)-1])}, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) standardRun(seed uint64) (release string, p *fixtures.Project, r *result, err error) {
	version, err := exec.CommandContext(b.ctx, "nvcc", "--version").Output()
	if err != nil {
		return "", nil, nil, err
	}
	release = strings.TrimPrefix(regexp.MustCompile(`release [\d.]+`).FindString(string(version)), "release ")
	name := fmt.Sprintf("standard-%s-%d", release, seed)
	if p, err = b.project(name, fixtures.Spec{Scenario: "standard", Seed: seed}); err == nil {
		r, err = b.measure(p, name, "--seed", fmt.Sprint(seed))
	}
	return release, p, r, err
}

// standard needs no saved rows, which would not tell one nvcc from another: its runs resume.
func (b *bench) standard() error {
	for seed := uint64(1); seed <= 2; seed++ {
		release, p, r, err := b.standardRun(seed)
		if err != nil {
			return err
		}
		for _, ph := range r.Phases {
			culprits, _ := ranks(ph.order(), planted(p.Culprits, ph.Phase))
			decoys, _ := ranks(ph.order(), planted(p.Decoys, ""))
			fmt.Printf("| %s | %d | %s | %.1fs | %s | %s | %.1f |\n", release, seed, ph.Phase, ph.Seconds.Value, culprits, decoys, ph.Spent.FullLinks)
		}
	}
	return nil
}

func (b *bench) scenarioRun(scenario string) (*fixtures.Project, *result, error) {
	p, err := b.project(scenario, fixtures.Spec{Scenario: scenario, Seed: 1})
	if err != nil {
		return nil, nil, err
	}
	r, err := b.measure(p, scenario)
	return p, r, err
}

func (b *bench) hard() error {
	for _, scenario := range fixtures.Scenarios() {
		hasOwnPart := scenario == "standard" || scenario == "headline" || slices.Contains(offloadScenarios, scenario)
		if hasOwnPart || strings.HasPrefix(scenario, "dependenc") || strings.HasPrefix(scenario, "decoy") {
			continue
		}
		err := b.step(scenario, func() (rows []string, err error) {
			p, r, err := b.scenarioRun(scenario)
			if err != nil {
				return nil, err
			}
			for _, ph := range r.Phases {
				if names := planted(p.Culprits, ph.Phase); len(names) > 0 || len(p.Culprits) == 0 {
					among, others := ph.named(names)
					rows = append(rows, fmt.Sprintf("%s | %s | %d | %d | %d | %.0f%% | %.1f", scenario, ph.Phase, len(names), among, others,
						100*ph.Unattributed.Value/ph.Seconds.Value, ph.Spent.FullLinks))
				}
			}
			return rows, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// saving holds a predicted saving against the real link without the library, as parts of the phase.
func (b *bench) saving() error {
	for _, scenario := range []string{"chains", "templates", "gc-sections"} {
		err := b.step(scenario, func() ([]string, error) {
			p, r, err := b.scenarioRun(scenario)
			if err != nil {
				return nil, err
			}
			plant := p.Culprits[0]
			// whatif runs a round for every four full links of its budget, if they fit.
			pairs, err := b.linkbisect("whatif", p.Build, "--only", "--without", plant.Library, "--budget=120x")
			if err != nil {
				return nil, err
			}
			ph := r.Phases[slices.IndexFunc(r.Phases, func(ph phase) bool { return ph.Phase == plant.Phase })]
			predicted := ph.library(plant.Library).Saving.Value / ph.Seconds.Value
			var rows []string
			for _, remedy := range pairs.Remedies {
				if measured := 1 - remedy.Ratio.Value; remedy.Phase == plant.Phase {
					rows = append(rows, fmt.Sprintf("%s | %s | %.0f%% | %.0f%% | %+.0f%%", scenario, plant.Phase, 100*predicted, 100*measured, 100*(predicted/measured-1)))
				}
			}
			return rows, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// prior compiles the standard project again in another folder, and makes one library slow.
func (b *bench) prior() error {
	return b.step("1", func() (rows []string, err error) {
		release, _, _, err := b.standardRun(1)
		if err != nil {
			return nil, err
		}
		p, err := b.project("rebuilt", fixtures.Spec{Scenario: "standard", Seed: 1, Cache: filepath.Join(work, "rebuilt-cache")})
		if err != nil {
			return nil, err
		}
		changed, err := b.growOne(p)
		if err != nil {
			return nil, err
		}
		r, err := b.afresh("prior", p.Build, "--prior", runDir("standard-"+release+"-1"))
		if err != nil {
			return nil, err
		}
		for _, ph := range r.Phases {
			names := planted(p.Culprits, ph.Phase)
			among, _ := ph.named(names)
			rows = append(rows, fmt.Sprintf("%s | %d | %v | %d of %d | %.1f", ph.Phase, ph.Reused, ph.library(changed).Culprit, among, len(names), ph.Spent.FullLinks))
		}
		return rows, nil
	})
}

// growOne adds 40,000 sections to a loaded member of the project's first library, and names it.
func (b *bench) growOne(p *fixtures.Project) (string, error) {
	tables, err := filepath.Abs("fixtures/samples/src/tables.c")
	if err != nil {
		return "", err
	}
	grow := exec.CommandContext(b.ctx, "sh", "-ec", `library=$(ls lib*.a | head -n 1); member=$(ar t $library | head -n 1); printf %s $library
		gcc -fPIC -c "$0"; ld -r ../src/objects/$member tables.o -o $member; ar rs $library $member`, tables)
	grow.Dir = p.Build
	changed, err := grow.Output()
	return string(changed), err
}
