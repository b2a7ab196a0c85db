package ld

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const ltoMode = "LTO"

// Pin fixes the members that trials link.
func (l *Stage) Pin(o *survey.Observation) (*stage.Pinned, error) {
	if o.Opened != nil {
		if err := l.readOpened(o.Opened); err != nil {
			return nil, err
		}
	}
	bringers, err := l.link(o)
	if err != nil {
		return nil, err
	}
	g, p := l.graph, l.graph.pinned
	hashes := &nameHashes{inventory: l.inventory}
	for u := range p.Used {
		l.describe(&p.Used[u], hashes, bringers)
	}
	g.trace(l.inventory.Names)
	g.markForced()
	p.PlaceTimes(o, l.holders(o.Timing))
	p.Tests, p.Exports = l.causeTests(p.Used), l.exports()
	g.findExclusiveDeps()
	p.Notes = append(p.Notes, l.serialNote()...)
	if l.dialect.Trace == nil {
		p.Notes = append(p.Notes, "The host linker, "+l.probe.Tool()+", is not one that linkbisect knows. "+
			"It takes GNU ld's options, so the members that it loads were found by resolving symbols. "+
			"Shared libraries, and what a linker script or the driver brings in, have no rows: "+
			"they count as part of an empty link.")
	}
	p.Terms = slices.Concat(g.sharedCopies(), p.StartTerm(), neededTerm(p, bringers))
	return p, nil
}

// link finds the used libraries and their graph. For each shared object, it returns those that bring it in.
func (l *Stage) link(o *survey.Observation) (bringers map[string][]int, err error) {
	p := &stage.Pinned{Description: survey.Description{Rates: features.Saved(), Flags: stage.Flags(l.line)}}
	members, err := stage.Recall(o.Loaded, l.libraries)
	if err != nil {
		return nil, err
	}
	kept, err := l.recallKept(p)
	if err != nil {
		return nil, err
	}
	l.addLibraries(p, members)
	bringers = l.addNeeded(p.Used)
	all := slices.Concat(members...)
	l.machine = stubMachine(all)
	if slices.ContainsFunc(all, l.hasIR) {
		p.Mode = ltoMode
	}
	g := newGraph(p, len(l.inventory.Names))
	g.entries, g.live, g.rooted = l.entryPoints(), o.Live, l.collects() || p.Mode != ""
	for _, m := range kept {
		g.addEntries(m)
	}
	g.edges = map[int32]bool{}
	for n, name := range l.inventory.Names {
		isEdge := strings.HasPrefix(name, "__start_") || strings.HasPrefix(name, "__stop_")
		if isEdge && g.definer[n] < 0 && g.needed[n] > 0 && p.Mode != "" {
			g.edges[int32(n)] = true
		}
	}
	if l.opened != nil {
		for _, n := range l.numbers(l.opened.ThreadLocals) {
			g.definition[n].Kind = object.ThreadLocal
		}
	}
	l.graph, l.observed = g, o
	return bringers, nil
}

// recallKept marks the members that are in every trial, and names their libraries, but for the
// start-up files, which every link has. It returns them with the libraries that they need.
func (l *Stage) recallKept(p *stage.Pinned) (all []*inventory.Member, err error) {
	const startUpBytes = 64 << 10
	l.kept = map[*inventory.Member]bool{}
	if l.opened == nil {
		return nil, nil
	}
	kept, err := stage.Recall(l.opened.Kept, l.libraries)
	for i, members := range kept {
		for _, m := range members {
			l.kept[m] = true
			all = append(all, m)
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

func (l *Stage) addLibraries(p *stage.Pinned, members [][]*inventory.Member) {
	deviceLinks := &inventory.Library{Name: inventory.DeviceLinkName, DeviceLink: true}
	for i, lib := range l.libraries {
		var loaded []*inventory.Member
		for _, m := range members[i] {
			switch {
			case l.kept[m]:
			case m.DeviceLink && !lib.DeviceLink:
				// A device-link object inside an archive is not that archive's own code.
				deviceLinks.Members = append(deviceLinks.Members, m)
				deviceLinks.Path = lib.Path
			default:
				loaded = append(loaded, m)
			}
		}
		if len(members[i]) == 0 {
			p.Unused = append(p.Unused, lib)
		} else if len(loaded) > 0 {
			p.Used = append(p.Used, stage.Library{Library: lib, Loaded: loaded})
		}
	}
	if len(deviceLinks.Members) > 0 {
		if slices.ContainsFunc(l.libraries, func(lib *inventory.Library) bool { return lib.DeviceLink }) {
			deviceLinks.Name += " (archived)"
		}
		p.Used = append(p.Used, stage.Library{Library: deviceLinks, Loaded: deviceLinks.Members})
	}
}

// describe fills in a library's facts.
func (l *Stage) describe(library *stage.Library, hashes *nameHashes, bringers map[string][]int) {
	library.DeviceBytes = map[string]int64{}
	var sized []survey.Sized
	for _, m := range library.Loaded {
		for i := 0; i < len(m.Defines) && !m.IsShared; i++ {
			s := m.Defines[i]
			sized = append(sized, survey.Sized{Name: l.inventory.Names[s.Number], Bytes: int64(s.Size)})
		}
		addDeviceBytes(library, m)
		library.SplitSections += l.counts(m).SplitSections
		library.FullLTO = library.FullLTO || l.hasFullLTO(m)
		library.Facts = append(library.Facts, l.facts(m, hashes, len(bringers[m.Path]) == 1))
	}
	library.Largest = stage.Largest(sized)
}

// addDeviceBytes counts, by architecture, the device code of a member that is in no device link.
// What cannot be read stays uncounted here; its size is still among the member's values.
func addDeviceBytes(library *stage.Library, m *inventory.Member) {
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
		library.DeviceBytes[e.Target()] += e.Size
	}
	images, _ := gpuimage.Linked(r)
	for _, image := range images {
		library.DeviceBytes[image.Arch] += int64(len(image.Code))
	}
}
