package nvlink

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// The modes of device LTO. One module without IR silently makes it partial.
const (
	fullLTO    = "device LTO"
	partialLTO = "partial device LTO"
)

// Pin fixes the members that trials link.
func (l *Stage) Pin(o *survey.Observation) (*stage.Pinned, error) {
	p := &stage.Pinned{Description: survey.Description{Rates: features.Saved()}}
	libraryOf, err := p.AddLibraries(l.libraries, o, func(m *inventory.Member) bool { return m.Device != nil })
	if err != nil {
		return nil, err
	}
	l.observed, l.pinned, l.libraryOf, l.dead = o, p, libraryOf, o.DeadSet()
	l.useListing(o)
	// A saved Clone numbers the libraries as the commands do.
	placeInUsed := map[int]int{}
	for u := range p.Used {
		l.describe(&p.Used[u])
		placeInUsed[slices.Index(l.libraries, p.Used[u].Library)] = u
	}
	isUnloaded := func(m *inventory.Member) bool {
		_, loaded := libraryOf[m]
		return !loaded
	}
	var opaque int
	for _, s := range l.steps {
		s.members = slices.DeleteFunc(s.members, isUnloaded)
		s.keepAll = l.keepsAll(s)
		p.Kept = slices.Compact(append(p.Kept, s.probe.Added...))
		p.Mode = cmp.Or(s.mode(), p.Mode)
		flags := stage.Flags(s.line)
		if s.number == 0 || !slices.Equal(flags, stage.Flags(l.steps[s.number-1].line)) {
			p.Flags = append(p.Flags, flags...)
		}
		for _, m := range s.members {
			if s.codes[m].opaque() {
				opaque++
			}
		}
	}
	if opaque > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("The device code of %d members is in a format that cannot be read; "+
			"a trial that needs it links their whole libraries.", opaque))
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
			var unmatched, holds []string
			for _, m := range s.members {
				if c := s.codes[m]; len(c.holds) > 0 && c.byArch[arch] == 0 {
					unmatched = append(unmatched, m.Name)
					holds = append(holds, c.holds...)
				}
			}
			held := strings.Join(lists.SortedSet(holds), ", ")
			switch {
			case len(unmatched) == 0:
			case len(unmatched) == len(s.members):
				const note = "No member has device code that suits %s, so nvlink links nothing for it: " +
					"they hold %s. Give the device link the architectures of the compiles."
				notes = append(notes, fmt.Sprintf(note, arch, held))
			default:
				const note = "nvlink leaves out the device code of %d of %d members for %s, %s among them: " +
					"they hold only %s."
				notes = append(notes, fmt.Sprintf(note, len(unmatched), len(s.members), arch, unmatched[0], held))
			}
		}
	}
	return slices.Compact(notes)
}

// optimises reports whether the link takes a member's IR.
func (s *step) optimises(m *inventory.Member) bool {
	return s.codes[m] != nil && s.codes[m].optimised > 0
}

func (s *step) mode() string {
	isLinkedWithoutIR := func(m *inventory.Member) bool { return !s.optimises(m) && !s.codes[m].unmatched }
	switch {
	case !slices.ContainsFunc(s.members, s.optimises):
		return ""
	case slices.ContainsFunc(s.members, isLinkedWithoutIR):
		return partialLTO
	}
	return fullLTO
}

