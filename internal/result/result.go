// Package result is the document that a run produces, and that every report reads. It decides nothing.
package result

import (
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/change"
)

// Format is the version of the document. Fields may be added without changing it.
const Format = 1

// A Result is the answer for one link. All times are in seconds.
type Result struct {
	Format  int       `json:"format"`
	Target  string    `json:"target"`
	Created time.Time `json:"created"`
	// Machine describes the processor. Times from different runs are not comparable even so.
	Machine string `json:"machine"`
	Budget  string `json:"budget"`
	Seed    uint64 `json:"seed"`
	// Complete is false for the answer so far of an interrupted run.
	Complete bool `json:"complete"`
	// ElapsedSeconds is how long the run took by the clock, or 0 if that is not known.
	ElapsedSeconds float64  `json:"elapsed_seconds,omitempty"`
	Warnings       []string `json:"warnings"`
	Phases         []Phase  `json:"phases"`
}

// A Phase is the device link or the host link. The libraries' Seconds, the Flags' Shares, Fixed, Search and
// Unattributed add up to Seconds.
type Phase struct {
	Phase string `json:"phase"`
	Tool  string `json:"tool"`
	// Mode names the kind of link-time optimisation, if any.
	Mode string `json:"mode"`
	// Verdict is nil in a result from before there was one. diagnose.Judge gives it for any.
	Verdict   *Verdict        `json:"verdict,omitempty"`
	Seconds   bisect.Estimate `json:"seconds"`
	PeakBytes int64           `json:"peak_bytes"`
	// OutputBytes is the real link's output, and PinnedOutputBytes that of the trial of all
	// libraries, or 0 if none was run.
	OutputBytes       int64          `json:"output_bytes"`
	PinnedOutputBytes int64          `json:"pinned_output_bytes"`
	Architectures     []Architecture `json:"architectures"`
	// Wall is nil unless the build's link works side by side. Every other time of the phase is then of work.
	Wall *Wall `json:"wall,omitempty"`
	// Traced is the linker's own trace of the survey's link, or nil. LLDPasses is lld's trace of the same link,
	// under --passes.
	Traced    *Timing `json:"traced"`
	LLDPasses *Timing `json:"borrowed_passes,omitempty"`
	// Failure is set when the real link fails for its size. Seconds is then extrapolated.
	Failure *Failure `json:"failure"`
	// Size is set where the image is near its limit, or past it.
	Size         *Size             `json:"size,omitempty"`
	Growth       *bisect.GrowthLaw `json:"growth"`
	Fixed        bisect.Estimate   `json:"fixed"`
	Search       bisect.Estimate   `json:"search"`
	Unattributed bisect.Estimate   `json:"unattributed"`
	// Kept names the libraries that no trial can leave out. They are part of Fixed.
	Kept []string `json:"kept,omitempty"`
	// Others is the sum of the shares of the libraries that are no culprits.
	Others       bisect.Estimate     `json:"others"`
	Libraries    []Library           `json:"libraries"`
	Interactions []Interaction       `json:"interactions"`
	Confirmation bisect.Confirmation `json:"confirmation"`
	Spent        bisect.Spent        `json:"spent"`
	// Alternatives lists the other ways to link that were timed, and Flags those of the command that cost much.
	Alternatives []Variant `json:"alternatives,omitempty"`
	Flags        []Flag    `json:"flags,omitempty"`
	// Common is nil unless several libraries are slow for one reason.
	Common *Common `json:"common,omitempty"`
	// Copies lists the templates that several members hold, the costliest first.
	Copies []Copies `json:"copies,omitempty"`
	// Groups adds up the libraries' shares by what GroupedBy names. Both are empty without --group-by.
	GroupedBy string  `json:"grouped_by,omitempty"`
	Groups    []Group `json:"groups,omitzero"`
	// Noise is the relative spread of one link, and Reused the number of trials taken from --prior.
	Noise  float64 `json:"noise"`
	Reused int     `json:"reused"`
	// Slowdown is how many times longer a link took with the most links beside it, or nil if all ran alone.
	Slowdown *bisect.Estimate `json:"slowdown,omitempty"`
	// Waited is the part of their time that links waited for a core. No time here includes it, but for Spent.
	Waited   float64         `json:"waited,omitempty"`
	Sampling bisect.Sampling `json:"sampling,omitzero"`
	// CouldLeave names the libraries that could leave the device link with no change to their source.
	CouldLeave []string `json:"could_leave,omitempty"`
	// NeedOwnLink names those of them whose members call each other, and so need a device link of their own.
	NeedOwnLink []string `json:"need_own_link,omitempty"`
	// Firm says that the phase ended before its budget did.
	Firm bool `json:"firm"`
	// StoppedEarly says that it left out the trials which only narrow intervals, since its verdict was firm.
	StoppedEarly bool         `json:"stopped_early,omitempty"`
	Curve        bisect.Curve `json:"curve"`
}

