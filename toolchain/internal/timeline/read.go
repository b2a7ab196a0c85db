// Package timeline says where a whole build's time goes.
package timeline

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/capture"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/ninja"
	"github.com/linkbisect/linkbisect/toolchain/internal/text"
)

// A Timeline is a timed build.
type Timeline struct {
	link.Build
	// Source is what to give 'linkbisect run' for one of its links; it is empty where the
	// steps' targets are sources by themselves.
	Source []string
	// Compiles is the number of compile steps in the whole build, where that is known.
	Compiles int
	Notes    []string
}

const noTimes = "Give a Ninja build folder or its .ninja_log, a Bazel profile (bazel build --profile=FILE), or watch the build: linkbisect phases -- make -j8"

// Read reads a Ninja build folder, a .ninja_log, a Bazel profile or a watched build.
func Read(name, config string) (*Timeline, error) {
	if capture.IsLabel(name) {
		return nil, fault.Input(name, "a label has no times", noTimes)
	}
	path, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(path)
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		if dir, path = path, filepath.Join(path, ".ninja_log"); !exists(path) && !exists(filepath.Join(dir, "build.ninja")) {
			return nil, fault.Input(name, "the folder has no .ninja_log", noTimes)
		}
	}
	var graph *ninja.Graph
	if file, chosen, _ := capture.NinjaFile(dir, config); file != "" {
		// Without the graph, steps are still sorted by their outputs' names.
		if g, err := ninja.Read(file); err == nil {
			graph, config = g, chosen
		}
	}
	if graph != nil && info != nil && info.IsDir() {
		if path = graph.LogPath(); !exists(path) {
			return nil, fault.Input(name, "nothing has been built here", "Build it first: "+cmdline.Quote("ninja", "-C", name))
		}
	}
	data, err := text.Read(path)
	switch {
	case err != nil:
		return nil, err
	case ninja.IsLog(data):
		return fromNinja(path, data, graph, config)
	case !capture.IsJSON(data):
		return nil, fault.Input(name, "this is not a .ninja_log, a Bazel profile or a watched build", noTimes)
	}
	var profile bazelProfile
	if json.Unmarshal(data, &profile) == nil && profile.Events != nil {
		return profile.timeline(name)
	}
	_, build, err := capture.ReadSaved(name, data)
	if err != nil {
		return nil, err
	} else if build == nil || len(build.Steps) == 0 {
		return nil, fault.Input(name, "this capture holds no timed steps", noTimes)
	}
	return &Timeline{Build: *build, Source: []string{name}}, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func fromNinja(path string, data []byte, graph *ninja.Graph, config string) (*Timeline, error) {
	runs, err := ninja.ReadLog(path, data)
	if err != nil {
		return nil, err
	}
	t := &Timeline{Source: []string{filepath.Dir(path)}}
	edges := map[string]*ninja.Edge{}
	if graph == nil {
		t.Notes = append(t.Notes, "There is no build.ninja beside the log, so steps are sorted by the names of their outputs.")
		seen := map[string]bool{}
		for _, run := range ninja.AllRuns(data) {
			if name := run.Outputs[0]; !seen[name] && kindByName(name) == link.Compile {
				seen[name] = true
			}
		}
		t.Compiles = len(seen)
	} else {
		if t.Source = []string{graph.Dir}; config != "" {
			t.Source = append(t.Source, "--config", config)
		}
		for _, e := range graph.Edges {
			for _, output := range e.Outputs {
				edges[output] = e
			}
			if len(e.Outputs) > 0 && kindByName(e.Outputs[0]) == link.Compile {
				t.Compiles++
			}
		}
	}
	t.Steps = make([]link.Step, len(runs))
	for i, run := range runs {
		step := link.Step{Kind: kindByName(run.Outputs[0])}
		if e := edges[run.Outputs[0]]; e != nil {
			step = describeEdge(graph, e, step.Kind)
		}
		step.Output, step.Start, step.Seconds = run.Outputs[0], run.Start, run.End-run.Start
		t.Steps[i] = step
	}
	t.rebase()
	return t, nil
}

