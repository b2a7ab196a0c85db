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
	"sync"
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

// A supervisor runs one job, and gathers its result.
type supervisor struct {
	Result
	job     Job
	printed headAndTail
	meter   *waitMeter
	tools   *poller
	stop    <-chan struct{}
	// limit is nil for a job with no timeout, and deadline and allowed for one with no budget.
	limit, deadline, allowed <-chan time.Time
}

func supervise(job Job, stop <-chan struct{}) Result {
	s := supervisor{job: job, stop: stop}
	s.Host, _ = os.Hostname()
	if err := s.runJob(); err != nil {
		s.Error = err.Error()
	}
	return s.Result
}

func (s *supervisor) runJob() (err error) {
	// Orphans come to us, so that their time is counted and none is left behind.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("becoming the reaper of the linker's children: %w", err)
	}
	if s.Confined, err = confine(s.job); err != nil {
		return err
	}
	if s.job.Timeout > 0 {
		s.limit = time.After(s.job.Timeout)
	}
	if !s.job.Deadline.IsZero() {
		s.deadline = time.After(time.Until(s.job.Deadline))
	}
	if s.job.Allowed > 0 {
		s.allowed = time.After(s.job.Allowed)
	}
	if s.tools, err = newPoller(s.job.Watch); err != nil {
		return err
	}
	s.meter = newWaitMeter()
	for _, c := range s.job.Commands {
		if err = s.run(c); err != nil || !s.OK() {
			break
		}
	}
	s.Output = s.printed.String()
	var usage unix.Rusage
	if unix.Getrusage(unix.RUSAGE_CHILDREN, &usage) == nil {
		s.CPUSeconds = time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
		s.PeakBytes = max(s.PeakBytes, usage.Maxrss*1024)
		s.WaitedSeconds = s.meter.waited(s.Seconds, s.CPUSeconds)
	}
	s.tools.report(s.job.Watch, &s.Result)
	return err
}

func (s *supervisor) run(c link.Command) error {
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
		Path: program, Args: c.Args, Dir: c.Dir, Env: environment(s.job, c), Stdout: writer, Stderr: writer,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	}
	if s.job.Stdout != "" {
		out, err := os.Create(string(s.job.Stdout))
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
	drained, ended := make(chan error, 1), make(chan struct{})
	go func() { drained <- s.job.Log.divert(&s.printed, reader) }()
	var watching sync.WaitGroup
	watching.Go(func() { s.watch(ended) })
	err = cmd.Wait()
	s.Seconds += time.Since(start).Seconds()
	late := time.AfterFunc(lingering, killDescendants)
	if err != nil {
		killDescendants()
	}
	reapAll()
	late.Stop()
	close(ended)
	watching.Wait()
	if err := <-drained; err != nil {
		fmt.Fprintln(&s.printed, err)
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		s.Signal = int(status.Signal())
		fmt.Fprintf(&s.printed, "%s ended with signal %d (%v)\n", c.Args[0], s.Signal, status.Signal())
	}
	s.Exit = cmd.ProcessState.ExitCode()
	return nil
}

// environment is the command's own, but for the cache, the temporary folder and the language of messages.
func environment(job Job, c link.Command) []string {
	// A cache must not answer a trial.
	env := append(os.Environ(), "PWD="+c.Dir, "CCACHE_DISABLE=1", "SCCACHE_RECACHE=1")
	if job.Temp != "" {
		env = append(env, "TMPDIR="+string(job.Temp))
	}
	env = append(env, c.Env...)
	// How fast a linker matches patterns depends on these two. LC_ALL would overrule LC_MESSAGES.
	if all := c.Getenv("LC_ALL"); all != "" {
		env = append(env, "LC_CTYPE="+all, "LC_COLLATE="+all)
	}
	return append(env, "LC_ALL=", "LC_MESSAGES=C", "LC_NUMERIC=C")
}

func reapAll() {
	for {
		if _, err := unix.Wait4(-1, nil, 0, nil); err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
