// Package proc runs and measures commands.
//
// Each job runs under a supervisor, which is this program started again. A child's
// peak memory includes its parent's at the moment of exec, so the parent must be
// small; mold returns before its child ends, so someone must wait for orphans; and
// when this program is killed, something must remain to end the linker.
package proc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"time"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Job is commands that run in turn and are measured as one.
type Job struct {
	Commands []link.Command `json:"commands"`
	// Temp is the folder for the tools' temporary files.
	Temp text.Path `json:"temp,omitempty"`
	// Stdout, if set, is a file for standard output, which otherwise joins the result's Output.
	Stdout  text.Path     `json:"stdout,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	// Deadline, unless zero, and Allowed, unless 0, are when a budget ends the job: at a time, and after one.
	Deadline time.Time     `json:"deadline,omitzero"`
	Allowed  time.Duration `json:"allowed,omitempty"`
	// Log, unless nil, takes some lines out of the result's Output.
	Log *Log `json:"log,omitempty"`
	// Watch may be nil.
	Watch *Watch `json:"watch,omitempty"`
	// Writable, unless nil, lists all that the commands may write beside Temp.
	Writable []text.Path `json:"writable,omitempty"`
	// UnknownWriter names a program or a flag of the commands that may write elsewhere, or is empty.
	UnknownWriter string `json:"unknown_writer,omitempty"`
	// Overlays are mounted for the job alone. Run fails where the kernel allows none.
	Overlays []Overlay `json:"overlays,omitempty"`
	// InNamespace tells the supervisor that it has mounts of its own. Run sets it.
	InNamespace bool `json:"in_namespace,omitempty"`
	// Threads is the most that the commands start on a machine like this one, or 0 if that is not known.
	Threads int `json:"threads,omitempty"`
	// Note says what the job is for, to a later process that finds it finished.
	Note json.RawMessage `json:"note,omitempty"`
}

// A Result is how a job ended, and what its whole process tree used.
type Result struct {
	Seconds    float64 `json:"seconds"`
	CPUSeconds float64 `json:"cpu_seconds"`
	// WaitedSeconds is the part of Seconds that went on waiting for a core which other work had.
	WaitedSeconds float64 `json:"waited_seconds,omitempty"`
	PeakBytes     int64   `json:"peak_bytes"`
	Host          string  `json:"host"`
	Exit          int     `json:"exit"`
	Signal        int     `json:"signal,omitempty"`
	TimedOut      bool    `json:"timed_out,omitempty"`
	// OutOfTime says that it was the budget which ended a job that TimedOut.
	OutOfTime bool `json:"out_of_time,omitempty"`
	// Confined says that the kernel held the commands to the job's Writable.
	Confined bool `json:"confined,omitempty"`
	// Stopped says that the job was ended from outside, so it shows nothing.
	Stopped bool `json:"stopped,omitempty"`
	// Error says why a command could not be started.
	Error  string `json:"error,omitempty"`
	Output string `json:"words,omitempty"`
	// Seen is nil unless the job's Watch saw a tool.
	Seen *Observation `json:"seen,omitempty"`
	// UnwatchedSeconds is what a Watch has taken out of Seconds.
	UnwatchedSeconds float64 `json:"unwatched_seconds,omitempty"`
	// Crowded is set by an Executor that ran other jobs beside this one.
	Crowded bool `json:"crowded,omitempty"`
	// AtOnce is set by an Executor that knows how many jobs ran during this one, on average.
	AtOnce float64 `json:"at_once,omitempty"`
	// Job is set by an Executor whose queue has a name for the job.
	Job string `json:"job,omitempty"`
}

// OK reports whether every command succeeded.
func (r Result) OK() bool { return r.Exit == 0 && r.Error == "" && !r.TimedOut && !r.Stopped }

var starved = regexp.MustCompile(`signal 9\b|\bKilled\b|[Oo]ut of memory|memory exhausted|bad_alloc|` +
	`Cannot allocate memory|Memory allocation failure`)

// Starved reports whether the job failed for want of memory.
func (r Result) Starved() bool {
	return !r.OK() && !r.TimedOut && (r.Signal == int(syscall.SIGKILL) || starved.MatchString(r.Output))
}

// Run runs a job on this machine. The error is nil if the commands ran at all.
func Run(ctx context.Context, job Job) (Result, error) { return RunWhen(ctx, job, atOnce) }

func atOnce() error { return nil }

// RunWhen starts the supervisor at once, and the job when ready has returned.
func RunWhen(ctx context.Context, job Job, ready func() error) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	attributes, err := guard(&job)
	if err != nil {
		return Result{}, err
	}
	r, stderr, err := start(ctx, job, attributes, ready)
	switch {
	case ctx.Err() != nil && (err != nil || r.Stopped):
		return r, ctx.Err()
	case errors.Is(err, errNoSupervisor):
		return r, err
	case err != nil || r.Stopped:
		cause := job.Commands[0].Args[0] + " was stopped from outside"
		return r, fault.Tool(cause, stderr, "Run the same command again to resume.")
	case r.Error != "":
		const remedy = "Install the program, or run where the build does."
		return r, fault.Tool("a command could not be started", r.Error, remedy)
	}
	return r, nil
}

var errNoSupervisor = errors.New("starting a supervisor")

// start runs a job under a new supervisor, and also returns what that printed.
func start(
	ctx context.Context, job Job, attributes *syscall.SysProcAttr, ready func() error,
) (r Result, _ string, _ error) {
	var out, stderr bytes.Buffer
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{supervisorName}, Stdout: &out, Stderr: &stderr}
	// A group of its own keeps Ctrl-C from ending the supervisor before its children.
	cmd.SysProcAttr = attributes
	cmd.SysProcAttr.Setpgid = true
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return r, "", fmt.Errorf("%w: %w", errNoSupervisor, err)
	}
	defer context.AfterFunc(ctx, func() { _ = lifeline.Close() })()
	if err := ready(); err != nil {
		return r, "", errors.Join(err, lifeline.Close(), cmd.Wait())
	}
	_ = json.NewEncoder(lifeline).Encode(job) // a supervisor that missed it fails below
	if err = cmd.Wait(); err == nil {
		err = json.Unmarshal(out.Bytes(), &r)
	}
	return r, stderr.String(), err
}

// Ask runs a quick query, such as a version, and returns all that it printed. With a folder for its
// temporary files, it is kept from writing where it runs.
func Ask(ctx context.Context, c link.Command, temp string) (Result, error) {
	const patience = 2 * time.Minute
	job := Job{Commands: []link.Command{c}, Temp: text.Path(temp), Timeout: patience}
	if temp == "" {
		return Run(ctx, job)
	}
	// A result's Output is cut short, and the steps of a large link are far longer.
	all, err := os.CreateTemp(temp, "answer-")
	if err != nil {
		return Result{}, err
	}
	defer os.Remove(all.Name())
	defer all.Close()
	job.Writable, job.Log = Writable(c.Dir), &Log{Path: text.Path(all.Name())}
	job.UnknownWriter = cmdline.UnknownProgram(c)
	r, err := Run(ctx, job)
	output, readErr := io.ReadAll(all)
	r.Output = string(output) + r.Output
	return r, cmp.Or(err, readErr)
}

// A Task is a job that has yet to be staged.
type Task struct {
	// Stage writes the job's inputs. A Pool calls it shortly before the job runs, so that
	// a batch never needs the disk space of all its trials at once.
	Stage func() (Job, error)
	// Lane is equal for the tasks of a batch that must run on one machine.
	Lane int
	// Alone asks that no other task of the batch runs meanwhile on that machine.
	Alone bool
	// Seconds, Cores and Memory are what the job is expected to use, or 0 if that is not known.
	Seconds float64
	Cores   int
	Memory  int64
	// An Executor may call these two, unless they are nil: as the job begins, and with what it had used when its
	// context ended it.
	Began   func()
	Stopped func(Result)
}

// An Executor runs batches of tasks, on this machine or on others.
type Executor interface {
	// Run calls done from one goroutine at a time, as each task ends.
	Run(ctx context.Context, tasks []Task, done func(task int, r Result) error) error
	// Lanes is how many machines a batch may spread over, or 0 if there is only this one.
	Lanes() int
}
