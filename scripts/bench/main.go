// Bench measures linkbisect on generated projects and on packaged libraries, and prints Markdown tables.
//
//	go run ./scripts/bench [PART...]
//
// It drives bin/linkbisect. Each step's rows are kept under .tools/bench, so a stopped
// benchmark resumes; remove that folder to measure again. Run nothing else meanwhile.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
)

const work = ".tools/bench"

// A part is one table.
type part struct {
	measure func(b *bench) error
	header  string
}

var parts = map[string]part{
	"headline": {(*bench).headline,
		"seed | phase | full link | ÷ empty | culprits' shares | ranked first | full links | of those, variants | " +
			"confirmation"},
	"baselines": {(*bench).baselines, "link | phase | method | culprits found | their ranks | full links"},
	"early": {(*bench).early, "link | phase | full links | confirmation | culprits | full links with --thorough | " +
		"named by only one of the two"},
	"first": {(*bench).first,
		"scenario | the decoy is largest | the compiled library is first | its part | tracing adds"},
	"least":  {(*bench).minBudget, "budget | phases ranked right | median full links | most"},
	"hard":   {(*bench).hard, "scenario | phase | planted | named | others named | unattributed | full links"},
	"saving": {(*bench).saving, "scenario | phase | predicted saving | from 30 pairs | error"},
	"offload": {(*bench).offload, "scenario | seed | device link | the culprit's rank at 1x | named | others named | " +
		"unattributed | failed trials | full links | predicted saving | from 10 pairs"},
	"prior": {(*bench).prior, "phase | trials reused | changed library named | earlier culprits named | full links"},
	"scale": {(*bench).scale, "link | libraries | run | own time | own memory"},
	"clock": {(*bench).clock, "link | workers | elapsed | ÷ full link | times as quick as one worker | " +
		"full links spent | culprits named | others named"},
	"gate": {(*bench).gate, "changes | links | base | checks | pass | undecided, 0 | undecided, 4 | fail | " +
		"median links spent | most | median seconds | wrong"},
	"real": {(*bench).real, "link | phase | libraries | full link | first row | its share | predicted saving | " +
		"measured saving | size of the trial of all | failed trials | full links"},
	"seeds": {(*bench).seeds,
		"library | mean fraction | its spread over the runs | median half-width | intervals that hold the mean"},
	"busy": {(*bench).busy,
		"link | phase | time spent waiting | quiet | busy | culprits | the share that moved most"},
	"inputs": {(*bench).inputs, "input | elapsed | own CPU time | own memory"},
	"weeks":  {(*bench).weeks, "week | unchanged project | found | changing project | found"},
	"programs": {(*bench).programs,
		"run | spent | total | from the plain links' | median link's error | links that were not run | first six"},
	"tests": {(*bench).tests,
		"library | rank | time | links | predicted saving of device-linking it once | relinking saves"},
	"gate-all": {(*bench).gateAll, "change | relinking takes | verdict | increase | named | spent"},
	"fix": {(*bench).fix, "project | view | full link | with the patch | kept | offered | full links spent | " +
		"elapsed ÷ full link"},
	"planning": {(*bench).planning, "links | libraries | planned in | own memory, over the whole run"},
}

type bench struct {
	ctx context.Context
	// part names the table that is being made, and rows holds those of its current step.
	part string
	rows []string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := (&bench{ctx: ctx}).run(os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(names []string) error {
	if len(names) == 0 {
		names = []string{"headline", "baselines"}
	}
	for _, b.part = range names {
		p, ok := parts[b.part]
		if !ok {
			known := strings.Join(slices.Sorted(maps.Keys(parts)), ", ")
			return fmt.Errorf("there is no part %q; choose from %s", b.part, known)
		}
		fmt.Printf("\n## %s\n\n| %s |\n|%s\n", b.part, p.header, strings.Repeat("---|", strings.Count(p.header, "|")+1))
		if err := p.measure(b); err != nil {
			return fmt.Errorf("%s: %w", b.part, err)
		}
	}
	return nil
}

// addRow adds a row to the current step. Its cells are separated by " | ".
func (b *bench) addRow(format string, cells ...any) {
	b.rows = append(b.rows, fmt.Sprintf(format, cells...))
}

// step prints the rows that measure adds, or those that it added in an earlier start.
func (b *bench) step(name string, measure func() error) error {
	rows, err := cached(filepath.Join(work, b.part+"-"+name+".json"), func() ([]string, error) {
		b.rows = nil
		err := measure()
		return b.rows, err
	})
	if err != nil {
		return err
	}
	for _, row := range rows {
		fmt.Println("|", row, "|")
	}
	return nil
}

// eachStep runs a step for each item, which is named as the item prints.
func eachStep[T any](b *bench, items []T, measure func(T) error) error {
	for _, item := range items {
		if err := b.step(fmt.Sprint(item), func() error { return measure(item) }); err != nil {
			return err
		}
	}
	return nil
}

// cached reads a value from a JSON file, or computes it and saves it there.
func cached[T any](path string, compute func() (T, error)) (value T, err error) {
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &value) == nil {
		return value, nil
	}
	if value, err = compute(); err != nil {
		return value, err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return value, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return value, err
	}
	return value, os.WriteFile(path, data, 0o644)
}
