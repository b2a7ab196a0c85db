// Package rebuild changes and builds a CMake project in private, and writes neither its sources nor its build.
//
// A View is one state of both. Where the kernel allows, it is a stack of overlays at the same paths, so that only what
// changes is built again. Otherwise it is a copy, which is moved into one place whenever something runs in it.
package rebuild

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A workspace is what all views of a project share.
type workspace struct {
	*Project
	scratch string
	// sources and build are where commands find them in every view.
	sources, build string
	// roots lists the folders that are overlaid. It is nil where views are copies.
	roots  []string
	views  int
	opened time.Time
	// inPlace is the copy that lies where commands find it.
	inPlace *View
}

// A View is one state of the sources and the build.
type View struct {
	*workspace
	parent *View
	// dir has its layers, or is its copy while that is not in place.
	dir string
}

// Open makes the first view, in which nothing has changed. scratch is an empty folder outside the project.
func Open(ctx context.Context, p *Project, scratch string) (*View, error) {
	w := &workspace{Project: p, scratch: scratch, sources: p.Sources, build: p.Build, opened: time.Now()}
	w.roots = slices.Compact([]string{p.Sources, p.Build})
	if proc.Within(p.Build, p.Sources) {
		w.roots = []string{p.Sources}
	} else if proc.Within(p.Sources, p.Build) {
		w.roots = []string{p.Build}
	}
	if slices.ContainsFunc(w.roots, func(root string) bool { return proc.Within(scratch, root) }) {
		return nil, fault.Input("", "the scratch folder lies inside the project", "Choose another with --scratch.")
	}
	v, err := w.newView(nil)
	if err != nil {
		return nil, err
	}
	if r, err := v.run(ctx, "true"); err == nil && r.OK() {
		return v, nil
	}
	return w.openCopy(ctx)
}

// IsCopy reports whether the view began with no build, because the kernel allows no overlay.
func (v *View) IsCopy() bool { return v.roots == nil }

func (w *workspace) newView(parent *View) (*View, error) {
	w.views++
	v := &View{workspace: w, parent: parent, dir: filepath.Join(w.scratch, "view-"+strconv.Itoa(w.views))}
	var err error
	for i := range w.roots {
		err = errors.Join(err, os.MkdirAll(v.layer(i), 0o755), os.MkdirAll(v.layer(i)+".work", 0o755))
	}
	return v, err
}

func (v *View) layer(root int) string { return filepath.Join(v.dir, strconv.Itoa(root)) }

// Fork makes a view that begins as this one is. This one must not be built in afterwards.
func (v *View) Fork(ctx context.Context) (*View, error) {
	fork, err := v.newView(v)
	if err != nil || !v.IsCopy() {
		return fork, err
	}
	if err := v.place(); err != nil {
		return nil, err
	}
	return fork, copyTree(ctx, v.site(), fork.dir)
}

// Discard frees the space of a view that has no fork.
func (v *View) Discard() {
	if v.inPlace == v {
		v.inPlace = nil
		_ = os.RemoveAll(v.site()) // the scratch folder goes in the end
	}
	_ = os.RemoveAll(v.dir)
}

// Run runs a job in the view.
func (v *View) Run(ctx context.Context, job proc.Job) (proc.Result, error) {
	if err := v.place(); err != nil {
		return proc.Result{}, err
	}
	for i, root := range v.roots {
		o := proc.Overlay{Folder: text.Path(root), Upper: text.Path(v.layer(i)), Work: text.Path(v.layer(i) + ".work")}
		for lower := v.parent; lower != nil; lower = lower.parent {
			o.Lower = append(o.Lower, text.Path(lower.layer(i)))
		}
		job.Overlays = append(job.Overlays, o)
	}
	return proc.Run(ctx, job)
}

// job keeps commands from writing anywhere but in the view and the scratch folder.
func (v *View) job(commands ...link.Command) proc.Job {
	writable := append(proc.Writable(v.Sources, v.Build), text.Path(v.scratch))
	for _, root := range v.roots {
		writable = append(writable, text.Path(root))
	}
	return proc.Job{Commands: commands, Temp: text.Path(v.scratch), Writable: writable}
}

// run runs a program in the view's build folder.
func (v *View) run(ctx context.Context, args ...string) (proc.Result, error) {
	return v.Run(ctx, v.job(link.Command{Args: args, Dir: v.build}))
}

// Output runs a program in the view's build folder, which must succeed, and returns its standard output.
func (v *View) Output(ctx context.Context, args ...string) ([]byte, error) {
	job := v.job(link.Command{Args: args, Dir: v.build})
	job.Stdout = text.Path(filepath.Join(v.scratch, "stdout"))
	r, err := v.Run(ctx, job)
	if err != nil {
		return nil, err
	} else if !r.OK() {
		return nil, fault.Tool(filepath.Base(args[0])+" fails in the private view of the build", r.Output, "")
	}
	return os.ReadFile(string(job.Stdout))
}

// WriteSource replaces a file, given from the top of the sources.
func (v *View) WriteSource(ctx context.Context, name string, content []byte) error {
	staged := filepath.Join(v.scratch, "source")
	if err := os.WriteFile(staged, content, 0o644); err != nil {
		return err
	}
	// A symbolic link may lead out of the view.
	_, err := v.Output(ctx, "cp", "--remove-destination", staged, filepath.Join(v.sources, name))
	return err
}
