package report

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/rundir"
)

// A Place is where a run and its build lie, for the commands that a report prints. It is empty in a redacted report.
type Place struct {
	// Dir is the run's folder, as an absolute path.
	Dir    string
	Source rundir.Source
	// Whole is nil unless the user asked about a whole build, and is told of one Link of it.
	Whole *Place
	Link  string
}

// onSource is a command on the run's build.
func (p Place) onSource(name string, flags ...string) string {
	return quote.Command(slices.Concat([]string{"linkbisect", name}, p.Source.Args(), flags)...)
}

// onRun is a command on the run's folder.
func (p Place) onRun(name string, args ...string) string {
	return quote.Command(append([]string{"linkbisect", name, cmp.Or(p.Dir, "RUN")}, args...)...)
}

// fix is the command that takes up the run's diagnosis, and leaves its patch beside that.
func (p Place) fix(flags ...string) string {
	if p.Whole != nil {
		return p.Whole.fixAll()
	}
	if p.Dir != "" {
		flags = append(flags, "--out", p.Dir)
	}
	return p.onSource("fix", flags...)
}

func (p Place) fixAll() string {
	if p.Source.Timeline != "" {
		return p.fix("--all", "--timeline", p.Source.Timeline)
	}
	return p.fix("--all")
}

// file is empty where there is no folder.
func (p Place) file(name string) string {
	if p.Dir == "" {
		return ""
	}
	return filepath.Join(p.Dir, name)
}

const fixDoes = "It builds, times and checks each change that may help, and writes a patch."
