package bench

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
)

// A Description is a surveyed phase in terms that need none of its files.
type Description struct {
	// Tool is the linker with its version.
	Tool  string   `json:"tool"`
	Archs []string `json:"archs,omitempty"`
	// Mode names the kind of link-time optimisation, if any.
	Mode  string   `json:"mode,omitempty"`
	Flags []string `json:"flags"`
	// Directives is nil in a description from a release that did not record them.
	Directives []Directive `json:"directives,omitzero"`
	// Features names the values of each member.
	Features []string `json:"features"`
	// Libraries begins with those of which something is loaded: the experiment's units.
	Libraries []Library `json:"libraries"`
	Notes     []string  `json:"notes,omitempty"`
	// EveryInput says that the libraries are all that the linker opened, and not only the objects
	// and archives that the command names.
	EveryInput bool `json:"every_input,omitempty"`
	// Kept names the libraries that no trial can leave out.
	Kept []string `json:"kept,omitempty"`
	// Exports says that the output offers its libraries' global symbols to other programs.
	Exports bool `json:"exports,omitempty"`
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
	// Held counts its members, and Members lists the loaded ones.
	Held    int      `json:"held"`
	Members []Member `json:"members,omitempty"`
	// WholeArchive says that an archive is loaded whole by force.
	WholeArchive bool             `json:"whole_archive,omitempty"`
	DeviceLink   bool             `json:"device_link,omitempty"`
	Largest      []phase.Sized    `json:"largest,omitempty"`
	DeviceBytes  map[string]int64 `json:"device_bytes,omitempty"`
	// Drags lists the parts of other libraries that only this one pulls in, largest first.
	Drags []phase.Drag `json:"drags,omitempty"`
	// Permanent marks what no user could take out of the link: the program's own objects, the device
	// link's output, and what the driver adds.
	Permanent bool `json:"permanent,omitempty"`
	// Prebuilt marks a library that comes from outside the build.
	Prebuilt bool `json:"prebuilt,omitempty"`
	phase.Traits
}

// A Member is one loaded object.
type Member struct {
	Name        string           `json:"name"`
	Fingerprint string           `json:"fingerprint"`
	Values      []float64        `json:"values"`
	From        *phase.Reference `json:"from,omitempty"`
	// Forced says that nothing needs it: only --whole-archive or the device link loads it.
	Forced bool `json:"forced,omitempty"`
}

// Describe describes the phase.
func (p *Phase) Describe() *Description {
	probes := p.bench.Probes[len(p.bench.Link.Device):]
	if p.Name == phase.Device {
		probes = p.bench.Probes[:len(p.bench.Link.Device)]
	}
	d := &Description{Tool: probes[0].Linker + " " + probes[0].Version, Mode: p.pinned.Mode, Flags: p.pinned.Flags, Notes: p.pinned.Notes}
	d.EveryInput, d.Kept = p.Observation.Opened != nil, text.Each(text.Spell, p.pinned.Kept)
	d.Exports, d.Directives = p.pinned.Exports, p.bench.directives(p.Name, p.Observation)
	for _, probe := range probes {
		d.Archs = append(d.Archs, probe.Archs...)
	}
	d.Archs = slices.Compact(slices.Sorted(slices.Values(d.Archs)))
	for _, f := range p.pinned.Features {
		d.Features = append(d.Features, f.Name)
	}
	for u, unit := range p.pinned.Units {
		lib := describe(unit.Library)
		lib.Largest, lib.DeviceBytes = unit.Largest, unit.DeviceBytes
		lib.Held, lib.Unneeded = max(lib.Held, len(unit.Loaded)), unit.Unneeded
		lib.Traits, lib.Permanent = unit.Traits, p.bench.permanent(unit)
		lib.Prebuilt = p.bench.prebuilt(unit.Library)
		for i, m := range unit.Loaded {
			if m.IsShared {
				lib.SharedSymbols += m.Symbols
			}
			facts := unit.Facts[i]
			lib.Members = append(lib.Members, Member{
				Name: text.Spell(m.Name), Fingerprint: fmt.Sprintf("%016x", facts.Fingerprint), Values: facts.Values, From: facts.From, Forced: facts.Forced,
			})
		}
		if p.pinned.Drags != nil {
			lib.Drags = largestDrags(p.pinned.Drags[u])
		}
		d.Libraries = append(d.Libraries, lib)
	}
	for _, unused := range p.pinned.Unused {
		d.Libraries = append(d.Libraries, describe(unused))
	}
	return d
}

