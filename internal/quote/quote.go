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
