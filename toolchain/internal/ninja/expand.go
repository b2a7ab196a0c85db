package ninja

import (
	"strings"

	"github.com/linkbisect/linkbisect/internal/quote"
)

// An expander replaces variables, until they have added spare bytes.
type expander struct{ spare int }

func (x *expander) expand(text string, lookup func(string) string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	var b strings.Builder
	insert := func(name string) {
		value := lookup(name)
		// An empty value costs time all the same.
		const perLookup = 16
		x.spare -= len(value) + perLookup
		b.WriteString(value)
	}
	for x.spare >= 0 {
		before, rest, found := strings.Cut(text, "$")
		b.WriteString(before)
		if !found || rest == "" {
			break
		}
		end := len(rest) - len(strings.TrimLeftFunc(rest, func(r rune) bool {
			return r == '_' || r == '-' || (r >= '0' && r <= '9') || (r >= 'a' && r <= 'z') || (r >= 'A' && r <= 'Z')
		}))
		switch {
		case rest[0] == '{':
			var name string
			name, text, _ = strings.Cut(rest[1:], "}")
			insert(name)
		case end == 0:
			b.WriteByte(rest[0])
			text = rest[1:]
		default:
			insert(rest[:end])
			text = rest[end:]
		}
	}
	return b.String()
}

// Value expands one of the edge's variables, such as "command" or "rspfile_content". One that
// expands beyond any real command is empty.
func (e *Edge) Value(name string) string {
	quote := quote.Command
	if name == "rspfile" {
		quote = func(paths ...string) string { return strings.Join(paths, " ") }
	}
	open, x := map[string]bool{}, expander{spare: maxAdded}
	var lookup func(name string) string
	lookup = func(name string) string {
		switch name {
		case "in", "in_newline":
			return quote(e.Inputs[:max(e.explicitInputs, 0)]...)
		case "out":
			return quote(e.Outputs[:max(e.explicitOutputs, 0)]...)
		}
		template, inRule := e.rule[name]
		if _, own := e.scope.values[name]; own || !inRule || open[name] {
			return e.scope.lookup(name)
		}
		open[name] = true
		defer delete(open, name)
		return x.expand(template, lookup)
	}
	if value := lookup(name); x.spare >= 0 {
		return value
	}
	return ""
}
