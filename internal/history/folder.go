package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/rundir"
)

// A Folder is the Store of the runs that lie in it.
type Folder string

// Place is its path.
func (f Folder) Place() string { return string(f) }

// Runs looks a few levels down, and takes a run that is there twice once.
func (f Folder) Runs() (runs []Kept, warnings []string, err error) {
	dir := string(f)
	const deepest = 3
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil && name == "." {
			return &fault.Error{
				Place: dir, Cause: "this is not a folder that can be read",
				Remedy: "Give the folder in which runs are kept.",
			}
		}
		run := rundir.Dir(filepath.Join(dir, name))
		if (d.IsDir() || d.Type() == fs.ModeSymlink) && run.IsRun() {
			saved, err := load(run)
			if err == nil && !saved.Result.Complete {
				err = errors.New("it did not finish")
			}
			isSame := func(r Kept) bool { return r.Survey.Created.Equal(saved.Survey.Created) }
			if err != nil {
				warnings = append(warnings, fmt.Sprintf("The run %s was skipped: %v", name, err))
			} else if !slices.ContainsFunc(runs, isSame) {
				runs = append(runs, Kept{name, saved})
			}
		}
		// A whole build's samples are no runs to follow.
		if d.IsDir() && (strings.Count(name, "/") >= deepest-1 || run.IsWhole()) {
			return fs.SkipDir
		}
		return nil
	})
	return runs, warnings, err
}

func load(run rundir.Dir) (*rundir.Saved, error) {
	if !run.IsWhole() {
		return run.Load()
	}
	w, err := run.WholeResult()
	if err != nil {
		return nil, err
	}
	build, err := run.Forecast()
	if err != nil {
		return nil, err
	}
	return runall.AsOneLink(build, w), nil
}
