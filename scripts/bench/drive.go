package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// usage is what linkbisect's own process used, without the linkers, and how it ended.
type usage struct {
	wall, cpu time.Duration
	peakKiB   int64
	status    int
}

// A run is the result of 'linkbisect run' on one link.
type run struct {
	result.Result
	usage
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// sample reads a live process. What wait reports would include the linkers.
func (u *usage) sample(pid int) {
	const tick, userField = 10 * time.Millisecond, 11
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // it may just have ended
	if m := peakMemory.FindSubmatch(status); m != nil {
		u.peakKiB, _ = strconv.ParseInt(string(m[1]), 10, 64)
	}
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, rest, _ := strings.Cut(string(stat), ") ")
	if fields := strings.Fields(rest); len(fields) > userField+1 {
		user, _ := strconv.Atoi(fields[userField]) // the kernel writes only numbers here
		system, _ := strconv.Atoi(fields[userField+1])
		u.cpu = time.Duration(user+system) * tick
	}
}

// drive runs the binary, and decodes the document that it prints.
func drive[Document any](b *bench, args ...string) (document Document, used usage, err error) {
	const regressionFound, noEvidence = 1, 4
	var out bytes.Buffer
	cmd := exec.CommandContext(b.ctx, "bin/linkbisect", append(args, "--quiet")...)
	cmd.Stdout, cmd.Stderr = &out, os.Stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return document, used, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case <-time.After(50 * time.Millisecond):
			used.sample(cmd.Process.Pid)
		case err := <-done:
			used.wall = time.Since(began)
			used.status = cmd.ProcessState.ExitCode()
			if err != nil && used.status != regressionFound && used.status != noEvidence {
				return document, used, fmt.Errorf("linkbisect %s: %w", strings.Join(args, " "), err)
			}
			err = json.Unmarshal(out.Bytes(), &document)
			return document, used, err
		}
	}
}

// linkbisect is drive for the commands that print JSON only when asked to.
func linkbisect[Document any](b *bench, args ...string) (Document, usage, error) {
	return drive[Document](b, append(args, "--format=json")...)
}

func runDir(name string) string { return filepath.Join(work, "runs", name) }

func projectDir(name string) string { return filepath.Join(work, "projects", name) }

// resume runs in a named folder. A run that has finished is only printed again.
func (b *bench) resume(name string, args ...string) (run, error) {
	r, used, err := linkbisect[result.Result](b, append([]string{"run", "--out", runDir(name)}, args...)...)
	return run{r, used}, err
}

// afresh is for runs whose own time counts.
func (b *bench) afresh(name string, args ...string) (run, error) {
	if err := os.RemoveAll(runDir(name)); err != nil {
		return run{}, err
	}
	return b.resume(name, args...)
}

// all runs afresh on a whole build.
func (b *bench) all(name string, args ...string) (result.Whole, usage, error) {
	if err := os.RemoveAll(runDir(name)); err != nil {
		return result.Whole{}, usage{}, err
	}
	return linkbisect[result.Whole](b, append([]string{"run", "--all", "--out", runDir(name)}, args...)...)
}

// project generates a project, unless an earlier start has.
func (b *bench) project(name string, spec fixtures.Spec) (*fixtures.Project, error) {
	spec.Cache = cmp.Or(spec.Cache, ".tools/cache")
	return cached(projectDir(name)+".json", func() (*fixtures.Project, error) {
		return fixtures.Generate(b.ctx, projectDir(name), spec)
	})
}

// readTrials reads the log of a named run.
func readTrials(name string) ([]rundir.Record, error) {
	dir := rundir.Dir(runDir(name))
	survey, err := dir.Survey()
	if err != nil {
		return nil, err
	}
	return dir.Records(survey)
}

// withWorkbench opens a link in this process, in a scratch folder that lasts until use returns.
func (b *bench) withWorkbench(source toolchain.Source, use func(workbench) error) (err error) {
	var w workbench
	if w.scratch, err = os.MkdirTemp("", "linkbisect-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(w.scratch)
	if w.link, err = toolchain.Capture(b.ctx, source); err != nil {
		return err
	}
	options := toolchain.Options{Scratch: w.scratch, Keep: w.scratch, Executor: toolchain.Pool{}}
	if w.Workbench, err = toolchain.Open(b.ctx, w.link, options); err != nil {
		return err
	}
	return use(w)
}

type workbench struct {
	*toolchain.Workbench
	link    *link.Link
	scratch string
}
