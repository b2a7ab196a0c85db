// Package naming finds the library that a user means.
package naming

import (
	"cmp"
	"fmt"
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
	distance := map[string]int{}
	var matches []string
	for _, d := range descriptions {
		for _, l := range d.Libraries {
			if l.Name == typed {
				return typed, nil
			}
			if Is(l, typed) && !slices.Contains(matches, l.Name) {
				matches = append(matches, l.Name)
			}
			distance[l.Name] = len(typed) + len(l.Name)
			for _, s := range spellings(l) {
				if s == "" {
					continue
				}
				far := levenshtein.ComputeDistance(strings.ToLower(s), strings.ToLower(typed))
				if strings.Contains(strings.ToLower(s), strings.ToLower(typed)) {
					far = min(far, 1)
				}
				distance[l.Name] = min(distance[l.Name], far)
			}
		}
	}
	if len(matches) == 1 {
		return matches[0], nil
	} else if len(matches) > 1 {
		return "", &fault.Error{
			Cause: fmt.Sprintf("%q fits several libraries", typed), Remedy: "Choose one: " + strings.Join(matches, ", "),
		}
	}
	for name := range distance {
		matches = append(matches, name)
	}
	slices.SortFunc(matches, func(a, b string) int { return cmp.Or(distance[a]-distance[b], cmp.Compare(a, b)) })
	const nearest = 5
	return "", &fault.Error{
		Cause:  fmt.Sprintf("the link has no library %q", typed),
		Remedy: "The nearest names: " + strings.Join(matches[:min(len(matches), nearest)], ", "),
	}
}
