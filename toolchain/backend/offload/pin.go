package offload

import (
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Pin fixes the members that trials link.
func (l *Stage) Pin(o *survey.Observation) (*stage.Pinned, error) {
	p := &stage.Pinned{Description: survey.Description{Rates: features.Saved(), Flags: stage.Flags(l.line)}}
	libraryOf, err := p.AddLibraries(l.libraries, o, func(m *inventory.Member) bool { return l.codes[m] != nil })
	if err != nil {
		return nil, err
	}
	if o.Offload == nil {
		return nil, errors.New("the survey is not of a device link inside a compiler driver")
	}
	p.Archs = append([]string{}, o.Offload.Archs...)
	l.observed, l.pinned, l.libraryOf, l.dead = o.Offload, p, libraryOf, o.DeadSet()
	for u := range p.Used {
		l.describe(&p.Used[u], len(l.members))
		l.members = append(l.members, p.Used[u].Loaded...)
	}
	if len(l.members) > 0 {
		// Each job links one architecture.
		l.driver.Jobs = min(l.driver.Jobs, max(len(p.Archs), 1))
		p.Mode, p.Parallel = modeOf(l.codes[l.members[0]]), l.driver.Parallel()
	}
	l.findDeviceDeps()
	p.Terms = slices.Concat(l.placeTimes(o), l.sharedCopies())
	p.Notes = l.notes()
	if p.TracedRate > 0 {
		p.Rates = besideTrace()
	}
	if !l.hasStubs() {
		p.Terms = append(p.Terms, p.StartTerm()...)
	}
	return p, nil
}

const deviceLTO = "device LTO"

// modeOf names the language too, since the advice depends on it.
func modeOf(c *code) string {
	if !c.IsIR {
		return c.language
	}
	return strings.TrimSpace(c.language + " " + deviceLTO)
}

// describe fills in a library's facts. first is the place of its first member among all loaded ones.
func (l *Stage) describe(library *stage.Library, first int) {
	var sized []survey.Sized
	for i, m := range library.Loaded {
		c, dropped := l.codes[m], int64(0)
		if first+i < len(l.observed.Dropped) {
			dropped = l.observed.Dropped[first+i]
		}
		startsFile := i == 0 || library.File == nil
		library.Facts = append(library.Facts, l.facts(m, c, l.observed.Archs, startsFile, dropped))
		for _, arch := range l.observed.Archs {
			library.DeviceBytes[arch] += c.bytesFor(arch)
		}
		for _, f := range c.Functions {
			sized = append(sized, survey.Sized{Name: f.Name, Bytes: f.Bytes})
		}
	}
	library.Largest = stage.Largest(sized)
}

// Definitions lists a member's kernels and device functions. The link compiles one copy of each.
func (l *Stage) Definitions(m *inventory.Member) []stage.Definition {
	return lists.Map(l.codes[m].Functions, func(f object.IRFunction) stage.Definition {
		return stage.Definition{Symbol: f.Name, Bytes: f.Bytes, Kernel: f.Kernel}
	})
}

// Sources reads the debug information of the member's host code.
func (l *Stage) Sources(m *inventory.Member) map[string]string { return stage.HostSources(m) }

// sharedCopies weighs the kernels that several libraries instantiate. The link compiles each once.
func (l *Stage) sharedCopies() []survey.Term {
	holders := map[string][]int{}
	var shared []object.IRFunction
	var all, repeated float64
	for _, m := range l.members {
		for _, f := range l.codes[m].Functions {
			if !f.Kernel || f.Local || slices.Contains(holders[f.Name], l.libraryOf[m]) {
				continue
			}
			holders[f.Name] = append(holders[f.Name], l.libraryOf[m])
			if len(holders[f.Name]) == 1 {
				all += float64(f.Bytes + 1)
			} else if len(holders[f.Name]) == 2 {
				shared = append(shared, f)
				repeated += float64(f.Bytes + 1)
			}
		}
	}
	var groups stage.Groups
	for _, f := range shared {
		groups.Add(float64(f.Bytes+1), holders[f.Name]...)
	}
	return groups.Term(survey.SharedCopies, false, 0.5*repeated/all)
}

// notes tells of the kernels that the link leaves out, and of the device code that cannot be read.
func (l *Stage) notes() (notes []string) {
	var left, held []string
	for _, lib := range l.pinned.Unused {
		for _, m := range lib.Members {
			if c := l.codes[m]; c != nil && c.mayHaveKernels() && l.driver.Kind != watched {
				left = append(left, text.Spell(lib.Name))
				held = slices.AppendSeq(held, maps.Keys(c.bytes))
			}
		}
	}
	names, archs := show.List(slices.Compact(left)), show.List(lists.SortedSet(held))
	switch {
	case left == nil:
	case len(l.observed.Archs) == 0:
		const note = "The driver links no device code, though there is some for %s in %s. " +
			"The program cannot run those kernels. The new offload driver looks into archives only for " +
			"an architecture that an object has or, in clang 22, that --offload-arch names."
		notes = append(notes, fmt.Sprintf(note, archs, names))
	default:
		const note = "The link for %s takes none of the device code of %s, which is for %s. " +
			"Give all compiles the link's architectures and offload driver."
		notes = append(notes, fmt.Sprintf(note, show.List(l.observed.Archs), names, archs))
	}
	if count := l.unreadable(); count > 0 && l.driver.Kind != watched {
		const note = "The device code of %s is in a format that cannot be read, so the trace is not placed on those."
		notes = append(notes, fmt.Sprintf(note, show.Count(count, "member")))
	}
	return notes
}

// deviceSymbols gives what the code defines and uses. Calls through pointers show only in a link's output.
func (c *code) deviceSymbols() *stage.DeviceSymbols {
	all := &stage.DeviceSymbols{Opaque: !c.readable}
	for _, s := range c.Globals {
		if !s.Defined {
			all.Needs = append(all.Needs, s.Name)
			continue
		}
		all.Defines = append(all.Defines, s.Name)
		if s.Kind == object.Data && c.IsIR && s.Visibility != elf.STV_HIDDEN {
			all.Variables = append(all.Variables, s.Name)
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
		return l.codes[m].deviceSymbols()
	})
	allReadable := l.unreadable() == 0
	for u := range l.pinned.Used {
		library := &l.pinned.Used[u]
		if !l.hasStubs() {
			library.Companions = graph[u].Uses
		}
		if !allReadable {
			library.DeviceDeps = nil
			continue
		}
		library.DeviceDeps.Pointers = !l.observed.CallsByName
		// Only HIP has a way to compile device code that needs no link.
		library.DeviceDeps.Unsure = !explain.IsHIP(l.pinned.Mode)
	}
}

// unreadable counts the loaded members whose device code cannot be read.
func (l *Stage) unreadable() (count int) {
	for _, m := range l.members {
		if !l.codes[m].readable {
			count++
		}
	}
	return count
}
