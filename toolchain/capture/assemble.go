package capture

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/scratch"
	"github.com/linkbisect/linkbisect/internal/secret"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// add records what a command runs, if that is a link or may lead from one link to another.
func (f *found) add(c link.Command, place, target string, x cmdline.Context) {
	x.Drivers = f.drivers
	for _, step := range cmdline.Steps(c, x) {
		if step.UnknownProgram != "" {
			f.problems = append(f.problems, unknownLinker(place, step.UnknownProgram))
		}
		if step.Command == nil {
			continue
		}
		step.Place, step.Target = place, target
		f.steps = append(f.steps, step)
		if target != "" {
			f.targets[step.Output] = target
		}
	}
}

func unknownLinker(place, program string) *fault.Error {
	name := filepath.Base(program)
	remedy := "If it is a compiler driver, name it:\n--driver " + quote.Command(name)
	if cmdline.IsInterpreter(name) {
		remedy = "Record what its script runs:\n" + watchIt
	}
	cause := "this may be a link, but " + name + " is not a compiler or linker that is known by name"
	return fault.Input(place, cause, remedy)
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
		nameInputs(l, fl.inputsOf(i), f.targets)
	}
	f.nameCompilers(l)
	// The notes say how the chosen links may differ from what the user has in mind.
	l.Notes = slices.Concat(l.Notes, f.launcherNotes(chosen), f.guessNotes(chosen),
		f.otherDeviceLinks(fl, chosen, target != "" || f.wanted != nil), f.problemNotes())
	return l, nil
}

// nameInputs copies into l.Targets the build's name for each input that has one.
func nameInputs(l *link.Link, inputs []string, targets map[string]string) {
	for _, input := range inputs {
		if name := targets[input]; name != "" {
			if l.Targets == nil {
				l.Targets = map[string]string{}
			}
			l.Targets[input] = name
		}
	}
}

// nameCompilers fills in l.Compilers, from the folders of the objects that go into each of its archives.
func (f *found) nameCompilers(l *link.Link) {
	for _, s := range f.steps {
		if l.Targets[s.Output] == "" || isLink(s) || s.Command == nil {
			continue
		}
		objects, _ := cmdline.Flow(*s.Command)
		for _, target := range lists.Map(objects, TargetInPath) {
			if target == "" {
				continue
			}
			if l.Compilers == nil {
				l.Compilers = map[string][]string{}
			}
			l.Compilers[s.Output] = lists.AppendNew(l.Compilers[s.Output], target)
		}
	}
}

