// Package quote writes commands for a shell.
package quote

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// literal holds the characters that need no quotes in an argument. In a command's first word, "=" does.
const literal = "+,-./0123456789:=@ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"

// Command writes arguments as one line that a POSIX shell reads back unchanged.
func Command(args ...string) string {
	quoted := make([]string, len(args))
	for i, a := range args {
		if i > 0 && a != "" && strings.Trim(a, literal) == "" {
			quoted[i] = a
		} else if q, err := syntax.Quote(a, syntax.LangPOSIX); err == nil {
			quoted[i] = q
		} else {
			quoted[i] = "'" + strings.ReplaceAll(a, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Args is Command for words that are no command by themselves, such as flags.
func Args(args ...string) string {
	return strings.TrimPrefix(Command(append([]string{"x"}, args...)...), "x ")
}

// Fold continues a command on further lines of some width, between its words. A shell reads them as the same command.
// One that would take many lines stays on one.
func Fold(command string, width int) []string {
	const continued, indent, maxLines = " \\", "  ", 4
	var lines []string
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(command)) {
		if err != nil {
			return []string{command}
		}
		text, last := command[word.Pos().Offset():word.End().Offset()], len(lines)-1
		switch {
		case last < 0:
			lines = []string{text}
		case len(lines[last]+" "+text+continued) <= width:
			lines[last] += " " + text
		default:
			// A flag goes to the next line with its value.
			before, flag := lines[last], ""
			if at := strings.LastIndex(before, " -"); at > len(indent) && isWord(before[at+1:]) && text[0] != '-' {
				before, flag = before[:at], before[at+1:]+" "
			}
			lines = append(lines[:last], before+continued, indent+flag+text)
		}
	}
	if len(lines) > maxLines {
		return []string{command}
	}
	return lines
}

func isWord(text string) bool { return strings.Trim(text, literal) == "" }
