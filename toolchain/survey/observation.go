package survey

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
)

// A Probe is what a command's tools say of themselves. It is saved with a run, so that
// reading the run needs none of them.
type Probe struct {
	// Linker is the name of its back end, or what an unknown linker calls itself.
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
	// Offload is nil but for a device link that a compiler driver runs.
	Offload *OffloadDriver `json:"offload,omitempty"`
}

// Tool is the linker with its version.
func (p Probe) Tool() string { return strings.TrimSpace(p.Linker + " " + p.Version) }

// Archs lists the targets of some probes, each once.
func Archs(probes []Probe) (archs []string) {
	for _, p := range probes {
		archs = append(archs, p.Archs...)
	}
	return slices.Compact(slices.Sorted(slices.Values(archs)))
}

// rawProbe is a Probe without its JSON methods.
type rawProbe Probe

// MarshalJSON keeps folders whose names are not UTF-8.
func (p Probe) MarshalJSON() ([]byte, error) {
	p.Search = text.Each(text.Protect, p.Search)
	return json.Marshal(rawProbe(p))
}

// UnmarshalJSON undoes MarshalJSON.
func (p *Probe) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*rawProbe)(p))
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
	// ListedContent holds a hash of each such module's PTX.
	ListedContent map[string]string `json:"listed_content,omitempty"`
	// Learned lists more device symbols to stub in every trial. Only a survey from the first release has any.
	Learned []fatbin.Symbol `json:"learned,omitempty"`
	// Withdrawn lists device symbols to stub in no trial. Only a survey from the first release has any.
	Withdrawn []string `json:"withdrawn,omitempty"`
	// Offload is nil but for a device link that a compiler driver runs.
	Offload *Offloaded `json:"offload,omitempty"`
	// Uncounted is the seconds that its commands took beyond the phase, where they cannot be kept from a later one.
	Uncounted float64 `json:"uncounted_seconds,omitempty"`
	// Hidden is nil unless the tools of a device link were seen to run inside a host link.
	Hidden *Hidden `json:"hidden,omitempty"`
	// ArchSeconds is the device linker's time for each architecture.
	ArchSeconds map[string]float64 `json:"arch_seconds,omitempty"`
	// Timing is nil where the linker tells nothing of its time. LLDPasses is nil unless it was asked for.
	Timing    *Timing    `json:"timing,omitempty"`
	LLDPasses *LLDPasses `json:"borrowed,omitempty"`
	// Printed is all that the link printed. It is not saved.
	Printed string `json:"-"`
	// SerialPartitions counts those that GCC's LTO has warned of compiling one after another.
	SerialPartitions int `json:"serial_partitions,omitempty"`
	// ImageBytes is the size of what the loader maps: what relocations must span.
	ImageBytes int64 `json:"image_bytes,omitempty"`
}

// Links lists every link that the survey spent.
func (o *Observation) Links() []bisect.Measurement {
	return append([]bisect.Measurement{o.Measurement}, o.Asked...)
}

// DeadSet is Dead as a set.
func (o *Observation) DeadSet() map[string]bool {
	dead := map[string]bool{}
	for _, name := range o.Dead {
		dead[name] = true
	}
	return dead
}

// A Clone is the copies of one function in the kernels of one library.
type Clone struct {
	Library  int    `json:"library"`
	Function string `json:"function"`
	Bytes    int64  `json:"bytes"`
	Copies   int    `json:"copies,omitempty"`
}

// Opened is what the host linker itself showed of its inputs.
type Opened struct {
	// Files lists what it opened, in order, but for the objects and archives that the command
	// names by their paths.
	Files []OpenedFile `json:"files"`
	// Values lists the words of the command that look like inputs, and are the values of options.
	Values []text.Path `json:"values,omitempty"`
	// Kept lists, for each library of Observation.Loaded, the members that are in the empty link too.
	Kept [][]int `json:"kept"`
	// Repairs lists what the empty link needed, and so every trial gets.
	Repairs Repairs `json:"repairs,omitempty"`
	// Unrehearsed says that the empty link failed, so the driver's own inputs are left as they are.
	Unrehearsed bool `json:"unrehearsed,omitempty"`
	// Plugin says that a linker plugin compiled IR.
	Plugin bool `json:"plugin,omitempty"`
	// ThreadLocals names the variables in GCC's IR that turned out to be thread-local.
	ThreadLocals []string `json:"thread_locals,omitempty"`
}

// An OpenedFile is one file that the linker opened.
type OpenedFile struct {
	// Path is absolute, and keeps the name by which the file was found.
	Path text.Path `json:"path"`
	Hash string    `json:"hash"`
	// Direct says that it is an input itself, and not only a library that a shared one needs.
	Direct bool `json:"direct,omitempty"`
	// Unneeded marks a shared library that the output does not record.
	Unneeded bool `json:"unneeded,omitempty"`
}
