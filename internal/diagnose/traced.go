package diagnose

import (
	"cmp"
	"slices"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/naming"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const maxFunctions, maxTemplates = 100, 20

// passes is a timing without functions. Its times are scaled by the part of the link's that was not spent waiting.
func passes(t *survey.Timing, quiet float64) *result.Timing {
	out := &result.Timing{Seconds: quiet * t.Seconds, Passes: []result.Pass{}, Functions: []result.Function{}, Templates: []result.Template{}}
	for _, p := range t.Passes {
		out.Passes = append(out.Passes, result.Pass{Name: p.Name, Seconds: quiet * p.Seconds})
	}
	slices.SortStableFunc(out.Passes, func(a, b result.Pass) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return out
}

// traced is nil where the linker told nothing.
func (e Evidence) traced() *result.Timing {
	o, d := e.Observation, e.Description
	if o.Timing == nil {
		return nil
	}
	out := passes(o.Timing, o.QuietSeconds()/o.Seconds)
	for _, f := range d.Traced[:min(len(d.Traced), maxFunctions)] {
		name := naming.ReadFunction(f.Symbol)
		function := result.Function{Name: name.Name, Template: name.Template, Seconds: f.Seconds}
		if f.Library >= 0 {
			function.Library, function.Member = d.Libraries[f.Library].Name, d.Libraries[f.Library].Members[f.Member].Name
		}
		out.Functions = append(out.Functions, function)
	}
	out.Templates = Templates(d, func(int) bool { return true })
	return out
}

// borrowed is nil unless another linker's passes were asked for, and could be had.
func (e Evidence) borrowed() *result.Timing {
	b := e.Observation.LLDPasses
	if b == nil || b.Timing == nil {
		return nil
	}
	out := passes(b.Timing, 1)
	out.Tool = b.Tool
	return out
}

// tracedSeconds is what the trace places on a library. It is nil if that places nothing on any.
func (e Evidence) tracedSeconds(lib survey.Library) *float64 {
	if e.Description.TracedRate == 0 {
		return nil
	}
	return new(e.Description.Total(lib, survey.TracedSeconds))
}

// Templates gathers the traced functions of some libraries by their templates, costliest first.
func Templates(d *survey.Description, wanted func(library int) bool) []result.Template {
	templates, places := []result.Template{}, map[string]int{}
	var instances [][]naming.Function
	counted := map[string]bool{}
	for _, f := range d.Traced {
		if !wanted(f.Library) {
			continue
		}
		name := naming.ReadFunction(f.Symbol)
		i, known := places[name.Template]
		if !known {
			i = len(templates)
			places[name.Template] = i
			templates = append(templates, result.Template{Libraries: []string{}})
			instances = append(instances, nil)
		}
		t := &templates[i]
		t.Seconds += f.Seconds
		if !counted[f.Symbol] {
			counted[f.Symbol] = true
			t.Count++
			instances[i] = append(instances[i], name)
		}
		if f.Library >= 0 && !slices.Contains(t.Libraries, d.Libraries[f.Library].Name) {
			t.Libraries = append(t.Libraries, d.Libraries[f.Library].Name)
		}
	}
	for i := range templates {
		templates[i].Name = naming.Label(instances[i])
	}
	slices.SortStableFunc(templates, func(a, b result.Template) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return templates[:min(len(templates), maxTemplates)]
}

// isCompiling reports whether a trace of functions can show a kind of cause.
func isCompiling(kind string) bool {
	return kind == cause.IR || kind == cause.PTX || kind == cause.Clones
}
