package slurm

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// Leftovers is what earlier starts have left in a spool. The zero value is nothing.
type Leftovers struct {
	starts []string
	notify func(string)
}

// Find lists a spool. No other process may be using it, and no Cluster be open in it yet.
func Find(spool string, notify func(message string)) Leftovers {
	return Leftovers{starts: folders(spool, startPrefix), notify: notify}
}

func folders(parent, prefix string) (paths []string) {
	entries, _ := os.ReadDir(parent) // what does not exist holds nothing
	for _, e := range entries {
		if e.IsDir() && strings.HasPrefix(e.Name(), prefix) {
			paths = append(paths, filepath.Join(parent, e.Name()))
		}
	}
	return paths
}

// batches passes over one whose manifest was never written: it has no jobs either.
func (l Leftovers) batches() (batches []*batch) {
	for _, start := range l.starts {
		for _, dir := range folders(start, batchPrefix) {
			if b, err := readBatch(dir); err == nil {
				batches = append(batches, b)
			}
		}
	}
	return batches
}

// Collect hands over the results of the wanted jobs, and waits for those that Slurm still holds.
// It may hand over again what an earlier start has already taken.
func Collect(ctx context.Context, l Leftovers,
	wanted func(proc.Job) bool, done func(proc.Job, proc.Result) error) error {
	for _, b := range l.batches() {
		if !slices.ContainsFunc(b.entries(), func(e entry) bool { return wanted(e.Job) }) {
			continue
		}
		l.notify("Picking up the Slurm jobs of an earlier start")
		if _, err := b.await(ctx, l.notify, func(e entry, r proc.Result) error { return done(e.Job, r) }); err != nil {
			return err
		}
	}
	return nil
}

// Discard cancels the jobs, and removes their files.
func (l Leftovers) Discard(ctx context.Context) {
	for _, b := range l.batches() {
		cancel(ctx, b.name())
	}
	for _, start := range l.starts {
		removeStart(start)
	}
}
