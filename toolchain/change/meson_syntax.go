package change

import (
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// A token is one of Meson's language, with its place in a file.
type token struct {
	text       string
	start, end int
}

// A call is one of a function, in the text of a meson.build. Each of its methods returns that text with one edit.
type call struct {
	text          string
	name, closing token
	args          [][]token
}

var mesonToken = regexp.MustCompile(`(?s)'''.*?'''|'(?:[^'\\\n]|\\.)*'|#[^\n]*|\w+|\S`)

// mesonCalls finds the calls of some functions.
func mesonCalls(text string, functions ...string) (calls []call) {
	var tokens []token
	for _, at := range mesonToken.FindAllStringIndex(text, -1) {
		if text[at[0]] != '#' {
			tokens = append(tokens, token{text[at[0]:at[1]], at[0], at[1]})
		}
	}
	for i, t := range tokens {
		isMethod := i > 0 && tokens[i-1].text == "."
		if isMethod || !slices.Contains(functions, t.text) || i+1 == len(tokens) || tokens[i+1].text != "(" {
			continue
		}
		if args, closing := bracketed(tokens[i+1:]); len(args) > 0 {
			calls = append(calls, call{text, t, closing, args})
		}
	}
	return calls
}

// bracketed cuts what lies between an opening bracket and its match at the commas. It is empty if there is no match.
func bracketed(tokens []token) (items [][]token, closing token) {
	depth, first := 0, 1
	for i, t := range tokens {
		switch t.text {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
		if depth == 0 || depth == 1 && t.text == "," {
			if i > first {
				items = append(items, tokens[first:i])
			}
			first = i + 1
		}
		if depth == 0 {
			return items, t
		}
	}
	return nil, token{}
}

func lastOf(tokens []token) token { return tokens[len(tokens)-1] }

// literalName is the call's first argument, or "" unless that is a plain string.
func (c call) literalName() string {
	if first := c.args[0]; len(first) == 1 && first[0].text[0] == '\'' {
		return strings.Trim(first[0].text, "'")
	}
	return ""
}

func (c call) replaced(start, end int, by string) string { return c.text[:start] + by + c.text[end:] }

func (c call) lineStart(at int) int { return strings.LastIndexByte(c.text[:at], '\n') + 1 }

// after adds an item to those in some brackets: on a line of its own if the last one begins a line.
func (c call) after(last []token, item string) string {
	separator := ", "
	if indent := c.text[c.lineStart(last[0].start):last[0].start]; strings.TrimSpace(indent) == "" {
		separator = ",\n" + indent
	}
	return c.replaced(lastOf(last).end, lastOf(last).end, separator+item)
}

// valueOf is nil for a keyword argument that is not given.
func (c call) valueOf(keyword string) []token {
	for _, arg := range c.args {
		if len(arg) > 2 && arg[0].text == keyword && arg[1].text == ":" {
			return arg[2:]
		}
	}
	return nil
}

// adding puts an expression at the end of a keyword argument's list.
func (c call) adding(keyword, items string) string {
	value := c.valueOf(keyword)
	if value == nil {
		return c.after(c.args[len(c.args)-1], keyword+": ["+items+"]")
	}
	start, end := value[0].start, lastOf(value).end
	if elements, closing := bracketed(value); value[0].text == "[" && closing == lastOf(value) && len(elements) > 0 {
		return c.after(elements[len(elements)-1], items)
	}
	// Meson flattens nested lists.
	return c.replaced(start, end, "["+c.text[start:end]+", "+items+"]")
}

// setting gives an option its value, in a keyword argument that lists options.
func (c call) setting(keyword, option string) string {
	name, value, _ := strings.Cut(option, "=")
	if given := c.valueOf(keyword); given != nil && given[0].text == "{" {
		entry := "'" + name + "': '" + value + "'"
		entries, closing := bracketed(given)
		if same := lists.Find(entries, func(e []token) bool { return e[0].text == "'"+name+"'" }); same != nil {
			return c.replaced((*same)[0].start, lastOf(*same).end, entry)
		} else if len(entries) == 0 {
			return c.replaced(closing.start, closing.start, entry)
		}
		return c.after(entries[len(entries)-1], entry)
	}
	for _, t := range c.valueOf(keyword) {
		if strings.HasPrefix(t.text, "'"+name+"=") {
			return c.replaced(t.start, t.end, "'"+option+"'")
		}
	}
	return c.adding(keyword, "'"+option+"'")
}

// without takes some of nvcc's flags out, where they are plain strings.
func (c call) without(isDropped func(flag string) bool) string {
	text := c.text
	flags := slices.Concat(c.valueOf("cuda_args"), c.valueOf("link_args"))
	lists.SortLargestFirst(flags, func(t token) int { return t.start })
	for _, t := range flags {
		if t.text[0] != '\'' || !isDropped(strings.Trim(t.text, "'")) {
			continue
		}
		before, after := text[:t.start], strings.TrimLeft(text[t.end:], " ")
		switch bare := strings.TrimRight(before, " \t\n"); {
		case strings.HasSuffix(bare, ":"):
			text = before + "[]" + after
		case strings.HasPrefix(after, ","):
			text = before + strings.TrimLeft(after[1:], " \t\n")
		default:
			text = strings.TrimSuffix(strings.TrimRight(before, " "), ",") + after
		}
	}
	return text
}

// commented puts a comment before the call's line, in a text whose edits all lie after that.
func (c call) commented(edited, comment string) string {
	if edited == c.text {
		return edited
	}
	at := c.lineStart(c.name.start)
	if strings.HasPrefix(edited[at:], "\ufeff") {
		at += len("\ufeff")
	}
	// A line may hold several calls.
	comment = indentedLike(edited[at:], comment)
	return strings.TrimSuffix(edited[:at], comment) + comment + edited[at:]
}

// indentedLike gives some lines the indentation of a text's first.
func indentedLike(text, lines string) (indented string) {
	indent := text[:len(text)-len(strings.TrimLeft(text, " \t"))]
	for line := range strings.Lines(lines) {
		indented += indent + line
	}
	return indented
}
