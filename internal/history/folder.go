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

// findRuns returns a folder's finished runs in any order, and a warning for each other. It looks a few levels down,
// and takes a run that is there twice once.
func findRuns(dir string) (runs []keptRun, warnings []string, err error) {
	const deepest = 3
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil && name == "." {
			return fault.Input(dir, "this is not a folder that can be read", "Give the folder in which runs are kept.")
		}
		run := rundir.Dir(filepath.Join(dir, name))
		if (d.IsDir() || d.Type() == fs.ModeSymlink) && run.IsRun() {
			saved, err := load(run)
			if err == nil && !saved.Result.Complete {
				err = errors.New("it did not finish")
			}
			isSame := func(r keptRun) bool { return r.Survey.Created.Equal(saved.Survey.Created) }
			if err != nil {
				warnings = append(warnings, fmt.Sprintf("The run %s was skipped: %v", name, err))
			} else if !slices.ContainsFunc(runs, isSame) {
				runs = append(runs, keptRun{name, saved})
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
