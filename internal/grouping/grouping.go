// Package grouping says to which folder or owner each part of a library belongs.
package grouping

import (
	"maps"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// The ways to group.
const (
	Folder = "folder"
	Owner  = "owner"
)

// The groups that are no folder or owner.
const (
	deviceLinkOutput = "(the device link's output)"
	severalFolders   = "(several folders)"
	severalOwners    = "(several owners)"
)

// A Grouping sorts the members of one build.
type Grouping struct {
	By string
	// Warnings say where it may be wrong.
	Warnings []string

	places places
	owners *owners
}

// New reads what the build says of its sources, and for owners a CODEOWNERS file. With no name, that is
// looked for above the sources, and then above the working folder. top is where members' keys start.
func New(by, top, ownersFile string) (*Grouping, error) {
	g := &Grouping{By: by, places: newPlaces(top)}
	if len(g.places.sources.Files) == 0 {
		g.Warnings = append(g.Warnings, "The build does not say where its sources lie, so each "+by+
			" goes by the paths of the libraries and objects.")
	}
	if by != Owner {
		return g, nil
	}
	var err error
	if g.owners, err = readOwners(ownersFile, g.places.root); err != nil {
		return nil, err
	}
	g.Warnings = append(g.Warnings, g.owners.warnings...)
	return g, nil
}

// Of names the group of one loaded member.
func (g *Grouping) Of(lib survey.Library, m survey.Member) string {
	if lib.DeviceLink {
		return deviceLinkOutput
	}
	path := g.places.of(lib, m)
	if g.owners != nil {
		return g.owners.of(path)
	}
	return filepath.Dir(path)
}

// A library counts as one group's if nearlyAll of its predicted cost lies there.
const nearlyAll = 0.9

// OfLibrary places a library whose members' costs are only predicted. What no feature predicts may be any member's.
func (g *Grouping) OfLibrary(lib survey.Library, predicted []float64, unpredicted float64) string {
	inGroup := map[string]float64{}
	for i, m := range lib.Members {
		inGroup[g.Of(lib, m)] += predicted[i]
	}
	groups := slices.Sorted(maps.Keys(inGroup))
	for _, group := range groups {
		if len(groups) == 1 || inGroup[group] > nearlyAll*(floats.Sum(predicted)+unpredicted) {
			return group
		}
	}
	return g.around(groups)
}

// around names the group for a library whose members lie in several, and cannot be told apart.
func (g *Grouping) around(groups []string) string {
	if g.owners != nil {
		return severalOwners
	}
	around := groups[0]
	for _, folder := range groups {
		if filepath.IsAbs(folder) != filepath.IsAbs(groups[0]) {
			return severalFolders
		}
		for !holds(around, folder) && filepath.Dir(around) != around {
			around = filepath.Dir(around)
		}
	}
	return around
}

// holds reports whether a path is a folder, or lies inside it.
func holds(folder, path string) bool {
	_, inside := within(folder, path)
	return inside
}

func within(folder, path string) (relative string, inside bool) {
	relative, err := filepath.Rel(folder, path)
	return relative, err == nil && filepath.IsLocal(relative)
}
