package nvlink

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// The modes of device LTO. One module without IR silently makes it partial.
const (
	wholeLTO   = "device LTO"
	partialLTO = "partial device LTO"
)

// Pin fixes the members that trials link.
func (l *Stage) Pin(o *survey.Observation) (*stage.Pinned, error) {
	members, err := stage.Recall(o.Loaded, l.libraries)
	if err != nil {
		return nil, err
	}
	p := &stage.Pinned{Features: features.Saved()}
	l.observed, l.pinned, l.libraryOf, l.dead = o, p, map[*inventory.Member]int{}, map[string]bool{}
	for _, name := range o.Dead {
		l.dead[name] = true
	}
	l.useListing(o.Listed)
	placeInUsed := map[int]int{}
	for i, lib := range l.libraries {
		library := stage.Library{Library: lib, DeviceBytes: map[string]int64{}}
		for _, m := range members[i] {
			if m.Device == nil {
				return nil, fmt.Errorf("the survey lists %s of %s, which has no device code", m.Name, lib.Name)
			}
			library.Loaded, l.libraryOf[m] = append(library.Loaded, m), len(p.Used)
		}
		if len(library.Loaded) == 0 {
			p.Unused = append(p.Unused, lib)
			continue
		}
		l.describe(&library)
		placeInUsed[i], p.Used = len(p.Used), append(p.Used, library)
	}
	var closed int
	for _, s := range l.steps {
		s.members = slices.DeleteFunc(s.members, func(m *inventory.Member) bool { _, loaded := l.libraryOf[m]; return !loaded })
		s.keepAll, p.Kept = l.keepsAll(s), slices.Compact(append(p.Kept, s.probe.Added...))
		if mode := s.mode(); mode != "" {
			p.Mode = mode
		}
		if flags := stage.Flags(s.line); s.number == 0 || !slices.Equal(flags, stage.Flags(l.steps[s.number-1].line)) {
			p.Flags = append(p.Flags, flags...)
		}
		for _, m := range s.members {
			if s.codes[m].opaque() {
				closed++
			}
		}
	}
	if closed > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("The device code of %d members is in a format that cannot be read; "+
			"a trial that needs it links their whole libraries.", closed))
	}
	l.findCompanions()
	p.Notes = append(p.Notes, l.unmatchedNotes()...)
	interactions, suspects := l.interactions(placeInUsed)
	p.Terms, p.Suspects = slices.Concat(l.sharedCopies(), interactions, p.StartTerm()), suspects
	l.findDeviceDeps()
	l.findCloning(placeInUsed)
	p.Tests = l.causeTests()
	p.PlaceTimes(o, l.holders())
	return p, nil
}

// unmatchedNotes tells of the members that have no code for an architecture that is linked.
func (l *Stage) unmatchedNotes() (notes []string) {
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
				notes = append(notes, fmt.Sprintf("No member has device code that suits %s, so nvlink links nothing for it: "+
					"they hold %s. Give the device link the architectures of the compiles.", arch, held))
			default:
				notes = append(notes, fmt.Sprintf("nvlink leaves out the device code of %d of %d members for %s, %s among them: "+
					"they hold only %s.", len(lacking), len(s.members), arch, lacking[0], held))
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

func (l *Stage) describe(library *stage.Library) {
	var sized []survey.Sized
	unloaded := unloadedBytes(library.Library)
	if unloaded >= minUnloadedBytes {
		library.UnloadedBytes = unloaded
	}
	hostOnly := unloaded / int64(len(library.Loaded))
	for _, m := range library.Loaded {
		facts := stage.Facts{Values: make([]float64, len(features))}
		for _, s := range l.steps {
			c := s.codes[m]
			if c == nil {
				continue
			}
			for _, symbol := range c.Symbols {
				if symbol.Defined {
					sized = append(sized, survey.Sized{Name: symbol.Name, Bytes: symbol.Size})
				}
			}
			kernels := c.kernels(m, l.dead)
			q := quantities{code: c, archs: int64(len(s.probe.Archs)), kernels: kernels, read: m.Size + hostOnly}
			floats.Add(facts.Values, features.Values(q))
			for arch, size := range c.byArch {
				library.DeviceBytes[arch] += size
			}
			facts.Fingerprint = c.fingerprint(kernels)
		}
		library.Facts = append(library.Facts, facts)
	}
	library.Largest = stage.Largest(sized)
}

// sharedCopies weighs the templates that several libraries instantiate.
func (l *Stage) sharedCopies() []survey.Term {
	holders := map[string][]int{}
	var order []fatbin.Symbol
	var all float64
	for _, s := range l.steps {
		for _, m := range s.members {
			for _, symbol := range s.codes[m].Symbols {
				all++
				if u := l.libraryOf[m]; symbol.Defined && symbol.Weak && !slices.Contains(holders[symbol.Name], u) {
					holders[symbol.Name] = append(holders[symbol.Name], u)
					if len(holders[symbol.Name]) == 2 {
						order = append(order, symbol)
					}
				}
			}
		}
	}
	var groups stage.Groups
	for _, symbol := range order {
		groups.Add(float64(symbol.Size+1), slices.Sorted(slices.Values(holders[symbol.Name]))...)
	}
	return groups.Term(survey.SharedCopies, false, 0.5*float64(len(order))/all)
}
