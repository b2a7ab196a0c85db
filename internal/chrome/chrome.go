// Package chrome writes Chrome's trace format, which Perfetto opens.
package chrome

import (
	"encoding/json"
	"io"
	"math"

	"github.com/linkbisect/linkbisect/internal/show"
)

// The kinds of event that are written: one that lasts, and one that names a process or a thread.
const (
	Span  = "X"
	Label = "M"
)

// An Event is one entry of a trace. Its times are in microseconds.
type Event struct {
	Name     string          `json:"name"`
	Category string          `json:"cat,omitempty"`
	Kind     string          `json:"ph"`
	Start    float64         `json:"ts"`
	Duration float64         `json:"dur"`
	Process  int             `json:"pid"`
	Thread   int             `json:"tid"`
	Args     json.RawMessage `json:"args,omitempty"`
}

// A Trace is the content of one file.
type Trace struct {
	Events []Event `json:"traceEvents"`
}

// Microseconds turns seconds into a trace's unit.
func Microseconds(seconds float64) float64 { return math.Round(seconds * 1e6) }

// Args encodes what a viewer shows beside an event.
func Args(fields map[string]string) json.RawMessage {
	if fields == nil {
		return nil
	}
	args, _ := json.Marshal(fields) // a map of strings always encodes
	return args
}

// NameProcess gives a group of rows its title.
func (t *Trace) NameProcess(process int, name string) { t.label("process_name", process, 0, name) }

// NameThread gives a row its title.
func (t *Trace) NameThread(process, thread int, name string) {
	t.label("thread_name", process, thread, name)
}

func (t *Trace) label(event string, process, thread int, name string) {
	args := Args(map[string]string{"name": name})
	t.Events = append(t.Events, Event{Name: event, Kind: Label, Process: process, Thread: thread, Args: args})
}

func (t *Trace) Write(w io.Writer) error {
	data, err := json.Marshal(t)
	if err == nil {
		_, err = w.Write(append(show.JSON(data), '\n'))
	}
	return err
}
