// Package phase is what the host link and the device link have in common: how one is
// surveyed, what is recorded of it, and how a subset of it is staged.
package phase

import (
	"encoding/json"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/proc"
)

// The phases' names.
const (
	Device = "device"
	Host   = "host"
)

// A Probe is what a command's tools say of themselves. It is saved with a run, so that
// reading the run needs none of them.
type Probe struct {
	// Linker is "GNU ld", "gold", "lld", "mold" or "nvlink".
	Linker  string `json:"linker"`
	Version string `json:"version"`
	// Search lists the folders in which -l looks.
	Search []string `json:"search"`
	// Archs lists a device link's targets, such as sm_80.
	Archs []string `json:"archs,omitempty"`
	// Added names the libraries that a wrapper around nvcc adds to a device link.
	Added []string `json:"added,omitempty"`
	// Options lists those that the linker has, of the ones that only some releases have.
	Options []string `json:"options,omitempty"`
}

// plainProbe is a Probe without its JSON methods.
type plainProbe Probe

// MarshalJSON keeps folders whose names are not UTF-8.
func (p Probe) MarshalJSON() ([]byte, error) {
	p.Search = text.Each(text.Protect, p.Search)
	return json.Marshal(plainProbe(p))
}

// UnmarshalJSON undoes MarshalJSON.
func (p *Probe) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*plainProbe)(p))
	p.Search = text.Each(text.Restore, p.Search)
	return err
}

// An Observation is what one traced run of the real link showed.
type Observation struct {
	bisect.Measurement
	// Loaded lists, for each library in the order of the command, its loaded members.
	Loaded [][]int `json:"loaded"`
	// Live has one bit for each host symbol that survived. Nil means all.
	Live []byte `json:"live,omitempty"`
	// Dead lists the device functions and kernels that did not survive.
	Dead []string `json:"dead,omitempty"`
	// Clones lists the code that device LTO copied from one library into another's kernels.
	Clones []Clone `json:"clones,omitempty"`
	// Opened is nil for a device link, and in a survey that knows only the archives and objects
	// which the command names.
	Opened *Opened `json:"opened,omitempty"`
	// Asked lists what the survey spent beyond its real link: each rehearsal of the empty link, and
	// all other questions to the tools as one.
	Asked []bisect.Measurement `json:"asked,omitempty"`
	// Listed holds the symbols of device modules that have only IR, by the module's id.
	Listed map[string][]fatbin.Symbol `json:"listed,omitempty"`
	// Learned lists more device symbols to stub in every trial. Only saved surveys have any.
	Learned []fatbin.Symbol `json:"learned,omitempty"`
	// Withdrawn lists device symbols to stub in no trial. Only saved surveys have any.
	Withdrawn []string `json:"withdrawn,omitempty"`
	// ArchSeconds is nvlink's time for each architecture.
	ArchSeconds map[string]float64 `json:"arch_seconds,omitempty"`
	// ImageBytes is the size of what the loader maps: what relocations must span.
	ImageBytes int64 `json:"image_bytes,omitempty"`
}

// A Clone is the copies of one function in the kernels of one library.
type Clone struct {
	Library  int    `json:"library"`
	Function string `json:"function"`
	Bytes    int64  `json:"bytes"`
	Copies   int    `json:"copies,omitempty"`
}

// A Linker is one phase of one link.
type Linker interface {
	// Real stages the user's own commands, with their outputs in dir.
	Real(dir string) (Staged, error)
	// Traced is like Real, and makes the linker tell what Observe reads.
	Traced(dir string) (Staged, error)
	// Observe reads what a traced link has left, even if it failed, and asks the tools the rest.
	Observe(staged Staged, o *Observation, ask Asker) error
	// Pin fixes the members and roots of all later trials. It keeps the observation.
	Pin(o *Observation) (*Pinned, error)
	// Divisible reports whether any subset of a unit's members can be linked.
	Divisible(unit int) bool
	// Complete adds to picks the units without which they cannot link.
	Complete(picks []Pick) []Pick
	// Prepare writes into shared what all trials of one scope and the same repairs use, and
	// returns the commands that finish it.
	Prepare(shared string, scope int, repairs Repairs) ([]link.Command, error)
	// Stage writes one trial's inputs into dir, and into shared those that others can use.
	Stage(dir, shared string, s Subset) (Staged, error)
	// Verify checks that a trial which succeeded did its work.
	Verify(staged Staged, picks []Pick, words string) error
	// Remedies lists the changes worth timing on this link, and Variant stages the real link
	// under some. Both may write into shared.
	Remedies(shared string) []Remedy
	Variant(dir, shared string, remedies []Remedy) (Staged, error)
	// Repair returns what to try in place of a subset that failed with these words, or false.
	// It changes no other trial.
	Repair(failed Subset, words string) (Subset, bool)
}

