package rebuild

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/output"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// Self runs a command of this program on a file with some content, and returns what it prints. Only a process inside
// the view sees its files.
func (v *View) Self(ctx context.Context, command string, content []byte) ([]byte, error) {
	self, err := os.Executable()
	file := filepath.Join(v.scratch, "request")
	if err := cmp.Or(err, replaceFile(file, string(content))); err != nil {
		return nil, err
	}
	return v.Output(ctx, self, command, file)
}

// ErrTooSlow says that a link was ended at its limit.
var ErrTooSlow = errors.New("the link is far slower")

// A Relink is one phase's commands, to be timed with their outputs in scratch.
type Relink struct {
	Commands []link.Command
	// Limit is 0 for none.
	Limit time.Duration
	// Keeps moves the outputs into the view afterwards. They are dated back, so that the build makes them again.
	Keeps bool
}

var cacheOptions = []string{"-thinlto-cache-dir", "-plugin-opt=cache-dir"}

// HasCache reports whether the first Relink of a link may only fill a cache.
func HasCache(c link.Command) bool { return cmdline.Parse(c).Has(cacheOptions...) }

// Relink times commands whose inputs the view has built.
func (v *View) Relink(ctx context.Context, r Relink) (m bisect.Measurement, err error) {
	dir := filepath.Join(v.scratch, "relink")
	defer os.RemoveAll(dir)
	var staged stage.Staged
	var moves []link.Command
	for i, c := range r.Commands {
		line, out := cmdline.Parse(c), filepath.Join(dir, strconv.Itoa(i))
		name := filepath.Base(line.Output())
		for i, item := range line.Items {
			// Other side outputs go with each link. All views can share a cache, whose keys are hashes.
			if slices.Contains(cacheOptions, item.Name) {
				line.Items[i] = item.With(filepath.Join(v.scratch, "thinlto-cache"))
				line.Items[i].Role = cmdline.Flag
			}
		}
		if err := staged.Add(line, line.Items, out, name, out+".rsp"); err != nil {
			return m, err
		}
		moves = append(moves,
			link.Command{Args: []string{"mv", "-f", filepath.Join(out, name), line.Output()}, Dir: c.Dir},
			link.Command{Args: []string{"touch", "-d", "@1", line.Output()}, Dir: c.Dir})
	}
	job := v.job(staged.Commands...)
	job.Timeout = r.Limit
	m, err = v.measure(ctx, job, "it does not link")
	if info, missing := os.Stat(staged.Outputs[len(staged.Outputs)-1]); missing == nil {
		m.OutputBytes = info.Size()
	}
	if err == nil && r.Keeps {
		_, err = v.measure(ctx, v.job(moves...), "its output cannot be kept")
	}
	return m, err
}

// measure times a job. step is that of the Failure which it gives if the job does not succeed.
func (v *View) measure(ctx context.Context, job proc.Job, step string) (bisect.Measurement, error) {
	r, err := v.Run(ctx, job)
	if err == nil && r.TimedOut {
		err = ErrTooSlow
	} else if err == nil && !r.OK() {
		err = &Failure{step, link.RedactOutput(r.Output)}
	}
	return bisect.Measurement{
		Seconds: r.Seconds, WaitedSeconds: r.WaitedSeconds, CPUSeconds: r.CPUSeconds, PeakBytes: r.PeakBytes,
	}, err
}

// OutputOf is the path of what a command links.
func OutputOf(c link.Command) string { return cmdline.Parse(c).Output() }

// inputOf is the path of the file that an item names, or "".
func inputOf(line *cmdline.Line, item cmdline.Item) string {
	switch item.Role {
	case cmdline.Search:
		return cmdline.Find(item, line.Command, line.Values("-L", "-library-path"))
	case cmdline.Path:
		return line.Command.Abs(item.Value)
	default:
		return ""
	}
}

// InputsOf lists the files that a link command names, but for those in the system's folders.
func InputsOf(c link.Command) []string {
	line := cmdline.Parse(c)
	paths := lists.Map(line.Items, func(item cmdline.Item) string { return inputOf(line, item) })
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// Facts reads outputs that the view has built, in the order in which they are loaded.
func (v *View) Facts(ctx context.Context, paths ...string) (*output.Facts, error) {
	var copies []string
	for i, path := range paths {
		copied := filepath.Join(v.scratch, "output-"+strconv.Itoa(i))
		defer os.Remove(copied)
		if _, err := v.Output(ctx, "cp", "--reflink=auto", path, copied); err != nil {
			return nil, err
		}
		copies = append(copies, copied)
	}
	return output.Read(copies...)
}

// Shell runs a command of the user's in the view's build folder. It is not kept from writing elsewhere.
func (v *View) Shell(ctx context.Context, command string) (bisect.Measurement, error) {
	if err := v.system.beforeShell(ctx, v); err != nil {
		return bisect.Measurement{}, err
	}
	job := proc.Job{Commands: []link.Command{{Args: []string{"/bin/sh", "-c", command}, Dir: v.build}}}
	return v.measure(ctx, job, "your command fails")
}
