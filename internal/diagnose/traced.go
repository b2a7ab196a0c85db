package diagnose

import (
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/naming"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const maxFunctions, maxTemplates = 100, 20

// passes converts a timing's passes. Its times are multiplied by running, the part that was not spent waiting.
func passes(t *survey.Timing, running float64) *result.Timing {
	out := &result.Timing{Passes: []result.Pass{}, Functions: []result.Function{}, Templates: []result.Template{}}
	out.Seconds = running * t.Seconds
	for _, p := range t.Passes {
		out.Passes = append(out.Passes, result.Pass{Name: p.Name, Seconds: running * p.Seconds})
	}
	lists.SortLargestFirst(out.Passes, func(p result.Pass) float64 { return p.Seconds })
	return out
}

// traced is nil where the linker wrote no trace.
func (e Evidence) traced() *result.Timing {
	o, d := e.Observation, e.Description
	if o.Timing == nil {
		return nil
	}
	out := passes(o.Timing, o.QuietSeconds()/o.Seconds)
	for _, f := range lists.First(d.Traced, maxFunctions) {
		name := naming.ReadFunction(f.Symbol)
		function := result.Function{Name: name.Name, Template: name.Template, Seconds: f.Seconds}
		if f.Library >= 0 {
			lib := d.Libraries[f.Library]
			function.Library, function.Member = lib.Name, lib.Members[f.Member].Name
		}
		out.Functions = append(out.Functions, function)
	}
	out.Templates = Templates(d, func(int) bool { return true })
	return out
}

// lldPasses is nil unless --passes asked for a link by lld, and that worked.
func (e Evidence) lldPasses() *result.Timing {
	lld := e.Observation.LLDPasses
	if lld == nil || lld.Timing == nil {
		return nil
	}
	out := passes(lld.Timing, 1)
	out.Tool = lld.Tool
	return out
}

// Templates gathers the traced functions of some libraries by their templates, costliest first.
func Templates(d *survey.Description, wanted func(library int) bool) []result.Template {
	templates := []result.Template{}
	// These are by a template's name: its index in templates, and its distinct instances.
	places, instances := map[string]int{}, map[string][]string{}
	seconds := map[string]float64{}
	for _, f := range d.Traced {
		if !wanted(f.Library) {
			continue
		}
		name := naming.TemplateOf(f.Symbol)
		i, known := places[name]
		if !known {
			i = len(templates)
			places[name] = i
			templates = append(templates, result.Template{Libraries: []string{}})
		}
		t := &templates[i]
		t.Seconds += f.Seconds
		if _, isCounted := seconds[f.Symbol]; !isCounted {
			t.Count++
			instances[name] = append(instances[name], f.Symbol)
		}
		seconds[f.Symbol] += f.Seconds
		if f.Library >= 0 {
			t.Libraries = lists.AppendNew(t.Libraries, d.Libraries[f.Library].Name)
		}
	}
	for name, i := range places {
		templates[i].Name = naming.Label(lists.Map(naming.Costliest(instances[name], seconds), naming.ReadFunction))
	}
	lists.SortLargestFirst(templates, func(t result.Template) float64 { return t.Seconds })
	return lists.First(templates, maxTemplates)
}

// traceShows reports whether the trace accounts for most of a library's share. A linker times only some of its
// passes by function, so a traced second stands for more than one.
func (e Evidence) traceShows(u int, kind string) bool {
	d := e.Description
	seconds := d.Total(d.Libraries[u], survey.TracedSeconds) * max(d.TracedRate, 1)
	return isCompiling(kind) && seconds > e.Answer.Shares[u].Seconds.Value/2
}

// isCompiling reports whether a trace of functions can show a kind of cause.
func isCompiling(kind string) bool {
	return kind == cause.IR || kind == cause.PTX || kind == cause.Clones
}
