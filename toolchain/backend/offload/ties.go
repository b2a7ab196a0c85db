package offload

import (
	"debug/elf"
	"slices"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// usesOf lists, for each of some libraries' members, the libraries that define the device symbols which they need.
// A library is in its own list if one of its members needs another.
func usesOf(libraries [][]*inventory.Member, codes map[*inventory.Member]*code) [][]int {
	definers := map[string][]int{}
	eachSymbol := func(visit func(u int, s object.Symbol)) {
		for u, members := range libraries {
			for _, m := range members {
				for _, s := range codes[m].Globals {
					visit(u, s)
				}
			}
		}
	}
	eachSymbol(func(u int, s object.Symbol) {
		if s.Defined && !slices.Contains(definers[s.Name], u) {
			definers[s.Name] = append(definers[s.Name], u)
		}
	})
	uses := make([][]int, len(libraries))
	eachSymbol(func(u int, s object.Symbol) {
		switch {
		case s.Defined:
		case slices.Contains(definers[s.Name], u):
			uses[u] = append(uses[u], u)
		default:
			uses[u] = append(uses[u], definers[s.Name]...)
		}
	})
	for u := range uses {
		uses[u] = slices.Compact(slices.Sorted(slices.Values(uses[u])))
	}
	return uses
}

// findDeviceDeps works out what binds each library to the device link.
func (l *Stage) findDeviceDeps() {
	libraries := l.pinned.Used
	var members [][]*inventory.Member
	for _, library := range libraries {
		members = append(members, library.Loaded)
	}
	l.needs = usesOf(members, l.codes)
	closed := slices.ContainsFunc(l.members, func(m *inventory.Member) bool { return !l.codes[m].readable })
	// Only HIP has a way to compile device code that needs no link.
	unsure := !explain.IsHIP(l.pinned.Mode)
	ties := make([]survey.DeviceDeps, len(libraries))
	for u := range ties {
		ties[u] = survey.DeviceDeps{Users: []string{}, Uses: []string{}, Unsure: unsure, Pointers: !l.observed.CallsByName}
	}
	for u, used := range l.needs {
		for _, other := range used {
			if other == u {
				ties[u].Inside = true
				continue
			}
			ties[u].Uses = append(ties[u].Uses, text.Spell(libraries[other].Name))
			ties[other].Users = append(ties[other].Users, text.Spell(libraries[u].Name))
		}
		// Its members could be compared only with nothing added to them.
		libraries[u].Indivisible = len(used) > 0 && !l.hasStubs()
	}
	l.addHostUsers(ties)
	for u := 0; u < len(libraries) && !closed; u++ {
		ties[u].Users = append([]string{}, slices.Compact(slices.Sorted(slices.Values(ties[u].Users)))...)
		slices.Sort(ties[u].Uses)
		libraries[u].DeviceDeps = &ties[u]
	}
}

// addHostUsers adds the host code that names another member's device variable, which only separate compilation allows.
func (l *Stage) addHostUsers(ties []survey.DeviceDeps) {
	variables := map[string]int{}
	for _, m := range l.members {
		for _, s := range l.codes[m].Globals {
			if s.Defined && s.Kind == object.Data && l.codes[m].IsIR && s.Visibility != elf.STV_HIDDEN {
				variables[s.Name] = l.libraryOf[m]
			}
		}
	}
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			for _, need := range m.Needs {
				switch u, isVariable := variables[l.inventory.Names[need.Number]]; {
				case !isVariable:
				case l.pinned.Used[u].Library == lib:
					ties[u].Inside = true
				default:
					ties[u].Users = append(ties[u].Users, text.Spell(lib.Name))
				}
			}
		}
	}
}
