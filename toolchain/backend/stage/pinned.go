package stage

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Pinned is a surveyed stage, with the members that its trials link.
type Pinned struct {
	// Description has what the back end knows beyond single libraries. Its Archs may be nil, where the probes tell
	// them. The runner adds the tool, the directives and the libraries.
	survey.Description
	// Used lists the libraries of which the real link loaded something.
	Used   []Library
	Unused []*inventory.Library
}

// All lists the used libraries, and then the others.
func (p *Pinned) All() (all []PredictedLibrary) {
	for _, used := range p.Used {
		all = append(all, PredictedLibrary{Library: used.Library, Loaded: used.Loaded})
	}
	for _, unused := range p.Unused {
		all = append(all, PredictedLibrary{Library: unused})
	}
	return all
}

// AddLibraries sorts the libraries of a device link by what a survey saw it load. It returns the library of each
// loaded member, as an index into Used.
func (p *Pinned) AddLibraries(libraries []*inventory.Library, o *survey.Observation,
	hasCode func(*inventory.Member) bool) (map[*inventory.Member]int, error) {
	loaded, err := Recall(o.Loaded, libraries)
	if err != nil {
		return nil, err
	}
	libraryOf := map[*inventory.Member]int{}
	for i, lib := range libraries {
		for _, m := range loaded[i] {
			if !hasCode(m) {
				return nil, fmt.Errorf("the survey lists %s of %s, which has no device code", m.Name, lib.Name)
			}
			libraryOf[m] = len(p.Used)
		}
		if len(loaded[i]) == 0 {
			p.Unused = append(p.Unused, lib)
		} else {
			p.Used = append(p.Used, Library{Library: lib, Loaded: loaded[i], DeviceBytes: map[string]int64{}})
		}
	}
	return libraryOf, nil
}

// AddPick adds all that is loaded of a used library to a copy of some picks, unless they have that library.
func (p *Pinned) AddPick(picks []Pick, library int) []Pick {
	if slices.ContainsFunc(picks, func(pick Pick) bool { return pick.Library == library }) {
		return picks
	}
	return append(slices.Clone(picks), Pick{Library: library, Members: p.Used[library].Loaded})
}

// Complete adds the companions of some picks, and theirs.
func (p *Pinned) Complete(picks []Pick) []Pick {
	for i := 0; i < len(picks); i++ {
		for _, u := range p.Used[picks[i].Library].Companions {
			picks = p.AddPick(picks, u)
		}
	}
	return picks
}

// Absent is the set of the libraries that some remedies leave out.
func (p *Pinned) Absent(remedies []Remedy) map[*inventory.Library]bool {
	absent := map[*inventory.Library]bool{}
	for _, r := range remedies {
		for _, u := range r.Without {
			absent[p.Used[u].Library] = true
		}
	}
	return absent
}

// A Library is a used library, with what its back end knows of it.
type Library struct {
	*inventory.Library
	Loaded []*inventory.Member
	// Facts has what is saved of each of Loaded, but for its key and its name, which the runner adds.
	Facts []survey.Member
	// Largest lists its largest kernels or symbols.
	Largest       []survey.Sized
	DeviceBytes   map[string]int64
	ExclusiveDeps []survey.ExclusiveDep
	// Companions lists the used libraries that must join it in a trial: they define a symbol that it needs, and
	// that no stub can stand for. It may list the library itself. If it lists any, the members cannot be linked apart.
	Companions []int
	// Unneeded marks a shared library that the linker reads and then drops.
	Unneeded bool
	// HasDeadCode says that the real link dropped some of its code, which its trials therefore do not keep alive.
	HasDeadCode bool
	survey.Traits
}

// Record lists, for each library, the indexes of its marked members.
func Record(libraries []*inventory.Library, marked map[*inventory.Member]bool) (lists [][]int) {
	for _, lib := range libraries {
		indexes := []int{}
		for i, m := range lib.Members {
			if marked[m] {
				indexes = append(indexes, i)
			}
		}
		lists = append(lists, indexes)
	}
	return lists
}

// Recall undoes Record, for lists that may have been saved.
func Recall(lists [][]int, libraries []*inventory.Library) ([][]*inventory.Member, error) {
	if len(lists) != len(libraries) {
		return nil, fmt.Errorf("the survey lists %d libraries, and the command has %d", len(lists), len(libraries))
	}
	loaded := make([][]*inventory.Member, len(libraries))
	for i, lib := range libraries {
		for _, index := range lists[i] {
			if index < 0 || index >= len(lib.Members) {
				return nil, fmt.Errorf("the survey lists a member that %s does not have", lib.Name)
			}
			loaded[i] = append(loaded[i], lib.Members[index])
		}
	}
	return loaded, nil
}

// Picked is the set of the picks' members.
func Picked(picks []Pick) map[*inventory.Member]bool {
	picked := map[*inventory.Member]bool{}
	for _, pick := range picks {
		for _, m := range pick.Members {
			picked[m] = true
		}
	}
	return picked
}
