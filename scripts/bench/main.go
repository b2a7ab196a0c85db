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
	header string
	rows   func(b *bench) error
}

var parts = map[string]part{
	"headline":  {"seed | phase | full link | ÷ empty | culprits' shares | ranked first | full links | confirmation", (*bench).headline},
	"baselines": {"link | phase | method | culprits found | their ranks | full links", (*bench).baselines},
	"early":     {"link | phase | full links | confirmation | culprits | full links with --thorough | named by only one of the two", (*bench).early},
	"first":     {"scenario | the decoy is largest | the compiled library is first | its part | tracing adds", (*bench).first},
	"least":     {"budget | phases ranked right | median full links | most", (*bench).least},
	"standard":  {"nvcc | seed | phase | full link | culprits' ranks | decoys' ranks | full links", (*bench).standard},
	"hard":      {"scenario | phase | planted | named | others named | unattributed | full links", (*bench).hard},
	"saving":    {"scenario | phase | predicted saving | from 30 pairs | error", (*bench).saving},
	"offload":   {"scenario | seed | device link | the culprit's rank at 1x | named | others named | unattributed | failed trials | full links | predicted saving | from 10 pairs", (*bench).offload},
	"prior":     {"phase | trials reused | changed library named | earlier culprits named | full links", (*bench).prior},
	"scale":     {"link | libraries | run | own time | own memory", (*bench).scale},
	"gate":      {"change | adds to the link | checks | pass | undecided | fail | named | median full links", (*bench).gate},
	"real":      {"link | phase | libraries | full link | first row | its share | predicted saving | measured saving | size of the trial of all | failed trials | full links", (*bench).real},
	"seeds":     {"library | mean fraction | its spread over the runs | median half-width | intervals that hold the mean", (*bench).seeds},
	"busy":      {"link | phase | time spent waiting | quiet | busy | culprits | the share that moved most", (*bench).busy},
	"inputs":    {"input | elapsed | own CPU time | own memory", (*bench).inputs},
	"weeks":     {"week | unchanged project | found | changing project | found", (*bench).weeks},
	"slurm":     {"where | phase | planted and named | others named | their shares | trials on n1, n2 | full links", (*bench).slurm},
	"programs":  {"run | spent | total | from the plain links' | median link's error | links that were not run | first six", (*bench).programs},
	"tests":     {"library | rank | time | links | predicted saving of device-linking it once | relinking saves", (*bench).tests},
	"gate-all":  {"change | relinking takes | verdict | increase | named | spent", (*bench).gateAll},
	"planning":  {"links | libraries | planned in | own memory, over the whole run", (*bench).planning},
	"workers":   {"workers | the first partition | culprits, largest first", (*bench).workers},
}

type bench struct {
	ctx context.Context
	// part names the table that is being made.
	part string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := (&bench{ctx: ctx}).run(os.Args[1:])
	if stop(); err != nil {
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
			return fmt.Errorf("there is no part %q; choose from %s", b.part, strings.Join(slices.Sorted(maps.Keys(parts)), ", "))
		}
		fmt.Printf("\n## %s\n\n| %s |\n|%s\n", b.part, p.header, strings.Repeat("---|", strings.Count(p.header, "|")+1))
		if err := p.rows(b); err != nil {
			return fmt.Errorf("%s: %w", b.part, err)
		}
	}
	return nil
}

// step prints the rows that measure returns, or those that it returned in an earlier start.
func (b *bench) step(name string, measure func() ([]string, error)) error {
	path := filepath.Join(work, b.part+"-"+name+".json")
	var rows []string
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &rows) != nil {
		if rows, err = measure(); err != nil {
			return err
		}
		if err := save(path, &rows); err != nil {
			return err
		}
	}
	for _, row := range rows {
		fmt.Println("|", row, "|")
	}
	return nil
}

func save[T any](path string, value *T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}
