package capture

import (
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/shell"
)

var (
	// lead is what a build tool or a shell puts before a command.
	lead       = regexp.MustCompile(`^\s*(?:(\[\s*\d+(?:/\d+|%)[^\]]*\]|libtool: (?:re)?link:|\[build\])\s*|\++ |\$ |##\[command\]|\[command\]|\S+@\S+[$#] )`)
	opensValue = regexp.MustCompile(`^\s*(?:export |local |declare -a |readonly )?[A-Za-z_]\w*\+?=`)
	openers    = strings.Fields("if for while until case select function { (")
)

// Prose may look like the start of a statement. Trying whether it is may take maxGathered bytes of parsing in all.
const maxGathered, longestStatement = 64 << 20, 20_000

func firstWord(text string) string {
	text = strings.TrimLeft(text, " \t")
	if end := strings.IndexAny(text, " \t"); end >= 0 {
		return text[:end]
	}
	return text
}

// withoutLead also reports whether there was one.
func (r *logReader) withoutLead(text string) (string, bool) {
	whole := len(text)
	for {
		if word := firstWord(text); word == "" || (!strings.ContainsAny(word[:1], "[+$#l") && !strings.Contains(word, "@")) {
			break
		}
		m := lead.FindStringSubmatch(text[:min(len(text), longestStamp)])
		if m == nil {
			break
		}
		text, r.isLog, r.isRecord = text[len(m[0]):], r.isLog || m[1] != "", true
	}
	return text, len(text) < whole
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
		if whole, lines := r.gather(text, used); lines > 0 {
			text, used = whole, lines
		} else if r.isScript {
			r.shell.Doubt(shell.Place{File: r.place, Line: first.number}.String() + ": this is not valid shell, so the lines after it were read one by one")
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
		// Some editors put a blank line after every line.
		if length += len(next.text) + len(`\n`); next.text != "" {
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
	case strings.ContainsAny(text, `("'`) && (strings.Contains(word, "=") || r.shell.Acts(word)) && opensValue.MatchString(text):
		return true
	case r.isLog || led || isMessage(text):
		return false
	}
	return r.isScript || slices.Contains(openers, word) || strings.Contains(text, "<<") || strings.Contains(text, "()") ||
		strings.HasSuffix(text, " {") || strings.HasSuffix(text, " do") || strings.HasSuffix(text, " then")
}

// gather adds lines until the text is a whole statement. It counts no lines if it never becomes one.
func (r *logReader) gather(text string, used int) (statement string, lines int) {
	var all strings.Builder
	all.WriteString(text)
	for closes := true; used < longestStatement && r.gathered < maxGathered; used++ {
		if closes {
			r.gathered += all.Len()
			if whole, goesOn := shell.Check(all.String() + "\n"); whole {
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

// mayClose spares the parser the lines that end nothing. A word by itself may end a here-document.
func mayClose(text string) bool {
	if strings.HasSuffix(text, `\`) {
		return false
	}
	return strings.ContainsAny(text, "})\"'`") || strings.Contains(text, "fi") || strings.Contains(text, "done") || strings.Contains(text, "esac") ||
		firstWord(text) == strings.TrimSpace(text)
}
