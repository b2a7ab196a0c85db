package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/linkbisect/linkbisect/internal/rundir"
	"golang.org/x/sync/errgroup"
)

// slurm runs the standard project here, on two nodes, and on two nodes of which one loses its daemon.
func (b *bench) slurm() error {
	cluster := os.Getenv("LINKBISECT_TEST_CLUSTER")
	if cluster == "" {
		return errors.New("run it as: scripts/with-slurm make bench PARTS=slurm")
	}
	_, local, err := b.standardRun(1)
	if err != nil {
		return err
	}
	return eachStep(b, []string{"local", "slurm-tw", "slurm-n1"}, func(name string) error {
		if name == "local" {
			b.clusterRows("this machine", local, nil)
			return nil
		}
		if err := os.RemoveAll(runDir(name)); err != nil {
			return err
		}
		where := "two nodes"
		var killer errgroup.Group
		if name == "slurm-n1" {
			where = "n1's slurmd killed"
			killer.Go(func() error { return b.killHalfway(name, filepath.Join(cluster, "n1.pid")) })
		}
		r, err := b.resume(name, "--executor=slurm", "--jobs=2", local.Build)
		if err != nil {
			return err
		}
		trials, err := readTrials(name)
		b.clusterRows(where, plantedRun{local.Project, r}, trials)
		return errors.Join(err, killer.Wait())
	})
}

func (b *bench) clusterRows(where string, r plantedRun, trials []rundir.Record) {
	for _, p := range r.Phases {
		trialsOn := func(node string) int {
			return count(trials, func(t rundir.Record) bool { return t.Phase == p.Phase && t.Host == node })
		}
		names := planted(r.Culprits, p.Phase)
		among, others := countCulprits(p, names)
		b.addRow("%s | %s | %d of %d | %d | %s | %d, %d | %.1f", where, p.Phase, among, len(names), others,
			shares(p, names), trialsOn("n1"), trialsOn("n2"), p.Spent.FullLinks)
	}
}

// killHalfway kills a daemon during the first partition of a run's second phase.
func (b *bench) killHalfway(name, pidFile string) error {
	halfway := regexp.MustCompile(`"phase":"host".*"purpose":"partition"`)
	for trials := []byte(nil); !halfway.Match(trials); {
		if err := b.ctx.Err(); err != nil {
			return err
		}
		time.Sleep(200 * time.Millisecond)
		trials, _ = os.ReadFile(filepath.Join(runDir(name), "trials.jsonl")) // absent until the run has begun
	}
	text, err := os.ReadFile(pidFile)
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(string(bytes.TrimSpace(text)))
	if err != nil {
		return err
	}
	return syscall.Kill(pid, syscall.SIGKILL)
}
