package rebuild

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// apiFolder is where CMake takes questions and leaves its answers.
const apiFolder = ".cmake/api/v1"

// A Target is one of CMake's, as its file API describes it.
type Target struct {
	Name, ID, Type string
	Dependencies   []Dependency
	Link           struct{ Language string }
	// Paths has the folder that defines it. That is absolute only outside the sources.
	Paths struct{ Source string }
	// Artifacts begins with its output, whose path is given from the top of the build.
	Artifacts []struct{ Path string }
	// Install is nil for a target that is not installed.
	Install *struct{}
}

// A Dependency is a target that must be built before another.
type Dependency struct{ ID string }

// A Model is all targets of a project.
type Model []Target

// Model reads the targets of a view that has been prepared.
func (v *View) Model(ctx context.Context) (m Model, err error) {
	data, err := v.Output(ctx, "find", apiFolder+"/reply", "-name", "target-*.json", "-exec", "cat", "{}", "+")
	for replies := json.NewDecoder(bytes.NewReader(data)); err == nil && replies.More(); {
		var t Target
		if err := replies.Decode(&t); err != nil {
			return nil, fmt.Errorf("reading CMake's description of a target: %w", err)
		}
		m = append(m, t)
	}
	slices.SortFunc(m, func(a, b Target) int { return strings.Compare(a.Name, b.Name) })
	return m, err
}

// Named is zero if there is no such target.
func (m Model) Named(name string) Target {
	if i := slices.IndexFunc(m, func(t Target) bool { return t.Name == name }); i >= 0 {
		return m[i]
	}
	return Target{}
}

// IsLinked holds for a program or a shared library.
func (t Target) IsLinked() bool {
	return t.Type == "EXECUTABLE" || t.Type == "SHARED_LIBRARY" || t.Type == "MODULE_LIBRARY"
}

// Inputs names a target, and all that it depends on.
func (m Model) Inputs(name string) []string {
	isNeeded := map[Dependency]bool{}
	byID := map[Dependency]Target{}
	for _, t := range m {
		byID[Dependency{t.ID}] = t
	}
	needed := []Target{m.Named(name)}
	for i := 0; i < len(needed); i++ {
		for _, d := range needed[i].Dependencies {
			if !isNeeded[d] {
				isNeeded[d], needed = true, append(needed, byID[d])
			}
		}
	}
	return lists.Map(needed, func(t Target) string { return t.Name })
}

// Users names the programs and shared libraries that hold the code of some targets, or are among those.
func (m Model) Users(names []string) (users []string) {
	isChanged := map[string]bool{}
	for _, name := range lists.SortedSet(names) {
		if t := m.Named(name); t.IsLinked() {
			users = append(users, name)
		} else {
			isChanged[t.ID] = true
		}
	}
	for hasGrown := true; hasGrown; {
		hasGrown = false
		for _, t := range m {
			needsChanged := slices.ContainsFunc(t.Dependencies, func(d Dependency) bool { return isChanged[d.ID] })
			switch {
			case isChanged[t.ID] || slices.Contains(users, t.Name) || !needsChanged:
			case t.IsLinked():
				users = append(users, t.Name)
			default:
				isChanged[t.ID], hasGrown = true, true
			}
		}
	}
	return users
}
