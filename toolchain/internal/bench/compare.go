package bench

import (
	"math"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
)

// same reports whether two builds of a member are alike to a linker. The fingerprint covers
// what a rebuild leaves exactly as it was. Sizes hold paths and temporary names, so those
// need only be close.
func (m Member) same(o Member) bool {
	const relative, absolute = 0.03, 1024
	return m.Fingerprint == o.Fingerprint && slices.EqualFunc(m.Values, o.Values, func(a, b float64) bool {
		return math.Abs(a-b) <= absolute+relative*math.Max(a, b)
	})
}

// Same reports whether the same members of two libraries are loaded.
func (l Library) Same(o Library) bool { return slices.EqualFunc(l.Members, o.Members, Member.same) }

// All lists every loaded member.
func (l Library) All() []int { return l.MembersNotIn(Library{}) }

// MembersNotIn lists the loaded members that another library has no like of.
func (l Library) MembersNotIn(o Library) []int {
	unpaired := map[string][]Member{}
	for _, m := range o.Members {
		unpaired[m.Fingerprint] = append(unpaired[m.Fingerprint], m)
	}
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

// countedIn names, for each feature that was split off, the one that held it before.
var countedIn = map[string]string{
	phase.EmbeddedCode: phase.Bytes,
	phase.DeviceLines:  phase.DeviceCode, phase.DeviceDebug: phase.DeviceCode, phase.DeviceData: phase.DeviceCode,
}

// Like returns the description with the features of another that has fewer, so that the members of
// the two can be compared.
func (d *Description) Like(other *Description) *Description {
	if len(other.Features) == 0 || len(other.Features) >= len(d.Features) {
		return d
	}
	columns := make([]int, len(d.Features))
	for k, name := range d.Features {
		if columns[k] = slices.Index(other.Features, name); columns[k] < 0 {
			columns[k] = slices.Index(other.Features, countedIn[name])
		}
	}
	like := *d
	like.Features, like.Libraries = other.Features, slices.Clone(d.Libraries)
	for u := range like.Libraries {
		members := slices.Clone(like.Libraries[u].Members)
		for i, m := range members {
			members[i].Values = make([]float64, len(other.Features))
			for k, column := range columns {
				if column >= 0 {
					members[i].Values[column] += m.Values[k]
				}
			}
		}
		like.Libraries[u].Members = members
	}
	return &like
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
		if matches[i] = -1; at >= 0 {
			matches[i] = candidates[at]
			byFirst[lib.Members[0].Fingerprint] = slices.Delete(candidates, at, at+1)
		}
	}
	return matches
}

// SetupChanges lists how the tool, the architectures and the flags differ from an earlier link's.
func (d *Description) SetupChanges(earlier *Description) []string {
	var changes []string
	differ := func(what, then, now string) {
		if then != now {
			changes = append(changes, what+" changed from "+orNone(then)+" to "+orNone(now))
		}
	}
	differ("the linker", earlier.Tool, d.Tool)
	differ("the architectures", strings.Join(earlier.Archs, ", "), strings.Join(d.Archs, ", "))
	missing := func(flags, from []string) string {
		only := slices.DeleteFunc(slices.Clone(flags), func(f string) bool { return slices.Contains(from, f) })
		return strings.Join(slices.Compact(only), " ")
	}
	differ("the flags", missing(earlier.Flags, d.Flags), missing(d.Flags, earlier.Flags))
	return changes
}

func orNone(s string) string {
	if s == "" {
		return "none"
	}
	return s
}
