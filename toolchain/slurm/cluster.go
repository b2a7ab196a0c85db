// Package slurm runs batches of tasks as job arrays, one element for each lane.
//
// All that passes between this process and its jobs goes through files in a folder that the nodes
// share, the spool. Each start of the program has a folder there, with a copy of the program, its
// trials' files, and a folder for the batch in flight. So a later start can pick that batch up,
// and removing it ends its jobs even where Slurm cannot be asked to.
package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

const (
	usualLanes = 8
	// maxFruitless attempts in a row may end with no result.
	maxFruitless = 4
	startPrefix  = "start-"
)

// Settings say how jobs are submitted.
type Settings struct {
	Partition, Account string
	// Options are further options of sbatch. They override the requests for time and memory.
	Options []string
	// Jobs, if positive, is the most elements that an array has.
	Jobs int
	// OneNode keeps every job on the node of the first, for as long as that node works.
	OneNode bool
	// Notify is told of long waits and of retries.
	Notify func(message string)
}

// A Cluster is the Executor for Slurm.
type Cluster struct {
	settings Settings
	dir      string
	// node is where OneNode has settled.
	node string
	// unread says that a batch holds results which nobody has taken.
	unread bool
	// maxJobs and maxCores are what the cluster has been found to take in one array, and for one job.
	maxJobs, maxCores int
}

// Open readies a folder in the spool, which it makes if need be.
func Open(spool string, s Settings) (*Cluster, error) {
	for _, tool := range []string{"sbatch", "squeue", "scancel"} {
		if _, err := exec.LookPath(tool); err != nil {
			const remedy = "Run on a login node of the cluster, or load its Slurm module."
			return nil, fault.Tool("--executor slurm needs "+tool+", which is not on PATH", "", remedy)
		}
	}
	c := &Cluster{settings: s, maxJobs: math.MaxInt, maxCores: math.MaxInt}
	spool, err := filepath.Abs(spool)
	if err == nil {
		err = os.MkdirAll(spool, 0o755)
	}
	if err == nil {
		c.dir, err = os.MkdirTemp(spool, startPrefix)
	}
	if err == nil {
		err = errors.Join(os.Mkdir(c.Scratch(), 0o755), copyWorker(c.dir))
	}
	if err != nil {
		c.Close()
		const remedy = "Free some space, or choose a place that the nodes share with --scratch."
		return nil, fault.Input("", "the folder for Slurm's jobs cannot be made: "+err.Error(), remedy)
	}
	return c, nil
}

// Scratch is a folder that the nodes can reach, for the trials' files.
func (c *Cluster) Scratch() string { return filepath.Join(c.dir, "trials") }

// Close removes the Cluster's files, unless they hold finished work for the next start.
func (c *Cluster) Close() {
	if c.dir != "" && !c.unread {
		removeStart(c.dir)
	}
}

// removeStart leaves what it cannot remove to the next start.
func removeStart(dir string) {
	_ = os.RemoveAll(dir)
	_ = os.Remove(filepath.Dir(dir)) // the spool goes once it is empty
}

// Lanes implements proc.Executor.
func (c *Cluster) Lanes() int { return min(cmp.Or(c.settings.Jobs, usualLanes), c.maxJobs) }

// Run submits the tasks, and again those that are left when an array ends.
func (c *Cluster) Run(ctx context.Context, tasks []proc.Task, done func(task int, r proc.Result) error) error {
	waiting := make([]entry, len(tasks))
	for i, task := range tasks {
		job, err := task.Stage()
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		waiting[i] = entry{Task: i, Lane: task.Lane, Job: job, seconds: task.Seconds, memory: task.Memory}
		waiting[i].cores = max(task.Cores, job.Threads)
	}
	ask := request{Settings: c.settings, node: c.node, timeFactor: 1}
	for fruitless := 1; len(waiting) > 0; fruitless++ {
		left, end, err := c.attempt(ctx, waiting, ask, done)
		if err != nil || len(left) == 0 {
			return err
		}
		if len(left) < len(waiting) {
			fruitless = 0
		}
		if fruitless == maxFruitless {
			cause := fmt.Sprintf("Slurm's jobs ended %d times with no result (%s)", fruitless, end)
			return fault.Tool(cause, end.output, "Check that the nodes can reach "+c.dir+" and run the build's tools; "+
				"--scratch chooses another folder. The same command resumes.")
		}
		const note = "Slurm's jobs ended (%s) with %d of %d links left; submitting those again"
		c.settings.Notify(fmt.Sprintf(note, end, len(left), len(tasks)))
		if end.stranded || slices.Contains(end.states, "NODE_FAIL") {
			c.node = ""
		}
		// A link that starved goes back to the node on which the rest of its lane has run.
		waiting, ask.node = left, cmp.Or(c.node, end.starvedOn)
		ask.raise(end)
	}
	return nil
}

// attempt runs one array, and returns the entries that it leaves undone.
func (c *Cluster) attempt(ctx context.Context, entries []entry, ask request,
	done func(int, proc.Result) error) (left []entry, end ending, err error) {
	b, err := c.submit(ctx, entries, ask)
	if err != nil {
		return nil, end, err
	}
	left = slices.Clone(entries)
	var starvedOn string
	end, err = b.await(ctx, c.settings.Notify, func(e entry, r proc.Result) error {
		// It may have died of our request, which says nothing of the link.
		if r.Starved() && ask.limitsMemory(entries) {
			starvedOn = r.Host
			return nil
		}
		if c.settings.OneNode {
			c.node = r.Host
		}
		left = slices.DeleteFunc(left, func(o entry) bool { return o.Task == e.Task })
		return done(e.Task, r)
	})
	end.starvedOn = starvedOn
	if starvedOn != "" {
		end.states = append(end.states, outOfMemory)
	}
	c.unread = err != nil && len(b.unread()) > 0
	if !c.unread {
		_ = os.RemoveAll(b.dir) // a job that is just ending may still hold its log open
	}
	return left, end, err
}

// An ending is how the jobs of an array ended, where some left work undone.
type ending struct {
	states []string
	// output is what the jobs printed.
	output string
	// starvedOn is a node on which a link had too little memory.
	starvedOn string
	// stranded says that the node to which the jobs were tied is down.
	stranded bool
}

func (e ending) String() string {
	states := slices.Compact(slices.Sorted(slices.Values(e.states)))
	return cmp.Or(strings.Join(states, ", "), "gone from the queue")
}
