package nvlink

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

var release = regexp.MustCompile(`release (\d+\.\d+)`)

// Probe asks nvcc for its release, and for the nvlink commands that it would run. It takes every device link for
// nvlink's: one that is not fails with its tool's own output.
func (Backend) Probe(ctx context.Context, q *stage.ProbeCache) (p survey.Probe, runsIt bool, err error) {
	c, temp := q.Command, q.Temp
	p.Linker = name
	if strings.Contains(temp, ",") {
		cause := "nvcc cannot work in a folder with a comma in its path: " + temp
		return p, true, fault.Input("", cause, "Choose another with --scratch.")
	}
	run := func(question link.Command) (proc.Result, error) { return proc.Ask(ctx, question, temp) }
	version, err := run(c.With(c.Args[0], "--version"))
	if err != nil {
		return p, true, err
	}
	if m := release.FindStringSubmatch(version.Output); m != nil {
		p.Version = m[1]
	}
	lines, err := nvlinkLines(c, temp, run)
	if err != nil {
		return p, true, err
	}
	for _, line := range lines {
		p.Archs = append(p.Archs, line.Values("-arch")...)
		p.Search = stage.SearchPath(line)
	}
	if len(lines) > 0 {
		p.Added = added(cmdline.Parse(c), lines[0])
		if p.Options, err = newerOptions(run, c, lines[0].Command); err != nil {
			return p, true, err
		}
	}
	for _, dir := range filepath.SplitList(c.Getenv("LIBRARY_PATH")) {
		p.Search = append(p.Search, c.Abs(dir))
	}
	return p, true, nil
}

// The options of nvcc and nvlink that only some releases have.
const (
	compressMode     = "--compress-mode"
	fastCompile      = "--Ofast-compile"
	optimiserOptions = "--Xnvvm"
)

func (s *step) offers(option string) bool { return slices.Contains(s.probe.Options, option) }

// A runFunc runs one command to its end.
type runFunc func(link.Command) (proc.Result, error)

// newerOptions lists those that the tools' help shows.
func newerOptions(run runFunc, nvcc, nvlink link.Command) (options []string, err error) {
	for _, tool := range []struct {
		link.Command
		options []string
	}{{nvcc, []string{compressMode}}, {nvlink, []string{fastCompile, optimiserOptions}}} {
		help, err := run(tool.With(tool.Args[0], "--help"))
		if err != nil {
			return nil, err
		}
		isUnknown := func(option string) bool { return !strings.Contains(help.Output, option) }
		options = append(options, slices.DeleteFunc(tool.options, isUnknown)...)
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
func nvlinkLines(c link.Command, temp string, run runFunc) (lines []*cmdline.Line, err error) {
	line := cmdline.Parse(c)
	if line.Program == cmdline.Nvlink {
		return []*cmdline.Line{line}, nil
	}
	isInput := func(item cmdline.Item) bool { return item.Role == cmdline.Path }
	flags := slices.DeleteFunc(slices.Clone(line.Items), isInput)
	dry, err := run(line.Render(append(cmdline.DryRun(flags), cmdline.Input(standIn)), temp, "out.o"))
	if err != nil {
		return nil, err
	}
	if !dry.OK() {
		const remedy = "Check that this nvcc is the one that the build uses."
		return nil, fault.Tool("nvcc rejects the device link's options", dry.Output, remedy)
	}
	steps, env := cmdline.DryRunSteps(dry.Output)
	for _, step := range steps {
		if cmdline.Identify(step[0]) == cmdline.Nvlink {
			nvlink := link.Command{Args: step, Dir: c.Dir, Env: link.Needed(slices.Concat(c.Env, env))}
			lines = append(lines, cmdline.Parse(nvlink))
		}
	}
	return lines, nil
}
