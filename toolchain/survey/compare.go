package survey

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// same reports whether two builds of a member are alike to a linker. The fingerprint and the content cover
// what a rebuild leaves exactly as it was. Sizes hold paths and temporary names, so those need only be close.
func (m Member) same(o Member) bool {
	const relative, absolute = 0.03, 1024
	if m.Fingerprint != o.Fingerprint || (m.Content != o.Content && m.Content != "" && o.Content != "") {
		return false
	}
	return slices.EqualFunc(m.Values, o.Values, func(a, b float64) bool {
		return math.Abs(a-b) <= absolute+relative*math.Max(a, b)
	})
}

// Same reports whether the same members of two libraries are loaded. Their descriptions must have
// the same features, as those that Like returns do.
func (l Library) Same(o Library) bool { return slices.EqualFunc(l.Members, o.Members, Member.same) }

// All lists every loaded member.
func (l Library) All() []int { return l.MembersNotIn(Library{}) }

// MembersNotIn lists the loaded members that have no equal in another library.
func (l Library) MembersNotIn(o Library) []int {
	unpaired := byFingerprint(o)
	var missing []int
	for i, m := range l.Members {
		if at := slices.IndexFunc(unpaired[m.Fingerprint], m.same); at >= 0 {
			unpaired[m.Fingerprint] = slices.Delete(unpaired[m.Fingerprint], at, at+1)
		} else {
			missing = append(missing, i)
		}
	}
	return missing
}

func byFingerprint(libraries ...Library) map[string][]Member {
	members := map[string][]Member{}
	for _, lib := range libraries {
		for _, m := range lib.Members {
			members[m.Fingerprint] = append(members[m.Fingerprint], m)
		}
	}
	return members
}

// Like returns the description in the form in which its members compare with those of other.Like(d).
// It has only the features that both have.
func (d *Description) Like(other *Description) *Description {
	d, other = d.withFeaturesOf(other), other.withFeaturesOf(d)
	if !d.smallChangesAddUp(other) && !other.smallChangesAddUp(d) {
		return d
	}
	// No size may then differ, so each becomes a part of its member's fingerprint.
	return d.withMembers(func(m Member) Member {
		m.Fingerprint += fmt.Sprint(m.Values)
		return m
	})
}

// smallChangesAddUp reports whether the members that pass for the same have, together, much more of some
// feature than in another description: more than longer paths would give them.
func (d *Description) smallChangesAddUp(other *Description) bool {
	const ofLink, pathBytes, minGain = 0.02, 128, 4096
	unpaired := byFingerprint(other.Libraries...)
	totals, gained := make([]float64, len(d.Features)), make([]float64, len(d.Features))
	for _, lib := range d.Libraries {
		for _, m := range lib.Members {
			floats.Add(totals, m.Values)
			twins := unpaired[m.Fingerprint]
			at := slices.IndexFunc(twins, m.same)
			if at < 0 {
				continue
			}
			for k, value := range m.Values {
				gain := value - twins[at].Values[k]
				gained[k] += math.Copysign(max(math.Abs(gain)-pathBytes, 0), gain)
			}
			twins[at] = twins[0]
			unpaired[m.Fingerprint] = twins[1:]
		}
	}
	for k := range totals {
		if gained[k] > minGain+ofLink*totals[k] {
			return true
		}
	}
	return false
}

func (d *Description) withMembers(change func(Member) Member) *Description {
	changed := *d
	changed.Libraries = slices.Clone(d.Libraries)
	for u, lib := range d.Libraries {
		changed.Libraries[u].Members = slices.Clone(lib.Members)
		for i, m := range lib.Members {
			changed.Libraries[u].Members[i] = change(m)
		}
	}
	return &changed
}

// withFeaturesOf returns the description with the features that another has too, in an order on which
// the two agree. A feature that the other lacks is added to the one that it is part of, or else left out.
func (d *Description) withFeaturesOf(other *Description) *Description {
	if len(other.Features) == 0 || slices.Equal(d.Features, other.Features) {
		return d
	}
	onlyHere := notAmong(d.Features, other.Features)
	common := notAmong(d.Features, onlyHere)
	slices.Sort(common)
	columns := make([]int, len(d.Features))
	for k, name := range d.Features {
		if !slices.Contains(common, name) {
			name = d.partOf(name)
		}
		columns[k] = slices.Index(common, name)
	}
	like := d.withMembers(func(m Member) Member {
		values := make([]float64, len(common))
		for k, column := range columns {
			if column >= 0 {
				values[column] += m.Values[k]
			}
		}
		m.Values = values
		return m
	})
	like.Features = common
	return like
}

func (d *Description) partOf(feature string) string {
	for _, f := range d.Rates {
		if f.Name == feature {
			return f.PartOf
		}
	}
	return ""
}

// Match returns, for each used library, the index of the one in another description that is
// the same, whatever its name and folder, or -1.
func (d *Description) Match(other *Description) []int {
	d, other = d.Like(other), other.Like(d)
	byFirst := map[string][]int{}
	for i, lib := range other.Libraries[:other.Used()] {
		byFirst[lib.Members[0].Fingerprint] = append(byFirst[lib.Members[0].Fingerprint], i)
	}
	matches := make([]int, d.Used())
	for i, lib := range d.Libraries[:d.Used()] {
		candidates := byFirst[lib.Members[0].Fingerprint]
		at := slices.IndexFunc(candidates, func(o int) bool { return lib.Same(other.Libraries[o]) })
		matches[i] = -1
		if at >= 0 {
			matches[i] = candidates[at]
			byFirst[lib.Members[0].Fingerprint] = slices.Delete(candidates, at, at+1)
		}
	}
	return matches
}