func (w *Workbench) permanent(unit phase.Unit) bool {
	if unit.DeviceLink || unit.AddedBy == inventory.ByDriver {
		return true
	}
	// Loose objects of another target are a library that the build could drop.
	if unit.Kind() == inventory.KindObjects && unit.Forced && (unit.Target == "" || unit.Target == w.Link.Target) {
		return true
	}
	main, known := w.inventory.Number("main")
	return known && unit.Kind() != inventory.KindShared && slices.ContainsFunc(unit.Loaded, func(m *inventory.Member) bool {
		return slices.ContainsFunc(m.Defines, func(s inventory.Symbol) bool { return s.Number == main })
	})
}

// prebuilt goes by the folder, where the build has no name for a library. A command may run one level down in its build.
func (w *Workbench) prebuilt(lib *inventory.Library) bool {
	top := cmp.Or(w.Link.Tree, filepath.Dir(w.Link.Commands()[0].Dir))
	relative, err := filepath.Rel(top, lib.Path)
	return lib.Target == "" && filepath.IsAbs(lib.Path) && err == nil && !filepath.IsLocal(relative)
}

func describe(lib *inventory.Library) Library {
	out := Library{
		Name: text.Spell(lib.Name), Path: text.Spell(lib.Path), Target: lib.Target, Kind: lib.Kind(), AddedBy: text.Spell(lib.AddedBy), Discovered: lib.Discovered,
		Held: len(lib.Members), WholeArchive: lib.Forced && lib.File != nil && lib.File.Kind == inventory.Archive, DeviceLink: lib.DeviceLink,
	}
	for _, m := range lib.Members {
		out.Bytes += m.Size
		if m.Device == nil && !m.DeviceLink {
			out.LinkedDeviceBytes += m.DeviceCode
		}
	}
	return out
}

// largestDrags keeps a chain of a thousand libraries from making the record quadratic.
func largestDrags(all []phase.Drag) []phase.Drag {
	const most = 20
	drags := slices.Clone(all)
	slices.SortStableFunc(drags, func(a, b phase.Drag) int { return cmp.Compare(b.Fraction, a.Fraction) })
	return drags[:min(len(drags), most)]
}

// Used counts the libraries of which something is loaded.
func (d *Description) Used() int {
	if n := slices.IndexFunc(d.Libraries, func(l Library) bool { return len(l.Members) == 0 }); n >= 0 {
		return n
	}
	return len(d.Libraries)
}

// Total sums one feature over a library's loaded members.
func (d *Description) Total(library Library, feature string) (sum float64) {
	if k := slices.Index(d.Features, feature); k >= 0 {
		for _, m := range library.Members {
			sum += m.Values[k]
		}
	}
	return sum
}

// Valid reports whether a description that was read from a file is consistent.
func (d *Description) Valid() bool {
	used := d.Used()
	for _, lib := range d.Libraries {
		if slices.ContainsFunc(lib.Drags, func(drag phase.Drag) bool { return drag.Library < 0 || drag.Library >= used }) {
			return false
		}
		for _, m := range lib.Members {
			f := m.From
			if len(m.Values) != len(d.Features) || (f != nil && (f.Library < 0 || f.Library >= used || f.Member < 0 || f.Member >= len(d.Libraries[f.Library].Members))) {
				return false
			}
		}
	}
	return true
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
