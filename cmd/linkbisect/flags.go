package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
)

// sourceFlags say where a link is found.
type sourceFlags struct {
	Source    string   `arg:"" optional:"" help:"A build folder, a Bazel label, a file of commands, a verbose build log or a saved capture; or, after --, a link command."`
	Target    string   `placeholder:"NAME" help:"The target or output to take, where there are several."`
	Config    string   `placeholder:"NAME" help:"The configuration of a multi-config build."`
	Dir       string   `short:"C" name:"directory" default:"." placeholder:"DIR" help:"Where relative paths in commands start, and where Bazel runs."`
	BazelFlag []string `sep:"none" placeholder:"FLAG" help:"A flag of the Bazel build; repeatable."`
}

func (f *sourceFlags) source(name string) toolchain.Source {
	return toolchain.Source{Name: name, Dir: f.Dir, Target: f.Target, Config: f.Config, BazelFlags: f.BazelFlag}
}

func (f *sourceFlags) capture(a *app) (*toolchain.Link, error) {
	if (f.Source == "") == (len(a.command) == 0) {
		return nil, usage("give one SOURCE", "That is a build folder, a Bazel label, a file of commands, a build log, a saved capture, or -- and a link command.")
	}
	s := f.source(f.Source)
	s.Command = a.command
	return toolchain.Capture(a.ctx, s)
}

// trialFlags say where and how links are run.
type trialFlags struct {
	Jobs    int           `short:"j" placeholder:"N" help:"Links to run at once (default: as many as the free cores and memory allow)."`
	Seed    uint64        `default:"1" placeholder:"N" help:"Seed for the choice and order of trials."`
	Timeout time.Duration `placeholder:"TIME" help:"End any link that takes longer, such as 30m."`
	Scratch string        `placeholder:"DIR" help:"Where trials write their files (default: the temporary folder)."`
}

// options makes the scratch folder; done removes it.
func (f *trialFlags) options() (o toolchain.Options, done func(), err error) {
	if f.Jobs < 0 || f.Timeout < 0 {
		return o, nil, usage("--jobs and --timeout cannot be negative", "")
	}
	o = toolchain.Options{Executor: toolchain.Pool{Jobs: f.Jobs}, Timeout: f.Timeout}
	o.Scratch, done, err = rundir.Scratch(f.Scratch)
	return o, done, err
}

// defaultOut is linkbisect-out/TARGET here, or beside the build folder when here is inside it.
func defaultOut(l *toolchain.Link) rundir.Dir {
	name := strings.Trim(strings.Map(func(r rune) rune {
		if r == '/' || r == ':' || r < ' ' {
			return '_'
		}
		return r
	}, l.Target), "_.@")
	if name == "" {
		name = "link"
	}
	dir := filepath.Join("linkbisect-out", name)
	here, _ := os.Getwd() // without it, no build folder is known to be here
	for tree := here; tree != filepath.Dir(tree); tree = filepath.Dir(tree) {
		if _, err := os.Stat(filepath.Join(tree, "CMakeCache.txt")); err == nil || tree == l.Tree {
			return rundir.Dir(filepath.Join(filepath.Dir(tree), dir))
		}
	}
	return rundir.Dir(dir)
}

// forms is one command's findings in each form that it has.
type forms struct {
	document func() *report.Document
	table    func() *report.Table
	json     func(io.Writer) error
	html     func(io.Writer) error
	junit    func(io.Writer) error
}

func jsonOf[T any](value *T) func(io.Writer) error {
	return func(w io.Writer) error { return report.JSON(w, value) }
}

// write prints one form. Each command's --format admits only those that it has.
func (f forms) write(w io.Writer, format string) error {
	switch format {
	case "json":
		return f.json(w)
	case "html":
		return f.html(w)
	case "junit":
		return f.junit(w)
	case "csv":
		return f.table().CSV(w)
	case "markdown":
		return f.document().Markdown(w)
	}
	return f.document().Text(w)
}
