package report

import (
	"io"

	"github.com/linkbisect/linkbisect/internal/chrome"
	"github.com/linkbisect/linkbisect/internal/result"
)

// The rows of each phase in a trace, from the top.
const (
	sharesRow = iota + 1
	passesRow
	functionsRow
	lldPassesRow
)

// A track is one row of a trace. Each call adds a span where the last one ended.
type track func(name string, seconds float64, args map[string]string)

func newTrack(trace *chrome.Trace, process, thread int, name string) track {
	trace.NameThread(process, thread, name)
	var end float64
	return func(name string, seconds float64, args map[string]string) {
		span := chrome.Event{
			Name: name, Kind: chrome.Span, Start: end, Duration: chrome.Microseconds(seconds),
			Process: process, Thread: thread, Args: chrome.Args(args),
		}
		trace.Events = append(trace.Events, span)
		end += span.Duration
	}
}

func addPasses(add track, timing *result.Timing) {
	for _, pass := range timing.Passes {
		add(pass.Name, pass.Seconds, nil)
	}
}

// Perfetto writes the inside of a run's links as a Chrome trace. Linkers tell how long things took and not
// always when, so each row has the costliest first.
func Perfetto(w io.Writer, r *result.Result) error {
	trace := &chrome.Trace{}
	for i, p := range r.Phases {
		process := i + 1
		trace.NameProcess(process, phaseTitle(p.Phase))
		addShare := newTrack(trace, process, sharesRow, "libraries' shares")
		for _, l := range p.Used() {
			addShare(l.Name, l.Seconds.Value, map[string]string{"cause": causeText(l)})
		}
		if p.Traced != nil {
			addPasses(newTrack(trace, process, passesRow, "passes"), p.Traced)
			addFunction := newTrack(trace, process, functionsRow, "functions")
			for _, f := range p.Traced.Functions {
				args := map[string]string{"name": f.Name, "library": f.Library, "member": f.Member}
				addFunction(f.Template, f.Seconds, args)
			}
		}
		if p.LLDPasses != nil {
			addPasses(newTrack(trace, process, lldPassesRow, "passes under "+p.LLDPasses.Tool), p.LLDPasses)
		}
	}
	return trace.Write(w)
}
