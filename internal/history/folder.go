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
	"github.com/linkbisect/linkbisect/internal/text"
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
		if (d.IsDir() || d.Type() == fs.ModeSymlink) && (run.IsRun() || run.HasTimings()) {
			kept, err := load(run)
			if err == nil && !kept.Result.Complete {
				err = errors.New("it did not finish")
			}
			kept.Name = name
			isSame := func(r keptRun) bool { return r.Survey.Created.Equal(kept.Survey.Created) }
			if err != nil {
				warnings = append(warnings, fmt.Sprintf("The run %s was skipped: %v", name, err))
			} else if !slices.ContainsFunc(runs, isSame) {
				runs = append(runs, kept)
			}
		}
		// A whole build's samples are no runs to follow.
		isWhole := run.IsWhole() || run.HasTimings() || (run.IsRun() && text.Exists(run.File(rundir.SamplesDir)))
		if d.IsDir() && (strings.Count(name, "/") >= deepest-1 || isWhole) {
			return fs.SkipDir
		}
		return nil
	})
	return runs, warnings, err
}

func load(run rundir.Dir) (kept keptRun, err error) {
	if !run.IsWhole() && !run.HasTimings() {
		kept.Saved, err = run.Load()
		return kept, err
	}
	w, err := run.WholeResult()
	if err != nil {
		return kept, err
	}
	build, err := run.Forecast()
	if err != nil {
		return kept, err
	}
	return keptRun{Saved: runall.AsOneLink(build, w), forecast: &build.Forecast}, nil
}
