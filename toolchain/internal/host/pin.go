package host

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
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
	{Name: phase.EmbeddedCode, Rate: 1.2e-9},
	{Name: phase.SharedSymbols, Rate: sharedSymbolRate},
}

const sharedSymbolRate = 1e-6

// values is parallel to features. alone says that no other unit brings in the same shared library.
func (l *Link) values(m *inventory.Member, alone bool) []float64 {
	c := l.counts(m)
	var sharedSymbols int64
	if m.IsShared && alone {
		sharedSymbols = m.Symbols
	}
	return []float64{
		1, float64(c.Sections), float64(c.Symbols), float64(c.Relocations), float64(c.Bytes),
		float64(c.Strings), float64(c.Debug), float64(c.Inflated), float64(c.IR), float64(c.DeviceCode), float64(sharedSymbols),
	}
}

func predict(values []float64) (seconds float64) {
	for k, v := range values {
		seconds += v * features[k].Rate
	}
	return seconds
}

// Pin fixes the members that trials link.
func (l *Link) Pin(o *phase.Observation) (*phase.Pinned, error) {
	if o.Opened != nil {
		if err := l.shelveOpened(o.Opened); err != nil {
			return nil, err
		}
	}
	bringers, err := l.link(o)
	if err != nil {
		return nil, err
	}
	g, p := l.graph, l.graph.pinned
	hashes := make([]uint64, len(l.inventory.Names))
	for u := range p.Units {
		l.describe(&p.Units[u], hashes, bringers)
	}
	g.trace(l.inventory.Names)
	g.markForced()
	p.Tests, p.Exports = l.causeTests(p.Units), l.exports()
	p.Drags = g.drags(func(n *node) float64 { return predict(p.Units[n.unit].Facts[n.index].Values) })
	p.Terms = slices.Concat(g.sharedCopies(), p.StartTerm(), neededTerm(p, bringers))
	return p, nil
}

// link makes the units and their graph. It returns the units that bring in each shared library.
func (l *Link) link(o *phase.Observation) (bringers map[string][]int, err error) {
	p := &phase.Pinned{Features: features, Flags: phase.Flags(l.line)}
	members, err := phase.Recall(o.Loaded, l.libraries)
	if err != nil {
		return nil, err
	}
	kept, err := l.recallKept(p)
	if err != nil {
		return nil, err
	}
	l.addUnits(p, members)
	bringers = l.addNeeded(p.Units)
	all := slices.Concat(members...)
	if l.machine = stubMachine(all); slices.ContainsFunc(all, l.hasIR) {
		p.Mode = "LTO"
	}
	g := newGraph(p, len(l.inventory.Names))
	g.entries, g.live, g.rooted = l.entryPoints(), o.Live, l.collects() || p.Mode != ""
	for _, m := range kept {
		g.addEntries(m)
	}
	g.edges = map[int32]bool{}
	for n, name := range l.inventory.Names {
		if g.definer[n] < 0 && g.needed[n] > 0 && p.Mode != "" && (strings.HasPrefix(name, "__start_") || strings.HasPrefix(name, "__stop_")) {
			g.edges[int32(n)] = true
		}
	}
	if l.opened != nil {
		for _, n := range l.numbers(l.opened.ThreadLocals) {
			g.definition[n].Kind = object.ThreadLocal
		}
	}
	l.graph = g
	return bringers, nil
}

// recallKept marks the members that are in every trial, and names their libraries, but for the
// start-up files, which every link has. It returns them with the libraries that they need.
func (l *Link) recallKept(p *phase.Pinned) (all []*inventory.Member, err error) {
	const startUpBytes = 64 << 10
	l.kept = map[*inventory.Member]bool{}
	if l.opened == nil {
		return nil, nil
	}
	kept, err := phase.Recall(l.opened.Kept, l.libraries)
	for i, members := range kept {
		for _, m := range members {
			l.kept[m], all = true, append(all, m)
			if m.IsShared {
				for _, needed := range l.neededBy(l.libraries[i].File) {
					all = append(all, needed.Members...)
				}
			}
		}
		if lib := l.libraries[i]; len(members) > 0 && (lib.File != nil || members[0].Size > startUpBytes) {
			p.Kept = append(p.Kept, lib.Name)
		}
	}
	return all, err
}

func (l *Link) addUnits(p *phase.Pinned, members [][]*inventory.Member) {
	deviceLinks := &inventory.Library{Name: inventory.DeviceLinkName, DeviceLink: true}
	for i, lib := range l.libraries {
		var loaded []*inventory.Member
		for _, m := range members[i] {
			switch {
			case l.kept[m]:
			case m.DeviceLink && !lib.DeviceLink:
				// A device-link object inside an archive is not that archive's own code.
				deviceLinks.Members, deviceLinks.Path = append(deviceLinks.Members, m), lib.Path
			default:
				loaded = append(loaded, m)
			}
		}
		if len(members[i]) == 0 {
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
}

// describe fills in a unit's facts. hashes caches the hashes of names.
func (l *Link) describe(unit *phase.Unit, hashes []uint64, bringers map[string][]int) {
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
			// nvcc's lists of names hold the module id, whose length varies. A shared library's code is not linked.
			if (m.Device != nil && s.Weak) || m.IsShared {
				size = 0
			}
			defines += phase.Mix(hash(s), size)
			if m.IsShared {
				continue
			}
			sized = append(sized, phase.Sized{Name: l.inventory.Names[s.Number], Bytes: int64(s.Size)})
		}
		for _, s := range m.Needs {
			needs += hash(s)
		}
		addDeviceBytes(unit, m)
		unit.SplitSections += l.counts(m).SplitSections
		unit.Facts = append(unit.Facts, phase.Facts{
			Values: l.values(m, len(bringers[m.Path]) == 1), Fingerprint: phase.Mix(defines, needs, uint64(m.Sections), uint64(m.Symbols)),
		})
	}
	unit.Largest = phase.Largest(sized)
}

// addDeviceBytes counts, by architecture, the device code of a member that is in no device link.
// What cannot be read stays uncounted here; its size is still among the member's values.
func addDeviceBytes(unit *phase.Unit, m *inventory.Member) {
	if m.DeviceCode == 0 || m.Device != nil {
		return
	}
	r, err := m.Open()
	if err != nil {
		return
	}
	defer r.Close()
	o, err := object.Read(r.SectionReader)
	if err != nil {
		return
	}
	section, _ := o.LinkedFatbin()
	entries, _ := fatbin.Read(section)
	for _, e := range entries {
		if unit.DeviceBytes == nil {
			unit.DeviceBytes = map[string]int64{}
		}
		unit.DeviceBytes[e.Target()] += e.Size
	}
}
