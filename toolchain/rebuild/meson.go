package rebuild

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/ninja"
	"github.com/linkbisect/linkbisect/toolchain/internal/shell"
)

// meson is the system of a build that Meson has set up for Ninja.
type meson struct {
	buildFolder
	// program is the Meson that has done so, and given the options that it was given.
	program, given []string
}

// introspect reads one of the files in which Meson describes a build.
func introspect[T any](build, name string, into *T) error {
	data, err := os.ReadFile(filepath.Join(build, "meson-info", name+".json"))
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("reading Meson's description of %s: %w", build, err)
	}
	return nil
}

var givenOption = regexp.MustCompile(`(?m)^[ \t]*([^\s=]+) *= *(.*)$`)

func (p *Project) readMeson() error {
	var info struct {
		Directories struct{ Source, Build string }
	}
	if err := introspect(p.Source.Name, "meson-info", &info); err != nil {
		return err
	}
	if err := p.place(info.Directories.Source, info.Directories.Build, "meson.build"); err != nil {
		return err
	}
	g, err := ninja.Read(filepath.Join(p.Build, "build.ninja"))
	if err != nil {
		return err
	}
	m := &meson{buildFolder: buildFolder{ninja: "ninja"}, program: []string{"meson"}}
	if e := lists.Find(g.Edges, func(e *ninja.Edge) bool { return e.Rule == "REGENERATE_BUILD" }); e != nil {
		for _, c := range shell.Commands(p.Build, (*e).Value("command")) {
			m.program = c.Args[:max(slices.Index(c.Args, "--internal"), 1)]
		}
	}
	commandLine, _ := os.ReadFile(filepath.Join(p.Build, "meson-private", "cmd_line.txt")) // it may have had none
	for _, option := range givenOption.FindAllStringSubmatch(string(commandLine), -1) {
		p.Given, m.given = append(p.Given, option[1]), append(m.given, mesonOptions(option[1], option[2])...)
		p.Given = append(p.Given, optionsInFiles(machineFiles(option[1], option[2]))...)
	}
	p.System, p.system = change.Meson, m
	m.targetOf = func(object string) string {
		output, _, _ := strings.Cut(object, ".p/")
		return m.model.Named(output).Name
	}
	m.model, err = readMesonModel(p, g)
	return err
}

// machineFiles lists those of a line of cmd_line.txt, which has them in Python's syntax. It is nil for any other line.
func machineFiles(name, value string) []string {
	if name != "cross_file" && name != "native_file" {
		return nil
	}
	return strings.Split(strings.Trim(value, "[']"), "', '")
}

// mesonOptions spells such a line as it was given.
func mesonOptions(name, value string) []string {
	if files := machineFiles(name, value); files != nil {
		flag := "--" + strings.ReplaceAll(name, "_", "-") + "="
		return lists.Map(files, func(file string) string { return flag + file })
	}
	return []string{"-D" + name + "=" + value}
}

// optionsInFiles names all that some machine files set. One that cannot be found may set any.
func optionsInFiles(paths []string) (names []string) {
	for _, path := range paths {
		data, err := text.Read(path)
		if err != nil {
			return []string{change.AnyOption}
		}
		for _, option := range givenOption.FindAllStringSubmatch(string(data), -1) {
			names = append(names, option[1])
		}
	}
	return names
}

type mesonTarget struct {
	Name, Type string
	DefinedIn  string `json:"defined_in"`
	Filename   []string
	Subproject string
	Installed  bool
	Sources    []struct {
		Language string
		Compiler []string
	} `json:"target_sources"`
}

var mesonKinds = map[string]Kind{
	"executable": Linked, "shared library": Linked, "shared module": Linked, "static library": Archive,
}

