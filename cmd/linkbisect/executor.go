package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/scratch"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/slurm"
)

// trialFlags say where and how links are run.
type trialFlags struct {
	Jobs    int           `short:"j" placeholder:"N" help:"Links to run at once (default: as many as the free cores and memory allow; on Slurm, 8)."`
	Seed    uint64        `default:"1" placeholder:"N" help:"Seed for the choice and order of trials."`
	Timeout time.Duration `placeholder:"TIME" help:"End any link that takes longer, such as 30m."`
	Scratch string        `placeholder:"DIR" help:"Where trials write their files (default: the temporary folder; on Slurm, the output folder)."`

	Executor  string   `default:"local" enum:"local,slurm" help:"Where links run: one of ${enum}."`
	Partition string   `placeholder:"NAME" help:"Slurm's partition."`
	Account   string   `placeholder:"NAME" help:"Slurm's account."`
	Sbatch    []string `sep:"none" placeholder:"OPTION" help:"A further option of sbatch, such as --qos=long; repeatable."`
}

func (f *trialFlags) onSlurm() bool { return f.Executor == "slurm" }

// Validate is called by kong, once the flags are parsed.
func (f *trialFlags) Validate() error {
	if f.Jobs < 0 || f.Timeout < 0 {
		return usage("--jobs and --timeout cannot be negative", "")
	}
	if !f.onSlurm() && (f.Partition != "" || f.Account != "" || len(f.Sbatch) > 0) {
		return usage("--partition, --account and --sbatch are for Slurm", "Add --executor slurm.")
	}
	for _, option := range f.Sbatch {
		// sbatch would take any other word for the script to run.
		if name, _, _ := strings.Cut(option, "="); !strings.HasPrefix(name, "-") || strings.Contains(name, " ") {
			return usage(quote.Command(option)+" is not one option of sbatch",
				"Give each with its own --sbatch, joined to its value: --sbatch --qos=long --sbatch --exclusive")
		}
	}
	return nil
}

// forRun readies the executor of a run, whose folder is locked; done removes its files.
func (f *trialFlags) forRun(a *app, dir rundir.Dir) (o toolchain.Options, done func(), err error) {
	keep, err := filepath.Abs(string(dir))
	if err != nil {
		return o, nil, err
	}
	spool := rundir.Dir(keep).Spool(f.Scratch)
	leftovers := slurm.Find(spool, a.tell)
	if f.onSlurm() {
		o, done, err = f.slurm(a, spool, false)
	} else {
		o, done, err = f.local()
	}
	o.Keep, o.Leftovers = keep, leftovers
	return o, done, err
}

// forLink readies the executor of a command that keeps no run; done removes its files.
func (f *trialFlags) forLink(a *app, l *link.Link, oneNode bool) (o toolchain.Options, done func(), err error) {
	if !f.onSlurm() {
		return f.local()
	}
	parent := cmp.Or(f.Scratch, filepath.Dir(string(defaultOut(l))))
	_, absent := os.Stat(parent)
	spool, remove, err := scratch.Make(parent)
	if err != nil {
		return o, nil, err
	}
	// The cluster's files all lie in the scratch folder.
	done = func() {
		remove()
		if absent != nil {
			_ = os.Remove(parent) // it stays if it has been given other content
		}
	}
	if o, _, err = f.slurm(a, spool, oneNode); err != nil {
		done()
	}
	return o, done, err
}

func (f *trialFlags) local() (o toolchain.Options, done func(), err error) {
	o = toolchain.Options{Executor: toolchain.NewPool(f.Jobs), Timeout: f.Timeout}
	o.Scratch, done, err = scratch.Make(f.Scratch)
	return o, done, err
}

func (f *trialFlags) slurm(a *app, spool string, oneNode bool) (o toolchain.Options, done func(), err error) {
	cluster, err := slurm.Open(spool, slurm.Settings{
		Partition: f.Partition, Account: f.Account, Options: f.Sbatch, Jobs: f.Jobs, OneNode: oneNode, Notify: a.tell,
	})
	if err != nil {
		return o, nil, err
	}
	return toolchain.Options{Executor: cluster, Scratch: cluster.Scratch(), Timeout: f.Timeout}, cluster.Close, nil
}
