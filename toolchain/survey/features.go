package survey

import (
	"slices"
	"strings"
)

// A Feature is a quantity of each member that may cost time. See bisect.Feature.
type Feature struct {
	Name   string  `json:"name"`
	Rate   float64 `json:"rate"`
	Drives bool    `json:"drives,omitempty"`
	// PartOf names the feature in which a survey that lacks this one has counted it, if any.
	PartOf string `json:"part_of,omitempty"`
}

// FeatureNames lists the names of some features.
func FeatureNames(features []Feature) (names []string) {
	for _, f := range features {
		names = append(names, f.Name)
	}
	return names
}

// A Term is a cost that belongs to groups of libraries. See bisect.Term.
type Term struct {
	Name   string  `json:"name"`
	Joint  bool    `json:"joint,omitempty"`
	Expect float64 `json:"expect"`
	Groups []Group `json:"groups"`
	Timed  bool    `json:"timed,omitempty"`
}

// A Group is some libraries with a weight in a Term.
type Group struct {
	Libraries []int   `json:"libraries"`
	Weight    float64 `json:"weight"`
}

// A Test is a link that lacks one thing which may be why a library is slow. See bisect.CauseTest.
type Test struct {
	Library  int    `json:"library"`
	Ablated  string `json:"lacking"`
	Together bool   `json:"together,omitempty"`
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
	DroppedIR     = "IR bytes that nothing reaches"
	Unbundled     = "unbundled inputs"

	SharedCopies    = "shared templates"
	NeededLibraries = "libraries that several shared ones need"
	LTOStart        = "starting the optimiser"
	ClonedCalls     = "kernels × address-taken functions"
	InlinedCalls    = "calls across libraries under LTO"
)

// Value is one feature of a member. It is 0 for a feature that the survey does not have.
func (d *Description) Value(m Member, feature string) float64 {
	if feature == TracedSeconds {
		return m.Traced
	}
	if k := slices.Index(d.Features, feature); k >= 0 {
		return m.Values[k]
	}
	return 0
}

// Compiles reports whether the link compiles a member. Its cost then depends on what its code says, and not only on
// how much there is.
func (d *Description) Compiles(m Member) bool { return d.Value(m, IR)+d.Value(m, AssembledPTX) > 0 }

// Weigh is a first guess of a member's seconds, at the rates of a description of the same linker.
func (d *Description) Weigh(m Member, rates []Feature) (seconds float64) {
	for _, f := range rates {
		seconds += f.Rate * d.Value(m, f.Name)
	}
	return seconds
}

// OutputOf is a rough guess of the bytes that a member adds to the output, if all of it is kept.
func (d *Description) OutputOf(m Member) (bytes float64) {
	const perSymbol = 64
	for k, name := range d.Features {
		if strings.Contains(name, Bytes) && name != Inflated {
			bytes += m.Values[k]
		}
	}
	return bytes + perSymbol*(d.Value(m, Symbols)+d.Value(m, SharedSymbols))
}

// MemoryOf is a rough guess of the memory that linking a member takes.
func (d *Description) MemoryOf(m Member) float64 {
	const perSection, perRelocation, perCompiledByte = 1000, 24, 100
	compiled := d.Value(m, IR) + d.Value(m, AssembledPTX)
	structure := perSection*d.Value(m, Sections) + perRelocation*d.Value(m, Relocations)
	return 2*d.OutputOf(m) + structure + perCompiledByte*compiled
}

// Total sums one feature over a library's loaded members.
func (d *Description) Total(library Library, feature string) (sum float64) {
	for _, m := range library.Members {
		sum += d.Value(m, feature)
	}
	return sum
}
