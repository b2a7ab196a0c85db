// Package survey holds the facts that are saved of a link before its trials, and compares those of two links.
//
// A phase's survey is written once. It is complete: with the trials, it gives the result again without
// any of the build's files. It has two parts. The Observation is what the traced link showed, from which
// its back end can stage any trial again. The Description is all that the fit and the reports need.
package survey

import (
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// A Description is a surveyed phase in terms that need none of its files.
type Description struct {
	// Tool is the linker with its version.
	Tool  string   `json:"tool"`
	Archs []string `json:"archs,omitempty"`
	// Mode names the kind of link-time optimisation, if any.
	Mode  string   `json:"mode,omitempty"`
	Flags []string `json:"flags"`
	// System and ByNvcc are the link's.
	System string `json:"system,omitempty"`
	ByNvcc bool   `json:"by_nvcc,omitempty"`
	// Command is nil in a run that did not record it.
	Command *Command `json:"command,omitempty"`
	// Parallel is nil unless the build's link compiles side by side, and the trials do not.
	Parallel *Parallel `json:"parallel,omitempty"`
	// Directives lists the scripts and lists that the link reads.
	Directives []Directive `json:"directives,omitzero"`
	// Features names the values of each member. Two surveys may have different ones: see Like.
	Features []string `json:"features"`
	// Rates holds what is assumed of each feature before any trial.
	Rates []Feature `json:"rates,omitempty"`
	Terms []Term    `json:"terms,omitempty"`
	// Suspects lists the libraries that seem to interact with others, where it is not known with which.
	Suspects []int  `json:"suspects,omitempty"`
	Tests    []Test `json:"tests,omitempty"`
	// Variants is empty but in a run of one link.
	Variants []Variant `json:"variants,omitempty"`
	// Copies lists the templates of which the linker discards most. Only a run has any.
	Copies []Copies `json:"copies,omitempty"`
	// Traced lists the functions that took longest to compile, costliest first. TracedRate is a first guess of
	// the seconds that each of a member's Traced stands for; it is 0 if no member has any.
	Traced     []TracedFunction `json:"traced,omitempty"`
	TracedRate float64          `json:"traced_rate,omitempty"`
	// Libraries begins with those of which something is loaded. Every index of a library is into it.
	Libraries []Library `json:"libraries"`
	Notes     []string  `json:"notes,omitempty"`
	// EveryInput says that the libraries are all that the linker opened, and not only the objects
	// and archives that the command names.
	EveryInput bool `json:"every_input,omitempty"`
	// Kept names the libraries that no trial can leave out.
	Kept []string `json:"kept,omitempty"`
	// Exports says that the output offers its libraries' global symbols to other programs.
	Exports bool `json:"exports,omitempty"`
	// Gaps is set when a saved survey is read.
	Gaps Gaps `json:"-"`
}

// A Library is one library of a phase.
type Library struct {
	Name   string `json:"name"`
	Path   string `json:"path"`
	Target string `json:"target,omitempty"`
	Bytes  int64  `json:"bytes"`
	// Kind is archive, objects, shared or device-link.
	Kind string `json:"kind,omitempty"`
	// AddedBy names the linker script or the driver that brings in a library which the command does not name.
	AddedBy string `json:"added_by,omitempty"`
	// Discovered marks a library that a description without EveryInput would lack.
	Discovered bool `json:"discovered,omitempty"`
	// SharedSymbols counts the symbols of a shared library, and of those that are read for it.
	// Unneeded says that the linker then drops it.
	SharedSymbols int64 `json:"shared_symbols,omitempty"`
	Unneeded      bool  `json:"unneeded,omitempty"`
	// LinkedDeviceBytes is its device code that needs no device link.
	LinkedDeviceBytes int64 `json:"linked_device_bytes,omitempty"`
	// OffloadBytes is its device code for a link that the compiler driver runs.
	OffloadBytes int64 `json:"offload_bytes,omitempty"`
	// ImageBytes is what it adds to the mapped image. It is nil where that was not counted.
	ImageBytes *int64 `json:"image_bytes,omitempty"`
	// Load is its part of the limit that the link overflows. It is 0 in any other link.
	Load float64 `json:"load,omitempty"`
	// Held counts its members, and Members lists the loaded ones.
	Held    int      `json:"held"`
	Members []Member `json:"members,omitempty"`
	// Searched counts the symbols that all its members define, which the linker looks through.
	Searched int64 `json:"searched,omitempty"`
	// WholeArchive says that an archive is under --whole-archive.
	WholeArchive bool             `json:"whole_archive,omitempty"`
	DeviceLink   bool             `json:"device_link,omitempty"`
	Largest      []Sized          `json:"largest,omitempty"`
	DeviceBytes  map[string]int64 `json:"device_bytes,omitempty"`
	// Code lists its costliest kernels and functions, where the link compiles or links them one by one. Only a run has
	// any.
	Code []Code `json:"code,omitempty"`
	// Copies counts the definitions that the linker discards, and CopiedPart is their part of its predicted time.
	Copies     int     `json:"copies,omitempty"`
	CopiedPart float64 `json:"copied_part,omitempty"`
	// ExclusiveDeps lists the parts of other libraries that only this one pulls in, largest first.
	ExclusiveDeps []ExclusiveDep `json:"drags,omitempty"`
	// SmallExclusiveDeps holds the fraction of each further such library, by its index.
	SmallExclusiveDeps map[int]float32 `json:"small_drags,omitempty"`
	// Indivisible says that its members cannot be linked apart.
	Indivisible bool `json:"indivisible,omitempty"`
	// Permanent marks what no user could take out of the link: the program's own objects, the device
	// link's output, and what the driver adds.
	Permanent bool `json:"permanent,omitempty"`
	// CompiledBy names the CMake targets that compile its members: its own, or OBJECT libraries.
	CompiledBy []string `json:"compiled_by,omitempty"`
	// Prebuilt marks a library that comes from outside the build.
	Prebuilt bool `json:"prebuilt,omitempty"`
	Traits
}

// Forced counts its members that nothing needs.
func (l Library) Forced() (count int) {
	for _, m := range l.Members {
		if m.Forced {
			count++
		}
	}
	return count
}

// Needs lists the libraries that are read for a shared one: its members after the first.
func (l Library) Needs() (names []string) {
	for i, m := range l.Members {
		if l.Kind == inventory.KindShared && i > 0 {
			names = append(names, m.Name)
		}
	}
	return names
}

// AllExclusiveDeps gives the fraction of each other library, by its index, that only this one pulls in.
func (l Library) AllExclusiveDeps() map[int]float64 {
	fractions := map[int]float64{}
	for _, dep := range l.ExclusiveDeps {
		fractions[dep.Library] = dep.Fraction
	}
	for other, fraction := range l.SmallExclusiveDeps {
		fractions[other] = float64(fraction)
	}
	return fractions
}

// A Member is one loaded object.
type Member struct {
	// Key says which object it is, whatever it holds. It is the same in every link of a build, and in
	// another build of the project: the path from the build's top, with an archive's member in brackets.
	Key  string `json:"key,omitempty"`
	Name string `json:"name"`
	// Fingerprint is a hash of its symbols, and Content of all that the linker works on. Neither depends on where or
	// when it was built. Content is empty in a run that did not record it.
	Fingerprint string    `json:"fingerprint"`
	Content     string    `json:"content,omitempty"`
	Values      []float64 `json:"values"`
	// From is the reference that pulls it in on a shortest chain. It is nil if the command itself loads it.
	From *Reference `json:"from,omitempty"`
	// Traced is the seconds that the survey spent on compiling it. They are noisy, and so no part of what it holds.
	Traced float64 `json:"traced,omitempty"`
	// Forced says that nothing needs it: only --whole-archive or the device link loads it.
	Forced bool `json:"forced,omitempty"`
}

// An ExclusiveDep is the part of another library that only one library pulls in.
type ExclusiveDep struct {
	Library  int      `json:"library"`
	Fraction float64  `json:"fraction"`
	Members  []string `json:"members"`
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

// Gaps says what an earlier release did not record of a phase.
type Gaps struct {
	// Inputs says that it counted only the objects and archives that the command names. What is Discovered today was
	// in each of its trials, the empty one too.
	Inputs bool
	// Scripts says that it has no Directives, whatever the link read.
	Scripts bool
	// Content says that it has no hash of its members' content, and only the hashes of its scripts' bytes.
	Content bool
}

// Used counts the libraries of which something is loaded.
func (d *Description) Used() int {
	if n := slices.IndexFunc(d.Libraries, func(l Library) bool { return len(l.Members) == 0 }); n >= 0 {
		return n
	}
	return len(d.Libraries)
}

// Named returns the library of a name, or nil. The description may be nil.
func (d *Description) Named(name string) *Library {
	if d == nil {
		return nil
	}
	if i := slices.IndexFunc(d.Libraries, func(l Library) bool { return l.Name == name }); i >= 0 {
		return &d.Libraries[i]
	}
	return nil
}

// Valid reports whether a description that was read from a file is consistent.
func (d *Description) Valid() bool {
	used := d.Used()
	if slices.ContainsFunc(d.libraryIndexes(), func(i int) bool { return i < 0 || i >= used }) {
		return false
	}
	for _, f := range d.Traced {
		if f.Library >= used || (f.Library >= 0 && !d.hasMember(f.Library, f.Member)) {
			return false
		}
	}
	for _, lib := range d.Libraries {
		for _, m := range lib.Members {
			if len(m.Values) != len(d.Features) {
				return false
			}
			if m.From != nil && !d.hasMember(m.From.Library, m.From.Member) {
				return false
			}
		}
	}
	return true
}

// libraryIndexes lists every place at which the description refers to a used library.
func (d *Description) libraryIndexes() []int {
	indexes := slices.Clone(d.Suspects)
	for _, term := range d.Terms {
		for _, g := range term.Groups {
			indexes = append(indexes, g.Libraries...)
		}
	}
	for _, c := range d.Copies {
		for _, h := range c.Holdings {
			indexes = append(indexes, h.Library)
		}
	}
	for _, test := range d.Tests {
		indexes = append(indexes, test.Library)
	}
	for _, lib := range d.Libraries {
		indexes = slices.AppendSeq(indexes, maps.Keys(lib.SmallExclusiveDeps))
		for _, dep := range lib.ExclusiveDeps {
			indexes = append(indexes, dep.Library)
		}
		for _, m := range lib.Members {
			if m.From != nil {
				indexes = append(indexes, m.From.Library)
			}
		}
	}
	return indexes
}

func (d *Description) hasMember(u, i int) bool { return 0 <= i && i < len(d.Libraries[u].Members) }
