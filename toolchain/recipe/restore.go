package recipe

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Phase is one phase of a link, with its survey.
type Phase struct {
	Commands    []link.Command
	Description *survey.Description
}

// An Order says whose order of inputs a restored command has.
type Order bool

// Today's inputs may not link in the earlier order, since what they need of each other has changed.
const (
	EarlierOrder Order = true
	TodaysOrder  Order = false
)

// Restore gives the commands that link today's inputs with an earlier link's program, flags and scripts. It writes
// those scripts into dir. Where the two do not have as many commands, it returns today's.
//
// The result may not link, and its tools may have been upgraded. Only its survey can show that it is set up as the
// earlier link was.
func Restore(today, earlier Phase, order Order, dir string) ([]link.Command, error) {
	if len(today.Commands) != len(earlier.Commands) {
		return today.Commands, nil
	}
	var commands []link.Command
	for i, c := range today.Commands {
		r := restorer{today: newSpelling(c), earlier: newSpelling(earlier.Commands[i]), now: today.Description}
		if err := r.writeScripts(earlier.Description, dir); err != nil {
			return nil, err
		}
		items := r.inTodaysOrder()
		if order == EarlierOrder {
			items = r.inEarlierOrder()
		}
		restored := r.today.Spell(lists.Map(items, r.withEarlierScripts), r.today.Output())
		restored.Args[0], restored.Env = r.program(), r.environment()
		commands = append(commands, restored)
	}
	return commands, nil
}

// A spelling is a command with the word of each of its items.
type spelling struct {
	*cmdline.Line
	words []string
	// places lists the items that have each word.
	places map[string][]int
}

func newSpelling(c link.Command) spelling {
	s := spelling{Line: cmdline.Parse(c), places: map[string][]int{}}
	s.words = words(cmdline.Parse(c.WithoutDefinitions()))
	for i, word := range s.words {
		s.places[word] = append(s.places[word], i)
	}
	return s
}

type restorer struct {
	today, earlier spelling
	now            *survey.Description
	// scripts maps the name of each earlier script that is not the same today to its copy.
	scripts map[string]string
}

