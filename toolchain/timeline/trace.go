package timeline

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/chrome"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// WriteTrace writes a Chrome trace, which Perfetto opens. deviceTraces names files from nvcc
// --fdevice-time-trace, beyond those that the commands name; each joins at its step's start.
func (t *Timeline) WriteTrace(w io.Writer, deviceTraces []string) error {
	steps := slices.Clone(t.Steps)
	slices.SortStableFunc(steps, func(a, b link.Step) int { return cmp.Compare(a.Start, b.Start) })
	var out chrome.Trace
	out.NameProcess(1, "build")
	// freeAt holds, for each row of the trace, the time at which it is free.
	var freeAt []float64
	starts := map[string]float64{}
	for _, s := range steps {
		row := slices.IndexFunc(freeAt, func(at float64) bool { return at <= s.Start+1e-9 })
		if row < 0 {
			row = len(freeAt)
			freeAt = append(freeAt, 0)
		}
		freeAt[row] = s.Start + s.Seconds
		out.Events = append(out.Events, chrome.Event{
			Name: s.Output, Category: s.Kind, Kind: chrome.Span,
			Start: chrome.Microseconds(s.Start), Duration: chrome.Microseconds(s.Seconds), Process: 1, Thread: row + 1,
		})
		if s.Trace != "" && text.Exists(s.Trace) {
			starts[s.Trace] = s.Start
		}
	}
	for _, path := range deviceTraces {
		stem, _, _ := strings.Cut(filepath.Base(path), ".")
		abs, _ := filepath.Abs(path) // the read below reports a path that leads nowhere
		if _, known := starts[abs]; known {
			continue
		}
		starts[abs] = 0
		isItsStep := func(s link.Step) bool { return strings.HasPrefix(filepath.Base(s.Output), stem+".") }
		if i := slices.IndexFunc(steps, isItsStep); i >= 0 {
			starts[abs] = steps[i].Start
		}
	}
	for i, path := range slices.Sorted(maps.Keys(starts)) {
		if err := joinTrace(&out, path, i+2, starts[path]); err != nil {
			return err
		}
	}
	return out.Write(w)
}

func joinTrace(t *chrome.Trace, path string, process int, start float64) error {
	data, err := text.Read(path)
	if err != nil {
		return err
	}
	var in struct {
		Events []struct {
			chrome.Event
			Process json.RawMessage `json:"pid"`
			Thread  json.RawMessage `json:"tid"`
		} `json:"traceEvents"`
	}
	if err := json.Unmarshal(data, &in); err != nil || in.Events == nil {
		const remedy = "Give the .json file that nvcc wrote."
		return fault.Input(path, "this is not a trace from nvcc --fdevice-time-trace", remedy)
	}
	t.NameProcess(process, filepath.Base(path))
	first := math.Inf(1)
	for _, e := range in.Events {
		if e.Kind != chrome.Label {
			first = math.Min(first, e.Start)
		}
	}
	threads := map[string]int{}
	for _, e := range in.Events {
		thread := string(e.Process) + "/" + string(e.Thread)
		if e.Kind == chrome.Label {
			continue
		} else if threads[thread] == 0 {
			threads[thread] = len(threads) + 1
		}
		joined := e.Event
		joined.Process, joined.Thread = process, threads[thread]
		joined.Start = e.Start - first + start*1e6
		t.Events = append(t.Events, joined)
	}
	return nil
}