func (l *Stage) describe(library *stage.Library) {
	var sized []survey.Sized
	unloaded := unloadedBytes(library.Library)
	if unloaded >= minUnloadedBytes {
		library.UnloadedBytes = unloaded
	}
	hostOnly := unloaded / int64(len(library.Loaded))
	for _, m := range library.Loaded {
		facts := survey.Member{Values: make([]float64, len(features))}
		var content uint64
		for _, s := range l.steps {
			c := s.codes[m]
			if c == nil {
				continue
			}
			for _, symbol := range c.Symbols {
				if symbol.Defined {
					sized = append(sized, survey.Sized{Name: symbol.Name, Bytes: symbol.Size})
					library.HasDeadCode = library.HasDeadCode || l.dead[symbol.Name]
				}
			}
			kernels := c.kernels(m, l.dead)
			q := quantities{code: c, archs: int64(len(s.probe.Archs)), kernels: kernels, read: m.Size + hostOnly}
			floats.Add(facts.Values, features.Values(q))
			for arch, size := range c.byArch {
				library.DeviceBytes[arch] += size
			}
			facts.Fingerprint = c.fingerprint(kernels)
			content += c.content
		}
		facts.Content = stage.Fingerprint(content)
		library.Facts = append(library.Facts, facts)
	}
	library.Largest = stage.Largest(sized)
}

// sharedCopies weighs the templates that several libraries instantiate.
func (l *Stage) sharedCopies() []survey.Term {
	holders := map[string][]int{}
	var shared []fatbin.Symbol
	var all float64
	l.eachSymbol(func(u int, _ *code, symbol fatbin.Symbol) {
		all++
		if symbol.Defined && symbol.Weak && !slices.Contains(holders[symbol.Name], u) {
			holders[symbol.Name] = append(holders[symbol.Name], u)
			if len(holders[symbol.Name]) == 2 {
				shared = append(shared, symbol)
			}
		}
	})
	var groups stage.Groups
	for _, symbol := range shared {
		groups.Add(float64(symbol.Size+1), lists.SortedSet(holders[symbol.Name])...)
	}
	return groups.Term(survey.SharedCopies, false, 0.5*float64(len(shared))/all)
}

// eachSymbol visits the device symbols of every loaded member.
func (l *Stage) eachSymbol(visit func(u int, c *code, symbol fatbin.Symbol)) {
	for _, s := range l.steps {
		for _, m := range s.members {
			for _, symbol := range s.codes[m].Symbols {
				visit(l.libraryOf[m], s.codes[m], symbol)
			}
		}
	}
}

// deviceSymbols gives what a member defines and uses in the steps that link it. It is nil if none does.
func deviceSymbols(codes ...*code) (all *stage.DeviceSymbols) {
	for _, c := range codes {
		if c == nil {
			continue
		}
		all = cmp.Or(all, &stage.DeviceSymbols{})
		all.Opaque = all.Opaque || c.opaque()
		for _, symbol := range c.Symbols {
			all.TakesAddress = all.TakesAddress || symbol.AddressTaken
			all.CallsIndirectly = all.CallsIndirectly || symbol.CallsIndirectly
			if !symbol.Defined {
				all.Needs = append(all.Needs, symbol.Name)
			} else if !symbol.Local {
				all.Defines = append(all.Defines, symbol.Name)
				if symbol.Class == fatbin.Global || symbol.Class == fatbin.Constant {
					all.Variables = append(all.Variables, symbol.Name)
				}
			}
		}
	}
	return all
}

// findDeviceDeps works out what binds each library to the device link.
func (l *Stage) findDeviceDeps() {
	graph := l.pinned.SetDeviceDeps(l.inventory.Names, func(m *inventory.Member) *stage.DeviceSymbols {
		if _, loaded := l.libraryOf[m]; !loaded {
			return nil
		}
		var codes []*code
		for _, s := range l.steps {
			codes = append(codes, s.codes[m])
		}
		return deviceSymbols(codes...)
	})
	for u, library := range l.pinned.Used {
		if library.DeviceDeps != nil && slices.ContainsFunc(graph[u].Undefined, isOfDeviceRuntime) {
			library.DeviceDeps.Inside = true
		}
	}
}

// isOfDeviceRuntime tells libcudadevrt.a's functions from those, such as vprintf, that the driver has.
func isOfDeviceRuntime(name string) bool {
	return strings.HasPrefix(name, "cuda") || strings.HasPrefix(name, "__cudaCDP")
}
