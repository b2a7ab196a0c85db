package shell

import (
	"errors"
	"io"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/linkbisect/linkbisect/internal/secret"
)

// config expands words without running anything.
func (w *walker) config() *expand.Config {
	return &expand.Config{
		Env: w.shell, ReadDir2: w.shell.readDir,
		CmdSubst:  func(io.Writer, *syntax.CmdSubst) error { return errSubstitution },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", errSubstitution },
	}
}

var errSubstitution = errors.New("command substitution")

func (w *walker) fields(words []*syntax.Word) ([]string, error) {
	var fields []string
	for _, word := range words {
		var more []string
		w.notice(word)
		err := w.shell.admit(word)
		if err == nil {
			more, err = expand.Fields(w.config(), word)
		}
		if errors.Is(err, errSubstitution) {
			more, err = []string{w.unknown()}, nil
		}
		// Field splitting cuts the mark apart at its space.
		if slices.ContainsFunc(more, func(f string) bool { return strings.Contains(f, Unknown[:len(Unknown)-1]) }) {
			more = []string{w.taint(word)}
		}
		if len(more) > 1 && !w.shell.charge(len(more)*wordBytes) {
			err = ErrTooLarge
		}
		if err != nil {
			return nil, err
		}
		fields = append(fields, more...)
	}
	return fields, nil
}

// taint expands a word that holds Unknown without splitting it into fields.
func (w *walker) taint(word *syntax.Word) string {
	if unsplit, err := w.literal(word); err == nil {
		return unsplit
	}
	return w.unknown()
}

func (w *walker) literal(word *syntax.Word) (string, error) {
	w.notice(word)
	if err := w.shell.admit(word); err != nil {
		return "", err
	}
	return expand.Literal(w.config(), word)
}

func (w *walker) value(a *syntax.Assign) (string, error) {
	if a.Value == nil {
		return "", nil
	}
	value, err := w.literal(a.Value)
	if errors.Is(err, errSubstitution) {
		return w.unknown(), nil
	}
	return value, err
}

func (w *walker) assign(a *syntax.Assign) (err error) {
	if a.Naked {
		return nil
	}
	v, old := expand.Variable{Set: true, Kind: expand.String}, expand.Variable{}
	w.relied = nil
	if a.Append {
		old, w.relied = w.shell.Get(a.Name.Value), w.shell.guesses[a.Name.Value]
	}
	if a.Array == nil {
		v.Str, err = w.value(a)
		v.Str = old.Str + v.Str
	} else {
		var words []*syntax.Word
		for _, element := range a.Array.Elems {
			if element.Value != nil {
				words = append(words, element.Value)
			}
		}
		v.Kind = expand.Indexed
		v.List, err = w.fields(words)
		v.List = slices.Concat(old.List, v.List)
	}
	if a.Index != nil || (err != nil && !errors.Is(err, ErrTooLarge)) {
		w.rely("the value of " + a.Name.Value + " could not be worked out")
	}
	w.set(a.Name.Value, v)
	return err
}

// set gives a variable a value, and the guesses behind it.
func (w *walker) set(name string, v expand.Variable) {
	secret.Learn(name, v.Str)
	w.shell.values[name], w.shell.guesses[name] = v, joined(w.within, w.relied)
}

func scalar(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func (w *walker) unknown() string { return Unknown + w.place.String() + "\x00" }

// withDefault holds the expansions that expect a variable to be unset.
var withDefault = []syntax.ParExpOperator{
	syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull,
	syntax.AlternateUnset, syntax.AlternateUnsetOrNull,
}

// notice collects the guesses behind a word's variables.
func (w *walker) notice(word *syntax.Word) {
	if len(word.Parts) == 1 && word.Lit() != "" {
		return
	}
	syntax.Walk(word, func(node syntax.Node) bool {
		p, ok := node.(*syntax.ParamExp)
		if !ok || p.Param == nil {
			return true
		}
		name := p.Param.Value
		w.relied = joined(w.relied, w.shell.guesses[name])
		_, assigned := w.shell.values[name]
		if !assigned && !w.shell.variable(name).Set && (p.Exp == nil || !slices.Contains(withDefault, p.Exp.Op)) {
			w.rely("$" + name + " is not set here, and was taken as empty")
		}
		return true
	})
}

// rely records a guess behind the words that are being expanded.
func (w *walker) rely(guess string) { w.relied = joined(w.relied, w.guess(guess)) }

// assume records a guess behind every later command.
func (w *walker) assume(what string) { w.shell.Assume(w.guess(what)[0]) }

func (w *walker) guess(what string) []string { return []string{w.place.String() + ": " + what} }

// joined keeps the first few guesses, each once.
func joined(lists ...[]string) (all []string) {
	const maxGuesses = 5
	for _, list := range lists {
		for _, guess := range list {
			if len(all) < maxGuesses && !slices.Contains(all, guess) {
				all = append(all, guess)
			}
		}
	}
	return all
}
