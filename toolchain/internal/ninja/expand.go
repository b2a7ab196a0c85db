package ninja

import (
	"strings"

	"github.com/linkbisect/linkbisect/internal/quote"
)

const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

// An expander replaces variables. It stops once they have added more bytes than its budget.
type expander struct{ budget int }

func (x *expander) expand(text string, lookup func(string) string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	var b strings.Builder
	insert := func(name string) {
		value := lookup(name)
		// An empty value costs time all the same.
		const perLookup = 16
		x.budget -= len(value) + perLookup
		b.WriteString(value)
	}
	for x.budget >= 0 {
		before, rest, found := strings.Cut(text, "$")
		b.WriteString(before)
		if !found || rest == "" {
			break
		}
		end := len(rest) - len(strings.TrimLeft(rest, nameCharacters))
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
	open, x := map[string]bool{}, expander{budget: maxAdded}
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
	if value := lookup(name); x.budget >= 0 {
		return value
	}
	return ""
}
