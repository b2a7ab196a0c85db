package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/linkbisect/linkbisect/internal/grouping"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/secret"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// sourceFlags say where a link is found.
type sourceFlags struct {
	Source    string   `arg:"" optional:"" help:"A build folder, a Bazel label, a file of commands, a verbose build log or a saved capture; or, after --, a link command."`
	Target    []string `sep:"none" placeholder:"NAME" help:"The target or output to take, where there are several. Under --all, a pattern; repeatable."`
	Config    string   `placeholder:"NAME" help:"The configuration of a multi-config build."`
	Dir       string   `short:"C" name:"directory" default:"." placeholder:"DIR" help:"Where relative paths in commands start, and where Bazel runs."`
	BazelFlag []string `sep:"none" placeholder:"FLAG" help:"A flag of the Bazel build; repeatable."`
	Driver    []string `sep:"none" placeholder:"PROGRAM" help:"A program in a log that is a compiler driver, and may be run; repeatable."`
}

// source takes the last --target, where one link is wanted.
func (f *sourceFlags) source(name string) toolchain.Source {
	s := toolchain.Source{Name: name, Dir: f.Dir, Config: f.Config, BazelFlags: f.BazelFlag, Drivers: f.Driver}
	if len(f.Target) > 0 {
		s.Target = f.Target[len(f.Target)-1]
	}
	return s
}

// base is another build, with the same flags. Its folder is that of -C, unless dir names one.
func (f *sourceFlags) base(name, dir string) toolchain.Source {
	s := f.source(name)
	s.Dir = cmp.Or(dir, s.Dir)
	return s
}

// given is the SOURCE, or the command after --.
func (f *sourceFlags) given(a *app) (toolchain.Source, error) {
	s := f.source(f.Source)
	s.Command = a.command
	if (f.Source == "") == (len(a.command) == 0) {
		return s, usage("give one SOURCE", "That is a build folder, a Bazel label, a file of commands, a build log, "+
			"a saved capture, or -- and a link command.")
	}
	return s, nil
}

// anywhere gives the source as a command takes it in any folder. It has no flags for a command after --, or for a
// pipe, which cannot be read again.
func (f *sourceFlags) anywhere() rundir.Source {
	s := rundir.Source{Format: rundir.Format, Targets: f.Target}
	info, err := os.Stat(f.Source)
	isFolder := err == nil && info.IsDir()
	isPipe := err == nil && !isFolder && (!info.Mode().IsRegular() || strings.HasPrefix(f.Source, "/dev/"))
	if f.Source == "" || isPipe {
		return s
	}
	s.Flags = []string{f.Source}
	if !capture.IsLabel(f.Source) {
		s.Flags[0] = absolute(f.Source)
	}
	// A build folder says itself where its commands run.
	if !isFolder {
		s.Flags = append(s.Flags, "-C", absolute(f.Dir))
	}
	if f.Config != "" {
		s.Flags = append(s.Flags, "--config", f.Config)
	}
	secret.LearnFrom(f.BazelFlag)
	for i, flag := range f.BazelFlag {
		// A header for a remote service is a credential under any name, and changes no link.
		isValue := i > 0 && strings.HasSuffix(f.BazelFlag[i-1], "_header")
		if name, _, _ := strings.Cut(flag, "="); !strings.HasSuffix(name, "_header") && !isValue {
			s.Flags = append(s.Flags, "--bazel-flag", flag)
		}
	}
	for _, driver := range f.Driver {
		s.Flags = append(s.Flags, "--driver", driver)
	}
	return s
}

// again is anywhere for a command that keeps no run. A link command must end the line, so it is returned apart.
func (f *sourceFlags) again(a *app) (args, last []string) {
	if len(a.command) == 0 {
		return f.anywhere().Args(), nil
	}
	command := link.Command{Args: a.command}.WithoutDefinitions().Args
	return []string{"-C", absolute(f.Dir)}, append([]string{"--"}, command...)
}

// absolute makes a path work in a command that is printed, wherever that is pasted.
func absolute[Path ~string](path Path) Path {
	whole, err := filepath.Abs(string(path))
	if err != nil {
		return path // there is no working folder, as opening the path will say
	}
	return Path(whole)
}

func (f *sourceFlags) capture(a *app) (*link.Link, error) {
	s, err := f.given(a)
	if err != nil {
		return nil, err
	}
	return toolchain.Capture(a.ctx, s)
}

// ofOneLink gives the budget of a command on one link.
func ofOneLink(given run.Budget) (run.Budget, error) {
	const usualLinks = 15
	if given.IsZero() {
		return run.Budget{Links: usualLinks}, nil
	}
	return given, given.OfOneLink()
}

func defaultOut(l *link.Link) rundir.Dir { return outFor(l.Target, l.Tree) }

// outFor is linkbisect-out/TARGET here, or beside the build folder when here is inside it.
func outFor(target, build string) rundir.Dir {
	dir := filepath.Join("linkbisect-out", rundir.NameFor(target))
	here, _ := os.Getwd() // without it, no build folder is known to be here
	for tree := here; tree != filepath.Dir(tree); tree = filepath.Dir(tree) {
		if text.Exists(filepath.Join(tree, "CMakeCache.txt")) || tree == build {
			return rundir.Dir(filepath.Join(filepath.Dir(tree), dir))
		}
	}
	return rundir.Dir(dir)
}

// groupFlags ask for the shares of folders or owners.
type groupFlags struct {
	GroupBy *string `enum:"folder,owner" placeholder:"folder|owner" help:"Also add up the shares by source folder, or by owner in CODEOWNERS."`
	Owners  string  `placeholder:"FILE" help:"The CODEOWNERS file, if it does not lie in or above the sources. It implies --group-by owner."`
}

// by is "" unless groups were asked for.
func (f *groupFlags) by() string {
	if f.GroupBy == nil && f.Owners != "" {
		return grouping.Owner
	}
	return *cmp.Or(f.GroupBy, new(""))
}

// grouping is nil unless groups were asked for.
func (f *groupFlags) grouping(top string) (*grouping.Grouping, error) {
	switch {
	case f.by() == "":
		return nil, nil
	case f.by() == grouping.Folder && f.Owners != "":
		return nil, usage("--owners is of no use with --group-by folder", "Leave out one of them.")
	}
	return grouping.New(f.by(), top, f.Owners)
}

// topOf is the folder from which the keys of a link's members start.
func topOf(l *link.Link) string { return cmp.Or(l.Tree, l.Commands()[0].Dir) }
