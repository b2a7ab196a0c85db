// Package quote writes commands for a shell.
package quote

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Command writes arguments as one line that a POSIX shell reads back unchanged.
func Command(args ...string) string {
	quoted := make([]string, len(args))
	for i, a := range args {
		q, err := syntax.Quote(a, syntax.LangPOSIX)
		plain := a != "" && i > 0 && !strings.ContainsFunc(a, func(r rune) bool {
			return (r < '+' || r > ':') && (r < '@' || r > 'Z') && (r < 'a' || r > 'z') && r != '=' && r != '_'
		})
		switch {
		case plain:
			q = a
		case err != nil:
			q = "'" + strings.ReplaceAll(a, "'", `'\''`) + "'"
		}
		quoted[i] = q
	}
	return strings.Join(quoted, " ")
}
