package host

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
)

// features holds GNU ld's rough costs, in seconds. They only centre the fit's priors.
var features = []phase.Feature{
	{Name: phase.Members, Rate: 100e-6},
	{Name: phase.Sections, Rate: 12e-6, Drives: true},
	{Name: phase.Symbols, Rate: 3e-6, Drives: true},
	{Name: phase.Relocations, Rate: 0.3e-6, Drives: true},
	{Name: phase.Bytes, Rate: 1.2e-9},
	{Name: phase.Strings, Rate: 20e-9, Drives: true},
	{Name: phase.Debug, Rate: 2e-9},
	{Name: phase.Inflated, Rate: 8e-9},
	{Name: phase.IR, Rate: 8e-6, Drives: true},
}

func values(m *inventory.Member) []float64 {
	return []float64{
		1, float64(m.Sections), float64(m.Symbols), float64(m.Relocations), float64(m.Bytes),
		float64(m.Strings), float64(m.Debug), float64(m.Inflated), float64(m.IR),
	}
}

// Pin fixes the members that trials link.
func (l *Link) Pin(o *phase.Observation) (*phase.Pinned, error) {
	members, err := phase.Recall(o, l.libraries)
	if err != nil {
		return nil, err
	}
	p := &phase.Pinned{Features: features, Flags: phase.Flags(l.line)}
	deviceLinks := &inventory.Library{Name: inventory.DeviceLinkName, DeviceLink: true}
	for i, lib := range l.libraries {
		var loaded []*inventory.Member
		for _, m := range members[i] {
			// A device-link object inside an archive is not that archive's own code.
			if m.DeviceLink && !lib.DeviceLink {
				deviceLinks.Members, deviceLinks.Path = append(deviceLinks.Members, m), lib.Path
			} else {
				loaded = append(loaded, m)
			}
		}
		if len(o.Loaded[i]) == 0 {
			p.Unused = append(p.Unused, lib)
		} else if len(loaded) > 0 {
			p.Units = append(p.Units, phase.Unit{Library: lib, Loaded: loaded})
		}
	}
	if len(deviceLinks.Members) > 0 {
		if slices.ContainsFunc(l.libraries, func(lib *inventory.Library) bool { return lib.DeviceLink }) {
			deviceLinks.Name += " (archived)"
		}
		p.Units = append(p.Units, phase.Unit{Library: deviceLinks, Loaded: deviceLinks.Members})
	}
	hashes := make([]uint64, len(l.inventory.Names))
	for u := range p.Units {
		l.describe(&p.Units[u], hashes)
		if slices.ContainsFunc(p.Units[u].Loaded, func(m *inventory.Member) bool { return m.IR > 0 }) {
			p.Mode = "LTO"
		}
	}
	g := newGraph(p, len(l.inventory.Names))
	g.entries, g.live, g.rooted = l.entryPoints(), o.Live, l.collects() || p.Mode != ""
	g.trace(l.inventory.Names)
	for n, name := range l.inventory.Names {
		if g.definer[n] < 0 && g.needed[n] > 0 && (strings.HasPrefix(name, "__start_") || strings.HasPrefix(name, "__stop_")) {
			g.edges = append(g.edges, int32(n))
		}
	}
	p.Drags = g.drags(func(n *node) (seconds float64) {
		for k, v := range p.Units[n.unit].Facts[n.index].Values {
			seconds += v * features[k].Rate
		}
		return seconds
	})
	p.Terms = append(g.sharedCopies(), p.StartTerm()...)
	l.graph = g
	return p, nil
}

// describe fills in a unit's facts. hashes caches the hashes of names.
func (l *Link) describe(unit *phase.Unit, hashes []uint64) {
	hash := func(s inventory.Symbol) uint64 {
		if hashes[s.Number] == 0 {
			hashes[s.Number] = phase.NameHash(l.inventory.Names[s.Number])
		}
		return hashes[s.Number]
	}
	var sized []phase.Sized
	for _, m := range unit.Loaded {
		// Sums, so that the order of symbols does not matter.
		var defines, needs uint64
		for _, s := range m.Defines {
			size := uint64(s.Size)
			if m.Device != nil && s.Weak {
				size = 0 // nvcc's lists of names hold the module id, whose length varies
			}
			defines += phase.Mix(hash(s), size)
			sized = append(sized, phase.Sized{Name: l.inventory.Names[s.Number], Bytes: int64(s.Size)})
		}
		for _, s := range m.Needs {
			needs += hash(s)
		}
		unit.Facts = append(unit.Facts, phase.Facts{
			Values: values(m), Fingerprint: phase.Mix(defines, needs, uint64(m.Sections), uint64(m.Symbols)),
		})
	}
	unit.Largest = phase.Largest(sized)
}
