package rebuild

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// site is the one place at which every copy is built, since a build's commands hold its paths.
func (w *workspace) site() string { return filepath.Join(w.scratch, "project") }

// openCopy copies the sources. Prepare then configures a new build of them.
func (w *workspace) openCopy(ctx context.Context) (*View, error) {
	if w.Build == w.Sources {
		const cause = "the build lies among its sources, and this machine allows no overlay of them"
		return nil, fault.Input(w.Build, cause, "Build in a folder of its own.")
	}
	w.roots, w.sources, w.build = nil, filepath.Join(w.site(), "sources"), filepath.Join(w.site(), "build")
	w.isCopy, w.BuildsAfresh = true, "This machine allows no overlay of the build"
	v, err := w.newView(nil)
	if err != nil {
		return nil, err
	}
	w.inPlace = v
	return v, errors.Join(os.MkdirAll(w.build, 0o755), copyWithout(ctx, w.Sources, w.sources, w.Build))
}

// place moves a copy to where commands find it.
func (v *View) place() error {
	if !v.isCopy || v.inPlace == v {
		return nil
	}
	if v.inPlace != nil {
		if err := os.Rename(v.site(), v.inPlace.dir); err != nil {
			return err
		}
	}
	v.inPlace = v
	return os.Rename(v.dir, v.site())
}

// copyWithout leaves out one folder, which may lie at any depth.
func copyWithout(ctx context.Context, from, to, leftOut string) error {
	if from == leftOut {
		return nil
	} else if !proc.Within(leftOut, from) {
		return copyTree(ctx, from, to)
	}
	entries, err := os.ReadDir(from)
	err = errors.Join(err, os.MkdirAll(to, 0o755))
	for i := 0; i < len(entries) && err == nil; i++ {
		err = copyWithout(ctx, filepath.Join(from, entries[i].Name()), filepath.Join(to, entries[i].Name()), leftOut)
	}
	return err
}

// copyTree keeps the files' times, by which a build knows what is up to date.
func copyTree(ctx context.Context, from, to string) error {
	c := link.Command{
		Args: []string{"cp", "-dR", "--preserve=mode,timestamps", "--reflink=auto", "-T", from, to},
		Dir:  "/",
	}
	r, err := proc.Run(ctx, proc.Job{Commands: []link.Command{c}})
	if err == nil && !r.OK() {
		return fault.Tool(
			from+" cannot be copied",
			r.Output,
			"Free some space, or choose another folder with --scratch.",
		)
	}
	return err
}
