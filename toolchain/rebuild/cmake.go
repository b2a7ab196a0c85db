package rebuild

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

const cmakeFile = "CMakeLists.txt"

// cmake is the system of a build for Ninja or Makefiles.
type cmake struct {
	buildFolder
	cache map[string]setting
}

type setting struct{ kind, value string }

var cacheLine = regexp.MustCompile(`(?m)^"?([^#/"\n][^:"\n]*)"?:([A-Z]+)=(.*)$`)

func (p *Project) readCMake() error {
	data, err := text.Read(filepath.Join(p.Source.Name, "CMakeCache.txt"))
	if err != nil {
		return err
	}
	c := &cmake{buildFolder{targetOf: capture.TargetInPath}, map[string]setting{}}
	for _, m := range cacheLine.FindAllStringSubmatch(string(data), -1) {
		c.cache[m[1]] = setting{m[2], m[3]}
	}
	if c.cache["CMAKE_GENERATOR"].value == "Ninja" {
		c.ninja = c.cache["CMAKE_MAKE_PROGRAM"].value
	}
	p.System, p.system = change.CMake, c
	return p.place(c.cache["CMAKE_HOME_DIRECTORY"].value, c.cache["CMAKE_CACHEFILE_DIR"].value, cmakeFile)
}

// place takes the folders that a build has recorded, if it and its top file are still there.
func (p *Project) place(sources, build, topFile string) error {
	p.Sources, p.Build = sources, build
	given, _ := os.Stat(p.Source.Name) // it has just been read
	made, _ := os.Stat(build)
	if !os.SameFile(given, made) || !text.Exists(filepath.Join(sources, topFile)) {
		const remedy = "Configure and build it where it is now."
		return fault.Input(p.Source.Name, "the build or its sources have moved", remedy)
	}
	return nil
}

// Variables maps the name of each of CMake's cache variables that a user can set to its value.
func (p *Project) Variables() map[string]string {
	values := map[string]string{}
	if c, isCMake := p.system.(*cmake); isCMake {
		for name, s := range c.cache {
			if s.kind == "BOOL" || s.kind == "STRING" || s.kind == "UNINITIALIZED" {
				values[name] = s.value
			}
		}
	}
	return values
}

func (c *cmake) configure(ctx context.Context, v *View, args ...string) error {
	command := append([]string{c.cache["CMAKE_COMMAND"].value}, args...)
	_, err := v.step(ctx, "CMake does not generate the build", command...)
	return err
}

func (c *cmake) generate(ctx context.Context, v *View, s Setup) error {
	if err := v.writeSources(ctx, s.Files); err != nil {
		return err
	}
	return c.configure(ctx, v, append(slices.Clone(s.Options), v.build)...)
}

func (c *cmake) buildCommand(v *View, targets []string) []string {
	program, jobs := c.cache["CMAKE_COMMAND"].value, strconv.Itoa(v.Jobs)
	return append([]string{program, "--build", v.build, "--parallel", jobs, "--target"}, targets...)
}

// build links the targets under Makefiles, which have no name for a link's inputs.
func (c *cmake) build(ctx context.Context, v *View, targets []string, onlyInputs bool) (bool, error) {
	if onlyInputs && c.ninja != "" {
		return false, c.buildInputs(ctx, v, targets)
	}
	_, err := v.step(ctx, doesNotBuild, c.buildCommand(v, targets)...)
	return true, err
}

// apiFolder is where CMake takes questions and leaves its answers.
const apiFolder = ".cmake/api/v1"

func (c *cmake) prepare(ctx context.Context, v *View) (_ Model, err error) {
	remedy := []string{"cmake", "--build", v.Build}
	if !v.IsWhole {
		remedy = append(remedy, "--target", v.Goals[0])
	}
	if err := v.requireCurrent(ctx, c.buildCommand(v, v.Goals), quote.Command(remedy...)); err != nil {
		return nil, err
	}
	query := filepath.Join(v.build, apiFolder, "query")
	const makeQuery = `mkdir -p "$1" && : >"$1/codemodel-v2"`
	if _, err := v.Output(ctx, "sh", "-c", makeQuery, "sh", query); err != nil {
		return nil, err
	}
	args := []string{"-S", v.sources, "-B", v.build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"}
	if v.isCopy {
		args = append(c.settings(v), args...)
	}
	if err := c.configure(ctx, v, args...); err != nil {
		return nil, err
	}
	if err := v.Make(ctx, v.Goals...); err != nil {
		return nil, err
	}
	c.model, err = readCMakeModel(ctx, v)
	return c.model, err
}

// settings gives the options that configure a copy as the user's build is.
func (c *cmake) settings(v *View) []string {
	moved := strings.NewReplacer(v.Build, v.build, v.Sources, v.sources)
	options := []string{"-G", c.cache["CMAKE_GENERATOR"].value}
	for _, name := range slices.Sorted(maps.Keys(c.cache)) {
		if s := c.cache[name]; s.kind != "INTERNAL" && s.kind != "STATIC" {
			options = append(options, "-D"+name+":"+s.kind+"="+moved.Replace(s.value))
		}
	}
	return options
}

// A cmakeTarget is one as the file API describes it.
type cmakeTarget struct {
	CompileGroups []struct{ Language string }
	Name, Type    string
	Dependencies  []struct{ ID string }
	Link          struct{ Language string }
	// Paths has the folder that defines it. That is absolute only outside the sources.
	Paths     struct{ Source string }
	Artifacts []struct{ Path string }
	Install   *struct{}
}

var cmakeKinds = map[string]Kind{
	"EXECUTABLE": Linked, "SHARED_LIBRARY": Linked, "MODULE_LIBRARY": Linked, "STATIC_LIBRARY": Archive,
}

func readCMakeModel(ctx context.Context, v *View) (Model, error) {
	data, err := v.Output(ctx, "find", apiFolder+"/reply", "-name", "target-*.json", "-exec", "cat", "{}", "+")
	m := Model{}
	for replies := json.NewDecoder(bytes.NewReader(data)); err == nil && replies.More(); {
		var reply cmakeTarget
		if err := replies.Decode(&reply); err != nil {
			return nil, fmt.Errorf("reading CMake's description of a target: %w", err)
		}
		t := Target{Name: reply.Name, Kind: cmakeKinds[reply.Type], IsInstalled: reply.Install != nil}
		t.Languages = []string{reply.Link.Language}
		for _, group := range reply.CompileGroups {
			t.Languages = lists.AppendNew(t.Languages, group.Language)
		}
		for _, d := range reply.Dependencies {
			name, _, _ := strings.Cut(d.ID, "::@")
			t.Needs = append(t.Needs, name)
		}
		for _, artifact := range lists.First(reply.Artifacts, 1) {
			t.Output = strings.TrimPrefix(artifact.Path, v.build+"/")
		}
		isGenerated := v.Build != v.Sources && proc.Within(v.Build, v.Sources) &&
			proc.Within(filepath.Join(v.Sources, reply.Paths.Source), v.Build)
		if filepath.IsLocal(reply.Paths.Source) && !isGenerated {
			t.File = filepath.Join(reply.Paths.Source, cmakeFile)
		}
		m[t.Name] = t
	}
	return m, err
}
