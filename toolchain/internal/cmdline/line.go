package cmdline

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Line is a link command, cut into items.
type Line struct {
	Command link.Command
	Program Program
	Items   []Item
}

// A Role is what an item is to the link.
type Role int

const (
	Flag Role = iota
	// Path is an input named by its path, and Search one named by -l.
	Path
	Search
	// Output names the file that the link makes, and SideOutput any other that it writes.
	Output
	SideOutput
	// Tool names another program to run in the command's place. No command is parsed into one.
	Tool
)

// An Item is one input, or one option with its value.
type Item struct {
	Role Role
	// Name is the option without its value, and with one leading dash. Value is its
	// value, or the input's path, or what follows -l.
	Name, Value string
	// Words is the item as it was written.
	Words []Word
	// WholeArchive and Static give the state of --whole-archive and -Bstatic at an input, and
	// Block numbers its --start-lib block from 1.
	WholeArchive, Static bool
	Block                int
	// ByDriver marks an input that the user's own command leaves to the driver.
	ByDriver bool
}

// A Word is one argument. Via names the option that hands it to another tool.
type Word struct{ Text, Via string }

// The options that hand a word on.
const (
	ToLinker = "-Xlinker"
	ToNvlink = "-Xnvlink"
)

// Parse cuts a link command, whose response files have been read, into items.
func Parse(c link.Command) *Line {
	l := &Line{Command: c, Program: ProgramOf(c)}
	if l.Program == Nvcc || l.Program == Nvlink || l.Program == NvccWrapper {
		l.Items = parseNvcc(c, l.Program == Nvlink)
	} else {
		l.Items = parseHost(c, l.Program == Linker)
	}
	return l
}

// Output is the absolute path of the file that the command makes.
func (l *Line) Output() string {
	name := "a.out"
	if l.Has("-dlink", "-device-link") {
		name = "a_dlink.o"
	}
	for _, item := range l.Items {
		if item.Role == Output {
			name = item.Value
		}
	}
	return l.Command.Abs(name)
}

// NamesOutput reports whether the command says what to call its output.
func (l *Line) NamesOutput() bool {
	return slices.ContainsFunc(l.Items, func(item Item) bool { return item.Role == Output })
}

// Partial reports whether a host link makes an object for a later link.
func (l *Line) Partial() bool { return l.Has("-r", "-relocatable", "-relocatable-link", "-Ur") }

// Has reports whether any of the options is given.
func (l *Line) Has(names ...string) bool {
	return slices.ContainsFunc(l.Items, func(item Item) bool { return slices.Contains(names, item.Name) })
}

// Values lists the values given to the options, in order.
func (l *Line) Values(names ...string) (values []string) {
	for _, item := range l.Items {
		if slices.Contains(names, item.Name) {
			values = append(values, item.Value)
		}
	}
	return values
}

// Enabled reports whether the last of an option and its opposite is the option.
func (l *Line) Enabled(on, off string) bool {
	for _, item := range slices.Backward(l.Items) {
		if item.Name == on || item.Name == off {
			return item.Name == on
		}
	}
	return false
}

// Inputs lists the absolute paths of the inputs that are named by path.
func (l *Line) Inputs() (paths []string) {
	for _, item := range l.Items {
		if item.Role == Path {
			paths = append(paths, l.Command.Abs(item.Value))
		}
	}
	return paths
}

// Option makes an item of words for the program itself.
func Option(words ...string) Item { return Pass("", words...) }

// Pass makes an item of words that the program hands to another tool.
func Pass(via string, words ...string) Item {
	item := Item{Role: Flag}
	item.Name, item.Value, _ = strings.Cut(oneDash(words[0]), "=")
	for _, word := range words {
		item.Words = append(item.Words, Word{word, via})
	}
	return item
}

// Input makes the item for an input file.
func Input(path string) Item { return Item{Role: Path, Value: path, Words: []Word{{Text: path}}} }

// WholeArchive makes the items that load all of an archive.
func WholeArchive(path string) []Item {
	return []Item{Pass(ToLinker, "--whole-archive"), Input(path), Pass(ToLinker, "--no-whole-archive")}
}

