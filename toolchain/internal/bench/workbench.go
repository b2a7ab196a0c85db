// Package bench opens a link for measuring: it surveys each phase, and runs the trials
// that an experiment asks for.
package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/device"
	"github.com/linkbisect/linkbisect/toolchain/internal/host"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
	"github.com/linkbisect/linkbisect/toolchain/internal/proc"
	"github.com/linkbisect/linkbisect/toolchain/internal/slurm"
)

// Options say where and how trials run.
type Options struct {
	// Scratch is an existing folder for the trials' files.
	Scratch string
	// Keep is a folder for device-link objects that the host link needs and the build has
	// not made. It must outlive the Workbench for a run to resume.
	Keep     string
	Executor proc.Executor
	// Leftovers holds the jobs of earlier starts.
	Leftovers slurm.Leftovers
	// Timeout, if positive, ends any link that takes longer.
	Timeout time.Duration
	// Probes, if not nil, are those of an earlier Workbench; then Open runs nothing.
	Probes []phase.Probe
}

// A Workbench is a link whose inputs have been read.
type Workbench struct {
	Link *link.Link
	// Probes has one entry for each of the link's commands.
	Probes []phase.Probe
	// Digest changes when a byte of the commands, the tools' versions or the inputs does.
	Digest string

	options   Options
	inventory *inventory.Inventory
	device    *device.Link
	// pending maps each device-link output that does not exist to its place under Keep.
	pending map[string]string
	folders int
	guard   *guard
	// nextLook is the earliest time at which a link that worked has the inputs looked at again.
	nextLook time.Time
}

// Open probes the tools and reads every input.
func Open(ctx context.Context, l *link.Link, options Options) (*Workbench, error) {
	w := &Workbench{Link: l, Probes: options.Probes, options: options, inventory: inventory.New(), pending: map[string]string{}}
	w.guard = newGuard(l)
	w.inventory.Missing = "Build it first, or give the folder in which the command runs with -C."
	if l.Build != "" {
		w.inventory.Missing = "Build it first: " + l.Build
	}
	if w.Probes == nil {
		if err := w.probe(ctx); err != nil {
			return nil, err
		}
	}
	if len(w.Probes) != len(l.Commands()) {
		return nil, fmt.Errorf("the survey describes %d commands, and the link has %d", len(w.Probes), len(l.Commands()))
	}
	var err error
	if w.device, err = device.Open(l.Device, w.Probes, w.inventory, l.Targets); err != nil {
		return nil, err
	}
	var pending []string
	for i, c := range l.Device {
		output := cmdline.Parse(c).Output()
		if _, err := os.Stat(output); err != nil && l.Host != nil && slices.Contains(cmdline.Parse(*l.Host).Inputs(), output) {
			w.pending[output], pending = filepath.Join(options.Keep, "device-link-"+strconv.Itoa(i)+".o"), append(pending, output)
		}
	}
	if l.Host != nil {
		if _, err := host.Open(*l.Host, w.Probes[len(l.Device)], w.inventory, l.Targets, pending); err != nil {
			return nil, err
		}
	}
	w.Digest = w.digest()
	return w, nil
}

func (w *Workbench) digest() string {
	hash := xxhash.New()
	for i, c := range w.Link.Redacted().Commands() {
		fmt.Fprintf(hash, "%q %q %s %s %q\n", c.Args, c.Dir, w.Probes[i].Linker, w.Probes[i].Version, w.Probes[i].Archs)
		// Scripts and lists change a link as much as its objects do.
		for path, binary := range directivePaths(c) {
			if _, ok := readDirective(path, binary); ok {
				w.inventory.Watch(path)
			}
		}
	}
	return fmt.Sprintf("%016x%016x", hash.Sum64(), w.inventory.Digest())
}

func (w *Workbench) probe(ctx context.Context) error {
	for i, c := range w.Link.Commands() {
		// A saved capture is a file like any other: only linkers are run from it.
		if !cmdline.Classify(c).IsLink() {
			return fault.Input("", "this is not a link command: "+fault.Excerpt(quote.Command(c.Args...)), "Capture the link again.")
		}
		if _, err := os.Stat(c.Dir); err != nil {
			return fault.Input("", "the link runs in "+c.Dir+", which does not exist", "Run where the build is, or give its folder with -C.")
		}
		if _, err := c.Program(); err != nil {
			return fault.Tool("the link needs "+c.Args[0]+", which is not installed or not on PATH", "", "Install it, or run in the environment of the build.")
		}
		probe := host.Probe
		if i < len(w.Link.Device) {
			probe = device.Probe
		}
		p, err := probe(ctx, c, w.options.Scratch)
		if err != nil {
			return err
		}
		w.Probes = append(w.Probes, p)
	}
	return nil
}

