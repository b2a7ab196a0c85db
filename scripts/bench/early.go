package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/linkbisect/linkbisect/fixtures"
)

// early holds runs with no flags against the same runs, gone on with under --thorough.
func (b *bench) early() error {
	for _, l := range packagedLinks {
		err := b.step(l.name, func() ([]string, error) {
			source, err := b.write(l)
			if err != nil {
				return nil, err
			}
			return b.goOn(l.name, "real-"+l.name, source...)
		})
		if err != nil {
			return err
		}
	}
	for seed := uint64(1); seed <= headlineSeeds; seed++ {
		name := fmt.Sprint("headline-", seed)
		err := b.step(name, func() ([]string, error) {
			p, err := b.project(name, fixtures.Spec{Scenario: "headline", Seed: seed})
			if err != nil {
				return nil, err
			}
			return b.goOn(name, name+"-"+defaultBudget, p.Build, "--seed", fmt.Sprint(seed))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// goOn runs until the verdict is firm, and then extends a copy of that run.
func (b *bench) goOn(link, run string, args ...string) (rows []string, err error) {
	early, err := b.resume(run, args...)
	if err != nil {
		return nil, err
	}
	extended := run + "-thorough"
	if err := os.RemoveAll(runDir(extended)); err != nil {
		return nil, err
	}
	if err := os.CopyFS(runDir(extended), os.DirFS(runDir(run))); err != nil {
		return nil, err
	}
	thorough, err := b.resume(extended, append(args, "--thorough")...)
	if err != nil {
		return nil, err
	}
	for i, p := range early.Phases {
		_, culprits := p.named(nil)
		confirmation := p.Confirmation.Verdict
		if p.Confirmation.Pairs == 0 {
			confirmation = "none"
		}
		later := thorough.Phases[i]
		rows = append(rows, fmt.Sprintf("%s | %s | %.1f | %s | %d | %.1f | %s",
			link, p.Phase, p.Spent.FullLinks, confirmation, culprits, later.Spent.FullLinks, differing(p, later)))
	}
	return rows, nil
}

// differing lists the libraries that one fit names and the other does not, with their part in the later
// one, and their chance of being a culprit in each.
func differing(first, later phase) string {
	var listed []string
	for _, l := range later.Libraries {
		if before := first.library(l.Name); before.Culprit != l.Culprit {
			listed = append(listed, fmt.Sprintf("%s (%.1f%%; chance %.2f, then %.2f)", l.Name, 100*l.Fraction.Value, before.Chance, l.Chance))
		}
	}
	return cmp.Or(strings.Join(listed, ", "), "none")
}