// WantsThorough reports whether only --thorough, and no larger budget, would add trials.
func (p *Phase) WantsThorough() bool { return p.StoppedEarly && p.Firm }

// The kinds of verdict.
const (
	Culprits  = "culprits"
	Spread    = "spread"
	Search    = "search"
	Fixed     = "fixed"
	ByFlag    = "flag"
	Undecided = "undecided"
)

// A Verdict says where a phase's time goes.
type Verdict struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// Wall is the time on the clock of a link that works side by side.
type Wall struct {
	// Parallel says how it does, such as "8 partitions".
	Parallel string `json:"parallel"`
	// Seconds is nil where the budget had no room for it, or where that link ended in Failure.
	Seconds *bisect.Estimate `json:"seconds"`
	Failure bisect.Failure   `json:"failure,omitempty"`
	// Saving is what that link saved Without one library. Both are left out if it was not timed so.
	Without string           `json:"without,omitempty"`
	Saving  *bisect.Estimate `json:"saving,omitempty"`
}

// An Architecture is one target of the device link.
type Architecture struct {
	Name string `json:"name"`
	// Seconds divides the phase's time as the linker's own times did in the survey; it is 0 where
	// those are not known.
	Seconds float64 `json:"seconds"`
	Bytes   int64   `json:"bytes"`
}

// A Failure is a real link that does not finish.
type Failure struct {
	Kind   bisect.Failure `json:"kind"`
	Output string         `json:"words"`
	// AtLeast is set for a link that ran out of time, and is how long it had run.
	AtLeast float64 `json:"at_least_seconds,omitempty"`
	// Shortcuts lists the changes, each at some price, under which such a link was tried.
	Shortcuts []Variant `json:"shortcuts,omitempty"`
	// Libraries is the smallest set found that fails in the same way.
	Libraries []string `json:"libraries"`
	// Victims names the libraries in the linker's message about an overflow that are not among its causes.
	Victims []string `json:"victims,omitempty"`
}

// The bases of a share.
const (
	Measured = "measured"
	Modelled = "modelled"
	Unused   = "unused"
)

// The bases of a cause.
const (
	Tested  = "tested"
	Traced  = "traced"
	Guessed = "guessed"
)

// A Library is one library's part in a phase.
type Library struct {
	Name   string `json:"name"`
	Path   string `json:"path"`
	Target string `json:"target"`
	// Kind is archive, objects, shared or device-link.
	Kind string `json:"kind,omitempty"`
	// AddedBy names what brings in a library that the command does not name.
	AddedBy string `json:"added_by,omitempty"`
	// Needs lists the libraries that the linker reads for a shared one. Its share includes them.
	Needs   []string        `json:"needs,omitempty"`
	Seconds bisect.Estimate `json:"seconds"`
	// Fraction is its part of the phase. The machine's speed is no part of its interval.
	Fraction *bisect.Estimate `json:"fraction,omitempty"`
	// Saving is zero where Permanent says that it cannot be removed.
	Saving    bisect.Estimate `json:"saving"`
	Permanent bool            `json:"permanent,omitempty"`
	// TracedSeconds is what the trace places on its functions. It is nil where that places nothing on any library.
	TracedSeconds *float64 `json:"traced_seconds"`
	// Alone is what it adds to an empty link.
	Alone   bisect.Estimate `json:"alone"`
	Basis   string          `json:"basis"`
	Culprit bool            `json:"culprit"`
	// CulpritChance is the probability that it meets the rule for a culprit.
	CulpritChance float64 `json:"culprit_chance,omitempty"`
	Cause         string  `json:"cause"`
	// CauseKind is a fixed word for the cause.
	CauseKind string `json:"cause_kind"`
	// CauseBasis says how the cause is known, and CauseTests what came of each test.
	CauseBasis string               `json:"cause_basis,omitempty"`
	CauseTests []bisect.TestedCause `json:"cause_tests,omitempty"`
	// DeviceUsers names the libraries that use its device symbols. It is nil where that is not known.
	DeviceUsers []string `json:"device_users,omitzero"`
	// DeviceOnly marks an unused library of the host link whose device code is linked.
	DeviceOnly bool `json:"device_only,omitempty"`
	// Advice is given for culprits and the top few.
	Advice *Advice `json:"advice,omitempty"`
	// Bytes is its size on disk; PeakBytes and OutputBytes are its parts of the phase's.
	Bytes       int64 `json:"bytes"`
	PeakBytes   int64 `json:"peak_bytes"`
	OutputBytes int64 `json:"output_bytes"`
	// ImageBytes is what it adds to the mapped image, with .bss and COMMON. It is nil in a device link.
	ImageBytes  *int64           `json:"image_bytes,omitempty"`
	DeviceBytes map[string]int64 `json:"device_bytes,omitempty"`
	Held        int              `json:"members_held"`
	Loaded      int              `json:"members_loaded"`
	// Forced counts the loaded members that nothing needs.
	Forced int `json:"members_forced,omitempty"`
	// Members lists the costliest few.
	Members []Member `json:"members,omitempty"`
}

