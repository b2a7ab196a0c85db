package shell

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

var (
	// acting names what changes the shell's state, or leads to something that may.
	acting = strings.Fields(`cd pushd popd . source eval set shift unset read mapfile readarray getopts exit export
		declare local readonly typeset if for while until case function time { ! [ [[ test`)
	// probes are programs that are run for their exit status.
	probes = strings.Fields("command which type hash grep egrep fgrep pkg-config cmp diff ldconfig getopts read")
)

// call walks one simple command.
func (w *walker) call(c *syntax.CallExpr, redirections []*syntax.Redirect) (outcome, error) {
	args, err := w.fields(c.Args)
	if err != nil {
		return outcome{}, err
	}
	if len(args) == 0 {
		for _, a := range c.Assigns {
			err = cmp.Or(err, w.assign(a))
		}
		return outcome{}, err
	}
	if f, isFunction := w.shell.functions[args[0]]; isFunction {
		return w.function(f, args[1:])
	}
	if result, isBuiltin, err := w.builtin(args); isBuiltin {
		return result, err
	}
	name := filepath.Base(args[0])
	if name == "xargs" {
		w.rely("xargs adds arguments that are not known")
	}
	guesses := joined(w.within, w.relied, w.shell.guesses["PWD"], w.shell.guesses[""])
	env, err := w.environment(c.Assigns)
	if err != nil {
		return outcome{}, err
	}
	command := link.Command{Args: args, Dir: w.shell.Dir, Env: env}.Each(text.Restore)
	w.calls = append(w.calls, Call{Command: command, Place: w.place.String(), Guesses: guesses, Skipped: w.skipping})
	result := outcome{guesses: w.guess(name + " was taken to succeed"), ordinary: !slices.Contains(probes, name)}
	if name == "sh" || name == "bash" {
		err = w.hereScripts(redirections)
	}
	return result, err
}

// environment lists the settings that a command gets, of those that may matter to a link.
func (w *walker) environment(assignments []*syntax.Assign) (env []string, err error) {
	s := w.shell
	for _, name := range link.Variables() {
		if _, inherited := os.LookupEnv(name); s.values[name].Set && (inherited || s.exported[name]) {
			env = append(env, name+"="+s.Get(name).Str)
		}
	}
	for _, a := range assignments {
		value, err := w.value(a)
		if err != nil {
			return nil, err
		}
		if a.Name != nil {
			env = append(env, a.Name.Value+"="+value)
		}
	}
	return slices.DeleteFunc(env, func(e string) bool { return strings.Contains(e, Unknown) }), nil
}

func (w *walker) builtin(args []string) (result outcome, isBuiltin bool, err error) {
	s, rest := w.shell, args[1:]
	switch args[0] {
	case "true", ":":
	case "false":
		result.fails = true
	case "test":
		result = w.judged(w.test(rest))
	case "[":
		result = w.judged(w.test(rest[:max(len(rest)-1, 0)]))
	case "cd", "pushd", "popd":
		w.changeFolder(args)
	case ".", "source":
		err = w.source(rest)
	case "eval":
		err = w.script(strings.Join(rest, " "), w.place)
	case "break", "continue", "return", "exit":
		result.fails = len(rest) > 0 && rest[0] != "0"
		err = jump(args[0])
	case "set":
		if at := slices.Index(rest, "--"); at >= 0 || (len(rest) > 0 && !strings.ContainsAny(rest[0], "-+")) {
			w.setArguments(rest[at+1:])
		}
	case "shift":
		count, bad := strconv.Atoi(strings.Join(rest, ""))
		if bad != nil || count < 0 {
			count = 1
		}
		s.arguments = s.arguments[min(count, len(s.arguments)):]
	case "unset":
		for _, name := range rest {
			w.set(name, expand.Variable{})
		}
	case "read", "mapfile", "readarray", "getopts":
		for _, name := range rest {
			w.set(name, scalar(w.unknown()))
		}
		result.guesses = w.guess("what " + args[0] + " reads is not known")
	default:
		return result, false, nil
	}
	return result, true, err
}

// setArguments gives the guesses behind the arguments to every name by which they are read.
func (w *walker) setArguments(arguments []string) {
	w.shell.arguments = append([]string{}, arguments...)
	for _, name := range strings.Split("@*#123456789", "") {
		w.shell.guesses[name] = joined(w.within, w.relied)
	}
}

