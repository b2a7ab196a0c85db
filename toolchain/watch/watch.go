// Package watch records the steps of any build as it runs.
//
// It traces the build with ptrace, but stops a process only when it forks or starts a
// program, never at its system calls, and it does not follow a compiler's own children.
// A process is stopped while its command is read, so response files are still there.
package watch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

const traceChildren = unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE |
	unix.PTRACE_O_TRACEEXEC

const useALog = "Save a verbose log instead ('make VERBOSE=1 >build.log', 'ninja -v'), or give the build folder."

// Run runs a build in dir, with its output on out, and returns its steps and exit status.
func Run(args []string, dir string, out *os.File) (*link.Build, int, error) {
	switch name := filepath.Base(args[0]); {
	case strings.HasPrefix(name, "bazel"):
		const remedy = "Give the label instead: linkbisect run //package:target. " +
			"For 'phases', build with --profile=FILE and give that file."
		return nil, 0, fault.Input("", "Bazel builds in a server process, which cannot be watched", remedy)
	case slices.Contains([]string{"buck", "buck2", "gradle", "gradlew", "docker", "podman"}, name):
		const remedy = "Watch the build from inside it, or save a log that shows whole commands and give that."
		return nil, 0, fault.Input("", name+" does its work in a daemon, which cannot be watched", remedy)
	}
	t := &tracer{processes: map[int]*process{}, build: &link.Build{Format: link.Format, Steps: []link.Step{}}}
	done := make(chan error)
	go func() {
		// The thread is the tracer. It ends with this goroutine, which lets go of any daemon
		// that the build has left running.
		runtime.LockOSThread()
		done <- t.run(args, dir, out)
	}()
	err := <-done
	return t.build, t.exit, err
}

type tracer struct {
	build     *link.Build
	began     time.Time
	processes map[int]*process
	exit      int
}

type process struct {
	step *link.Step
	// started says that the stop with which a new process begins has been seen.
	started bool
	// parent marks a process that only runs others, such as make or a shell.
	parent bool
	// command is the program that it last started, and above the process that made it.
	command link.Command
	above   *process
}

func (t *tracer) run(args []string, dir string, out *os.File) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, os.Stdin, out, out
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	t.began = time.Now()
	if err := cmd.Start(); errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.ENOSYS) {
		const cause = "tracing is forbidden here: " +
			"a container's seccomp profile, kernel.yama.ptrace_scope, or another tracer"
		return fault.Tool(cause, err.Error(), useALog)
	} else if err != nil {
		return fault.Input("", "the build cannot be started: "+err.Error(), "Check the command after --.")
	}
	root := cmd.Process.Pid
	for {
		var status unix.WaitStatus
		var usage unix.Rusage
		pid, err := unix.Wait4(-1, &status, unix.WALL|unix.WNOTHREAD, &usage)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return fmt.Errorf("waiting for the build: %w", err)
		}
		if t.processes[pid] == nil {
			t.processes[pid] = &process{above: t.processes[proc.ParentOf(pid)]}
		}
		if status.Stopped() {
			t.resume(pid, status, pid == root)
			continue
		}
		t.ended(pid, usage.Maxrss<<10)
		if pid == root {
			t.exit = status.ExitStatus()
			if status.Signaled() {
				t.exit = 128 + int(status.Signal())
			}
			t.build.Seconds = time.Since(t.began).Seconds()
			return cmd.Process.Release()
		}
	}
}

// resume ignores ptrace's errors, which only say that the process has been killed meanwhile.
func (t *tracer) resume(pid int, status unix.WaitStatus, root bool) {
	p, signal := t.processes[pid], 0
	switch event := status.TrapCause(); {
	case !p.started && root:
		p.started = true
		_ = unix.PtraceSetOptions(pid, traceChildren)
		t.started(pid, p)
	case !p.started && status.StopSignal() == unix.SIGSTOP:
		p.started = true
	case event == unix.PTRACE_EVENT_EXEC:
		t.started(pid, p)
	case event > 0:
		p.parent = p.parent || event != unix.PTRACE_EVENT_CLONE
	default:
		signal = int(status.StopSignal())
	}
	_ = unix.PtraceCont(pid, signal)
}

func (t *tracer) started(pid int, p *process) {
	// A wrapper that became the compiler is still the same step.
	if p.step != nil && p.step.Kind != link.Other {
		return
	}
	folder := "/proc/" + strconv.Itoa(pid)
	args := readList(folder + "/cmdline")
	dir, err := os.Readlink(folder + "/cwd")
	if err != nil || len(args) == 0 {
		return
	}
	p.command = link.Command{Args: args, Dir: dir}
	step := cmdline.Describe(p.command, cmdline.FromDisk)
	if c := cmp.Or(step.Command, step.Compile); c != nil {
		c.Env = link.Needed(append(readList(folder+"/environ"), c.Env...))
	} else if step.Kind == link.Other {
		p.command.Env = link.Needed(readList(folder + "/environ"))
	}
	if p.claim(step) {
		p.step = nil
	} else {
		step.Start = time.Since(t.began).Seconds()
		p.step, p.parent = &step, false
	}
	// The children of a compiler or linker are part of its step, and are not traced.
	if step.Kind != link.Other {
		_ = unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACEEXEC)
	}
}

// claim gives a linker's step to the unknown program that ran it for the same output. That
// program has turned out to be a driver, and the linker's own command may name its temporary files.
func (p *process) claim(step link.Step) bool {
	if step.Kind != link.HostLink || cmdline.ProgramOf(*step.Command) != cmdline.Linker {
		return false
	}
	for above := p.above; above != nil; above = above.above {
		if above.step == nil || above.step.Kind != link.Other ||
			!cmdline.ShapedLikeLink(above.command, cmdline.FromDisk) {
			continue
		}
		steps := cmdline.Steps(above.command, cmdline.Context{Read: cmdline.FromDisk, Links: true})
		if len(steps) != 1 || steps[0].Kind != link.HostLink || steps[0].Output != step.Output {
			continue
		}
		// The kernel puts a script's interpreter before it. Any other launcher was only passing the link on.
		if launcher := steps[0].Launcher; launcher != "" && !cmdline.IsInterpreter(launcher) {
			continue
		}
		driver := steps[0]
		driver.Start, driver.Command.Env = above.step.Start, above.command.Env
		above.step = &driver
		return true
	}
	return false
}

func (t *tracer) ended(pid int, peakBytes int64) {
	if p := t.processes[pid]; p.step != nil && (!p.parent || p.step.Command != nil) {
		p.step.Seconds = time.Since(t.began).Seconds() - p.step.Start
		// mold leaves its work to a child for which nobody waits.
		if p.step.IsLink() && !slices.ContainsFunc(p.command.Args, namesMold) {
			p.step.PeakBytes = peakBytes
		}
		t.build.Steps = append(t.build.Steps, *p.step)
	}
	delete(t.processes, pid)
}

func namesMold(arg string) bool { return strings.HasSuffix(arg, "mold") }

func readList(path string) []string {
	data, err := os.ReadFile(path)
	if err != nil || len(data) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}