// commandsOf makes a link of some steps, without the names of its inputs.
func (f *found) commandsOf(ctx context.Context, steps []int) (*link.Link, error) {
	last := f.last(steps)
	l := &link.Link{Format: link.Format, Target: nameOf(last), Device: []link.Command{}, Tree: f.tree}
	l.System = f.system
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

// noLink gives the likeliest reason why the source has shown no link.
func (f *found) noLink() error {
	if len(f.problems) > 0 {
		return f.problems[len(f.problems)-1]
	}
	for _, s := range f.steps {
		if s.Unreadable != "" {
			return fault.Input(s.Place, s.Unreadable, "")
		}
		if s.Command != nil && cmdline.Classify(*s.Command) == cmdline.CompileAndLink {
			return fault.Input(s.Place, "this command compiles sources as well as linking, so its time is not a link's",
				"Compile the sources with -c first, and give the command that links the objects.")
		}
	}
	if f.tree != "" {
		const remedy = "Give the build folder of the final target."
		return fault.Input(f.place, "the build links no program or shared library", remedy)
	}
	return fault.Input(f.place, "there is no link command here",
		"A log must show whole commands, and the link must have run: "+
			"remove the program, and build with 'ninja -v', 'make VERBOSE=1' or 'bazel build -s'.")
}

// check says why a step cannot be run again, if so. l holds the device links that precede it.
func (f *found) check(s link.Step, l *link.Link) error {
	if s.Unreadable != "" {
		return fault.Input(s.Place, s.Unreadable, "")
	}
	var made []string
	for _, c := range l.Device {
		made = append(made, cmdline.Parse(c).Output())
	}
	for _, input := range cmdline.Parse(*s.Command).Inputs() {
		if slices.Contains(made, input) || text.Exists(input) {
			continue
		}
		if keep := howToKeep(input); keep != "" {
			return fault.Input(s.Place, "the link's input "+input+" was a temporary file, and has been deleted", keep)
		}
		remedy := "Build it first. If the command runs in another folder, give that with -C; " +
			"if the line was cut off, give the whole command."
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
		return "rustc keeps them under -C save-temps. Record the build again with it: " +
			"RUSTFLAGS='-C save-temps' linkbisect capture --watch --out build.json -- cargo build"
	case goTemporary.MatchString(path):
		return `Go keeps them under -ldflags=-tmpdir=DIR. Remove the program, and record the build again with it: ` +
			`linkbisect capture --watch --out build.json -- go build -ldflags=-tmpdir="$(mktemp -d)"`
	}
	return ""
}

// addCommand puts a link command into its phase, or into both.
func (f *found) addCommand(ctx context.Context, l *link.Link, c link.Command) error {
	c, err := identify(ctx, c)
	if err != nil {
		return err
	}
	if cmdline.ProgramOf(c) == cmdline.NvccWrapper {
		if c, err = unwrapKokkos(ctx, c); err != nil {
			return err
		}
	}
	if c, err = f.unwrapHipcc(ctx, l, c); err != nil {
		return err
	}
	if cmdline.ProgramOf(c) == cmdline.Nvcc {
		if c, err = foldVariables(c); err != nil {
			return err
		}
	}
	secret.LearnFrom(c.Args)
	// The capture must name the same tools, and find the same libraries, in another shell.
	if path, err := c.Program(); err == nil {
		c = c.With(append([]string{path}, c.Args[1:]...)...)
	}
	if path := c.Getenv("LIBRARY_PATH"); path != "" {
		c.Env = link.Needed(append(c.Env, "LIBRARY_PATH="+path))
	}
	switch cmdline.Classify(c) {
	case cmdline.DeviceLink:
		l.Device = append(l.Device, c)
		return nil
	case cmdline.BothLinks:
		return splitNvcc(ctx, l, c)
	}
	return f.addHostLink(ctx, l, c)
}

// identify asks a program that was taken for a compiler driver whether it is nvcc or a linker.
func identify(ctx context.Context, c link.Command) (link.Command, error) {
	if _, err := c.Program(); err != nil || c.ActsAs != link.AsDriver {
		return c, nil //nolint:nilerr // whoever runs the link says that its program is missing
	}
	temp, remove, err := scratch.Make("")
	if err != nil {
		return c, err
	}
	defer remove()
	r, err := proc.Ask(ctx, c.With(c.Args[0], "--version"), temp)
	if backend.IsLinker(r.Output) {
		c.ActsAs = link.AsLinker
	} else if strings.Contains(r.Output, "Cuda compilation tools") {
		c.ActsAs = link.AsNvcc
	}
	return c, err
}

// ask runs a tool's dry run, with its outputs in a folder that is then removed.
func ask(ctx context.Context, command func(temp string) link.Command) (output, temp string, err error) {
	temp, remove, err := scratch.Make("")
	if err != nil {
		return "", "", err
	}
	defer remove()
	c := command(temp)
	r, err := proc.Ask(ctx, c, temp)
	if err == nil && !r.OK() {
		const remedy = "Check that the command works when run by hand."
		err = fault.Tool(filepath.Base(c.Args[0])+" rejects the link's options", r.Output, remedy)
	}
	return r.Output, temp, err
}

// deviceObject names the output of the device link inside a command. It is never written there: the survey
// makes it under the run's folder.
func deviceObject(line *cmdline.Line) string { return line.Output() + ".linkbisect-device-link.o" }
