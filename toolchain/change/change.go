package change

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Change is one row of the table, applied to something. Each row reads only the fields that its texts and forms name.
type Change struct {
	ID ID
	// Target is the library or program whose build rule changes. Without one, no build system has a form of it.
	Target Target
	// Program is the target that links a changed library. It is zero where the change is for every consumer.
	Program Target
	// Libraries and Archs name what the change is about.
	Libraries, Archs []string
	// Value is the row's own argument, such as a linker, a codec or a level.
	Value string
	// Flags is the change as this link's tools spell it, where the table cannot know.
	Flags string
	// Loss says what the program gives up, where the table cannot know.
	Loss string
	// Linker is the flag by which the link chooses its linker, where the change works only with that one.
	Linker string
	// Title, unless empty, replaces the table's name.
	Title string
	// Detail continues the text of How.
	Detail string
	// Serial says that the linker which it chooses uses one core.
	Serial bool
	// ByNvcc says that the host link runs through nvcc, which must be told to pass its flags on.
	ByNvcc bool
	// HIP says that the device code is HIP's, and not CUDA's.
	HIP bool
	// Unused lists what DropUnused takes off each link.
	Unused []Unused
}

// Unused is the archives that one link names, and loads nothing of.
type Unused struct {
	Link           string
	Targets, Paths []string
}

// IDs lists those of the table.
func IDs() []ID { return slices.Sorted(maps.Keys(rows)) }

// expand fills in a text of the table.
func (c Change) expand(text string) string {
	return strings.NewReplacer(
		"{value}", c.Value,
		"{flags}", c.Flags,
		"{loss}", cmp.Or(c.Loss, "the output may differ"),
		"{libraries}", show.List(c.Libraries),
		"{archs}", show.List(c.Archs),
		"{archs,}", strings.Join(c.Archs, ", "),
	).Replace(text)
}

// Name is a few words for the change, in a table's row.
func (c Change) Name() string { return cmp.Or(c.Title, c.expand(rows[c.ID].name)) }

// NameForAll is Name where the change is made to every link of a build.
func (c Change) NameForAll() string { return cmp.Or(c.expand(rows[c.ID].nameForAll), c.Name()) }

// How says what the change does to a link command.
func (c Change) How() string { return c.asGiven(c.expand(rows[c.ID].how)) + c.Detail }

// hostFlag matches the start of a flag for the host's driver, within a text.
var hostFlag = regexp.MustCompile(`(^|\s)(-f[a-z])`)

// asGiven spells the host link's flags in a text as the build must give them.
func (c Change) asGiven(text string) string {
	if !c.ByNvcc || rows[c.ID].appliesTo != hostLink {
		return text
	}
	return hostFlag.ReplaceAllString(strings.ReplaceAll(text, "-Wl,", "-Xlinker="), "$1-Xcompiler=$2")
}

// Caveat says how the program changes. It is empty if the program holds and does the same.
func (c Change) Caveat() string { return c.expand(rows[c.ID].caveat) }

// Text is the change as a sentence of advice.
func (c Change) Text() string {
	row := rows[c.ID]
	if c.HIP && row.hipText != "" {
		return c.expand(row.hipText)
	}
	return c.asGiven(c.expand(row.text))
}

// IsToLibrary reports whether the change is made to a library's target. Any other is made to the program's.
func (c Change) IsToLibrary() bool { return rows[c.ID].appliesTo == oneLibrary }

// Recompiles reports whether the change alters how something is compiled.
func (c Change) Recompiles() bool { return rows[c.ID].alters == compileFlags }

// With gives the change its Value.
func (c Change) With(value string) Change {
	c.Value = value
	return c
}

// Price is what the change gives up.
func (c Change) Price() Price { return rows[c.ID].price }

// PriceToAllow is Price as fix asks for it. What a program holds is what is shipped.
func (c Change) PriceToAllow() Price {
	if c.Price() == Contents {
		return Packaging
	}
	return c.Price()
}

// Excludes reports whether two changes cannot be made together.
func (c Change) Excludes(other Change) bool {
	group := rows[c.ID].group
	return group != "" && group == rows[other.ID].group
}

// Replaces reports whether an earlier change must go when this one is made: it is excluded, or has nothing left to do.
func (c Change) Replaces(earlier Change) bool {
	return c.Excludes(earlier) || slices.Contains(rows[c.ID].ends, earlier.ID)
}

