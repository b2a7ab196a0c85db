package check

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A difference is one library that is not the same in the base and the head.
type difference struct {
	// head and base are its index on each side, or -1.
	head, base int
	// added and removed list the members that only one side loads.
	added, removed []int
	waiver         string
}

func (d difference) kind() string {
	switch {
	case d.head < 0:
		return Gone
	case d.base < 0:
		return New
	case len(d.removed) == 0:
		return PulledIn
	}
	return Changed
}

// diffSurveys pairs by fingerprint what is the same, and by name what is left. matches maps each
// library of the head to the same one in the base, or -1.
func diffSurveys(head, base *survey.Description) (differences []difference, matches []int) {
	head, base = head.Like(base), base.Like(head)
	matches = head.Match(base)
	taken := make([]bool, base.Used())
	for _, b := range matches {
		if b >= 0 {
			taken[b] = true
		}
	}
	for h, lib := range head.Libraries[:head.Used()] {
		if matches[h] >= 0 {
			continue
		}
		sameName := func(l survey.Library) bool { return l.Name == lib.Name }
		d := difference{head: h, base: slices.IndexFunc(base.Libraries[:base.Used()], sameName)}
		var old survey.Library
		if d.base >= 0 && !taken[d.base] {
			taken[d.base], old = true, base.Libraries[d.base]
		} else {
			d.base = -1
		}
		if d.added, d.removed = lib.MembersNotIn(old), old.MembersNotIn(lib); len(d.added)+len(d.removed) > 0 {
			differences = append(differences, d)
		}
	}
	for b, lib := range base.Libraries[:base.Used()] {
		if !taken[b] {
			differences = append(differences, difference{head: -1, base: b, removed: lib.All()})
		}
	}
	return differences, matches
}
