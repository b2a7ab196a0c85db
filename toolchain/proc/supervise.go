package proc

import (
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
	stop := make(chan struct{})
	var once sync.Once
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, ending.Signals()...)
	go func() { <-signals; once.Do(func() { close(stop) }) }()
	// The parent holds standard input open for as long as it lives and wants the job.
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); once.Do(func() { close(stop) }) }()
	if err := json.NewEncoder(os.Stdout).Encode(supervise(job, stop)); err != nil {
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
	tools, err := newLookout(job.Watch)
	if err != nil {
		r.Error = err.Error()
		return r
	}
	words, meter := &headAndTail{}, newWaitMeter()
	for _, c := range job.Commands {
		if err := r.run(job, c, words, func() *watcher { return watch(meter, tools, stop, limit) }); err != nil {
			r.Error = err.Error()
		}
		if !r.OK() {
			break
		}
	}
	r.Output = words.String()
	var usage unix.Rusage
	if unix.Getrusage(unix.RUSAGE_CHILDREN, &usage) == nil {
		r.CPUSeconds = time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
		r.PeakBytes = max(r.PeakBytes, usage.Maxrss*1024)
		r.WaitedSeconds = meter.waited(r.Seconds, r.CPUSeconds)
	}
	tools.report(job.Watch, &r)
	return r
}

func (r *Result) run(job Job, c link.Command, words io.Writer, startWatching func() *watcher) error {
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
	err = errors.Join(cmd.Start(), writer.Close())
	if err != nil {
		return err
	}
	drained := make(chan error, 1)
	go func() { drained <- job.Log.divert(words, reader) }()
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
		fmt.Fprintln(words, err)
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		r.Signal = int(status.Signal())
		fmt.Fprintf(words, "%s ended with signal %d (%v)\n", c.Args[0], r.Signal, status.Signal())
	}
	r.Exit = cmd.ProcessState.ExitCode()
	return nil
}

func environment(job Job, c link.Command) []string {
	// A cache must not answer a trial, and the tools' words are matched in English.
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

// headAndTail keeps both ends of an output of any length.
type headAndTail struct {
	head, tail []byte
	dropped    int
}

const keptBytes = 128 << 10

func (h *headAndTail) Write(p []byte) (int, error) {
	n := min(len(p), keptBytes-len(h.head))
	h.head, h.tail = append(h.head, p[:n]...), append(h.tail, p[n:]...)
	if over := len(h.tail) - keptBytes; over > keptBytes {
		h.tail, h.dropped = h.tail[:copy(h.tail, h.tail[over:])], h.dropped+over
	}
	return len(p), nil
}

func (h *headAndTail) String() string {
	if h.dropped > 0 {
		return fmt.Sprintf("%s\n(%d bytes left out)\n%s", h.head, h.dropped, h.tail)
	}
	return string(h.head) + string(h.tail)
}
