// Package ldscript reads as much of a linker script as a link of a subset needs: which inputs and
// symbols it names, and how it reads without its inputs and its assertions.
package ldscript

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Script is one linker script, with those that it includes.
type Script struct {
	// Inputs lists the files and -l names in INPUT and GROUP.
	Inputs []string
	// Symbols lists all else that may be a symbol.
	Symbols []string
	// OnlyInputs says that it does nothing but name inputs.
	OnlyInputs bool
	// Loosened is its text without its inputs, and with every assertion true. It is empty where
	// there was nothing to take out.
	Loosened string
}

var (
	token  = regexp.MustCompile(`(?s)/\*.*?\*/|#[^\n]*|"[^"]*"|[(),;{}]|(?:[^\s(),;{}"/]|/[^*\s(),;{}"])+|/`)
	symbol = regexp.MustCompile(`[A-Za-z_][\w.$]*`)
)

// maxIncludes ends a script that includes itself.
const maxIncludes = 100

// Read parses a script. include returns the text of a script that it includes, or false.
func Read(text string, include func(name string) (string, bool)) Script {
	r := reader{Script: Script{OnlyInputs: true}, include: include}
	r.read(text)
	if r.changed {
		r.Loosened = r.out.String() + "\n"
	}
	r.OnlyInputs = r.OnlyInputs && len(r.Inputs) > 0
	return r.Script
}

type reader struct {
	Script
	include  func(name string) (string, bool)
	includes int
	out      strings.Builder
	changed  bool
}

// A span is one token, and where it stands.
type span struct {
	text       string
	start, end int
}

func tokens(text string) (spans []span) {
	for _, at := range token.FindAllStringIndex(text, -1) {
		if word := text[at[0]:at[1]]; !strings.HasPrefix(word, "/*") && word[0] != '#' {
			spans = append(spans, span{word, at[0], at[1]})
		}
	}
	return spans
}

func (r *reader) read(text string) {
	var copied int
	replace := func(from, to int, with string) {
		r.out.WriteString(text[copied:from] + with)
		copied = to
	}
	for rest := tokens(text); len(rest) > 0; {
		word, arguments := rest[0], bracketed(rest[1:])
		used := 1 + len(arguments)
		end := rest[used-1].end
		switch {
		case (word.text == "INPUT" || word.text == "GROUP") && arguments != nil:
			r.addInputs(arguments)
			replace(word.start, end, "")
			r.changed = true
		case slices.Contains([]string{"OUTPUT_FORMAT", "OUTPUT_ARCH", "SEARCH_DIR", ";"}, word.text):
		case strings.HasSuffix(word.text, "ASSERT") && arguments != nil:
			// An assignment such as ".=ASSERT(...)" is one token with it.
			replace(word.end, end, `(1, "")`)
			r.changed = true
		case word.text == "INCLUDE" && len(rest) > 1 && r.includes < maxIncludes:
			used = 2
			r.includes++
			included, found := r.include(strings.Trim(rest[1].text, `"`))
			r.OnlyInputs = r.OnlyInputs && found
			if found {
				replace(word.start, rest[1].end, "")
				r.read(included + "\n")
			}
		default:
			used, r.OnlyInputs = 1, false
			r.Symbols = append(r.Symbols, symbol.FindAllString(word.text, -1)...)
		}
		rest = rest[used:]
	}
	r.out.WriteString(text[copied:])
}

// bracketed returns the tokens from an opening bracket to the one that closes it, or nil. It
// looks no further than a statement can reach.
func bracketed(spans []span) []span {
	var depth int
	for i, s := range spans {
		switch s.text {
		case "(":
			depth++
		case ")":
			depth--
		}
		if (i == 0 && depth != 1) || depth > maxDepth || s.text == "{" || s.text == "}" {
			return nil
		} else if depth == 0 {
			return spans[:i+1]
		}
	}
	return nil
}

// maxDepth is far deeper than any real expression nests.
const maxDepth = 64

func (r *reader) addInputs(arguments []span) {
	for _, s := range arguments {
		if s.text != "AS_NEEDED" && !strings.ContainsAny(s.text[:1], "(),") {
			r.Inputs = append(r.Inputs, strings.Trim(s.text, `"`))
		}
	}
}

// Expand puts each script that a text includes in its place. include is as for Read.
func Expand(text string, include func(name string) (string, bool)) string {
	for range maxIncludes {
		if !strings.Contains(text, "INCLUDE") {
			break
		}
		spans := tokens(text)
		at := slices.IndexFunc(spans, func(s span) bool { return s.text == "INCLUDE" })
		if at < 0 || at+1 == len(spans) {
			break
		}
		included, found := include(strings.Trim(spans[at+1].text, `"`))
		if !found {
			break
		}
		text = text[:spans[at].start] + included + "\n" + text[spans[at+1].end:]
	}
	return text
}

// Tokens gives a text as a linker reads it: without its comments and its spacing. An absolute path loses its folder.
func Tokens(text string) string {
	var all strings.Builder
	for _, s := range tokens(text) {
		if strings.HasPrefix(strings.TrimPrefix(s.text, `"`), "/") {
			s.text = path.Base(s.text)
		}
		all.WriteString(s.text + " ")
	}
	return all.String()
}

// statement matches how a script's first one begins: with a command, or an assignment.
var statement = regexp.MustCompile(`^(?:[A-Z_]{4,} |; |"?[\w.$]+"? ?[-+|&]?=|$)`)

// MayBe reports whether the start of a text could be that of a script.
func MayBe(start string) bool {
	isInComment := strings.Count(start, "/*") > strings.Count(start, "*/")
	return isInComment || statement.MatchString(Tokens(start))
}

var (
	discardRule = regexp.MustCompile(`DISCARD ?/? ?: ?\{([^}]*)\}`)
	ofEveryFile = regexp.MustCompile(`(?:^| )\* \( ([^()]*)\)`)
)

// Discards lists the patterns of the sections that a script drops, whichever file they are in.
func Discards(text string) (patterns []string) {
	var spaced strings.Builder
	for _, s := range tokens(text) {
		spaced.WriteString(s.text + " ")
	}
	for _, rule := range discardRule.FindAllStringSubmatch(spaced.String(), -1) {
		for _, sections := range ofEveryFile.FindAllStringSubmatch(rule[1], -1) {
			patterns = append(patterns, strings.Fields(sections[1])...)
		}
	}
	return patterns
}
