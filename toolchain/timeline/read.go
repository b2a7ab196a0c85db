// Package timeline says where a whole build's time goes.
package timeline

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/internal/ninja"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Timeline is a timed build.
type Timeline struct {
	link.Build
	// source is what to give 'linkbisect run' for one of its links; it is empty where the
	// steps' targets are sources by themselves.
	source []string
	// profile names the file, where that is Bazel's.
	profile string
	// compiles is the number of compile steps in the whole build, where that is known.
	compiles int
	Notes    []string
}

const noTimes = "Give a Ninja build folder or its .ninja_log, a build folder with CMake's instrumentation, " +
	"a Bazel profile (bazel build --profile=FILE), or watch the build: linkbisect phases -- make -j8"

// Read reads a Ninja build folder, a .ninja_log, CMake's instrumentation, a Bazel profile or a watched build.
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
		dir, path = path, filepath.Join(path, ".ninja_log")
		usesNinja := text.Exists(path) || text.Exists(filepath.Join(dir, "build.ninja"))
		if !usesNinja && text.Exists(filepath.Join(dir, "CMakeCache.txt")) {
			return fromCMakeFolder(name, dir)
		}
		if !usesNinja {
			return nil, fault.Input(name, "the folder has no .ninja_log", noTimes)
		}
	}
	var graph *ninja.Graph
	file, chosen, err := capture.NinjaFile(dir, config)
	if err != nil && text.Exists(filepath.Join(dir, "build.ninja")) {
		return nil, err
	}
	if file != "" {
		// Without the graph, steps are still sorted by their outputs' names.
		if g, err := ninja.Read(file); err == nil {
			graph, config = g, chosen
		}
	}
	if graph != nil && info != nil && info.IsDir() {
		if path = graph.LogPath(); !text.Exists(path) {
			remedy := "Build it first: " + quote.Command("ninja", "-C", name)
			return nil, fault.Input(name, "nothing has been built here", remedy)
		}
	}
	data, err := text.Read(path)
	switch {
	case err != nil:
		return nil, err
	case ninja.IsLog(data):
		return fromNinja(path, data, graph, config)
	case !capture.IsJSON(data):
		const cause = "this is not a .ninja_log, a trace of CMake's, a Bazel profile or a watched build"
		return nil, fault.Input(name, cause, noTimes)
	}
	if snippets, ok := readCMakeTrace(data); ok {
		return fromSnippets(path, treeOfTrace(path), snippets)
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
	return &Timeline{Build: *build, source: []string{name}}, nil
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
