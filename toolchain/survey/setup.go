package survey

import (
	"cmp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/text"
)

// A Directive is a file that steers a link and is no library: a linker or version script, a list of
// symbols, a specs file or a profile.
type Directive struct {
	Name string `json:"name"`
	// Hash is of its bytes, without the build's own folder.
	Hash string `json:"hash"`
	// Reads is a hash of what the linker reads of it and of the scripts that it includes: no comments, spaces or
	// folders. It is empty for a file that is no text.
	Reads string `json:"reads,omitempty"`
	// Text is its content with the included scripts in their places. It is empty where that is not kept.
	Text text.Path `json:"text,omitempty"`
	// Role is empty, Included or Wrapper.
	Role string `json:"role,omitempty"`
}

// The special roles of a Directive.
const (
	// Included is a script that is part of another's Reads and Text.
	Included = "included"
	// Wrapper is the command's own program, where that is a script.
	Wrapper = "wrapper"
)

// ReadsAs reports whether two files have the same name, and mean the same to the linker.
func (d Directive) ReadsAs(o Directive) bool {
	if d.Reads == "" || o.Reads == "" {
		return d.Name == o.Name && d.Hash == o.Hash
	}
	return d.Name == o.Name && d.Reads == o.Reads
}

// SetupChanges lists how the tools, the architectures, the flags and the directives differ from an earlier link's.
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
	if d.Command != nil && earlier.Command != nil {
		differ("the program", earlier.Command.Program, d.Command.Program)
		then, now = earlier.Command.flags(), d.Command.flags()
	}
	removed, added := slices.Compact(notAmong(then, now)), slices.Compact(notAmong(now, then))
	differ("the flags", strings.Join(removed, " "), strings.Join(added, " "))
	then, now = withoutCommonEnds(deciding(then, now), deciding(now, then))
	differ("the order of the flags", strings.Join(then, " "), strings.Join(now, " "))
	if d.Gaps.Scripts || earlier.Gaps.Scripts {
		return changes
	}
	return append(changes, d.scriptChanges(earlier)...)
}

func (d *Description) scriptChanges(earlier *Description) (changes []string) {
	// A survey that has only the bytes of scripts needs each included one by itself, and knows of no wrapper.
	skipped := Included
	if d.Gaps.Content || earlier.Gaps.Content {
		skipped = Wrapper
	}
	counts := func(file Directive) bool { return file.Role != skipped }
	now, then := lists.Where(d.Directives, counts), lists.Where(earlier.Directives, counts)
	has := func(files []Directive, name string) bool {
		return slices.ContainsFunc(files, func(file Directive) bool { return file.Name == name })
	}
	for _, file := range now {
		if !has(then, file.Name) {
			changes = append(changes, file.Name+" is now read")
		} else if !slices.ContainsFunc(then, file.ReadsAs) {
			changes = append(changes, "the content of "+file.Name+" changed")
		}
	}
	for _, file := range then {
		if !has(now, file.Name) {
			changes = append(changes, file.Name+" is no longer read")
		}
	}
	return changes
}

// comparableFlags drops those that only rename folders in the output, and macros, whose values are not saved.
func comparableFlags(flags []string) []string {
	return slices.DeleteFunc(slices.Clone(flags), func(flag string) bool {
		return strings.Contains(flag, "-prefix-map=") || strings.HasPrefix(flag, "-D")
	})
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