// Spell writes items as a command with another output. Whatever else it writes stays where it is.
func (l *Line) Spell(items []Item, output string) link.Command {
	args := []string{l.Command.Args[0]}
	for _, item := range items {
		if item.Role != Output {
			args = append(args, l.spell(item.Words)...)
		}
	}
	return l.Command.With(append(args, "-o", output)...)
}

// Render writes items as a command whose output is dir/name, and which writes nothing
// outside dir.
func (l *Line) Render(items []Item, dir, name string) link.Command {
	program := l.Command.Args[0]
	items = slices.Clone(items)
	for i, item := range items {
		switch {
		case item.Role == Tool:
			program = item.Value
		case item.Role == SideOutput:
			items[i] = redirect(item, dir)
		case item.Name == "-save-temps" && l.Program == Driver:
			items[i] = Option("-save-temps=obj")
		}
	}
	if l.Program == Nvcc && l.Has("-keep", "-save-temps") && !l.Has("-keep-dir") {
		items = append(items, Option("--keep-dir", dir))
	}
	c := l.Spell(items, filepath.Join(dir, name))
	c.Args[0] = program
	return c
}

// spell writes the words of one item. An option and its value share one -Wl: clang's HIP driver opens the first
// word of each as an input, and a library that is found by its own soname would hide its device code.
func (l *Line) spell(words []Word) (args []string) {
	isOpen := false
	for _, w := range words {
		isDirect := w.Via == "" || l.Program == Linker || l.Program == Nvlink
		fitsList := !isDirect && l.Program == Driver && !strings.Contains(w.Text, ",") && w.Text != ""
		switch {
		case isDirect:
			args = append(args, w.Text)
		case fitsList && isOpen:
			args[len(args)-1] += "," + w.Text
		case fitsList:
			args = append(args, "-Wl,"+w.Text)
		default:
			args = append(args, w.Via, w.Text)
		}
		isOpen = fitsList
	}
	return args
}

// redirect points a side output into dir.
func redirect(item Item, dir string) Item {
	if sideFolders[item.Name] {
		return item.With(dir)
	}
	return item.With(filepath.Join(dir, "side"+strings.NewReplacer("=", "-", "/", "-").Replace(item.Name)))
}

// With returns the item with another value, attached in the same way.
func (item Item) With(value string) Item {
	item.Words = slices.Clone(item.Words)
	last := &item.Words[len(item.Words)-1]
	last.Text = strings.TrimSuffix(last.Text, item.Value) + value
	item.Value = value
	return item
}

var sideFolders = set("-keep-dir -odir -output-directory")

// WithoutDefinitions returns a flag without the values of its macros, in its Value alone.
func (item Item) WithoutDefinitions() Item {
	joint := "="
	if item.Name == "-D" {
		joint = ""
	}
	spelt := link.Command{Args: []string{item.Name + joint + item.Value}}.WithoutDefinitions().Args[0]
	item.Value = strings.TrimPrefix(spelt, item.Name+joint)
	return item
}

func oneDash(option string) string {
	if strings.HasPrefix(option, "--") {
		return option[1:]
	}
	return option
}

var inputName = regexp.MustCompile(`\.(?:o|obj|os|lo|a|rlib|bc|cubin|fatbin|ptx|so(?:\.\d+)*)$`)

// takesNext reports whether an option that no list knows has the next word as its value. No
// list of options is complete, but a word that is no file, and is not named like an input that is
// yet to be built, cannot be an input.
func takesNext(c link.Command, words []Word) bool {
	if len(words) < 2 || words[0].Via != words[1].Via || strings.Contains(words[0].Text, "=") {
		return false
	}
	next := words[1].Text
	// A NUL marks what a command substitution would have given.
	if next == "" || next[0] == '-' || next[0] == '@' || strings.Contains(next, "\x00") ||
		inputName.MatchString(next) || sourceName.MatchString(next) {
		return false
	}
	info, err := os.Stat(c.Abs(next))
	return err != nil || info.IsDir()
}
