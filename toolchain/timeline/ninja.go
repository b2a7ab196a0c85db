package timeline

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/ninja"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

func fromNinja(path string, data []byte, graph *ninja.Graph, config string) (*Timeline, error) {
	runs, err := ninja.ReadLog(path, data)
	if err != nil {
		return nil, err
	}
	t := &Timeline{}
	edges := map[string]*ninja.Edge{}
	if graph == nil {
		const note = "There is no build.ninja beside the log, so steps are sorted by the names of their outputs."
		t.Notes = append(t.Notes, note)
		seen := map[string]bool{}
		for _, run := range ninja.AllRuns(data) {
			if kindByName(run.Output) == link.Compile {
				seen[run.Output] = true
			}
		}
		t.compiles = len(seen)
	} else {
		t.source = []string{graph.Dir}
		if config != "" {
			t.source = append(t.source, "--config", config)
		}
		for _, e := range graph.Edges {
			for _, output := range e.Outputs {
				edges[output] = e
			}
			if len(e.Outputs) > 0 && kindByName(e.Outputs[0]) == link.Compile {
				t.compiles++
			}
		}
	}
	for _, run := range runs {
		step := link.Step{Kind: kindByName(run.Output)}
		if e := edges[run.Output]; e != nil {
			step = describeEdge(graph, e, step.Kind)
		}
		step.Output, step.Start, step.Seconds = run.Output, run.Start, run.End-run.Start
		t.Steps = append(t.Steps, step)
	}
	t.rebase()
	return t, nil
}

func describeEdge(g *ninja.Graph, e *ninja.Edge, byName string) link.Step {
	// Parsing a command costs more than all else, and most edges are simple compiles.
	if command := e.Value("command"); byName == link.Compile && strings.Contains(command, " -c ") &&
		!strings.Contains(command, "-time") && !strings.Contains(command, "sh -c") {
		return link.Step{Kind: link.Compile}
	}
	commands, known := capture.EdgeCommands(g, e)
	step := link.Step{Kind: link.Other}
	for _, c := range commands {
		for _, s := range cmdline.Steps(c, known) {
			if s.Kind != link.Other && step.Kind == link.Other {
				step = s
			}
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
	case slices.Contains([]string{".o", ".obj", ".gch", ".pch", ".pcm", ".ptx", ".cubin"}, ext):
		return link.Compile
	case strings.Contains(name, ".so") && sharedLibrary.MatchString(name),
		ext == "" && !strings.Contains(output, "CMakeFiles/") && !strings.Contains(name, "stamp"):
		return link.HostLink
	}
	return link.Other
}
