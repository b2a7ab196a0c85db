package capture

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/shell"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// AsBuilt gives a link's commands as its build runs them. Where one of those is both links, capture has split it.
func AsBuilt(l *link.Link) []link.Command {
	if l.Host == nil || len(l.Device) != 1 {
		return l.Commands()
	}
	device, host := cmdline.Parse(l.Device[0]), cmdline.Parse(*l.Host)
	if device.Output() != deviceObject(host) {
		return l.Commands()
	}
	items := slices.DeleteFunc(device.Items, func(item cmdline.Item) bool { return item.Name == "-dlink" })
	both := device.Spell(items, host.Output())
	both.ActsAs = ""
	return []link.Command{cmdline.Assume(both)}
}

// CompileDatabase is the name of the file in which many builds list their compiles.
const CompileDatabase = "compile_commands.json"

// ReadCompileDatabase returns a step for each compile that one lists.
func ReadCompileDatabase(path string, data []byte) (steps []link.Step, err error) {
	var entries []struct {
		Directory, Command string
		Arguments          []string
	}
	if err := json.Unmarshal(data, &entries); err != nil {
		return nil, fault.Input(path, "this is no list of compile commands: "+err.Error(), "Generate it again.")
	}
	for _, e := range entries {
		commands := []link.Command{{Args: e.Arguments, Dir: e.Directory}}
		if len(e.Arguments) == 0 {
			commands = shell.Commands(e.Directory, e.Command)
		}
		for _, c := range commands {
			if step, isCompile := asCompile(c); isCompile {
				steps = append(steps, step)
			}
		}
	}
	return steps, nil
}

// asCompile takes a command for a compile by its options, whatever its program is called.
func asCompile(c link.Command) (step link.Step, isCompile bool) {
	if len(c.Args) == 0 {
		return step, false
	}
	step = cmdline.Describe(cmdline.Assume(cmdline.Unwrap(c)), cmdline.FromDisk)
	return step, step.Compile != nil
}

// Compiles lists those that a log or a watched build holds, the latest first, and then those of a compile_commands.json
// in the source or in any of some folders.
func Compiles(ctx context.Context, s Source, folders ...string) (steps []link.Step, err error) {
	f, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	steps = slices.DeleteFunc(f.steps, func(step link.Step) bool { return step.Compile == nil })
	if f.rereadCompiles != nil {
		if steps, err = f.rereadCompiles(); err != nil {
			return nil, err
		}
	}
	slices.Reverse(steps)
	for _, folder := range append(folders, cmp.Or(s.Name, s.Dir), s.Dir) {
		if path := filepath.Join(folder, CompileDatabase); text.Exists(path) {
			data, err := text.Read(path)
			if err != nil {
				return nil, err
			}
			listed, err := ReadCompileDatabase(path, data)
			return append(steps, listed...), err
		}
	}
	return steps, nil
}

// compilesOfLog reads a log again, and this time parses the lines that only compile, which takes far longer.
func (s Source) compilesOfLog(path string) ([]link.Step, error) {
	file, err := text.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r := s.newLogReader(path, file)
	r.compiles = []link.Step{}
	err = r.readAll()
	return r.compiles, err
}

// noteCompile allows for parallel make, whose folders interleave in a log.
func (r *logReader) noteCompile(call shell.Call) {
	if _, isGuessed := call.Substituted(); isGuessed || call.Skipped || strings.HasSuffix(call.Args[0], ":") {
		return
	}
	c := call.Command
	c.Dir = r.likeliestFolder(c)
	if step := cmdline.Describe(c, cmdline.FromDisk); step.Compile != nil {
		r.compiles = append(r.compiles, step)
	}
}
