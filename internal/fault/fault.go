// Package fault is the one form in which errors reach the user: where, what was
// seen, the tool's output, and what to do next.
package fault

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An Error is a diagnostic. Only Cause is always set.
type Error struct {
	// Tool says that a program failed; otherwise the input is at fault.
	Tool   bool
	Place  string
	Cause  string
	Output string
	Remedy string
}

// Input reports a fault in what the user gave.
func Input(place, cause, remedy string) *Error {
	return &Error{Place: place, Cause: cause, Remedy: remedy}
}

// Tool reports a program that failed, with what it printed.
func Tool(cause, output, remedy string) *Error {
	return &Error{Tool: true, Cause: cause, Output: Excerpt(output), Remedy: remedy}
}

func (e *Error) Error() string {
	var b strings.Builder
	if e.Place != "" {
		b.WriteString(e.Place + ": ")
	}
	b.WriteString(e.Cause)
	for line := range strings.Lines(e.Output) {
		b.WriteString("\n  | " + strings.TrimRight(line, "\r\n"))
	}
	if e.Remedy != "" {
		b.WriteString("\n" + e.Remedy)
	}
	return b.String()
}

// Excerpt keeps the first and last lines of a tool's output, where the cause and
// the verdict stand, and cuts very long lines.
func Excerpt(output string) string {
	const head, tail, width = 8, 4, 400
	lines := strings.Split(strings.TrimSpace(output), "\n")
	if n := len(lines); n > head+tail+1 {
		lines = slices.Replace(lines, head, n-tail, fmt.Sprintf("(%d more lines)", n-head-tail))
	}
	for i, line := range lines {
		if len(line) > width {
			lines[i] = strings.ToValidUTF8(line[:width], "") + "…"
		}
	}
	return strings.Join(lines, "\n")
}

var (
	folders   = regexp.MustCompile(`/\S*/`)
	complaint = regexp.MustCompile(`(?i)error|undefined|fatal|cannot|signal`)
)

// Gist is the line of a tool's output that most likely gives the cause, without folders.
func Gist(output string) string {
	const longest = 200
	lines := strings.Split(output, "\n")
	isCause := func(line string) bool { return complaint.MatchString(line) && !strings.HasPrefix(line, "collect2:") }
	line := lines[max(slices.IndexFunc(lines, isCause), 0)]
	short := []rune(folders.ReplaceAllString(line, ""))
	if len(short) > longest {
		return string(short[:longest]) + "…"
	}
	return string(short)
}
