package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/testenv"
)

// A project is six tiny libraries and a linker, spy-gcc, that runs gcc. It writes down each link
// that it has finished, and first runs the shell code in the file "hook", where a test plants
// what it needs. Its run, and every scratch folder, lie beside its tree.
type project struct {
	t                       *testing.T
	top, tree, out, scratch string
}

const (
	projectLink = "../spy-gcc main.o liba.a libb.a libc1.a libd.a libe.a libslow.a -o app"
	// slowHook makes one library cost many times the rest, so that a small budget covers every
	// library even where the machine is busy.
	slowHook = `case "$*" in *libslow.a*) sleep 0.6 ;; esac`
)

const spyGCC = `#!/bin/sh
top=${0%/*}
case "$*" in *"--version "*|*-print-*) exec gcc "$@" ;; esac
. "$top/hook"
gcc "$@" || exit
printf "%s\n" "$*" >>"$top/finished"
`

const projectBuild = `mkdir scratch; : >finished; cd build; gcc -c main.c
	for n in a b c1 d e slow; do
		echo "int $n(void) { return 1; }" | gcc -c -xc - -o $n.o
		ar rcs lib$n.a $n.o
	done`

func newProject(t *testing.T, hook string) *project {
	t.Helper()
	testenv.Need(t, "gcc")
	const main = `int a(void), b(void), c1(void), d(void), e(void), slow(void);
		int main(void) { return a() + b() + c1() + d() + e() + slow(); }`
	top := suite.Built(t, map[string]string{"spy-gcc": spyGCC, "build/main.c": main}, projectBuild)
	p := &project{t, top, filepath.Join(top, "build"), filepath.Join(top, "run"), filepath.Join(top, "scratch")}
	p.write("link.txt", projectLink)
	p.write("hook", hook)
	return p
}

func (p *project) write(name, text string) {
	p.t.Helper()
	path := filepath.Join(p.top, name)
	err := errors.Join(os.WriteFile(path+".new", []byte(text+"\n"), 0o755), os.Rename(path+".new", path))
	if err != nil {
		p.t.Fatal(err)
	}
}

// read is empty for a file that does not exist yet.
func (p *project) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.top, name))
	return string(data)
}

// trials is the whole lines of the run's trials.
func (p *project) trials() string {
	text := p.read("run/trials.jsonl")
	return text[:strings.LastIndexByte(text, '\n')+1]
}

func (p *project) records() (records []rundir.Record) {
	p.t.Helper()
	for line := range strings.Lines(p.trials()) {
		records = append(records, rundir.Record{})
		unmarshal(p.t, []byte(line), &records[len(records)-1])
	}
	return records
}

func lines(text string) int { return strings.Count(text, "\n") }

// runArgs is the command that runs on the project.
func (p *project) runArgs(more ...string) []string {
	args := []string{"linkbisect", "run", "link.txt", "-C", p.tree, "--format=json"}
	return slices.Concat(args, []string{"--out", p.out, "--scratch", p.scratch}, more)
}

// grant lets the spy and its hooks keep their notes beside the tree.
func (p *project) grant() string { return "LINKBISECT_WRITABLE=" + p.top }

// A process is a command that runs in the background.
type process struct {
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	ended          chan struct{}
}

func (p *project) start(args ...string) *process {
	p.t.Helper()
	c := &process{cmd: exec.Command(args[0], args[1:]...), ended: make(chan struct{})}
	c.cmd.Dir, c.cmd.Stdout, c.cmd.Stderr = p.top, &c.stdout, &c.stderr
	c.cmd.Env = append(os.Environ(), p.grant())
	if err := c.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	go func() { _ = c.cmd.Wait(); close(c.ended) }()
	p.t.Cleanup(func() { c.stop(syscall.SIGINT) })
	return c
}

func (c *process) wait() (status int) {
	<-c.ended
	return c.cmd.ProcessState.ExitCode()
}

func (c *process) stop(signal syscall.Signal) (status int) {
	_ = c.cmd.Process.Signal(signal) // it may have ended by itself
	return c.wait()
}

// expect runs a command, and checks its exit status and that its messages say each thing.
func (p *project) expect(status int, args []string, saying ...string) *process {
	p.t.Helper()
	return p.finish(p.start(args...), status, saying...)
}

func (p *project) finish(c *process, status int, saying ...string) *process {
	p.t.Helper()
	if got := c.wait(); got != status {
		p.t.Fatalf("%v: exit status %d, want %d\n%s", c.cmd.Args, got, status, &c.stderr)
	}
	for _, words := range saying {
		if !strings.Contains(c.stderr.String(), words) {
			p.t.Errorf("%v does not say %q:\n%s", c.cmd.Args, words, &c.stderr)
		}
	}
	return c
}

// until waits for something that must happen. Its patience only keeps a failure from hanging.
func until(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for end := time.Now().Add(3 * time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// hold is a hook for the links that match a pattern: they make the file "held", with their
// node's name in it, and wait until there is a file "go".
func hold(pattern string) string {
	const wait = `echo "$SLURMD_NODENAME" >"$top/held"; until [ -e "$top/go" ]; do sleep 0.05; done`
	return `case "$*" in ` + pattern + `) ` + wait + ` ;; esac; `
}

func (p *project) untilHeld(c *process) (node string) {
	p.t.Helper()
	until(p.t, "a link is held", func() bool {
		select {
		case <-c.ended:
			p.t.Fatalf("%v ended before a link was held:\n%s", c.cmd.Args, &c.stderr)
		default:
		}
		return p.read("held") != ""
	})
	return strings.TrimSpace(p.read("held"))
}

// expectTidy checks that no process works in the project any more, and no scratch file is left.
func (p *project) expectTidy() {
	p.t.Helper()
	p.untilIdle()
	left := testenv.Sh(p.t, p.top, "find . -path './scratch/*' -o -name '*linkbisect-s*' -o -name '*partial'")
	if left != "" {
		p.t.Errorf("scratch files were left:\n%s", left)
	}
}

func (p *project) untilIdle() {
	p.t.Helper()
	until(p.t, "every child process has ended", func() bool {
		entries, err := os.ReadDir("/proc")
		if err != nil {
			p.t.Fatal(err)
		}
		for _, entry := range entries {
			if dir, err := os.Readlink("/proc/" + entry.Name() + "/cwd"); err == nil && strings.HasPrefix(dir, p.top) {
				return false
			}
		}
		return true
	})
}
