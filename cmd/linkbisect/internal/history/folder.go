package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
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
			return &toolchain.Error{
				Place: dir, Cause: "this is not a folder that can be read", Remedy: "Give the folder in which runs are kept.",
			}
		}
		if run := rundir.Dir(filepath.Join(dir, name)); (d.IsDir() || d.Type() == fs.ModeSymlink) && run.IsRun() {
			saved, err := run.Load()
			if err == nil && !saved.Result.Complete {
				err = errors.New("it did not finish")
			}
			if err != nil {
				warnings = append(warnings, fmt.Sprintf("The run %s was skipped: %v", name, err))
			} else if !slices.ContainsFunc(runs, func(r Kept) bool { return r.Survey.Created.Equal(saved.Survey.Created) }) {
				runs = append(runs, Kept{name, saved})
			}
		}
		if d.IsDir() && strings.Count(name, "/") >= deepest-1 {
			return fs.SkipDir
		}
		return nil
	})
	return runs, warnings, err
}
