package main

import (
	"os"
	"path/filepath"
	"strings"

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
	Driver    []string `sep:"none" placeholder:"PROGRAM" help:"A program in a log that is a compiler driver, and may be run; repeatable."`
}

func (f *sourceFlags) source(name string) toolchain.Source {
	return toolchain.Source{Name: name, Dir: f.Dir, Target: f.Target, Config: f.Config, BazelFlags: f.BazelFlag, Drivers: f.Driver}
}

func (f *sourceFlags) capture(a *app) (*toolchain.Link, error) {
	if (f.Source == "") == (len(a.command) == 0) {
		return nil, usage("give one SOURCE", "That is a build folder, a Bazel label, a file of commands, a build log, a saved capture, or -- and a link command.")
	}
	s := f.source(f.Source)
	s.Command = a.command
	return toolchain.Capture(a.ctx, s)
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
