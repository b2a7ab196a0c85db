// Package recipe deals with how a link is run, apart from what its inputs hold: its command, and the scripts that it
// reads. It gives both in a form that compares between build folders, and runs today's inputs by an earlier recipe.
package recipe

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Command gives the commands of one phase without their folders, with every flag and input in its order.
func Command(commands []link.Command) *survey.Command {
	c := &survey.Command{Program: text.Spell(filepath.Base(commands[0].Args[0]))}
	for _, one := range commands {
		c.Words = append(c.Words, settings(one)...)
		c.Words = append(
			c.Words,
			lists.Where(words(cmdline.Parse(one.WithoutDefinitions())), func(w string) bool { return w != "" })...)
	}
	return c
}

// settings spells the variables that hold flags, as flags.
func settings(c link.Command) (flags []string) {
	for _, setting := range link.Redact(lists.Where(c.WithoutDefinitions().Env, holdsFlags)...) {
		flags = append(flags, "-env="+text.Spell(strings.ReplaceAll(setting, c.Dir, ".")))
	}
	return flags
}

func holdsFlags(setting string) bool {
	name, _, _ := strings.Cut(setting, "=")
	return strings.Contains(name, "FLAGS")
}

// namingOptions have a value that only names the output, or places for the loader to look in.
var namingOptions = []string{"-soname", "-h", "-rpath", "-rpath-link"}

// words has one for each item of a command. It is empty for an item that has no bearing on the link's work.
func words(line *cmdline.Line) []string {
	values := link.Redact(lists.Map(line.Items, func(item cmdline.Item) string { return item.Value })...)
	all := make([]string, len(line.Items))
	names := fileNames{byPath: map[string]string{}, taken: map[string]int{}}
	for i, item := range line.Items {
		switch {
		case item.Role == cmdline.Path:
			all[i] = names.of(values[i])
		case item.Role == cmdline.Search:
			all[i] = "lib" + values[i]
		case item.Role == cmdline.Output, isForCompiling(item):
		case item.Role == cmdline.SideOutput, slices.Contains(namingOptions, item.Name):
			all[i] = item.Name
		default:
			all[i] = stage.Flag(item.Name, values[i], line.Command.Dir)
		}
		all[i] = text.Spell(all[i])
	}
	return all
}

// isForCompiling knows the options that builds give to compiles and links alike, and that a link passes over.
func isForCompiling(item cmdline.Item) bool {
	if item.Name == "" || strings.HasSuffix(item.Name, "-prefix-map") {
		return true
	}
	isForDriver := item.Words[0].Via == ""
	return isForDriver && (strings.HasPrefix(item.Name, "-D") || strings.HasPrefix(item.Name, "-I") ||
		item.Name == "-isystem")
}

// fileNames names each file by the last part of its path. Further files of one name are numbered.
type fileNames struct {
	byPath map[string]string
	taken  map[string]int
}

func (n fileNames) of(path string) string {
	if n.byPath[path] == "" {
		// Only a flag's word may begin with a dash.
		name := strings.TrimLeft(filepath.Base(path), "-")
		n.taken[name]++
		if n.taken[name] > 1 {
			name += "#" + strconv.Itoa(n.taken[name])
		}
		n.byPath[path] = name
	}
	return n.byPath[path]
}
