package offload

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Pin fixes the members that trials link.
func (l *Stage) Pin(o *survey.Observation) (*stage.Pinned, error) {
	loaded, err := stage.Recall(o.Loaded, l.libraries)
	if err != nil {
		return nil, err
	}
	if o.Offload == nil {
		return nil, errors.New("the survey is not of a device link inside a compiler driver")
	}
	p := &stage.Pinned{Features: features.Saved(), Flags: stage.Flags(l.line), Archs: append([]string{}, o.Offload.Archs...)}
	l.observed, l.pinned, l.libraryOf, l.dead = o.Offload, p, map[*inventory.Member]int{}, map[string]bool{}
	for _, kernel := range o.Dead {
		l.dead[kernel] = true
	}
	for i, lib := range l.libraries {
		if len(loaded[i]) == 0 {
			p.Unused = append(p.Unused, lib)
			continue
		}
		first := len(l.members)
		for _, m := range loaded[i] {
			if l.codes[m] == nil {
				return nil, fmt.Errorf("the survey lists %s of %s, which has no device code", m.Name, lib.Name)
			}
			l.members, l.libraryOf[m] = append(l.members, m), len(p.Used)
		}
		p.Used = append(p.Used, l.describe(lib, loaded[i], first))
	}
	if len(l.members) > 0 {
		// Each job links one architecture.
		l.driver.Jobs = min(l.driver.Jobs, max(len(p.Archs), 1))
		p.Mode, p.Parallel = modeOf(l.codes[l.members[0]]), l.driver.Parallel()
	}
	l.findDeviceDeps()
	p.Terms, p.Notes = slices.Concat(l.placeTimes(o), l.sharedCopies()), l.notes()
	if p.TracedRate > 0 {
		p.Features = besideTrace()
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

// describe takes a library whose members follow so many loaded ones.
func (l *Stage) describe(lib *inventory.Library, loaded []*inventory.Member, first int) stage.Library {
	library := stage.Library{Library: lib, Loaded: loaded, DeviceBytes: map[string]int64{}}
	var sized []survey.Sized
	for i, m := range loaded {
		c, dropped := l.codes[m], int64(0)
		if first+i < len(l.observed.Dropped) {
			dropped = l.observed.Dropped[first+i]
		}
		library.Facts = append(library.Facts, l.facts(m, c, l.observed.Archs, i == 0 || lib.File == nil, dropped))
		for _, arch := range l.observed.Archs {
			library.DeviceBytes[arch] += c.bytesFor(arch)
		}
		for _, f := range c.Functions {
			sized = append(sized, survey.Sized{Name: f.Name, Bytes: f.Bytes})
		}
	}
	library.Largest = stage.Largest(sized)
	return library
}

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
				shared, repeated = append(shared, f), repeated+float64(f.Bytes+1)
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
				left, held = append(left, text.Spell(lib.Name)), slices.AppendSeq(held, maps.Keys(c.bytes))
			}
		}
	}
	names, archs := show.List(slices.Compact(left)), show.List(slices.Compact(slices.Sorted(slices.Values(held))))
	switch {
	case left == nil:
	case len(l.observed.Archs) == 0:
		notes = append(notes, fmt.Sprintf("The driver links no device code, though there is some for %s in %s. The program cannot run those kernels. "+
			"The new offload driver looks into archives only for an architecture that an object has or, in clang 22, that --offload-arch names.", archs, names))
	default:
		notes = append(notes, fmt.Sprintf("The link for %s takes none of the device code of %s, which is for %s. "+
			"Give all compiles the link's architectures and offload driver.", show.List(l.observed.Archs), names, archs))
	}
	if count := l.unreadable(); count > 0 && l.driver.Kind != watched {
		const note = "The device code of %s is in a format that cannot be read, so the trace is not placed on those."
		notes = append(notes, fmt.Sprintf(note, show.Count(count, "member")))
	}
	return notes
}
