// Package history follows a link through the runs that are kept in a folder.
//
// No time is compared with another run's directly. The libraries whose content stays the same show how
// fast each run's machine was, as far as the empty link agrees with them.
package history

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A History is the document that history produces. Times are in seconds of the first run's machine.
type History struct {
	Format   int      `json:"format"`
	Target   string   `json:"target"`
	Runs     []Run    `json:"runs"`
	Series   []Series `json:"series"`
	Events   []Event  `json:"events"`
	Warnings []string `json:"warnings"`
}

// A Run is one kept run.
type Run struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	// Marks lists the changes of machine and toolchain that begin with it.
	Marks []string `json:"marks"`
}

// A Series is a phase, or one library in it, over the runs.
type Series struct {
	Phase string `json:"phase"`
	// Library is empty for the phase itself.
	Library string `json:"library"`
	// Seconds has an entry for each of Runs, which is null where the run does not have it.
	Seconds []*bisect.Estimate `json:"seconds"`
}

// The kinds of event.
const (
	Regression = "regression"
	New        = "new"
	Departed   = "departed"
)

// An Event is something that happened to a library.
type Event struct {
	Kind    string `json:"kind"`
	Phase   string `json:"phase"`
	Library string `json:"library"`
	// Run is where it began, and Found where it became firm; both index Runs.
	Run   int `json:"run"`
	Found int `json:"found"`
	// Seconds is the time that it added, and What says what changed in the library.
	Seconds bisect.Estimate `json:"seconds"`
	What    string          `json:"what"`
}

// Regressions lists those that were found in a run from the given one on.
func (h *History) Regressions(from int) []Event {
	return lists.Where(h.Events, func(e Event) bool { return e.Kind == Regression && e.Found >= from })
}

// A keptRun is one finished run.
type keptRun struct {
	Name string
	*rundir.Saved
	// forecast is nil but for a whole build.
	forecast *forecast.Forecast
}

// Read follows a folder's runs of one target. That may be empty if they are all of the same.
func Read(dir, target string) (*History, error) {
	runs, warnings, err := findRuns(dir)
	if err != nil {
		return nil, err
	}
	targets := lists.Map(runs, func(r keptRun) string { return r.Result.Target })
	targets = lists.SortedSet(targets)
	if len(targets) == 1 {
		target = cmp.Or(target, targets[0])
	}
	if len(runs) == 0 {
		return nil, &fault.Error{
			Place: dir, Cause: "there is no finished run here", Output: strings.Join(warnings, "\n"),
			Remedy: "Give the folder in which the --out folders of 'linkbisect run' are kept.",
		}
	}
	if !slices.Contains(targets, target) {
		return nil, fault.Input(dir, "the runs are of "+strings.Join(targets, ", "), "Choose one with --target.")
	}
	h := ofRuns(slices.DeleteFunc(runs, func(r keptRun) bool { return r.Result.Target != target }))
	h.Target, h.Warnings = target, append([]string{}, warnings...)
	return h, nil
}

func ofRuns(runs []keptRun) *History {
	h := &History{Format: 1, Events: []Event{}}
	slices.SortStableFunc(runs, func(a, b keptRun) int { return a.Result.Created.Compare(b.Result.Created) })
	for i, r := range runs {
		h.Runs = append(h.Runs, Run{Name: r.Name, Created: r.Result.Created, Marks: []string{}})
		if i > 0 && r.Result.Machine != runs[i-1].Result.Machine {
			h.mark(i, "the machine is now "+r.Result.Machine)
		}
	}
	for _, phase := range link.Phases() {
		h.follow(phase, runs)
	}
	slices.SortStableFunc(h.Events, func(a, b Event) int {
		return cmp.Or(a.Run-b.Run, cmp.Compare(b.Seconds.Value, a.Seconds.Value))
	})
	return h
}

func (h *History) mark(run int, what string) { h.Runs[run].Marks = append(h.Runs[run].Marks, what) }
