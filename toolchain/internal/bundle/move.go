package bundle

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// place is where a path lies in the bundle.
func (b *Bundle) place(path string) string {
	if proc.Within(path, b.trial.Dir) {
		return filepath.Join("trial", strings.TrimPrefix(path, b.trial.Dir))
	}
	return filepath.Join("files", path)
}

// seenFrom is a path's place, as a command reaches it from the copy of its folder.
func (b *Bundle) seenFrom(c link.Command, path string) string {
	relative, _ := filepath.Rel(b.place(c.Dir), b.place(path)) // both are relative to the bundle
	return relative
}

// move points a command at the bundle's copies.
func (b *Bundle) move(c link.Command) link.Command {
	args := text.Each(func(word string) string { return b.moveWord(c, word) }, c.Args)
	if !strings.Contains(args[0], "/") && strings.Contains(c.Args[0], "/") {
		args[0] = "./" + args[0]
	}
	return c.With(args...)
}

// moveWord moves the paths in a word: all of it, what follows a short option, or its parts between "," and "=".
func (b *Bundle) moveWord(c link.Command, word string) string {
	for _, option := range []string{"", "-L", "-T", "@"} {
		path, found := strings.CutPrefix(word, option)
		// A path that stays below the command's folder is right as it is.
		if !found || path == "" || filepath.IsLocal(path) {
			continue
		}
		path = c.Abs(path)
		// One of the trial's own files need not exist yet. A word with a comma is then rather a list.
		isTrials := proc.Within(path, b.trial.Dir) && (cmdline.IsFile(path) || !strings.Contains(word, ","))
		if b.files[path] != "" || b.folders[path] || isTrials {
			return option + b.seenFrom(c, path)
		}
	}
	at := strings.IndexAny(word, ",=")
	if at < 0 {
		return word
	}
	return b.moveWord(c, word[:at]) + word[at:at+1] + b.moveWord(c, word[at+1:])
}

// scriptWord matches what may be a file's name in a linker script.
var scriptWord = regexp.MustCompile(`"[^"]*"|[^\s(),;"]+`)

// moveScript points a linker script at the bundle's copies.
func (b *Bundle) moveScript(s script, text string) string {
	return scriptWord.ReplaceAllStringFunc(text, func(word string) string {
		if path, named := s.names[strings.Trim(word, `"`)]; named {
			return `"` + b.seenFrom(s.command, path) + `"`
		}
		return word
	})
}