// readMesonModel names a target by its output where several have one name, as capture does.
func readMesonModel(p *Project, g *ninja.Graph) (Model, error) {
	var described []mesonTarget
	if err := introspect(p.Build, "intro-targets", &described); err != nil {
		return nil, err
	}
	described = lists.Where(described, func(t mesonTarget) bool { return mesonKinds[t.Type] != Other })
	counts, edges := map[string]int{}, map[string]*ninja.Edge{}
	for _, t := range described {
		counts[t.Name]++
	}
	for _, e := range g.Edges {
		for _, output := range e.Outputs {
			edges[output] = e
		}
	}
	m, byOutput := Model{}, map[string]string{}
	for _, d := range described {
		t := Target{Name: d.Name, Alias: d.Name, Kind: mesonKinds[d.Type], IsInstalled: d.Installed}
		t.Output = strings.TrimPrefix(d.Filename[0], p.Build+"/")
		if counts[d.Name] > 1 {
			t.Name = t.Output
		}
		if file, err := filepath.Rel(p.Sources, d.DefinedIn); err == nil && d.Subproject == "" {
			t.File = file
		}
		t.Literal = d.Name
		if e := edges[t.Output]; e != nil && t.Kind == Linked {
			language, _, _ := strings.Cut(e.Rule, "_")
			t.Languages = []string{language}
		}
		for _, group := range d.Sources {
			t.Languages = lists.AppendNew(t.Languages, group.Language)
		}
		m[t.Name], byOutput[t.Output] = t, t.Name
	}
	for name, t := range m {
		for i := 0; edges[t.Output] != nil && i < len(edges[t.Output].Inputs); i++ {
			// An object, and the list of a shared library's symbols, lie in a folder named after the output.
			output, _, _ := strings.Cut(edges[t.Output].Inputs[i], ".p/")
			if other := byOutput[output]; other != "" && other != name {
				t.Needs = lists.AppendNew(t.Needs, other)
			}
		}
		m[name] = t
	}
	return m, nil
}

const mesonFails = "Meson does not generate the build"

func (m *meson) prepare(ctx context.Context, v *View) (Model, error) {
	outputs := m.model.outputs(v.Goals)
	if err := v.requireCurrent(ctx, m.ninjaCommand(v, outputs), quote.Command("ninja", "-C", v.Build)); err != nil {
		return nil, err
	}
	if v.isCopy {
		if err := m.setUpCopy(ctx, v); err != nil {
			return nil, err
		}
	}
	return m.model, v.Make(ctx, v.Goals...)
}

var compilerVariables = map[string]string{"c": "CC", "cpp": "CXX", "cuda": "CUDACXX", "fortran": "FC"}

// setUpCopy also gives Meson what it once took from the environment: the compilers, and their flags.
func (m *meson) setUpCopy(ctx context.Context, v *View) error {
	var targets []mesonTarget
	var options []struct {
		Name  string
		Value json.RawMessage
	}
	err := introspect(v.Build, "intro-targets", &targets)
	if err := cmp.Or(err, introspect(v.Build, "intro-buildoptions", &options)); err != nil {
		return err
	}
	command := []string{"env"}
	for _, t := range targets {
		for _, group := range t.Sources {
			if variable := compilerVariables[group.Language]; variable != "" {
				command = lists.AppendNew(command, variable+"="+quote.Command(group.Compiler...))
			}
		}
	}
	command = slices.Concat(command, m.program, []string{"setup", v.build, v.sources}, m.given)
	for _, o := range options {
		language, kind, _ := strings.Cut(o.Name, "_")
		if compilerVariables[language] != "" && (kind == "args" || kind == "link_args") {
			command = append(command, "-D"+o.Name+"="+string(o.Value))
		}
	}
	_, err = v.step(ctx, mesonFails, command...)
	return err
}

func (m *meson) generate(ctx context.Context, v *View, s Setup) error {
	if err := v.writeSources(ctx, s.Files); err != nil {
		return err
	}
	// Older versions pass over an option that comes with --reconfigure.
	if len(s.Options) > 0 {
		configure := slices.Concat(m.program, []string{"configure", v.build}, s.Options)
		if _, err := v.step(ctx, mesonFails, configure...); err != nil {
			return err
		}
	}
	_, err := v.step(ctx, mesonFails, append(slices.Clone(m.program), "setup", "--reconfigure", v.build, v.sources)...)
	return err
}

// outputsNow allows for a library that has become a shared one, and so has another output.
func (m *meson) outputsNow(ctx context.Context, v *View, targets []string) (outputs []string, err error) {
	var described []mesonTarget
	data, err := v.Output(ctx, "cat", "meson-info/intro-targets.json")
	if err == nil {
		err = json.Unmarshal(data, &described)
	}
	for _, name := range targets {
		t := m.model.Named(name)
		isSame := func(d mesonTarget) bool { return slices.Contains(d.Filename, filepath.Join(v.build, t.Output)) }
		now := lists.Find(described, func(d mesonTarget) bool { return d.Name == t.Alias })
		if now != nil && !slices.ContainsFunc(described, isSame) {
			t.Output = strings.TrimPrefix(now.Filename[0], v.build+"/")
		}
		outputs = append(outputs, t.Output)
	}
	return outputs, err
}

func (m *meson) build(ctx context.Context, v *View, targets []string, onlyInputs bool) (bool, error) {
	outputs, err := m.outputsNow(ctx, v, targets)
	if err != nil {
		return false, err
	} else if onlyInputs {
		return false, m.buildInputs(ctx, v, outputs)
	}
	_, err = v.step(ctx, doesNotBuild, m.ninjaCommand(v, outputs)...)
	return true, err
}
