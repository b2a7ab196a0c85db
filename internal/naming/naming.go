// Package naming finds the library that a user means, and shortens the names of functions.
package naming

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// spellings lists the ways in which a user may name a library.
func spellings(l survey.Library) []string {
	base := filepath.Base(l.Path)
	stem := strings.TrimSuffix(base, filepath.Ext(base))
	return []string{l.Name, l.Path, l.Target, base, stem, strings.TrimPrefix(stem, "lib")}
}

// Is reports whether a name is one of a library's.
func Is(l survey.Library, name string) bool {
	return name != "" && slices.Contains(spellings(l), name)
}

// Resolve turns what the user typed into the name of one library of the descriptions.
func Resolve(typed string, descriptions ...*survey.Description) (string, error) {
	typed = text.Spell(typed)
	distances := map[string]int{}
	var matches []string
	for _, d := range descriptions {
		for _, l := range d.Libraries {
			if l.Name == typed {
				return typed, nil
			}
			if Is(l, typed) && !slices.Contains(matches, l.Name) {
				matches = append(matches, l.Name)
			}
			distances[l.Name] = distance(l, typed)
		}
	}
	if len(matches) == 1 {
		return matches[0], nil
	} else if len(matches) > 1 {
		remedy := "Choose one: " + strings.Join(matches, ", ")
		return "", fault.Input("", fmt.Sprintf("%q fits several libraries", typed), remedy)
	}
	const maxNearest = 5
	nearest := slices.Sorted(maps.Keys(distances))
	slices.SortStableFunc(nearest, func(a, b string) int { return distances[a] - distances[b] })
	remedy := "The nearest names: " + strings.Join(nearest[:min(len(nearest), maxNearest)], ", ")
	return "", fault.Input("", fmt.Sprintf("the link has no library %q", typed), remedy)
}

// distance is the edit distance to a library's nearest spelling. One that contains what was typed is at most 1 away.
func distance(l survey.Library, typed string) int {
	nearest := len(typed) + len(l.Name)
	typed = strings.ToLower(typed)
	for _, s := range text.Each(strings.ToLower, spellings(l)) {
		if s == "" {
			continue
		}
		nearest = min(nearest, levenshtein.ComputeDistance(s, typed))
		if strings.Contains(s, typed) {
			nearest = min(nearest, 1)
		}
	}
	return nearest
}
