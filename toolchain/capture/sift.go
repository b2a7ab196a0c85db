package capture

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
)

// Most of a log is compile commands and messages. The shell parser reads a few megabytes a second, so
// they are told by their looks, with no pattern.

// linkMarks are in every command that links, or that leads from one link to another.
var linkMarks = []string{" -o", "--output", ".o", ".a", "@", "options-file", "cmake_link_script", "fatbinary"}

func hasAny(text string, marks ...string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

// isMessage holds for a tool's own words, and for the source that a compiler quotes.
func isMessage(text string) bool {
	word := firstWord(text)
	rest := strings.TrimLeft(text, " \t0123456789")
	return (len(word) > 1 && strings.HasSuffix(word, ":")) || strings.HasPrefix(rest, "|")
}

// isProse holds for a sentence, such as "Building CXX object a.o".
func isProse(text string) bool {
	word := firstWord(text)
	capitalised := len(word) > 1 && word[0] >= 'A' && word[0] <= 'Z' && strings.Trim(word[1:], "abcdefghijklmnopqrstuvwxyz") == ""
	return (capitalised || word == "from") && !strings.Contains(text, " -o")
}

// sift returns as much of a statement as can bear on a link, which may be nothing.
func (r *logReader) sift(text string) string {
	word := firstWord(text)
	if change, compiles := r.plainCompile(text); compiles && r.isLog {
		return ""
	} else if compiles {
		return change
	}
	switch {
	case r.shell.Acts(word) || strings.Contains(word, "="):
		return text
	case isMessage(text) || isProse(text):
		return ""
	case hasAny(text, linkMarks...):
		return text
	case r.isLog:
		return ""
	case strings.ContainsAny(text, "$;&|("):
		return text
	}
	return ""
}

// plainCompile reports whether a statement is one compile, after at most a change of folder, which it returns.
func (r *logReader) plainCompile(text string) (change string, compiles bool) {
	if strings.HasPrefix(text, "cd ") {
		change, text, _ = strings.Cut(text, " && ")
	}
	if !hasAny(text, " -c ", " -dc ") || hasAny(text, ";", "&", "|", "`", "\n", "dlink", "device-link", "FATBINFILE", "-Xlinker -c") {
		return "", false
	}
	// A cache or two may come first.
	const maxLaunchers = 2
	for range maxLaunchers + 1 {
		word := firstWord(text)
		if word == "" || word[0] == '-' || strings.Contains(word, "=") || r.shell.Acts(word) {
			break
		}
		if program := r.identify(word); program != cmdline.Unknown {
			return change, program != cmdline.Linker && program != cmdline.Nvlink
		}
		_, text, _ = strings.Cut(text, word)
	}
	return "", false
}

func (r *logReader) identify(name string) cmdline.Program {
	const maxRemembered = 1000
	program, known := r.programs[name]
	if !known {
		if program = cmdline.Identify(name); len(r.programs) < maxRemembered {
			r.programs[strings.Clone(name)] = program
		}
	}
	return program
}
