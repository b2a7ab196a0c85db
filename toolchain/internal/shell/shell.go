// Package shell finds the commands in shell text. It runs nothing.
package shell

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/linkbisect/linkbisect/internal/text"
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
	// pushed is the stack of pushd.
	pushed []string
	// spare is what variables and patterns may still add: to this line, and to all.
	spare struct{ line, total, folders int }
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
	s := &Shell{Dir: dir, Base: dir, values: map[string]expand.Variable{}, exported: map[string]bool{}}
	s.spare.total = mostAddedInAll
	return s
}

// Get implements expand.Environ.
func (s *Shell) Get(name string) expand.Variable {
	v := s.variable(name)
	size := len(v.Str)
	for _, element := range v.List {
		size += len(element) + 1
	}
	if !s.charge(size) {
		return expand.Variable{}
	}
	return v
}

func (s *Shell) variable(name string) expand.Variable {
	plain := func(value string) expand.Variable {
		return expand.Variable{Set: true, Kind: expand.String, Str: text.Protect(value)}
	}
	if name == "PWD" {
		return plain(s.Dir)
	}
	if v, ok := s.values[name]; ok {
		return v
	}
	if value, ok := os.LookupEnv(name); ok && name != "IFS" {
		return plain(value)
	}
	return expand.Variable{}
}

// Each implements expand.Environ.
func (s *Shell) Each(func(string, expand.Variable) bool) {}

// Set implements expand.WriteEnviron, for ${NAME:=value}.
func (s *Shell) Set(name string, v expand.Variable) error {
	// An array would be padded up to any index.
	if v.Kind == expand.String {
		s.values[name] = v
	}
	return nil
}

// Read returns the simple commands of a line. place names the line, for Substituted.
func (s *Shell) Read(line, place string) (calls []Call, err error) {
	file, err := parse(text.Protect(line))
	if err != nil {
		return nil, err
	}
	s.spare.line, s.spare.folders = mostAdded, mostFolders
	s.spare.total += growth * len(line)
	// The expander panics on some syntax that its parser accepts.
	defer func() {
		if failure := recover(); failure != nil {
			calls, err = nil, fmt.Errorf("it cannot be expanded: %v", failure)
		}
	}()
	w := walker{shell: s, place: place}
	if err = w.statements(file.Stmts...); !s.charge(0) {
		return nil, ErrTooLarge
	}
	return w.calls, err
}

// Commands returns those of a build's step that depend on no command substitution. What is no
// shell text has none.
func Commands(dir, script string) (commands []link.Command) {
	calls, _ := New(dir).Read(script, "")
	for _, call := range calls {
		if _, found := call.Substituted(); !found {
			commands = append(commands, call.Command)
		}
	}
	return commands
}

// GoesOn reports whether a script ends inside a command.
func GoesOn(script string) bool {
	_, err := parse(text.Protect(script))
	return syntax.IsIncomplete(err)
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
			if !w.shell.charge(len(w.shell.values)) {
				return ErrTooLarge
			}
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
		err := w.shell.admit(word)
		if err == nil {
			more, err = expand.Fields(w.config(), word)
		}
		if errors.Is(err, errSubstitution) {
			more, err = []string{Unknown + w.place + "\x00"}, nil
		}
		for _, field := range more {
			if strings.Contains(field, Unknown[:len(Unknown)-1]) {
				// Field splitting has cut the mark apart.
				more = []string{w.taint(word)}
				break
			}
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

func (w *walker) taint(word *syntax.Word) string {
	if whole, err := w.literal(word); err == nil {
		return whole
	}
	return Unknown + w.place + "\x00"
}

func (w *walker) literal(word *syntax.Word) (string, error) {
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
		return Unknown + w.place + "\x00", nil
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
	for _, name := range link.Variables() {
		if _, inherited := os.LookupEnv(name); s.values[name].Set && (inherited || s.exported[name]) {
			env = append(env, name+"="+s.Get(name).Str)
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
	here = here.Each(text.Restore)
	switch args := here.Args; {
	case len(args) > 1 && (args[0] == "cd" || args[0] == "pushd"):
		to := args[len(args)-1]
		if to == "-" {
			to = cmp.Or(text.Restore(s.values["OLDPWD"].Str), s.Base)
		}
		if s.values["OLDPWD"] = s.Get("PWD"); args[0] == "pushd" {
			s.pushed = append(s.pushed, s.Dir)
		}
		if len(s.Dir)+len(to) > longestPath {
			break // no shell could enter it
		}
		if s.Dir = here.Abs(to); !exists(s.Dir) && exists(link.Command{Dir: s.Base}.Abs(to)) {
			s.Dir = link.Command{Dir: s.Base}.Abs(to)
		}
	case len(args) == 1 && args[0] == "popd" && len(s.pushed) > 0:
		s.Dir, s.pushed = s.pushed[len(s.pushed)-1], s.pushed[:len(s.pushed)-1]
	case len(args) > 0:
		w.calls = append(w.calls, Call{here})
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
