package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// slurm runs the standard project here, on two nodes, and on two nodes of which one loses its daemon.
func (b *bench) slurm() error {
	cluster := os.Getenv("LINKBISECT_TEST_CLUSTER")
	if cluster == "" {
		return errors.New("run it as: scripts/with-slurm make bench PARTS=slurm")
	}
	_, p, local, err := b.standardRun(1)
	if err != nil {
		return err
	}
	rows := func(where, dir string, r *result) (rows []string) {
		trials, _ := os.ReadFile(filepath.Join(dir, "trials.jsonl")) // without it, the rows count no node
		for _, ph := range r.Phases {
			var nodes []string
			for _, node := range []string{"n1", "n2"} {
				nodes = append(nodes, fmt.Sprint(len(regexp.MustCompile(`"phase":"`+ph.Phase+`".*"host":"`+node+`"`).FindAll(trials, -1))))
			}
			rows = append(rows, fmt.Sprintf("%s | %s | %s | %s | %.1f", where, ph.Phase, ph.culprits(planted(p.Culprits, ph.Phase)), strings.Join(nodes, ", "), ph.Spent.FullLinks))
		}
		return rows
	}
	err = b.step("local", func() ([]string, error) { return rows("this machine", "", local), nil })
	for _, where := range []string{"two nodes", "n1's slurmd killed"} {
		name := "slurm-" + where[:2]
		if err != nil {
			break
		}
		err = b.step(name, func() ([]string, error) {
			if err := os.RemoveAll(runDir(name)); err != nil {
				return nil, err
			}
			killed := make(chan error, 1)
			if where == "two nodes" {
				killed <- nil
			} else {
				go func() { killed <- b.killHalfway(runDir(name), filepath.Join(cluster, "n1.pid")) }()
			}
			r, err := b.measure(p, name, "--executor=slurm", "--jobs=2")
			if err != nil {
				return nil, err
			}
			return rows(where, runDir(name), r), <-killed
		})
	}
	return err
}

// killHalfway kills a daemon during the first partition of the second phase.
func (b *bench) killHalfway(run, pidFile string) error {
	halfway := regexp.MustCompile(`"phase":"host".*"purpose":"partition"`)
	for trials := []byte(nil); !halfway.Match(trials); trials, _ = os.ReadFile(filepath.Join(run, "trials.jsonl")) {
		if time.Sleep(200 * time.Millisecond); b.ctx.Err() != nil {
			return b.ctx.Err()
		}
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