// A Group is the part of a phase that one folder or owner has. Libraries names those with a part in it, largest first.
type Group struct {
	Name      string          `json:"name"`
	Seconds   bisect.Estimate `json:"seconds"`
	Libraries []string        `json:"libraries"`
}

// A Member is one object's part of its library's share.
type Member struct {
	Name    string          `json:"name"`
	Seconds bisect.Estimate `json:"seconds"`
	Basis   string          `json:"basis"`
}

// Advice is the change that would address a cause. It has not been measured.
type Advice struct {
	Change string `json:"change"`
	// CMake and Bazel can be pasted as they are. Each is empty where no few lines make the change.
	CMake string `json:"cmake"`
	Bazel string `json:"bazel"`
	// Meson stands for both in a build of Meson's.
	Meson string `json:"meson,omitempty"`
	// Changes is not saved.
	Changes []change.Change `json:"-"`
	// Next names a tool to look further with, or is empty.
	Next string `json:"next"`
}

// NewAdvice spells advice for each build system that a link may be of. system is its description's.
func NewAdvice(a change.Advice, system string) Advice {
	advice := Advice{Change: a.Text, Next: a.Next, Changes: a.Changes}
	if change.System(system) == change.Meson {
		advice.Meson = a.Meson()
	} else {
		advice.CMake, advice.Bazel = a.CMake(), a.Bazel()
	}
	return advice
}

// An Interaction is time that libraries cost only together. It is part of their shares.
type Interaction struct {
	Libraries []string        `json:"libraries"`
	Seconds   bisect.Estimate `json:"seconds"`
	Cause     string          `json:"cause"`
}

// Seconds is the time of all phases.
func (r *Result) Seconds() (sum bisect.Estimate) {
	for _, p := range r.Phases {
		sum = sum.Plus(p.Seconds)
	}
	return sum
}

// Failing returns the first phase whose real link does not finish, or nil.
func (r *Result) Failing() *Phase {
	return lists.Find(r.Phases, func(p Phase) bool { return p.Failure != nil })
}

// Phase returns the named phase, or nil.
func (r *Result) Phase(name string) *Phase {
	return lists.Find(r.Phases, func(p Phase) bool { return p.Phase == name })
}

// Culprits lists the phase's culprits, largest first.
func (p *Phase) Culprits() []Library {
	return lists.Where(p.Libraries, func(l Library) bool { return l.Culprit })
}

// Used lists the libraries of which the link loads something, largest first.
func (p *Phase) Used() []Library {
	return lists.Where(p.Libraries, func(l Library) bool { return l.Basis != Unused })
}

// Library returns the named library, or nil.
func (p *Phase) Library(name string) *Library {
	return lists.Find(p.Libraries, func(l Library) bool { return l.Name == name })
}

// Part is a library's fraction. For a result that has none it is derived, and its interval is too wide.
func (p *Phase) Part(l Library) bisect.Estimate {
	if l.Fraction != nil {
		return *l.Fraction
	} else if p.Seconds.Value <= 0 {
		return bisect.Estimate{}
	}
	return l.Seconds.Times(1 / p.Seconds.Value)
}
