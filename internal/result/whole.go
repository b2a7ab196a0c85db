package result

import (
	"math"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/jobpool"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/change"
)

// A Whole is the answer for every link of a build. Its times are in seconds, added up over the links as if
// each ran alone. The libraries' Seconds and each phase's Fixed and Search add up to Seconds.
type Whole struct {
	Format  int       `json:"format"`
	Created time.Time `json:"created"`
	Machine string    `json:"machine"`
	Budget  string    `json:"budget"`
	Seed    uint64    `json:"seed"`
	// Thorough says that the run was asked to spend its budget.
	Thorough bool     `json:"thorough,omitempty"`
	Complete bool     `json:"complete"`
	Warnings []string `json:"warnings"`

	Seconds bisect.Estimate `json:"seconds"`
	// Spent counts one link of every target as one full link.
	Spent bisect.Spent `json:"spent"`
	// ElapsedSeconds is how long the run took by the clock, or 0 if that is not known.
	ElapsedSeconds float64 `json:"elapsed_seconds,omitempty"`
	// Timeline is nil where the build recorded none.
	Timeline *Timeline `json:"timeline,omitempty"`
	// Memory is nil where no link has a peak.
	Memory *jobpool.Memory `json:"memory,omitempty"`
	Phases []WholePhase    `json:"phases"`
	// Links, Libraries, Groups and Remedies are each sorted, largest first.
	Links     []WholeLink    `json:"links"`
	Libraries []WholeLibrary `json:"libraries"`
	GroupedBy string         `json:"grouped_by,omitempty"`
	Groups    []Group        `json:"groups,omitzero"`
	Remedies  []Remedy       `json:"remedies"`
	Classes   []Class        `json:"classes"`
	Samples   []Sample       `json:"samples"`
	// Predictions lists the links that were timed to test the fit.
	Predictions []Prediction `json:"predictions"`
	LeftOut     []LeftOut    `json:"left_out"`
}

// A Timeline is what the build recorded of its last run.
type Timeline struct {
	// Elapsed is that build's time, and Wall the part of it that went on the Links which it ran.
	Elapsed float64 `json:"elapsed_seconds"`
	Wall    float64 `json:"wall_seconds"`
	Links   int     `json:"links"`
}

// A WholePhase is the device links or the host links.
type WholePhase struct {
	Phase   string          `json:"phase"`
	Links   int             `json:"links"`
	Seconds bisect.Estimate `json:"seconds"`
	Fixed   bisect.Estimate `json:"fixed"`
	Search  bisect.Estimate `json:"search"`
	Wall    float64         `json:"wall_seconds,omitempty"`
}

// Recorded is the basis of a link that was not run here, and for which the build has a time.
const Recorded = "recorded"

// A WholeLink is one target.
type WholeLink struct {
	Target string `json:"target"`
	// Kind is program, shared library, partial link or device link.
	Kind    string          `json:"kind"`
	Seconds bisect.Estimate `json:"seconds"`
	// Basis is measured, recorded or modelled.
	Basis string `json:"basis"`
	// PeakBytes is that of its larger phase, and PeakBasis is measured or modelled. Both are left out where no link
	// like it has run.
	PeakBytes int64  `json:"peak_bytes,omitempty"`
	PeakBasis string `json:"peak_basis,omitempty"`
	// Phases divides Seconds. Libraries gives the shares of its largest few, and of the build's.
	Phases    map[string]float64 `json:"phases"`
	Libraries map[string]float64 `json:"libraries"`
	Wall      float64            `json:"wall_seconds,omitempty"`
}

