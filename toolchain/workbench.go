package toolchain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/recipe"
	"github.com/linkbisect/linkbisect/toolchain/slurm"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Options say where and how trials run.
type Options struct {
	// Scratch is an existing folder for the trials' files.
	Scratch string
	// Keep is a folder for the objects that one phase makes for the next, where the build has not
	// made them. It must outlive the Workbench for a run to resume.
	Keep string
	// Executor runs the links. Pool{} runs them on this machine.
	Executor proc.Executor
	// Leftovers holds the jobs of earlier starts.
	Leftovers slurm.Leftovers
	// Timeout, if positive, ends any link that takes longer.
	Timeout time.Duration
	// Deadline, unless zero, ends any link as OutOfTime. A survey's ends sooner, which leaves time for subsets.
	Deadline time.Time
	// Passes, if set, makes the survey link again under lld, to time the passes that its own linker does not report.
	Passes bool
	// Varies, if set, keeps the real link's output in Scratch, so that trials of its Variants can be checked.
	Varies bool
	// Probes, if not nil, are those of an earlier Workbench; then Open runs nothing.
	Probes []survey.Probe
}

// A Workbench is a link whose inputs have been read. For each of its Phases, call Survey and then Pin. Trials
// may run meanwhile, and in several batches at once.
type Workbench struct {
	Link *link.Link
	// Probes has one entry for each of the link's commands.
	Probes []survey.Probe
	// Digest changes when a byte of the commands, the tools' versions or the inputs does.
	Digest string

	options   Options
	inventory *inventory.Inventory
	scripts   recipe.Reader
	stages    []*openStage
	folders   atomic.Int64
	guard     *guard
	// nextCheck is the earliest time at which a link that worked has the inputs checked for changes again.
	nextCheck atomic.Int64
	// reading is held by what reads further inputs or changes a stage, and shared by what stages or checks a link.
	reading sync.RWMutex
}

// Open probes the tools and reads every input.
func Open(ctx context.Context, l *link.Link, options Options) (*Workbench, error) {
	w := &Workbench{Link: l, Probes: options.Probes, options: options, inventory: inventory.New()}
	w.guard = newGuard(l.Tree, l.Commands())
	w.inventory.Missing = "Build it first, or give the folder in which the command runs with -C."
	if l.Build != "" {
		w.inventory.Missing = "Build it first: " + l.Build
	}
	if w.Probes == nil {
		for _, s := range l.Stages() {
			for _, c := range s.Commands {
				p, err := Probe(ctx, s, c, options.Scratch)
				if err != nil {
					return nil, err
				}
				w.Probes = append(w.Probes, p)
			}
		}
	}
	if probes, commands := len(w.Probes), len(l.Commands()); probes != commands {
		return nil, fmt.Errorf("the survey describes %d commands, and the link has %d", probes, commands)
	}
	if err := w.openStages(); err != nil {
		return nil, err
	}
	w.Digest = w.digest(l.ForSaving())
	return w, nil
}

// HasDigest reports whether a saved digest is this link's. A run that saved its macros' values has them in its digest.
func (w *Workbench) HasDigest(saved string) bool {
	return saved == w.Digest || saved == w.digest(w.Link)
}

func (w *Workbench) digest(l *link.Link) string {
	hash := xxhash.New()
	for i, c := range l.Commands() {
		p := w.Probes[i]
		fmt.Fprintf(hash, "%q %q %s %s %q\n", link.Redact(c.Args...), c.Dir, p.Linker, p.Version, p.Archs)
		// Scripts and lists change a link as much as its objects do.
		for _, path := range w.scripts.Paths(c) {
			w.inventory.Watch(path)
		}
	}
	return fmt.Sprintf("%016x%016x", hash.Sum64(), w.inventory.Digest())
}

// Probe finds the linker that one command of a stage runs, if that command may be run.
func Probe(ctx context.Context, s link.Stage, c link.Command, temp string) (none survey.Probe, _ error) {
	// A saved capture is a file like any other: only linkers are run from it.
	if !cmdline.Classify(c).IsLink() {
		cause := "this is not a link command: " + fault.Excerpt(quote.Command(c.Args...))
		return none, fault.Input("", cause, "Capture the link again.")
	}
	if _, err := os.Stat(c.Dir); err != nil {
		cause := "the link runs in " + c.Dir + ", which does not exist"
		return none, fault.Input("", cause, "Run where the build is, or give its folder with -C.")
	}
	if _, err := c.Program(); err != nil {
		cause := "the link needs " + c.Args[0] + ", which is not installed or not on PATH"
		return none, fault.Tool(cause, "", "Install it, or run in the environment of the build.")
	}
	return backend.Probe(ctx, s, c, temp)
}

// Changed returns a file that a survey's linker opened and that is no longer the same, or "".
// Digest covers only what the commands name.
func (w *Workbench) Changed(o *survey.Observation) string {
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

// folder makes a new folder under Scratch.
func (w *Workbench) folder() (string, error) {
	dir := filepath.Join(w.options.Scratch, strconv.FormatInt(w.folders.Add(1), 10))
	return dir, os.MkdirAll(dir, 0o755)
}

func (w *Workbench) job(staged stage.Staged, dir string) proc.Job {
	writable := append([]text.Path{text.Path(w.options.Scratch)}, w.guard.writable...)
	return proc.Job{
		Commands: staged.Commands, Temp: text.Path(dir), Stdout: text.Path(staged.Stdout), Log: staged.Log,
		Watch: staged.Watch, Timeout: w.options.Timeout, Writable: writable, UnknownWriter: w.guard.unknownWriter,
		Threads: w.threads(staged.Commands),
	}
}

// threads is the most that some commands start on this machine.
func (w *Workbench) threads(commands []link.Command) (threads int) {
	var linker string
	if len(w.Probes) > 0 {
		linker = w.Probes[len(w.Probes)-1].Linker
	}
	for _, c := range commands {
		threads = max(threads, cmdline.Parse(c).Threads(linker, runtime.NumCPU()))
	}
	return threads
}

// job is for a link of a surveyed phase.
func (p *Phase) job(staged stage.Staged, dir string) proc.Job {
	job := p.workbench.job(staged, dir)
	job.Deadline = p.workbench.options.Deadline
	// Nothing tells how long a link may take while the real one has not ended.
	if p.Observation.Failure == bisect.OutOfTime {
		return job
	}
	return limited(job, p.Observation.Seconds+p.Observation.Uncounted)
}

// workers is how many links of so many cores can run at once, or 0 where batches must not overlap.
func (w *Workbench) workers(cores int) int {
	if pool, isLocal := w.options.Executor.(Pool); isLocal {
		return pool.Workers(cores)
	}
	return 0
}

// A stagedRun is one link's commands, with the folder that holds its files.
type stagedRun struct {
	stage.Staged
	dir string
}
