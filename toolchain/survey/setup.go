package survey

import (
	"cmp"
	"slices"
	"strings"
)

// A Directive is a file that steers a link and is no library: a linker or version script, a list of
// symbols, a specs file or a profile.
type Directive struct {
	Name string `json:"name"`
	// Hash leaves out the build's own folder.
	Hash string `json:"hash"`
}

// SetupChanges lists how the tool, the architectures, the flags and the directives differ from an earlier link's.
func (d *Description) SetupChanges(earlier *Description) []string {
	var changes []string
	differ := func(what, then, now string) {
		if then != now {
			changes = append(changes, what+" changed from "+cmp.Or(then, "none")+" to "+cmp.Or(now, "none"))
		}
	}
	differ("the linker", earlier.Tool, d.Tool)
	differ("the architectures", strings.Join(earlier.Archs, ", "), strings.Join(d.Archs, ", "))
	then, now := comparableFlags(earlier.Flags), comparableFlags(d.Flags)
	removed, added := slices.Compact(notAmong(then, now)), slices.Compact(notAmong(now, then))
	differ("the flags", strings.Join(removed, " "), strings.Join(added, " "))
	then, now = withoutCommonEnds(deciding(then, now), deciding(now, then))
	differ("the order of the flags", strings.Join(then, " "), strings.Join(now, " "))
	if d.Gaps.Scripts || earlier.Gaps.Scripts {
		return changes
	}
	for _, file := range notAmong(d.Directives, earlier.Directives) {
		if slices.ContainsFunc(earlier.Directives, func(old Directive) bool { return old.Name == file.Name }) {
			changes = append(changes, "the content of "+file.Name+" changed")
		} else {
			changes = append(changes, file.Name+" is now read")
		}
	}
	for _, old := range earlier.Directives {
		if !slices.ContainsFunc(d.Directives, func(file Directive) bool { return old.Name == file.Name }) {
			changes = append(changes, old.Name+" is no longer read")
		}
	}
	return changes
}

// comparableFlags drops those that only rename folders in the output.
func comparableFlags(flags []string) []string {
	isMap := func(flag string) bool { return strings.Contains(flag, "-prefix-map=") }
	return slices.DeleteFunc(slices.Clone(flags), isMap)
}

// amongInputs holds the flags that stand among the libraries, and move when one is added.
var amongInputs = []string{
	"-start-group", "-end-group", "-(", "-)", "-Bstatic", "-Bdynamic", "-as-needed", "-no-as-needed",
	"-push-state", "-pop-state", "-pthread", "-fopenmp",
}

// deciding lists the flags that the other link has too, each at its last place, which is where it wins.
func deciding(flags, other []string) (ordered []string) {
	for i, flag := range flags {
		isLast := !slices.Contains(flags[i+1:], flag)
		if isLast && !slices.Contains(amongInputs, flag) && slices.Contains(other, flag) {
			ordered = append(ordered, flag)
		}
	}
	return ordered
}

// withoutCommonEnds takes two orders of the same flags.
func withoutCommonEnds(a, b []string) ([]string, []string) {
	for len(a) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}

// notAmong lists the items that are not among the others.
func notAmong[T comparable](items, others []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(others, item) })
}
