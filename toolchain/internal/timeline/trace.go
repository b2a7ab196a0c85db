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

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
)

// A traceEvent is one event of Chrome's trace format. Times are in microseconds.
type traceEvent struct {
	Name     string          `json:"name"`
	Category string          `json:"cat,omitempty"`
	Phase    string          `json:"ph"`
	Start    float64         `json:"ts"`
	Duration float64         `json:"dur"`
	Process  int             `json:"pid"`
	Thread   int             `json:"tid"`
	Args     json.RawMessage `json:"args,omitempty"`
}

type trace struct {
	Events []traceEvent `json:"traceEvents"`
}

func (t *trace) nameProcess(process int, name string) {
	args, _ := json.Marshal(map[string]string{"name": name}) // a map of strings always encodes
	t.Events = append(t.Events, traceEvent{Name: "process_name", Phase: "M", Process: process, Args: args})
}

// WriteTrace writes a Chrome trace, which Perfetto opens. deviceTraces names files from nvcc
// --fdevice-time-trace, beyond those that the commands name; each joins at its step's start.
func (t *Timeline) WriteTrace(w io.Writer, deviceTraces []string) error {
	steps := slices.Clone(t.Steps)
	slices.SortStableFunc(steps, func(a, b link.Step) int { return cmp.Compare(a.Start, b.Start) })
	var out trace
	out.nameProcess(1, "build")
	// freeAt holds, for each row of the trace, the time at which it is free.
	var freeAt []float64
	starts := map[string]float64{}
	for _, s := range steps {
		row := slices.IndexFunc(freeAt, func(at float64) bool { return at <= s.Start+1e-9 })
		if row < 0 {
			row, freeAt = len(freeAt), append(freeAt, 0)
		}
		freeAt[row] = s.Start + s.Seconds
		out.Events = append(out.Events, traceEvent{Name: s.Output, Category: s.Kind, Phase: "X", Start: math.Round(s.Start * 1e6), Duration: math.Round(s.Seconds * 1e6), Process: 1, Thread: row + 1})
		if s.Trace != "" && exists(s.Trace) {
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
		if i := slices.IndexFunc(steps, func(s link.Step) bool { return strings.HasPrefix(filepath.Base(s.Output), stem+".") }); i >= 0 {
			starts[abs] = steps[i].Start
		}
	}
	for i, path := range slices.Sorted(maps.Keys(starts)) {
		if err := out.join(path, i+2, starts[path]); err != nil {
			return err
		}
	}
	return json.NewEncoder(w).Encode(out)
}

func (t *trace) join(path string, process int, start float64) error {
	data, err := text.Read(path)
	if err != nil {
		return err
	}
	var in struct {
		Events []struct {
			traceEvent
			Process json.RawMessage `json:"pid"`
			Thread  json.RawMessage `json:"tid"`
		} `json:"traceEvents"`
	}
	if err := json.Unmarshal(data, &in); err != nil || in.Events == nil {
		return fault.Input(path, "this is not a trace from nvcc --fdevice-time-trace", "Give the .json file that nvcc wrote.")
	}
	t.nameProcess(process, filepath.Base(path))
	first := math.Inf(1)
	for _, e := range in.Events {
		if e.Phase != "M" {
			first = math.Min(first, e.Start)
		}
	}
	threads := map[string]int{}
	for _, e := range in.Events {
		thread := string(e.Process) + "/" + string(e.Thread)
		if e.Phase == "M" {
			continue
		} else if threads[thread] == 0 {
			threads[thread] = len(threads) + 1
		}
		joined := e.traceEvent
		joined.Process, joined.Thread, joined.Start = process, threads[thread], e.Start-first+start*1e6
		t.Events = append(t.Events, joined)
	}
	return nil
}
