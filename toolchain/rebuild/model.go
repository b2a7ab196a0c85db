package rebuild

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/change"
)

// A Kind is what a target makes.
type Kind int

// The kinds. Linked is that of programs and shared libraries.
const (
	Other Kind = iota
	Archive
	Linked
)

// A Target is one of the build's.
type Target struct {
	// Alias, unless empty, is a name that it shares with others.
	Name, Alias string
	Kind        Kind
	change.Definition
	// Needs names the targets that must be built before it.
	Needs []string
	// SharesWith names the programs of whose own objects it links some too.
	SharesWith []string
	// Output is given from the top of the build, or is absolute.
	Output      string
	IsInstalled bool
}

// A Model is all targets of a project, by their names.
type Model map[string]Target

// Named also finds a target by its output, and then by its alias. It is zero if there is no such target.
func (m Model) Named(name string) (found Target) {
	if t, isKnown := m[name]; isKnown || name == "" {
		return t
	}
	for _, t := range m {
		if t.Output == name || filepath.Base(t.Output) == name {
			return t
		}
		// A link reads the archive's members, and not those of a shared library of that name.
		if t.Alias == name && found.Kind != Archive {
			found = t
		}
	}
	return found
}

func (m Model) outputs(names []string) []string {
	return lists.Map(names, func(name string) string { return cmp.Or(m.Named(name).Output, name) })
}

// Inputs names some targets, and all that they depend on.
func (m Model) Inputs(names ...string) map[string]bool {
	isNeeded := map[string]bool{}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		if t := m.Named(queue[0]); !isNeeded[t.Name] {
			isNeeded[t.Name], queue = true, slices.Concat(queue, t.Needs, t.SharesWith)
		}
	}
	return isNeeded
}

// Users names the programs and shared libraries that hold the code of some targets, or are among those.
func (m Model) Users(names []string) []string {
	neededBy, isSeen, isUser := map[string][]string{}, map[string]bool{}, map[string]bool{}
	for _, t := range m {
		for _, name := range t.Needs {
			neededBy[name] = append(neededBy[name], t.Name)
		}
		if slices.ContainsFunc(t.SharesWith, func(other string) bool { return slices.Contains(names, other) }) {
			isUser[t.Name] = true
		}
	}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		if t := m.Named(queue[0]); t.Kind == Linked {
			isUser[t.Name] = true
		} else if !isSeen[t.Name] {
			isSeen[t.Name], queue = true, append(queue, neededBy[t.Name]...)
		}
	}
	return slices.Sorted(maps.Keys(isUser))
}
