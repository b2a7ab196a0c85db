package rebuild

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// apiFolder is where CMake takes questions and leaves its answers.
const apiFolder = ".cmake/api/v1"

// A Target is one of CMake's, as its file API describes it.
type Target struct {
	Name, ID, Type string
	Dependencies   []struct{ ID string }
	Link           struct{ Language string }
	// Install is nil for a target that is not installed.
	Install *struct{}
}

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

// Users names the programs and shared libraries that hold the code of some targets.
func (m Model) Users(names []string) (users []string) {
	isChanged := map[string]bool{}
	for _, name := range names {
		isChanged[m.Named(name).ID] = true
	}
	for hasGrown := true; hasGrown; {
		hasGrown = false
		for _, t := range m {
			needsChanged := slices.ContainsFunc(
				t.Dependencies,
				func(d struct{ ID string }) bool { return isChanged[d.ID] },
			)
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