// An Asker runs a survey's questions to the tools, which are spent but are no samples.
type Asker struct {
	// Dir is a folder for their files.
	Dir string
	// Run may be called from several goroutines.
	Run func(Staged) (proc.Result, error)
}

// A Subset is what one trial links.
type Subset struct {
	Picks   []Pick
	Repairs Repairs
	// Lacking is empty, or one of the things that Pinned.Tests names.
	Lacking string
}

// Staged is commands that are ready to run, and the files that they will make.
type Staged struct {
	Commands []link.Command
	Outputs  []string
	// Extra lists generated objects that the next phase must link too.
	Extra []string
	// Stdout, if set, is where standard output must go.
	Stdout string
}

// A Pick is some members of one unit.
type Pick struct {
	Unit    int
	Members []*inventory.Member
	// Inside says that the trial is one of those that take this unit apart.
	Inside bool
}

// The scopes that are no single unit.
const (
	// AllUnits is the scope of trials that link whole units.
	AllUnits = -1
	// NoUnits asks for a module that stands in for nothing, and holds no IR.
	NoUnits = -2
)

// Scope is the unit that a trial takes apart, or one of the scopes above.
func (s Subset) Scope() int {
	switch {
	case s.Lacking == LackCloning:
		return NoUnits
	case len(s.Picks) > 0 && s.Picks[0].Inside:
		return s.Picks[0].Unit
	}
	return AllUnits
}

// Pinned is the libraries of which the real link loaded something.
type Pinned struct {
	Units    []Unit
	Unused   []*inventory.Library
	Features []Feature
	Terms    []bisect.Term
	Suspects []int
	Tests    []bisect.CauseTest
	// Exports says that the output offers its global symbols to other programs.
	Exports bool
	// Drags is parallel to Units, or nil.
	Drags [][]Drag
	// Mode names the kind of link-time optimisation, if any.
	Mode string
	// Flags is the command without its inputs and paths: what must be equal for two
	// runs to be of the same link.
	Flags []string
	Notes []string
	// Kept names the libraries that no trial can leave out.
	Kept []string
}

// A Drag is the part of another library that only one library pulls in.
type Drag struct {
	Library  int      `json:"library"`
	Fraction float64  `json:"fraction"`
	Members  []string `json:"members"`
}

// A Unit is a library with its loaded members.
type Unit struct {
	*inventory.Library
	Loaded []*inventory.Member
	// Facts is parallel to Loaded.
	Facts []Facts
	// Largest lists its largest kernels or symbols.
	Largest     []Sized
	DeviceBytes map[string]int64
	// Unneeded marks a shared library that the linker reads and then drops.
	Unneeded bool
	Traits
}

// Facts is what is known of one loaded member.
type Facts struct {
	// Values is parallel to Pinned.Features.
	Values      []float64
	Fingerprint uint64
	// From is the reference that pulls the member in on a shortest chain. It is nil
	// for a member that the command itself loads.
	From *Reference
	// Forced says that only --whole-archive or a device link's registration loads it.
	Forced bool
}

// A Reference is a symbol that one member needs.
type Reference struct {
	Library int    `json:"library"`
	Member  int    `json:"member"`
	Symbol  string `json:"symbol"`
}

// Sized is a symbol with its size.
type Sized struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

// A Feature is a quantity of each member. See bisect.Feature.
type Feature struct {
	Name   string
	Rate   float64
	Drives bool
}

// The names of features and terms. Results carry them.
const (
	Members       = "members"
	Sections      = "sections"
	Symbols       = "symbols"
	Relocations   = "relocations"
	Bytes         = "bytes"
	Strings       = "merged string bytes"
	Debug         = "debug bytes"
	Inflated      = "compressed debug bytes"
	IR            = "LTO IR bytes"
	Kernels       = "kernels"
	Functions     = "device functions"
	DeviceCode    = "device code bytes"
	AssembledPTX  = "PTX bytes assembled at link"
	DeviceLines   = "device line information bytes"
	DeviceDebug   = "device debug bytes"
	DeviceData    = "device data bytes"
	EmbeddedCode  = "embedded device code bytes"
	SharedSymbols = "shared library symbols"

	SharedCopies    = "shared templates"
	NeededLibraries = "libraries that several shared ones need"
	LTOStart        = "starting the optimiser"
	ClonedCalls     = "kernels × address-taken functions"
	InlinedCalls    = "calls across libraries under LTO"
)
