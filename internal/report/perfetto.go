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
	borrowedRow
)

// A track is one row of a trace, whose spans lie end to end.
type track struct {
	trace           *chrome.Trace
	process, thread int
	end             float64
}

func newTrack(trace *chrome.Trace, process, thread int, name string) *track {
	trace.NameThread(process, thread, name)
	return &track{trace: trace, process: process, thread: thread}
}

func (t *track) add(name string, seconds float64, args map[string]string) {
	span := chrome.Event{
		Name: name, Kind: chrome.Span, Start: t.end, Duration: chrome.Microseconds(seconds),
		Process: t.process, Thread: t.thread, Args: chrome.Args(args),
	}
	t.trace.Events = append(t.trace.Events, span)
	t.end += span.Duration
}

func (t *track) addPasses(timing *result.Timing) {
	for _, pass := range timing.Passes {
		t.add(pass.Name, pass.Seconds, nil)
	}
}

// Perfetto writes the inside of a run's links as a Chrome trace. Linkers tell how long things took and not
// always when, so each row has the costliest first.
func Perfetto(w io.Writer, r *result.Result) error {
	trace := &chrome.Trace{}
	for i, p := range r.Phases {
		process := i + 1
		trace.NameProcess(process, phaseTitle(p.Phase))
		shares := newTrack(trace, process, sharesRow, "libraries' shares")
		for _, l := range p.Libraries {
			if l.Basis != result.Unused {
				shares.add(l.Name, l.Seconds.Value, map[string]string{"cause": causeText(l)})
			}
		}
		if p.Traced != nil {
			newTrack(trace, process, passesRow, "passes").addPasses(p.Traced)
			functions := newTrack(trace, process, functionsRow, "functions")
			for _, f := range p.Traced.Functions {
				functions.add(f.Template, f.Seconds, map[string]string{"name": f.Name, "library": f.Library, "member": f.Member})
			}
		}
		if p.LLDPasses != nil {
			newTrack(trace, process, borrowedRow, "passes under "+p.LLDPasses.Tool).addPasses(p.LLDPasses)
		}
	}
	return trace.Write(w)
}
