package device

import (
	"fmt"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
)

// features holds nvlink's rough costs, in seconds. They only centre the fit's priors.
var features = []phase.Feature{
	{Name: phase.Members, Rate: 200e-6, Drives: true},
	{Name: phase.Kernels, Rate: 80e-6, Drives: true},
	{Name: phase.Functions, Rate: 40e-6},
	{Name: phase.Symbols, Rate: 5e-6, Drives: true},
	{Name: phase.Relocations, Rate: 2e-6},
	{Name: phase.DeviceCode, Rate: 4e-9},
	{Name: phase.Bytes, Rate: 0.5e-9},
	{Name: phase.AssembledPTX, Rate: 3e-6},
	{Name: phase.IR, Rate: 10e-6, Drives: true},
	{Name: phase.DeviceLines, Rate: 4e-9},
	{Name: phase.DeviceDebug, Rate: 4e-9},
	{Name: phase.DeviceData, Rate: 4e-9},
}

// The modes of device LTO. One module without IR silently makes it partial.
const (
	wholeLTO   = "device LTO"
	partialLTO = "partial device LTO"
)

// Pin fixes the members that trials link.
func (l *Link) Pin(o *phase.Observation) (*phase.Pinned, error) {
	members, err := phase.Recall(o.Loaded, l.libraries)
	if err != nil {
		return nil, err
	}
	p := &phase.Pinned{Features: features}
	l.observed, l.pinned, l.unitOf, l.dead = o, p, map[*inventory.Member]int{}, map[string]bool{}
	for _, name := range o.Dead {
		l.dead[name] = true
	}
	l.useListing(o.Listed)
	unitOfLibrary := map[int]int{}
	for i, lib := range l.libraries {
		unit := phase.Unit{Library: lib, DeviceBytes: map[string]int64{}}
		for _, m := range members[i] {
			if m.Device == nil {
				return nil, fmt.Errorf("the survey lists %s of %s, which has no device code", m.Name, lib.Name)
			}
			unit.Loaded, l.unitOf[m] = append(unit.Loaded, m), len(p.Units)
		}
		if len(unit.Loaded) == 0 {
			p.Unused = append(p.Unused, lib)
			continue
		}
		l.describe(&unit)
		unitOfLibrary[i], p.Units = len(p.Units), append(p.Units, unit)
	}
	var closed int
	for _, s := range l.steps {
		s.members = slices.DeleteFunc(s.members, func(m *inventory.Member) bool { _, loaded := l.unitOf[m]; return !loaded })
		s.keepAll, p.Kept = l.keepsAll(s), slices.Compact(append(p.Kept, s.probe.Added...))
		if mode := s.mode(); mode != "" {
			p.Mode = mode
		}
		if flags := phase.Flags(s.line); s.number == 0 || !slices.Equal(flags, phase.Flags(l.steps[s.number-1].line)) {
			p.Flags = append(p.Flags, flags...)
		}
		for _, m := range s.members {
			if s.codes[m].closed() {
				closed++
			}
		}
	}
	if closed > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("The device code of %d members is in a format that cannot be read; a trial that needs it links their whole libraries.", closed))
	}
	l.findCompanions()
	p.Notes = append(p.Notes, l.unmatchedNotes()...)
	interactions, suspects := l.interactions(unitOfLibrary)
	p.Terms, p.Suspects = slices.Concat(l.sharedCopies(), interactions, p.StartTerm()), suspects
	l.findTies()
	l.findCloning(unitOfLibrary)
	p.Tests = l.causeTests()
	return p, nil
}

// unmatchedNotes tells of the members that have no code for an architecture that is linked.
func (l *Link) unmatchedNotes() (notes []string) {
	for _, s := range l.steps {
		for _, arch := range s.probe.Archs {
			var lacking, holds []string
			for _, m := range s.members {
				if c := s.codes[m]; len(c.holds) > 0 && c.byArch[arch] == 0 {
					lacking, holds = append(lacking, m.Name), append(holds, c.holds...)
				}
			}
			held := strings.Join(slices.Compact(slices.Sorted(slices.Values(holds))), ", ")
			switch {
			case len(lacking) == 0:
			case len(lacking) == len(s.members):
				notes = append(notes, fmt.Sprintf("No member has device code that suits %s, so nvlink links nothing for it: they hold %s. Give the device link the architectures of the compiles.", arch, held))
			default:
				notes = append(notes, fmt.Sprintf("nvlink leaves out the device code of %d of %d members for %s, %s among them: they hold only %s.", len(lacking), len(s.members), arch, lacking[0], held))
			}
		}
	}
	return slices.Compact(notes)
}

func (s *step) mode() string {
	var with, without bool
	for _, m := range s.members {
		c := s.codes[m]
		with, without = with || c.optimised > 0, without || (c.optimised == 0 && !c.unmatched)
	}
	switch {
	case with && without:
		return partialLTO
	case with:
		return wholeLTO
	}
	return ""
}

func (l *Link) describe(unit *phase.Unit) {
	var sized []phase.Sized
	unloaded := unloadedBytes(unit.Library)
	if unloaded >= leastUnloadedBytes {
		unit.UnloadedBytes = unloaded
	}
	hostOnly := unloaded / int64(len(unit.Loaded))
	for _, m := range unit.Loaded {
		facts := phase.Facts{Values: make([]float64, len(features))}
		for _, s := range l.steps {
			c := s.codes[m]
			if c == nil {
				continue
			}
			kernels, names := 0, uint64(0)
			for _, symbol := range c.Symbols {
				size := uint64(0)
				if c.exact {
					size = uint64(symbol.Size)
				}
				if c.readable {
					names += phase.Mix(phase.NameHash(symbol.Name), size)
				}
				if symbol.Defined && symbol.Class == fatbin.Kernel && !l.dead[symbol.Name] {
					kernels++
				}
				if symbol.Defined {
					sized = append(sized, phase.Sized{Name: symbol.Name, Bytes: symbol.Size})
				}
			}
			if !c.readable {
				kernels = m.Device.Stubs
			}
			archs := len(s.probe.Archs)
			for k, v := range []int64{
				int64(archs), int64(archs * kernels), int64(archs * c.Functions), int64(archs * c.Entries), int64(archs * c.Relocations),
				c.machine, int64(archs) * (m.Size + hostOnly), c.assembled, c.optimised, c.lines, c.debug, c.data,
			} {
				facts.Values[k] += float64(v)
			}
			for arch, size := range c.byArch {
				unit.DeviceBytes[arch] += size
			}
			facts.Fingerprint = phase.Mix(names, uint64(kernels), uint64(c.Relocations))
		}
		unit.Facts = append(unit.Facts, facts)
	}
	unit.Largest = phase.Largest(sized)
}

// sharedCopies weighs the templates that several units instantiate.
func (l *Link) sharedCopies() []bisect.Term {
	holders := map[string][]int{}
	var order []fatbin.Symbol
	var all float64
	for _, s := range l.steps {
		for _, m := range s.members {
			for _, symbol := range s.codes[m].Symbols {
				all++
				if u := l.unitOf[m]; symbol.Defined && symbol.Weak && !slices.Contains(holders[symbol.Name], u) {
					if holders[symbol.Name] = append(holders[symbol.Name], u); len(holders[symbol.Name]) == 2 {
						order = append(order, symbol)
					}
				}
			}
		}
	}
	var groups phase.Groups
	for _, symbol := range order {
		groups.Add(float64(symbol.Size+1), slices.Sorted(slices.Values(holders[symbol.Name]))...)
	}
	return groups.Term(phase.SharedCopies, false, 0.5*float64(len(order))/all)
}
