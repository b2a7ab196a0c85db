package capture

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// add records what a command runs, if that is a link or may lead from one link to another.
func (f *found) add(c link.Command, place, target string, x cmdline.Context) {
	x.Drivers = f.drivers
	for _, step := range cmdline.Steps(c, x) {
		if step.Stranger != "" {
			f.doubts = append(f.doubts, stranger(place, step.Stranger))
		}
		if step.Command == nil {
			continue
		}
		step.Place, step.Target = place, target
		f.steps = append(f.steps, step)
		if target != "" {
			f.name(step.Output, target)
		}
	}
}

func stranger(place, program string) *fault.Error {
	name := filepath.Base(program)
	remedy := "If it is a compiler driver, name it:\n--driver " + quote.Command(name)
	if cmdline.IsInterpreter(name) {
		remedy = "Record what its script runs:\n" + watchIt
	}
	return fault.Input(place, "this may be a link, but "+name+" is not a compiler or linker that is known by name", remedy)
}

func (f *found) name(path, target string) {
	if f.targets == nil {
		f.targets = map[string]string{}
	}
	f.targets[path] = target
}

// assemble makes a link of the chosen steps.
func (f *found) assemble(ctx context.Context, target string) (*link.Link, error) {
	fl := newFlow(f.steps)
	chosen, err := f.choose(fl, target)
	if err != nil {
		return nil, err
	}
	l, err := f.commandsOf(ctx, chosen)
	if err != nil {
		return nil, err
	}
	for _, i := range chosen {
		for _, input := range fl.inputsOf(i) {
			if name := f.targets[input]; name != "" {
				if l.Targets == nil {
					l.Targets = map[string]string{}
				}
				l.Targets[input] = name
			}
		}
	}
	l.Notes = append(l.Notes, f.notes(fl, chosen)...)
	return l, nil
}

// commandsOf makes a link of some steps, without the names of its inputs.
func (f *found) commandsOf(ctx context.Context, steps []int) (*link.Link, error) {
	last := f.last(steps)
	l := &link.Link{Format: link.Format, Target: nameOf(last), Device: []link.Command{}, Tree: f.tree}
	if f.build != nil {
		l.Build = f.build(last)
	}
	for _, i := range steps {
		if err := f.check(f.steps[i], l); err != nil {
			return nil, err
		}
		if err := f.addCommand(ctx, l, *f.steps[i].Command); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (f *found) noLink() error {
	if len(f.doubts) > 0 {
		return f.doubts[len(f.doubts)-1]
	}
	for _, s := range f.steps {
		if s.Unreadable != "" {
			return fault.Input(s.Place, s.Unreadable, "")
		}
		if s.Command != nil && cmdline.Classify(*s.Command) == cmdline.CompileAndLink {
			return fault.Input(s.Place, "this command compiles sources as well as linking, so its time is not a link's", "Compile the sources with -c first, and give the command that links the objects.")
		}
	}
	if f.tree != "" {
		return fault.Input(f.place, "the build links no program or shared library", "Give the build folder of the final target.")
	}
	return fault.Input(f.place, "there is no link command here",
		"A log must show whole commands, and the link must have run: remove the program, and build with 'ninja -v', 'make VERBOSE=1' or 'bazel build -s'.")
}

// check names the place of a command that cannot be replayed.
func (f *found) check(s link.Step, l *link.Link) error {
	if s.Unreadable != "" {
		return fault.Input(s.Place, s.Unreadable, "")
	}
	var made []string
	for _, c := range l.Device {
		made = append(made, cmdline.Parse(c).Output())
	}
	for _, input := range cmdline.Parse(*s.Command).Inputs() {
		if slices.Contains(made, input) || exists(input) {
			continue
		}
		if keep := howToKeep(input); keep != "" {
			return fault.Input(s.Place, "the link's input "+input+" was a temporary file, and has been deleted", keep)
		}
		remedy := "Build it first. If the command runs in another folder, give that with -C; if the line was cut off, give the whole command."
		if l.Build != "" {
			remedy = "Build it first: " + l.Build
		}
		return fault.Input(s.Place, "the link's input "+input+" does not exist", remedy)
	}
	return nil
}

var (
	rustTemporary = regexp.MustCompile(`/rustc[^/]{6}/|\.rcgu\.o$`)
	goTemporary   = regexp.MustCompile(`/go-link-\d+/`)
)

// howToKeep names the flag that keeps an input which its compiler deletes after the link.
func howToKeep(path string) string {
	switch {
	case rustTemporary.MatchString(path):
		return "rustc keeps them under -C save-temps. Record the build again with it: RUSTFLAGS='-C save-temps' linkbisect capture --watch --out build.json -- cargo build"
	case goTemporary.MatchString(path):
		return `Go keeps them under -ldflags=-tmpdir=DIR. Remove the program, and record the build again with it: linkbisect capture --watch --out build.json -- go build -ldflags=-tmpdir="$(mktemp -d)"`
	}
	return ""
}
