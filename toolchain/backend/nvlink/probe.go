package nvlink

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

var release = regexp.MustCompile(`release (\d+\.\d+)`)

// probe asks nvcc for its release, and for the nvlink commands that it would run.
func probe(ctx context.Context, c link.Command, temp string) (survey.Probe, error) {
	p := survey.Probe{Linker: name}
	if strings.Contains(temp, ",") {
		return p, fault.Input("", "nvcc cannot work in a folder with a comma in its path: "+temp, "Choose another with --scratch.")
	}
	version, err := proc.Ask(ctx, c.With(c.Args[0], "--version"), temp)
	if err != nil {
		return p, err
	}
	if m := release.FindStringSubmatch(version.Output); m != nil {
		p.Version = m[1]
	}
	lines, err := nvlinkLines(c, temp, func(dry link.Command) (proc.Result, error) { return proc.Ask(ctx, dry, temp) })
	if err != nil {
		return p, err
	}
	for _, line := range lines {
		p.Archs, p.Search = append(p.Archs, line.Values("-arch")...), nil
		for _, dir := range line.Values("-L", "-library-path") {
			p.Search = append(p.Search, c.Abs(dir))
		}
	}
	if len(lines) > 0 {
		p.Added = added(cmdline.Parse(c), lines[0])
		if p.Options, err = newerOptions(ctx, temp, c, lines[0].Command); err != nil {
			return p, err
		}
	}
	for _, dir := range filepath.SplitList(c.Getenv("LIBRARY_PATH")) {
		p.Search = append(p.Search, c.Abs(dir))
	}
	return p, nil
}

// The options of nvcc and nvlink that only some releases have.
const (
	compressMode     = "--compress-mode"
	fastCompile      = "--Ofast-compile"
	optimiserOptions = "--Xnvvm"
)

func (s *step) offers(option string) bool { return slices.Contains(s.probe.Options, option) }

// newerOptions lists those that the tools' help shows.
func newerOptions(ctx context.Context, temp string, nvcc, nvlink link.Command) (options []string, err error) {
	for _, tool := range []struct {
		command link.Command
		options []string
	}{{nvcc, []string{compressMode}}, {nvlink, []string{fastCompile, optimiserOptions}}} {
		help, err := proc.Ask(ctx, tool.command.With(tool.command.Args[0], "--help"), temp)
		if err != nil {
			return nil, err
		}
		options = append(options, slices.DeleteFunc(tool.options, func(option string) bool { return !strings.Contains(help.Output, option) })...)
	}
	return options, nil
}

// added names the inputs of nvlink that the command does not have, and that nvcc never adds.
func added(command, nvlink *cmdline.Line) (names []string) {
	own := append(command.Values("-l"), "cudadevrt", standIn)
	for _, path := range command.Inputs() {
		own = append(own, filepath.Base(path))
	}
	for _, item := range nvlink.Items {
		switch name := filepath.Base(item.Value); {
		case slices.Contains(own, name):
		case item.Role == cmdline.Path:
			names = append(names, name)
		case item.Role == cmdline.Search:
			names = append(names, "lib"+name+".a")
		}
	}
	return names
}

// standIn takes the place of a command's objects in its dry run.
const standIn = "probe.o"

// nvlinkLines returns the nvlink commands of a device link, without their objects if nvcc runs them.
func nvlinkLines(c link.Command, temp string, run func(link.Command) (proc.Result, error)) (lines []*cmdline.Line, err error) {
	line := cmdline.Parse(c)
	if line.Program == cmdline.Nvlink {
		return []*cmdline.Line{line}, nil
	}
	flags := slices.DeleteFunc(slices.Clone(line.Items), func(item cmdline.Item) bool { return item.Role == cmdline.Path })
	dry, err := run(line.Render(append(cmdline.DryRun(flags), cmdline.Input(standIn)), temp, "out.o"))
	if err != nil {
		return nil, err
	}
	if !dry.OK() {
		return nil, fault.Tool("nvcc rejects the device link's options", dry.Output, "Check that this nvcc is the one that the build uses.")
	}
	steps, env := cmdline.DryRunSteps(dry.Output)
	for _, step := range steps {
		if cmdline.Identify(step[0]) == cmdline.Nvlink {
			lines = append(lines, cmdline.Parse(link.Command{Args: step, Dir: c.Dir, Env: link.Needed(slices.Concat(c.Env, env))}))
		}
	}
	return lines, nil
}

// find resolves -lNAME to an archive, or returns "". The device runtime is left alone:
// nvcc adds it to every link, so it is part of the fixed cost.
func find(name string, dirs []string) string {
	for _, dir := range dirs {
		path := filepath.Join(dir, "lib"+name+".a")
		if _, err := os.Stat(path); err == nil && name != "cudadevrt" {
			return path
		}
	}
	return ""
}
