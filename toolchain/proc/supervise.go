package proc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/linkbisect/linkbisect/internal/ending"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// supervisorName is the argv[0] under which this program is a supervisor.
const supervisorName = "linkbisect-supervisor"

// lingering bounds the wait for children that outlive the command, such as mold's.
const lingering = 10 * time.Second

// Any program that imports this package can be its own supervisor, a test binary too.
func init() {
	if len(os.Args) == 0 || os.Args[0] != supervisorName {
		return
	}
	var job Job
	if err := json.NewDecoder(os.Stdin).Decode(&job); err != nil {
		os.Exit(2)
	}
	// The signals stay caught until the exit, so that one cannot end this process before its children.
	signalled, _ := signal.NotifyContext(context.Background(), ending.Signals()...)
	ctx, stop := context.WithCancel(signalled)
	// The parent holds standard input open for as long as it lives and wants the job.
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	if err := json.NewEncoder(os.Stdout).Encode(supervise(job, ctx.Done())); err != nil {
		os.Exit(2)
	}
	os.Exit(0)
}

func supervise(job Job, stop <-chan struct{}) Result {
	var r Result
	r.Host, _ = os.Hostname()
	// Orphans come to us, so that their time is counted and none is left behind.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		r.Error = "becoming the reaper of the linker's children: " + err.Error()
		return r
	}
	r.Confined = job.Writable != nil && confine(append(job.Writable, job.Temp))
	var limit <-chan time.Time
	if job.Timeout > 0 {
		limit = time.After(job.Timeout)
	}
	tools, err := newPoller(job.Watch)
	if err != nil {
		r.Error = err.Error()
		return r
	}
	output, meter := &headAndTail{}, newWaitMeter()
	for _, c := range job.Commands {
		if err := r.run(job, c, output, func() *watcher { return watch(meter, tools, stop, limit) }); err != nil {
			r.Error = err.Error()
		}
		if !r.OK() {
			break
		}
	}
	r.Output = output.String()
	var usage unix.Rusage
	if unix.Getrusage(unix.RUSAGE_CHILDREN, &usage) == nil {
		r.CPUSeconds = time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
		r.PeakBytes = max(r.PeakBytes, usage.Maxrss*1024)
		r.WaitedSeconds = meter.waited(r.Seconds, r.CPUSeconds)
	}
	tools.report(job.Watch, &r)
	return r
}

func (r *Result) run(job Job, c link.Command, output io.Writer, startWatching func() *watcher) error {
	program, err := c.Program()
	if err != nil {
		return err
	}
	// A pipe of our own, because exec.Cmd would wait for mold's child to close its one.
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	cmd := &exec.Cmd{
		Path: program, Args: c.Args, Dir: c.Dir, Env: environment(job, c), Stdout: writer, Stderr: writer,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	}
	if job.Stdout != "" {
		out, err := os.Create(string(job.Stdout))
		if err != nil {
			return err
		}
		defer out.Close()
		cmd.Stdout = out
	}
	start := time.Now()
	if err := errors.Join(cmd.Start(), writer.Close()); err != nil {
		return err
	}
	drained := make(chan error, 1)
	go func() { drained <- job.Log.divert(output, reader) }()
	watcher := startWatching()
	err = cmd.Wait()
	r.Seconds += time.Since(start).Seconds()
	late := time.AfterFunc(lingering, killDescendants)
	if err != nil {
		killDescendants()
	}
	reapAll()
	late.Stop()
	watcher.finish(r)
	if err := <-drained; err != nil {
		fmt.Fprintln(output, err)
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		r.Signal = int(status.Signal())
		fmt.Fprintf(output, "%s ended with signal %d (%v)\n", c.Args[0], r.Signal, status.Signal())
	}
	r.Exit = cmd.ProcessState.ExitCode()
	return nil
}

func environment(job Job, c link.Command) []string {
	// A cache must not answer a trial, and the tools' messages are matched in English.
	env := append(os.Environ(), "PWD="+c.Dir, "CCACHE_DISABLE=1", "SCCACHE_RECACHE=1", "LC_ALL=C")
	if job.Temp != "" {
		env = append(env, "TMPDIR="+string(job.Temp))
	}
	return append(env, c.Env...)
}

func reapAll() {
	for {
		if _, err := unix.Wait4(-1, nil, 0, nil); err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
