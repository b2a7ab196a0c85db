// Package shell finds the commands in shell text. It runs nothing.
package shell

import (
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/linkbisect/linkbisect/toolchain/internal/link"
)

// A Shell follows the folder and the variables from one line to the next.
type Shell struct {
	Dir string
	// Base is where a cd is tried if it leads nowhere from Dir.
	Base string
	// values holds the variables set so far, and exported the names of those passed on.
	values   map[string]expand.Variable
	exported map[string]bool
}

// A Call is one simple command. Where a command substitution would have decided some of it,
// that part holds Unknown.
type Call struct{ link.Command }

// Unknown stands for the output of a command substitution, followed by its place and a NUL.
const Unknown = "\x00substitution "

// Substituted returns the place of a command substitution that the call depends on.
func (c Call) Substituted() (place string, found bool) {
	for _, word := range append([]string{c.Dir}, c.Args...) {
		if _, rest, ok := strings.Cut(word, Unknown); ok {
			place, _, _ = strings.Cut(rest, "\x00")
			return place, true
		}
	}
	return "", false
}

// New starts a shell in a folder.
func New(dir string) *Shell {
	return &Shell{Dir: dir, Base: dir, values: map[string]expand.Variable{}, exported: map[string]bool{}}
}

// Get implements expand.Environ.
func (s *Shell) Get(name string) expand.Variable {
	text := func(value string) expand.Variable { return expand.Variable{Set: true, Kind: expand.String, Str: value} }
	if name == "PWD" {
		return text(s.Dir)
	}
	if v, ok := s.values[name]; ok {
		return v
	}
	if value, ok := os.LookupEnv(name); ok && name != "IFS" {
		return text(value)
	}
	return expand.Variable{}
}

// Each implements expand.Environ.
func (s *Shell) Each(func(string, expand.Variable) bool) {}

// Set implements expand.WriteEnviron, for ${NAME:=value}.
func (s *Shell) Set(name string, v expand.Variable) error {
	s.values[name] = v
	return nil
}

// Limits on one line. A link of 100,000 inputs fits several times.
const (
	mostNesting = 200
	mostBytes   = 64 << 20
)

// ErrTooLarge says that a line nests or expands beyond any real command.
var ErrTooLarge = errors.New("the line nests too deeply or expands too far")

// Read returns the simple commands of a line. place names the line, for Substituted. An
// error for which syntax.IsIncomplete holds means that the line goes on.
func (s *Shell) Read(line, place string) ([]Call, error) {
	var depth int
	for _, r := range line {
		if r == '(' || r == '{' {
			depth++
		} else if (r == ')' || r == '}') && depth > 0 {
			depth--
		}
		if depth > mostNesting {
			return nil, ErrTooLarge
		}
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil, err
	}
	w := walker{shell: s, place: place}
	err = w.statements(file.Stmts...)
	return w.calls, err
}

type walker struct {
	shell *Shell
	place string
	calls []Call
}

func (w *walker) statements(statements ...*syntax.Stmt) error {
	for _, statement := range statements {
		var err error
		switch c := statement.Cmd.(type) {
		case *syntax.CallExpr:
			err = w.call(c)
		case *syntax.BinaryCmd:
			err = w.statements(c.X, c.Y)
		case *syntax.Block:
			err = w.statements(c.Stmts...)
		case *syntax.IfClause:
			err = w.statements(slices.Concat(c.Cond, c.Then)...)
		case *syntax.TimeClause:
			if c.Stmt != nil {
				err = w.statements(c.Stmt)
			}
		case *syntax.Subshell:
			dir, values := w.shell.Dir, maps.Clone(w.shell.values)
			err = w.statements(c.Stmts...)
			w.shell.Dir, w.shell.values = dir, values
		case *syntax.DeclClause:
			for _, a := range c.Args {
				if a.Name != nil {
					err = errors.Join(err, w.assign(a))
					w.shell.exported[a.Name.Value] = w.shell.exported[a.Name.Value] || c.Variant.Value == "export"
				}
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// config expands words without running anything. Brace expansion is a shell's own
// addition, which a build's command would not have meant.
func (w *walker) config() *expand.Config {
	return &expand.Config{
		Env: w.shell, ReadDir2: os.ReadDir,
		CmdSubst:  func(io.Writer, *syntax.CmdSubst) error { return errSubstitution },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", errSubstitution },
	}
}

var errSubstitution = errors.New("command substitution")

func (w *walker) fields(words []*syntax.Word) ([]string, error) {
	var fields []string
	var size int
	for _, word := range words {
		more, err := expand.Fields(w.config(), word)
		if errors.Is(err, errSubstitution) {
			more, err = []string{Unknown + w.place + "\x00"}, nil
		}
		for _, field := range more {
			if strings.Contains(field, Unknown[:len(Unknown)-1]) {
				// Field splitting has cut the mark apart.
				more = []string{w.taint(word)}
				break
			}
			size += len(field) + 1
		}
		if size > mostBytes {
			err = ErrTooLarge
		}
		if err != nil {
			return nil, err
		}
		fields = append(fields, more...)
	}
	return fields, nil
}

func (w *walker) taint(word *syntax.Word) string {
	if whole, err := expand.Literal(w.config(), word); err == nil {
		return whole
	}
	return Unknown + w.place + "\x00"
}

func (w *walker) value(a *syntax.Assign) (string, error) {
	if a.Value == nil {
		return "", nil
	}
	value, err := expand.Literal(w.config(), a.Value)
	if errors.Is(err, errSubstitution) {
		return Unknown + w.place + "\x00", nil
	} else if len(value) > mostBytes {
		return "", ErrTooLarge
	}
	return value, err
}

func (w *walker) assign(a *syntax.Assign) (err error) {
	if a.Naked {
		return nil
	}
	v, old := expand.Variable{Set: true, Kind: expand.String}, expand.Variable{}
	if a.Append {
		old = w.shell.Get(a.Name.Value)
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
	w.shell.values[a.Name.Value] = v
	return err
}

func (w *walker) call(c *syntax.CallExpr) error {
	s := w.shell
	args, err := w.fields(c.Args)
	if err != nil {
		return err
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		if _, inherited := os.LookupEnv(name); inherited || s.exported[name] {
			env = append(env, name+"="+s.values[name].Str)
		}
	}
	for _, a := range c.Assigns {
		if len(args) == 0 {
			err = w.assign(a)
		} else if value, failed := w.value(a); a.Name != nil {
			env, err = append(env, a.Name.Value+"="+value), failed
		}
		if err != nil {
			return err
		}
	}
	here := link.Command{Args: args, Dir: s.Dir, Env: slices.DeleteFunc(env, func(e string) bool { return strings.Contains(e, Unknown) })}
	switch {
	case len(args) > 1 && (args[0] == "cd" || args[0] == "pushd"):
		to := args[len(args)-1]
		s.values["OLDPWD"] = s.Get("PWD")
		if to == "-" {
			to = w.shell.Base
		}
		if s.Dir = here.Abs(to); !exists(s.Dir) && exists(link.Command{Dir: s.Base}.Abs(to)) {
			s.Dir = link.Command{Dir: s.Base}.Abs(to)
		}
	case len(args) == 1 && args[0] == "popd" && s.values["OLDPWD"].Set:
		s.Dir = s.values["OLDPWD"].Str
	case len(args) > 0:
		w.calls = append(w.calls, Call{here})
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
