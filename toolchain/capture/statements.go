package capture

import (
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/shell"
)

var (
	// lead is what a build tool or a shell puts before a command.
	lead = regexp.MustCompile(`^\s*(?:(\[\s*\d+(?:/\d+|%)[^\]]*\]|libtool: (?:re)?link:|\[build\])\s*|` +
		`\++ |\$ |##\[command\]|\[command\]|\S+@\S+[$#] )`)
	opensValue = regexp.MustCompile(`^\s*(?:export |local |declare -a |readonly )?[A-Za-z_]\w*\+?=`)
	openers    = strings.Fields("if for while until case select function { (")
)

// Prose may look like the start of a statement, and only the parser can tell. So it is given at most maxGathered
// bytes of a file for that, and maxStatementLines lines at once.
const maxGathered, maxStatementLines = 64 << 20, 20_000

func firstWord(text string) string {
	text = strings.TrimLeft(text, " \t")
	if end := strings.IndexAny(text, " \t"); end >= 0 {
		return text[:end]
	}
	return text
}

// withoutLead removes what precedes a command, and reports whether anything did.
func (r *logReader) withoutLead(text string) (string, bool) {
	length := len(text)
	for {
		word := firstWord(text)
		if word == "" || (!strings.ContainsAny(word[:1], "[+$#l") && !strings.Contains(word, "@")) {
			break
		}
		m := lead.FindStringSubmatch(text[:min(len(text), maxStampBytes)])
		if m == nil {
			break
		}
		text = text[len(m[0]):]
		r.isRecord = true
		r.isLog = r.isLog || m[1] != ""
	}
	return text, len(text) < length
}

// nextStatement joins the lines of one command, or of all that an "if", a loop, a function or a
// here-document spans. It reports false at the end of the file.
func (r *logReader) nextStatement() (line, bool) {
	first, ok := r.lines.peek(0)
	if !ok {
		return first, false
	}
	text, led := r.withoutLead(first.text)
	text, used := r.continued(text)
	if r.mayOpen(text, led) {
		if complete, lines := r.gather(text, used); lines > 0 {
			text, used = complete, lines
		} else if r.isScript {
			place := shell.Place{File: r.place, Line: first.number}
			r.shell.Assume(place.String() + ": this is not valid shell, so the lines after it were read one by one")
		}
	}
	r.lines.skip(used)
	return line{text, first.number}, true
}

// continued adds the lines that a backslash or an operator joins to the first, and counts them all.
func (r *logReader) continued(first string) (text string, used int) {
	goesOn := func(part string) bool {
		return strings.HasSuffix(part, `\`) || strings.HasSuffix(part, " &&") || strings.HasSuffix(part, " ||")
	}
	if !goesOn(first) || strings.HasPrefix(strings.TrimSpace(first), "#") {
		return first, 1
	}
	parts, length := []string{first}, len(first)
	for used = 1; goesOn(parts[len(parts)-1]) && length < maxGathered; used++ {
		next, ok := r.lines.peek(used)
		if !ok {
			break
		}
		length += len(next.text) + len(`\n`)
		// Some editors put a blank line after every line.
		if next.text != "" {
			parts = append(parts, next.text)
		}
	}
	return strings.Join(parts, "\n"), used
}

// mayOpen reports whether a statement may go on past some text. A log shows each command by itself, but for
// arrays and quoted lists.
func (r *logReader) mayOpen(text string, led bool) bool {
	word := firstWord(text)
	switch {
	case r.gathered > maxGathered || word == "" || word[0] == '#':
		return false
	case strings.ContainsAny(text, `("'`) && (strings.Contains(word, "=") || r.shell.Acts(word)) &&
		opensValue.MatchString(text):
		return true
	case r.isLog || led || isMessage(text):
		return false
	}
	return r.isScript || slices.Contains(openers, word) || hasAny(text, "<<", "()") ||
		strings.HasSuffix(text, " {") || strings.HasSuffix(text, " do") || strings.HasSuffix(text, " then")
}

// gather adds lines until the text is a complete statement. It counts no lines if it never becomes one.
func (r *logReader) gather(text string, used int) (statement string, lines int) {
	var all strings.Builder
	all.WriteString(text)
	for closes := true; used < maxStatementLines && r.gathered < maxGathered; used++ {
		if closes {
			r.gathered += all.Len()
			if complete, goesOn := shell.Check(all.String() + "\n"); complete {
				return all.String(), used
			} else if !goesOn {
				break
			}
		}
		next, ok := r.lines.peek(used)
		if !ok {
			break
		}
		r.gathered += len(next.text)
		all.WriteString("\n" + next.text)
		closes = mayClose(next.text)
	}
	return "", 0
}

// mayClose reports whether a line may end a statement, so that the parser is run only then. A word by itself may
// end a here-document.
func mayClose(text string) bool {
	if strings.HasSuffix(text, `\`) {
		return false
	}
	return strings.ContainsAny(text, "})\"'`") || hasAny(text, "fi", "done", "esac") ||
		firstWord(text) == strings.TrimSpace(text)
}

// Most of a log is compile commands and messages. The shell parser reads only a few megabytes a second, so
// these are recognised by simple string tests first.

// linkMarks are in every command that links, or that leads from one link to another.
var linkMarks = []string{" -o", "--output", ".o", ".a", "@", "options-file", "cmake_link_script", "fatbinary"}

func hasAny(text string, marks ...string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

// isMessage holds for a tool's diagnostics, and for the source that a compiler quotes.
func isMessage(text string) bool {
	word := firstWord(text)
	rest := strings.TrimLeft(text, " \t0123456789")
	return (len(word) > 1 && strings.HasSuffix(word, ":")) || strings.HasPrefix(rest, "|")
}

// isProse holds for a sentence, such as "Building CXX object a.o".
func isProse(text string) bool {
	word := firstWord(text)
	capitalised := len(word) > 1 && word[0] >= 'A' && word[0] <= 'Z' &&
		strings.Trim(word[1:], "abcdefghijklmnopqrstuvwxyz") == ""
	return (capitalised || word == "from") && !strings.Contains(text, " -o")
}

// sift returns as much of a statement as can bear on a link, which may be nothing.
func (r *logReader) sift(text string) string {
	word := firstWord(text)
	if change, compiles := r.singleCompile(text); compiles && r.compiles != nil {
		return text
	} else if compiles && r.isLog {
		return ""
	} else if compiles {
		return change
	}
	if r.shell.Acts(word) || strings.Contains(word, "=") {
		return text
	}
	if isMessage(text) || isProse(text) {
		return ""
	}
	if hasAny(text, linkMarks...) || (!r.isLog && strings.ContainsAny(text, "$;&|(")) {
		return text
	}
	return ""
}

// singleCompile reports whether a statement is one compile, after at most a change of folder, which it returns.
func (r *logReader) singleCompile(text string) (change string, compiles bool) {
	if strings.HasPrefix(text, "cd ") {
		change, text, _ = strings.Cut(text, " && ")
	}
	if !hasAny(text, " -c ", " -dc ") ||
		hasAny(text, ";", "&", "|", "`", "\n", "dlink", "device-link", "FATBINFILE", "-Xlinker -c") {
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
