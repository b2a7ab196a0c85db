package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/ldscript"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
)

// A Directive is a file that steers a link and is no library: a linker or version script, a list of
// symbols, a specs file or a profile.
type Directive struct {
	Name string `json:"name"`
	// Hash leaves out the build's own folder.
	Hash string `json:"hash"`
}

// binaryDirectives are the options whose files count though they are not text. Any other binary file
// that an option names is there by chance, as the output is for -soname.
var binaryDirectives = []string{"-fprofile-use", "-fprofile-instr-use", "-fprofile-sample-use", "-fauto-profile", "-lto-sample-profile", "-lto-cs-profile-file", "-just-symbols"}

// directivePaths maps each file that a command's options may name to whether it may be binary.
func directivePaths(c link.Command) map[string]bool {
	paths := map[string]bool{}
	for _, item := range cmdline.Parse(c).Items {
		if item.Role != cmdline.Flag || item.Value == "" {
			continue
		}
		paths[c.Abs(item.Value)] = slices.Contains(binaryDirectives, item.Name)
		// The value may be options for another tool, as nvcc's -Xlinker has.
		for _, part := range strings.FieldsFunc(item.Value, func(r rune) bool { return r == '=' || r == ',' }) {
			if _, known := paths[c.Abs(part)]; !known && !strings.Contains(item.Value, "Map") {
				paths[c.Abs(part)] = false
			}
		}
	}
	return paths
}

// directives lists those of a phase, by name. It is never nil.
func (w *Workbench) directives(name string, o *phase.Observation) []Directive {
	paths := map[string]bool{}
	commands := w.commandsOf(name)
	if o.Opened != nil {
		for _, f := range o.Opened.Files {
			paths[string(f.Path)] = false
		}
	}
	for _, c := range commands {
		for path, binary := range directivePaths(c) {
			paths[path] = binary
		}
	}
	all := []Directive{}
	for path, binary := range paths {
		if content, ok := readDirective(path, binary); ok {
			content = bytes.ReplaceAll(content, []byte(commands[0].Dir), nil)
			all = append(all, Directive{text.Spell(filepath.Base(path)), fmt.Sprintf("%016x", xxhash.Sum64(content))})
		}
	}
	slices.SortFunc(all, func(a, b Directive) int { return strings.Compare(a.Name+a.Hash, b.Name+b.Hash) })
	return slices.Compact(all)
}

// readDirective passes over a script that only names inputs: those are libraries, and are compared as such.
func readDirective(path string, binary bool) (content []byte, ok bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, false
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	head := make([]byte, 64)
	n, _ := file.Read(head) // an empty file is text
	if head = head[:n]; !binary && (bytes.HasPrefix(head, []byte("!<")) || slices.Contains(head, 0)) {
		return nil, false
	}
	content, err = os.ReadFile(path)
	if err != nil || binary {
		return content, err == nil
	}
	script := ldscript.Read(string(content), func(string) (string, bool) { return "", false })
	return content, !script.OnlyInputs || len(script.Inputs) == 0
}

// SetupChanges lists how the tool, the architectures, the flags and the directives differ from an earlier link's.
func (d *Description) SetupChanges(earlier *Description) []string {
	var changes []string
	differ := func(what, then, now string) {
		if then != now {
			changes = append(changes, what+" changed from "+orNone(then)+" to "+orNone(now))
		}
	}
	differ("the linker", earlier.Tool, d.Tool)
	differ("the architectures", strings.Join(earlier.Archs, ", "), strings.Join(d.Archs, ", "))
	then, now := comparableFlags(earlier.Flags), comparableFlags(d.Flags)
	differ("the flags", strings.Join(slices.Compact(lacking(then, now)), " "), strings.Join(slices.Compact(lacking(now, then)), " "))
	then, now = withoutCommonEnds(deciding(then, now), deciding(now, then))
	differ("the order of the flags", strings.Join(then, " "), strings.Join(now, " "))
	if d.Directives == nil || earlier.Directives == nil {
		return changes
	}
	for _, file := range lacking(d.Directives, earlier.Directives) {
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
	return slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return strings.Contains(flag, "-prefix-map=") })
}

// amongInputs holds the flags that stand among the libraries, and move when one is added.
var amongInputs = []string{
	"-start-group", "-end-group", "-(", "-)", "-Bstatic", "-Bdynamic", "-as-needed", "-no-as-needed", "-push-state", "-pop-state", "-pthread", "-fopenmp",
}

// deciding lists the flags that the other link has too, each at its last place, which is where it wins.
func deciding(flags, other []string) (ordered []string) {
	for i, flag := range flags {
		if !slices.Contains(amongInputs, flag) && slices.Contains(other, flag) && !slices.Contains(flags[i+1:], flag) {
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

// lacking lists the items that are not among the others.
func lacking[T comparable](items, others []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(others, item) })
}

func orNone(s string) string {
	if s == "" {
		return "none"
	}
	return s
}