func (r *restorer) writeScripts(earlier *survey.Description, dir string) error {
	r.scripts = map[string]string{}
	for _, d := range earlier.Directives {
		if d.Text == "" || slices.ContainsFunc(r.now.Directives, d.ReadsAs) {
			continue
		}
		r.scripts[d.Name] = filepath.Join(dir, filepath.Base(d.Name))
		if err := os.WriteFile(r.scripts[d.Name], []byte(r.moved(string(d.Text))), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// moved puts today's folder where some text has the earlier one.
func (r *restorer) moved(s string) string {
	return strings.ReplaceAll(s, r.earlier.Command.Dir+"/", r.today.Command.Dir+"/")
}

func (r *restorer) withEarlierScripts(item cmdline.Item) cmdline.Item {
	if item.Role != cmdline.Flag && item.Role != cmdline.Path {
		return item
	}
	for _, part := range cmdline.Parts(item.Value) {
		if script := r.scripts[text.Spell(filepath.Base(part))]; script != "" && mayRestore(item, part) {
			return item.With(strings.Replace(item.Value, part, script, 1))
		}
	}
	return item
}

// onlyEarlier gives an item of the earlier command that today's lacks. It is empty for an input, whose file is gone,
// and for a flag that could run a program.
func (r *restorer) onlyEarlier(i int) []cmdline.Item {
	item := r.earlier.Items[i]
	isScript := func(path string) bool { return r.scripts[text.Spell(filepath.Base(path))] != "" }
	paths := lists.Where(cmdline.Parts(item.Value), isScript)
	if item.Role == cmdline.SideOutput || item.Name == "-L" || strings.HasPrefix(item.Name, "-rpath") {
		paths = []string{item.Value}
	}
	isInput := !survey.IsFlag(r.earlier.words[i]) && (item.Role != cmdline.Path || len(paths) == 0)
	if isInput || !mayRestore(item, paths...) {
		return nil
	}
	return []cmdline.Item{item.With(r.moved(item.Value))}
}

// inTodaysOrder changes only the flags whose places among the inputs do not matter.
func (r *restorer) inTodaysOrder() (items []cmdline.Item) {
	isFree := func(word string) bool { return survey.IsFlag(word) && !survey.ConcernsInputs(word) }
	used := map[string]int{}
	for i, word := range r.earlier.words {
		if at := r.take(word, used); at >= 0 && isFree(word) {
			items = append(items, r.today.Items[at])
		} else if isFree(word) {
			items = append(items, r.onlyEarlier(i)...)
		}
	}
	for i, word := range r.today.words {
		if !isFree(word) {
			items = append(items, r.today.Items[i])
		}
	}
	return items
}

// take finds today's next item with a word, or its last once all are used. It is -1 if there is none.
func (r *restorer) take(word string, used map[string]int) int {
	places := r.today.places[word]
	if word == "" || len(places) == 0 {
		return -1
	}
	used[word]++
	return places[min(used[word], len(places))-1]
}

// inEarlierOrder follows the earlier command item by item. What today's link cannot do without comes after the item
// that it follows today.
func (r *restorer) inEarlierOrder() (items []cmdline.Item) {
	const start = -1
	used, isTaken := map[string]int{}, map[int]bool{}
	taken := lists.Map(r.earlier.words, func(word string) int { return r.take(word, used) })
	for _, at := range taken {
		isTaken[at] = true
	}
	followers, last := map[int][]cmdline.Item{}, start
	for i, item := range r.today.Items {
		switch {
		case isTaken[i]:
			last = i
		case r.isNeeded(i):
			followers[last] = append(followers[last], item)
		}
	}
	items = followers[start]
	for i, at := range taken {
		if at < 0 {
			items = append(items, r.onlyEarlier(i)...)
			continue
		}
		items = append(items, r.today.Items[at])
		items = append(items, followers[at]...)
		delete(followers, at)
	}
	return items
}

// isNeeded holds for a new input of which something is loaded, for what finds inputs, and for what has no bearing.
func (r *restorer) isNeeded(i int) bool {
	item, word := r.today.Items[i], r.today.words[i]
	if item.Name == "-L" || item.Name == "-library-path" {
		isInside := func(lib survey.Library) bool { return filepath.Dir(lib.Path) == r.today.Command.Abs(item.Value) }
		return slices.ContainsFunc(r.now.Libraries, isInside)
	} else if survey.IsFlag(word) {
		return strings.HasPrefix(item.Name, "-rpath")
	}
	names := []string{filepath.Base(item.Value)}
	if item.Role == cmdline.Search {
		names = cmdline.FileNames(item)
	}
	isUnused := slices.ContainsFunc(r.now.Libraries[r.now.Used():], func(lib survey.Library) bool {
		return slices.Contains(names, filepath.Base(lib.Path))
	})
	isScript := slices.ContainsFunc(r.now.Directives, func(d survey.Directive) bool { return d.Name == word })
	isRepeat := i > 0 && r.today.words[i-1] == word
	return word == "" || (r.earlier.places[word] == nil && !isUnused && !isScript && !isRepeat)
}

// program is today's, unless the earlier one has another name and is a compiler or linker on PATH.
func (r *restorer) program() string {
	today := r.today.Command
	name, isInstalled := installed(r.earlier.Command.Args[0], today)
	if isInstalled && name != filepath.Base(today.Args[0]) {
		return name
	}
	return today.Args[0]
}

// environment is today's, with the earlier variables that hold flags.
func (r *restorer) environment() []string {
	today := r.today.Command.Env
	earlier := lists.Where(lists.Map(link.Needed(r.earlier.Command.Env), r.moved), func(setting string) bool {
		return holdsFlags(setting) && (isHarmless(setting) || slices.Contains(today, setting))
	})
	return append(slices.DeleteFunc(slices.Clone(today), holdsFlags), earlier...)
}
