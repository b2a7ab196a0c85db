// Package diff says how two builds differ: which links and libraries are new, changed, pulled in or gone.
// The newer build is the head, and the older one the base.
package diff

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// The kinds of difference.
const (
	New     = "new"
	Changed = "changed"
	// PulledIn is an old library of which more members are loaded.
	PulledIn = "pulled in"
	Gone     = "gone"
)

// A Pair is one thing's index on each side, or -1 where that side lacks it.
type Pair struct{ Head, Base int }

// ByName pairs equal names. It lists the head's in their order, and then those that only the base has.
func ByName(head, base []string) (pairs []Pair) {
	places := map[string][]int{}
	for b, name := range base {
		places[name] = append(places[name], b)
	}
	paired := make([]bool, len(base))
	for h, name := range head {
		pair := Pair{Head: h, Base: -1}
		if len(places[name]) > 0 {
			pair.Base = places[name][0]
			places[name] = places[name][1:]
			paired[pair.Base] = true
		}
		pairs = append(pairs, pair)
	}
	for b := range base {
		if !paired[b] {
			pairs = append(pairs, Pair{Head: -1, Base: b})
		}
	}
	return pairs
}

// A Library is one that is not the same in two links.
type Library struct {
	Pair
	// Added lists the members that only the head loads, and Removed those that only the base does.
	Added, Removed []int
}

// Kind is one of the kinds of difference.
func (l Library) Kind() string {
	switch {
	case l.Head < 0:
		return Gone
	case l.Base < 0:
		return New
	case len(l.Removed) == 0:
		return PulledIn
	}
	return Changed
}

// Surveys pairs the used libraries of two links: by fingerprint what is the same, and by name what is left.
// matches maps each library of the head to the same one in the base, or -1.
func Surveys(head, base *survey.Description) (differences []Library, matches []int) {
	head, base = head.Like(base), base.Like(head)
	matches = head.Match(base)
	heads, headNames := unmatched(head, func(h int) bool { return matches[h] >= 0 })
	bases, baseNames := unmatched(base, func(b int) bool { return slices.Contains(matches, b) })
	for _, pair := range ByName(headNames, baseNames) {
		var now, then survey.Library
		if pair.Head >= 0 {
			pair.Head = heads[pair.Head]
			now = head.Libraries[pair.Head]
		}
		if pair.Base >= 0 {
			pair.Base = bases[pair.Base]
			then = base.Libraries[pair.Base]
		}
		if d := (Library{pair, now.MembersNotIn(then), then.MembersNotIn(now)}); len(d.Added)+len(d.Removed) > 0 {
			differences = append(differences, d)
		}
	}
	return differences, matches
}

func unmatched(d *survey.Description, isMatched func(library int) bool) (libraries []int, names []string) {
	for u, lib := range d.Libraries[:d.Used()] {
		if !isMatched(u) {
			libraries = append(libraries, u)
			names = append(names, lib.Name)
		}
	}
	return libraries, names
}