// rebase counts time from the start of the first step to the end of the last.
func (t *Timeline) rebase() {
	first := math.Inf(1)
	for _, s := range t.Steps {
		first = math.Min(first, s.Start)
	}
	for i := range t.Steps {
		t.Steps[i].Start -= first
		t.Seconds = math.Max(t.Seconds, t.Steps[i].Start+t.Steps[i].Seconds)
	}
}

func describeEdge(g *ninja.Graph, e *ninja.Edge, byName string) link.Step {
	// Parsing a command costs more than all else, and most edges are plain compiles.
	if command := e.Value("command"); byName == link.Compile && strings.Contains(command, " -c ") && !strings.Contains(command, "-time") {
		return link.Step{Kind: link.Compile}
	}
	commands, read := capture.EdgeCommands(g, e)
	step := link.Step{Kind: link.Other}
	for _, c := range commands {
		if s := cmdline.Describe(c, read); s.Kind != link.Other && step.Kind == link.Other {
			step = s
		}
	}
	if step.Kind == link.Other && byName == link.Compile {
		step.Kind = byName // a compiler that is not known by name
	}
	step.Target = capture.EdgeTarget(e)
	return step
}

var sharedLibrary = regexp.MustCompile(`\.so(\.\d+)*$`)

func kindByName(output string) string {
	name := filepath.Base(output)
	switch ext := filepath.Ext(name); {
	case ext == ".o" && (strings.Contains(name, "device_link") || strings.Contains(name, "dlink")):
		return link.DeviceLink
	case ext == ".o" || ext == ".obj" || ext == ".gch" || ext == ".pch" || ext == ".pcm" || ext == ".ptx" || ext == ".cubin":
		return link.Compile
	case strings.Contains(name, ".so") && sharedLibrary.MatchString(name), ext == "" && !strings.Contains(output, "CMakeFiles/") && !strings.Contains(name, "stamp"):
		return link.HostLink
	}
	return link.Other
}

// A bazelProfile is a Chrome trace, as bazel build --profile writes it.
type bazelProfile struct {
	Events []struct {
		Category string  `json:"cat"`
		Name     string  `json:"name"`
		Start    float64 `json:"ts"`
		Duration float64 `json:"dur"`
		Output   string  `json:"out"`
		Args     struct {
			Mnemonic string `json:"mnemonic"`
			Target   string `json:"target"`
		} `json:"args"`
	} `json:"traceEvents"`
}

func (p *bazelProfile) timeline(name string) (*Timeline, error) {
	t := &Timeline{}
	for _, e := range p.Events {
		if e.Category != "action processing" {
			continue
		}
		verb, output, _ := strings.Cut(e.Name, " ")
		step := link.Step{Kind: link.Other, Output: output, Target: e.Args.Target, Start: e.Start / 1e6, Seconds: math.Max(e.Duration, 0) / 1e6}
		switch mnemonic := e.Args.Mnemonic + " " + verb; {
		case strings.Contains(mnemonic, "DeviceLink") || strings.HasPrefix(e.Name, "Device linking"):
			step.Kind = link.DeviceLink
		case strings.Contains(mnemonic, "Compil") || strings.Contains(mnemonic, "LtoBackend"):
			step.Kind = link.Compile
		case strings.Contains(mnemonic, "Link") && !slices.Contains([]string{".a", ".lo"}, filepath.Ext(output)):
			step.Kind = link.HostLink
		}
		t.Steps = append(t.Steps, step)
	}
	if len(t.Steps) == 0 {
		return nil, fault.Input(name, "the profile holds no action: nothing had to be built", "Build again after a change, with --profile=FILE.")
	}
	if !slices.ContainsFunc(t.Steps, func(s link.Step) bool { return s.Target != "" }) {
		t.Notes = append(t.Notes, "Build with --experimental_profile_include_target_label to have each link's label named.")
	}
	t.rebase()
	return t, nil
}