// Changed returns a file that a survey's linker opened and that is no longer the same, or "".
// Digest covers only what the commands name.
func (w *Workbench) Changed(o *phase.Observation) string {
	if o.Opened == nil {
		return ""
	}
	for _, f := range o.Opened.Files {
		if w.inventory.Hash(string(f.Path)) != f.Hash {
			return string(f.Path)
		}
	}
	return ""
}

// Phases names the link's phases in the order in which they run and must be surveyed.
func (w *Workbench) Phases() []string {
	var names []string
	if len(w.Link.Device) > 0 {
		names = append(names, phase.Device)
	}
	if w.Link.Host != nil {
		names = append(names, phase.Host)
	}
	return names
}

// commandsOf returns a phase's commands as the build has them.
func (w *Workbench) commandsOf(name string) []link.Command {
	if name == phase.Host {
		return []link.Command{*w.Link.Host}
	}
	return w.Link.Device
}

// hostCommand is the host link, reading the device-link objects that the survey made where
// the build has none.
func (w *Workbench) hostCommand() link.Command {
	args := slices.Clone(w.Link.Host.Args)
	for i, a := range args {
		if kept, ok := w.pending[w.Link.Host.Abs(a)]; ok {
			args[i] = kept
		}
	}
	return w.Link.Host.With(args...)
}

func (w *Workbench) linker(name string) (phase.Linker, error) {
	if name == phase.Device {
		return w.device, nil
	}
	// Its device-link objects may have been made since Open.
	return host.Open(w.hostCommand(), w.Probes[len(w.Link.Device)], w.inventory, w.Link.Targets, nil)
}

// folder makes a new folder under Scratch.
func (w *Workbench) folder() (string, error) {
	w.folders++
	dir := filepath.Join(w.options.Scratch, strconv.Itoa(w.folders))
	return dir, os.MkdirAll(dir, 0o755)
}

func (w *Workbench) job(staged phase.Staged, dir string) proc.Job {
	writable := append([]text.Path{text.Path(w.options.Scratch)}, w.guard.writable...)
	return proc.Job{Commands: staged.Commands, Temp: text.Path(dir), Stdout: text.Path(staged.Stdout), Timeout: w.options.Timeout, Writable: writable}
}

// runAlone runs one task with nothing beside it.
func (w *Workbench) runAlone(ctx context.Context, task proc.Task) (result proc.Result, err error) {
	task.Alone = true
	err = w.options.Executor.Run(ctx, []proc.Task{task}, func(_ int, r proc.Result) error { result = r; return nil })
	return result, err
}

// unchanged gives an error once an input has been written.
func (w *Workbench) unchanged() error {
	if path := w.inventory.Changed(); path != "" {
		return fault.Input("", path+" changed while it was being measured", "Let the build finish, then run again: a run on other inputs starts afresh, and this one is kept.")
	}
	return nil
}

// measure gives an error for a result that says nothing of the link itself.
func (w *Workbench) measure(r proc.Result, staged phase.Staged) (bisect.Measurement, error) {
	m := phase.Measure(r)
	w.guard.lapsed = w.guard.lapsed || !r.Confined
	if began := time.Now(); m.Failure != "" || began.After(w.nextLook) {
		if err := w.unchanged(); err != nil {
			return m, err
		}
		// Among tens of thousands of files a look takes longer than a trial, so it is made less often.
		const manyFiles, pauseFactor = 10_000, 50
		if w.inventory.Files() > manyFiles {
			w.nextLook = time.Now().Add(pauseFactor * time.Since(began))
		}
	}
	if m.Failure != "" {
		// A linker that maps its output dies of a bus error instead of saying so.
		if phase.DiskFull(r.Words) || full(w.options.Scratch) {
			return m, fault.Tool("the disk that holds "+w.options.Scratch+" is full", m.Words, "Free some space or choose another folder with --scratch, then run the same command to resume.")
		}
		if denied := deniedWrite(r, staged.Commands); denied != nil {
			m.Words = denied.Error()
		}
		return m, nil
	}
	for _, output := range staged.Outputs {
		if info, err := os.Stat(output); err == nil {
			m.OutputBytes += info.Size()
		}
	}
	return m, nil
}

func full(dir string) bool {
	const leastFree = 64 << 10
	var disk unix.Statfs_t
	return unix.Statfs(dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < leastFree
}