func (w *walker) changeFolder(args []string) {
	s := w.shell
	to := text.Restore(args[len(args)-1])
	switch {
	case args[0] == "popd" && len(s.pushed) > 0:
		to, s.pushed = s.pushed[len(s.pushed)-1], s.pushed[:len(s.pushed)-1]
	case args[0] == "cd" && len(args) == 1:
		to = os.Getenv("HOME")
	case len(args) == 1:
		to = "."
		w.rely(args[0] + " was not followed")
	case to == "-":
		to = cmp.Or(text.Restore(s.values["OLDPWD"].Str), s.Base)
	}
	s.values["OLDPWD"] = s.Get("PWD")
	if args[0] == "pushd" {
		s.pushed = append(s.pushed, s.Dir)
	}
	if len(s.Dir)+len(to) > maxPathBytes {
		return // no shell could enter it
	}
	if filepath.IsAbs(to) {
		s.guesses["PWD"] = nil
	}
	s.guesses["PWD"] = joined(s.guesses["PWD"], w.within, w.relied)
	fromDir, fromBase := link.Command{Dir: s.Dir}.Abs(to), link.Command{Dir: s.Base}.Abs(to)
	s.Dir = fromDir
	if !text.Exists(fromDir) && text.Exists(fromBase) {
		s.Dir = fromBase
	}
}

func (w *walker) declare(c *syntax.DeclClause) (err error) {
	s := w.shell
	for _, a := range c.Args {
		if a.Name == nil {
			continue
		}
		name := a.Name.Value
		if _, hidden := w.locals[name]; c.Variant.Value == "local" && w.locals != nil && !hidden {
			w.locals[name] = nil
			if s.values[name].Set {
				w.locals[name] = new(s.values[name])
			}
			if a.Naked {
				w.set(name, scalar(""))
			}
		}
		err = errors.Join(err, w.assign(a))
		s.exported[name] = s.exported[name] || c.Variant.Value == "export"
	}
	return err
}

// nested walks the statements of a function, a sourced file or an eval, whose text begins at origin.
func (w *walker) nested(origin Place, statements ...*syntax.Stmt) (outcome, error) {
	const maxDepth = 50
	if w.depth == maxDepth {
		return outcome{}, ErrTooLarge
	}
	outer, within := w.origin, w.within
	w.origin, w.depth = origin, w.depth+1
	result, err := w.statements(statements...)
	w.origin, w.depth, w.within = outer, w.depth-1, within
	return result, except(err, errReturn)
}

func (w *walker) function(f function, arguments []string) (outcome, error) {
	s := w.shell
	outerArguments, outerLocals, outerGuesses := s.arguments, w.locals, s.guesses["@"]
	w.setArguments(arguments)
	w.locals = map[string]*expand.Variable{}
	result, err := w.nested(f.origin, f.body)
	for name, hidden := range w.locals {
		delete(s.values, name)
		if hidden != nil {
			s.values[name] = *hidden
		}
	}
	w.relied = outerGuesses
	w.setArguments(nil)
	s.arguments, w.locals = outerArguments, outerLocals
	return result, err
}

// script walks text that the script itself supplies.
func (w *walker) script(source string, origin Place) error {
	if !w.shell.charge(len(source)) {
		return ErrTooLarge
	}
	if file, err := parse(source); err == nil && !strings.Contains(source, Unknown) {
		return w.branch(true, w.relied, func() error {
			_, err := w.nested(origin, file.Stmts...)
			return err
		})
	}
	w.assume("what is run here could not be read, and may set variables")
	return nil
}

func (w *walker) source(args []string) error {
	const maxBytes = 1 << 20
	if len(args) == 0 {
		return nil
	}
	path := link.Command{Dir: w.shell.Dir}.Abs(text.Restore(args[0]))
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxBytes {
		if content, err := text.Read(path); err == nil {
			return w.script(text.Protect(string(content)), Place{path, 1})
		}
	}
	w.assume("the file that is sourced here could not be read")
	return nil
}

// hereScripts walks the here-documents that a shell is given to run.
func (w *walker) hereScripts(redirections []*syntax.Redirect) error {
	for _, r := range redirections {
		if r.Hdoc == nil {
			continue
		}
		source := w.operand(r.Hdoc)
		origin := Place{w.place.File, w.place.Line + 1}
		if _, err := w.isolated(func() error { return w.script(source, origin) }); err != nil && !isJump(err) {
			return err
		}
	}
	return nil
}