// A WholeLibrary is one library's shares over all links.
type WholeLibrary struct {
	Name    string          `json:"name"`
	Path    string          `json:"path"`
	Target  string          `json:"target"`
	Kind    string          `json:"kind"`
	AddedBy string          `json:"added_by,omitempty"`
	Seconds bisect.Estimate `json:"seconds"`
	// Fraction is its part of all links' time.
	Fraction bisect.Estimate `json:"fraction"`
	// Links counts those that load something of it, and UnusedIn those that name it and load nothing.
	Links    int `json:"links"`
	UnusedIn int `json:"unused_in"`
	// Basis is measured if a sample has it, and otherwise modelled or unused.
	Basis  string                     `json:"basis"`
	Phases map[string]bisect.Estimate `json:"phases"`
	Wall   float64                    `json:"wall_seconds,omitempty"`
	// Sample is the folder of the sample that says most of it, and from which its cause comes.
	Sample       string `json:"sample,omitempty"`
	NameInSample string `json:"name_in_sample,omitempty"`
	Cause        string `json:"cause,omitempty"`
	CauseKind    string `json:"cause_kind,omitempty"`
	CauseBasis   string `json:"cause_basis,omitempty"`
}

// A Remedy is a change to the build, with what it saves over all links.
type Remedy struct {
	// Kind is use-linker, device-link-once, make-shared or drop-unused.
	Kind      change.ID `json:"kind"`
	Name      string    `json:"name"`
	Libraries []string  `json:"libraries"`
	// Links counts those that it changes, and Tried those on which it was timed.
	Links int `json:"links"`
	Tried int `json:"tried"`
	// Saving is net of Once: the link that is then made once for all. Basis is measured or modelled.
	Saving bisect.Estimate `json:"saving"`
	Once   float64         `json:"once_seconds"`
	Basis  string          `json:"basis"`
	Advice Advice          `json:"advice"`
	// Failure is only in a saved run that lists a change which did not link. It holds the linker's output.
	Failure string `json:"failure,omitempty"`
}

// SavesSomethingOf reports whether its saving is firm, and counts in links of so many seconds.
func (r Remedy) SavesSomethingOf(seconds float64) bool {
	const minPart = 0.01
	return r.Saving.Low > 0 && r.Saving.Value >= minPart*seconds
}

// A Class is the links of one phase that have the same tool and flags.
type Class struct {
	Phase   string          `json:"phase"`
	Tool    string          `json:"tool"`
	Flags   []string        `json:"flags"`
	Links   int             `json:"links"`
	Timed   int             `json:"timed"`
	Seconds bisect.Estimate `json:"seconds"`
}

// A Sample is a link that was taken apart, in a run of its own.
type Sample struct {
	Target string `json:"target"`
	Folder string `json:"folder"`
	// Predicted is how far the forecast and the linker agree on the members that are loaded, by weight, from 0 to 1.
	Predicted float64 `json:"foreseen"`
}

// A Prediction is a link's time from a fit that had not seen it, beside the time that it then took.
type Prediction struct {
	Target    string          `json:"target"`
	Predicted bisect.Estimate `json:"predicted"`
	Measured  float64         `json:"measured"`
}

// Miss is how far off it is, as a part of the measured time.
func (p Prediction) Miss() float64 { return math.Abs(p.Predicted.Value/p.Measured - 1) }

// A LeftOut is a link that is in no sum.
type LeftOut struct {
	Target string `json:"target"`
	Reason string `json:"reason"`
}

// Library returns the named library, or nil.
func (w *Whole) Library(name string) *WholeLibrary {
	return lists.Find(w.Libraries, func(l WholeLibrary) bool { return l.Name == name })
}

// Used lists the libraries of which some link loads something, largest first.
func (w *Whole) Used() []WholeLibrary {
	return lists.Where(w.Libraries, func(l WholeLibrary) bool { return l.Basis != Unused })
}

// MedianError is that of the predictions, as a part of the measured times. There must be some.
func (w *Whole) MedianError() float64 {
	errs := lists.Map(w.Predictions, Prediction.Miss)
	slices.Sort(errs)
	return (errs[(len(errs)-1)/2] + errs[len(errs)/2]) / 2
}