// Gain is a first guess of the part that the change saves of the cost that it addresses.
func (c Change) Gain() float64 {
	if c.Serial {
		return rows[c.ID].gain / 2
	}
	return rows[c.ID].gain
}

// IsLinkFlag reports whether the change leaves all inputs of the link as they are.
func (c Change) IsLinkFlag() bool { return rows[c.ID].alters == linkFlags }

// FillsCache reports whether the first link under the change only fills a cache, and so is no sample.
func (c Change) FillsCache() bool { return rows[c.ID].fillsCache }

// Advice is what a user is told to do about a cost.
type Advice struct {
	Text string
	// Changes carry it out, all together. There are none where it takes an edit of the sources, or more study.
	Changes []Change
	// Next names a tool to look further with, or is empty.
	Next string
}

// Advice advises the change, in the table's words.
func (c Change) Advice(next string) Advice {
	return Advice{Text: c.Text(), Changes: []Change{c}, Next: next}
}

// ForAll names the switches for a whole project, for a cause that many libraries have. It is empty if there are none.
func (a Advice) ForAll() string {
	texts := lists.Map(a.Changes, func(c Change) string { return c.expand(rows[c.ID].textForAll) })
	return strings.TrimSpace(strings.Join(texts, " "))
}

// Hint is advice that no change of the table carries out.
func Hint(text, next string) Advice { return Advice{Text: text, Next: next} }

// A form is the lines that make a change in one build system, or "" if no few lines do.
type form func(Change) string

// spell joins the forms of some changes. A build system gets none if it cannot spell all of them.
func spell(changes []Change, of form) string {
	var parts []string
	for _, c := range changes {
		var lines string
		if c.Target != (Target{}) {
			lines = of(c)
		}
		if lines == "" {
			return ""
		}
		parts = append(parts, lines)
	}
	return strings.Join(parts, "\n")
}

// A Target is a library or a program as a build names it. It is zero if the name could be no target's, which keeps
// a user's odd file name out of the lines that are to be pasted.
type Target struct {
	name, label string
	// compilers lists, with spaces between, the CMake targets that compile its members. It is empty where that is not
	// known.
	compilers string
	// inLoop says that a form is the body of a loop over those.
	inLoop bool
}

// isOfBazel and isOfCMake hold where the build is known to be of that system.
func (t Target) isOfBazel() bool { return strings.Contains(t.label, "//") }

func (t Target) isOfCMake() bool { return t.compilers != "" }

// withCompilers lists the target itself, and those that compile for it.
func (t Target) withCompilers() string {
	if t.inLoop {
		return loopVariable
	}
	return strings.Join(lists.AppendNew([]string{t.name}, strings.Fields(t.compilers)...), " ")
}

var (
	plainName  = regexp.MustCompile(`^[\w.+-]+$`)
	bazelLabel = regexp.MustCompile(`^[\w@~.+-]*//[\w/.+-]*(:[\w/.+-]+)?$`)
)

// NewTarget reads a target's name, an output's path or a Bazel label.
func NewTarget(name string) Target {
	short := nameInLabel(name)
	switch {
	case !plainName.MatchString(short):
		return Target{}
	case bazelLabel.MatchString(name):
		return Target{name: short, label: name}
	}
	return Target{name: short, label: ":" + short}
}

// LibraryTarget is zero for a library that the build does not make. Where the build has not told the name, it is
// taken from the file's.
func LibraryTarget(lib survey.Library) Target {
	if lib.Prebuilt {
		return Target{}
	}
	if lib.Target != "" {
		t := NewTarget(lib.Target)
		if t != (Target{}) {
			t.compilers = strings.Join(lists.Where(lib.CompiledBy, plainName.MatchString), " ")
		}
		return t
	}
	file := filepath.Base(lib.Path)
	return NewTarget(strings.TrimPrefix(strings.TrimSuffix(file, filepath.Ext(file)), "lib"))
}

// Several stands for some CMake targets that are all changed alike. It is zero if one has an odd name.
func Several(names []string) Target {
	if len(names) == 0 || len(lists.Where(names, plainName.MatchString)) < len(names) {
		return Target{}
	}
	t := NewTarget(names[0])
	t.compilers = strings.Join(names, " ")
	return t
}
