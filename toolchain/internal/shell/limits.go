package shell

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxNesting = 200
	// Variables and patterns may add maxAdded bytes to a line, which holds a link of 100,000
	// inputs, and to a file maxAddedInAll and growth times its own length.
	maxAdded, maxAddedInAll, growth = 16 << 20, 64 << 20, 16
	// wordBytes is charged for each word that expansion makes, beside its text.
	wordBytes = 32
	// maxFolders may be listed for the patterns of a line.
	maxFolders = 2000
	// A brace expansion makes up to braceWords words of one.
	braceWords   = 16 << 10
	maxPathBytes = 8192
)

// ErrTooLarge says that a line nests or expands beyond any real command.
var ErrTooLarge = errors.New("the line nests too deeply or expands too far")

var compound = regexp.MustCompile(`\b(?:if|elif|while|until|for|case|time|coproc|function|select)\s|[!` + "`" + `]`)

// parse first makes sure that the parser, which recurses, has stack enough.
func parse(text string) (*syntax.File, error) {
	// Below shallow bytes, no nesting can exhaust the stack.
	const shallow, maxCompounds = 64 << 10, 20_000
	var depth int
	for _, r := range text {
		if r == '(' || r == '{' {
			depth++
		} else if (r == ')' || r == '}') && depth > 0 {
			depth--
		}
		if depth > maxNesting {
			return nil, ErrTooLarge
		}
	}
	if len(text) > shallow && len(compound.FindAllStringIndex(text, maxCompounds)) == maxCompounds {
		return nil, ErrTooLarge
	}
	return syntax.NewParser().Parse(strings.NewReader(text), "")
}

// charge reports whether the limits still hold once some bytes have been added.
func (s *Shell) charge(bytes int) bool {
	s.budget.line -= bytes
	s.budget.total -= bytes
	return s.budget.line >= 0 && s.budget.total >= 0 && s.budget.folders >= 0
}

func (s *Shell) readDir(dir string) ([]fs.DirEntry, error) {
	s.budget.folders--
	if !s.charge(0) {
		return nil, ErrTooLarge
	}
	entries, err := os.ReadDir(dir)
	s.charge(len(entries) * wordBytes)
	return entries, err
}

// admit charges beforehand for the expansions that multiply a word's length.
func (s *Shell) admit(word *syntax.Word) (err error) {
	if length := int(word.End().Offset() - word.Pos().Offset()); length > maxAdded/braceWords {
		if braces := *word; syntax.SplitBraces(&braces) && len(braces.Parts) > len(word.Parts) {
			return ErrTooLarge
		}
	}
	syntax.Walk(word, func(node syntax.Node) bool {
		p, ok := node.(*syntax.ParamExp)
		if !ok || p.Repl == nil || !p.Repl.All || p.Repl.With == nil || p.Param == nil {
			return true
		}
		// Each byte of the value may be replaced by all of the replacement.
		if with := p.Repl.With.Lit(); with == "" && len(p.Repl.With.Parts) > 0 {
			err = errSubstitution
		} else if !s.charge(len(s.variable(p.Param.Value).String()) * len(with)) {
			err = ErrTooLarge
		}
		return err == nil
	})
	return err
}
