package timeline

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

const (
	// instrumentation is the folder, in a build's, where CMake 4.3 and later record each command.
	instrumentation = ".cmake/instrumentation/v1"
	toInstrument    = `With CMake 4.3 or later, write {"version": 1} to ` + instrumentation +
		`/query/times.json in the build folder, then configure and build again.`
	// Where CMake has not marked a build's start, a pause of so many seconds is taken to lie between two.
	maxPause = 30
)

// A snippet is CMake's record of one command. Its times are in milliseconds.
type snippet struct {
	Role     string   `json:"role"`
	Command  string   `json:"command"`
	Dir      string   `json:"workingDir"`
	Target   string   `json:"target"`
	Outputs  []string `json:"outputs"`
	Start    float64  `json:"timeStart"`
	Duration float64  `json:"duration"`
}

func (s snippet) end() float64 { return s.Start + s.Duration }

func (s snippet) isStep() bool { return s.Role == "compile" || s.Role == "link" || s.Role == "custom" }

// isBuild reports whether it spans one run of the build tool.
func (s snippet) isBuild() bool { return s.Role == "build" || s.Role == "cmakeBuild" }

// readCMakeTrace reads the snippets that CMake has gathered into a trace. It reports false for any other file.
func readCMakeTrace(data []byte) (snippets []snippet, ok bool) {
	var events []struct {
		Args snippet `json:"args"`
	}
	if json.Unmarshal(data, &events) != nil {
		return nil, false
	}
	for _, e := range events {
		snippets = append(snippets, e.Args)
	}
	return snippets, slices.ContainsFunc(snippets, func(s snippet) bool { return s.Role != "" })
}

func jsonFilesIn(dir string) []string {
	names, _ := fs.Glob(os.DirFS(dir), "*.json") // the pattern is valid
	return text.Each(func(name string) string { return filepath.Join(dir, name) }, names)
}

// fromCMakeFolder reads a build folder's snippets. CMake deletes those that it has indexed, and may leave a trace of
// them.
func fromCMakeFolder(name, tree string) (*Timeline, error) {
	const remedy = "Wait for the build to end, or remove the file."
	folder := filepath.Join(tree, instrumentation, "data")
	var snippets []snippet
	for _, path := range slices.Concat(jsonFilesIn(folder), jsonFilesIn(filepath.Join(folder, "trace"))) {
		data, err := text.Read(path)
		if err != nil {
			return nil, err
		}
		var one snippet
		if json.Unmarshal(data, &one) == nil {
			snippets = append(snippets, one)
		} else if traced, ok := readCMakeTrace(data); ok {
			snippets = append(snippets, traced...)
		} else {
			return nil, fault.Input(path, "this is not a whole record of CMake's instrumentation", remedy)
		}
	}
	if len(snippets) == 0 && text.Exists(folder) {
		const keep = `A query with "hooks" has CMake delete them after each build. ` +
			`Add "options": ["trace"] to it, then configure and build again.`
		return nil, fault.Input(name, "CMake's instrumentation holds no times", keep)
	}
	if len(snippets) == 0 {
		remedy := toInstrument + "\nOr watch the build: linkbisect phases -- make -j8"
		return nil, fault.Input(name, "this build records no times", remedy)
	}
	return fromSnippets(name, []string{tree}, snippets)
}

// fromSnippets reads the last build. source is what 'linkbisect run' is given for its links, or nil.
func fromSnippets(name string, source []string, snippets []snippet) (*Timeline, error) {
	t := &Timeline{source: source}
	for _, s := range lastBuild(snippets) {
		t.Steps = append(t.Steps, s.step())
	}
	if len(t.Steps) == 0 {
		const remedy = "Build again after a change."
		return nil, fault.Input(name, "CMake has recorded no compile or link: nothing had to be built", remedy)
	}
	t.rebase()
	return t, nil
}

// lastBuild lists the steps of the last build that had any, in order.
func lastBuild(snippets []snippet) []snippet {
	steps := slices.DeleteFunc(slices.Clone(snippets), func(s snippet) bool { return !s.isStep() })
	if len(steps) == 0 {
		return nil
	}
	slices.SortStableFunc(steps, func(a, b snippet) int { return cmp.Compare(a.Start, b.Start) })
	since := func(time float64) []snippet {
		return steps[slices.IndexFunc(steps, func(s snippet) bool { return s.Start >= time }):]
	}
	last, earlierEnd := steps[len(steps)-1], 0.0
	for _, build := range snippets {
		if !build.isBuild() || build.Start > last.Start {
			continue
		}
		if last.Start <= build.end() {
			return since(build.Start)
		}
		earlierEnd = max(earlierEnd, build.end())
	}
	return lastUnmarkedBuild(since(earlierEnd))
}

// lastUnmarkedBuild is for builds by plain make. A new one begins after a long pause. Where a command
// runs again, one has begun at the longest pause since it last ran.
func lastUnmarkedBuild(steps []snippet) []snippet {
	pauses, ranAt := make([]float64, len(steps)), map[[2]string]int{}
	first, ended := 0, steps[0].Start
	for i, s := range steps {
		pauses[i] = (s.Start - ended) / 1000
		ended = max(ended, s.end())
		command := [2]string{s.Dir, s.Command}
		before, repeated := ranAt[command]
		ranAt[command] = i
		switch {
		case pauses[i] > maxPause:
			first = i
		case repeated && before >= first && s.Role != "custom":
			between := pauses[before+1 : i+1]
			first = before + 1 + slices.Index(between, slices.Max(between))
		}
	}
	return steps[first:]
}

func (s snippet) step() link.Step {
	step := link.Step{Kind: link.Other}
	// CMake joins a command's words without quotes, so it tells of flags, but not of files.
	if args := strings.Fields(s.Command); len(args) > 0 {
		step = cmdline.Describe(link.Command{Args: args, Dir: s.Dir}, cmdline.FromDisk)
	}
	step.Command, step.Unreadable = nil, ""
	step.Start, step.Seconds = s.Start/1000, max(s.Duration, 0)/1000
	if len(s.Outputs) > 0 {
		step.Output = link.Command{Dir: s.Dir}.Abs(s.Outputs[0])
	}
	// A device link's record names no target.
	step.Target = cmp.Or(s.Target, capture.TargetInPath(step.Output))
	switch {
	case s.Role == "compile":
		step.Kind = link.Compile
	case s.Role != "link":
	case filepath.Ext(step.Output) == ".a":
		step.Kind = link.Other
	case kindByName(step.Output) == link.DeviceLink:
		step.Kind = link.DeviceLink
	default:
		step.Kind = link.HostLink
	}
	return step
}

// treeOfTrace gives the build folder of a trace that lies where CMake left it, as a source.
func treeOfTrace(path string) []string {
	if tree, _, inside := strings.Cut(path, "/"+instrumentation+"/"); inside {
		return []string{tree}
	}
	return nil
}
