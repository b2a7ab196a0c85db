// Package shell finds the commands in shell text. It runs nothing.
//
// It follows variables, folders, conditions, loops, functions and sourced files. Where only running
// the script could tell, it takes the likelier way, and each command that rests on that carries the guess.
package shell

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/link"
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
	pushed    []string
	functions map[string]function
	// arguments are those of the function that is running, or of "set --". The script's own are not known.
	arguments []string
	// guesses holds those behind each variable's value. PWD stands for the folder, and "" for everything.
	guesses map[string][]string
	// Ended says that the script has surely exited.
	Ended bool
	// budget is what variables and patterns may still add to this line and to all, and how many folders they may list.
	budget struct{ line, total, folders int }
}

// A Call is one simple command. Where a command substitution would have decided some of it,
// that part holds Unknown.
type Call struct {
	link.Command
	Place string
	// Guesses says, each with its place, what had to be assumed for the command to be this one.
	Guesses []string
	// Skipped says that under those guesses it would not run.
	Skipped bool
}

// A Place is a line of a file.
type Place struct {
	File string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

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
	s.functions, s.guesses = map[string]function{}, map[string][]string{}
	s.budget.total = maxAddedInAll
	return s
}

// Enter goes to a folder that is known for sure.
func (s *Shell) Enter(dir string) {
	s.Dir = dir
	delete(s.guesses, "PWD")
}

// Assume makes every later command carry a guess.
func (s *Shell) Assume(guess string) { s.guesses[""] = joined(s.guesses[""], []string{guess}) }

// Acts reports whether a command of this name can change what later ones are.
func (s *Shell) Acts(name string) bool {
	_, isFunction := s.functions[name]
	return isFunction || slices.Contains(acting, name)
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
	protected := func(value string) expand.Variable { return scalar(text.Protect(value)) }
	switch number, err := strconv.Atoi(name); {
	case name == "PWD":
		return protected(s.Dir)
	case name == "?":
		return protected("0")
	case name == "#":
		return protected(strconv.Itoa(len(s.arguments)))
	case name == "@" || name == "*":
		return expand.Variable{Set: s.arguments != nil, Kind: expand.Indexed, List: append([]string{}, s.arguments...)}
	case err == nil && number > 0 && number <= len(s.arguments):
		return protected(s.arguments[number-1])
	}
	if v, ok := s.values[name]; ok {
		return v
	}
	if value, ok := os.LookupEnv(name); ok && name != "IFS" {
		return protected(value)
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

// Read returns the simple commands of some complete statements, which begin at a place.
func (s *Shell) Read(line string, place Place) (calls []Call, err error) {
	file, err := parse(text.Protect(line))
	if err != nil {
		return nil, err
	}
	s.budget.line, s.budget.folders = maxAdded, maxFolders
	s.budget.total += growth * len(line)
	// The expander panics on some syntax that its parser accepts.
	defer func() {
		if failure := recover(); failure != nil {
			calls, err = nil, fmt.Errorf("it cannot be expanded: %v", failure)
		}
	}()
	w := walker{shell: s, origin: place}
	_, err = w.statements(file.Stmts...)
	if !s.charge(0) {
		return nil, ErrTooLarge
	}
	s.Ended = s.Ended || errors.Is(err, errExit)
	if isJump(err) {
		err = nil
	}
	return w.calls, err
}

// Commands returns those of a build's step that depend on no command substitution. What is no
// shell text has none.
func Commands(dir, script string) (commands []link.Command) {
	calls, _ := New(dir).Read(script, Place{})
	for _, call := range calls {
		if _, found := call.Substituted(); !found && !call.Skipped {
			commands = append(commands, call.Command)
		}
	}
	return commands
}

// Check reports whether a script is complete, or else whether it only ends inside a command.
func Check(script string) (complete, goesOn bool) {
	_, err := parse(text.Protect(script))
	return err == nil, syntax.IsIncomplete(err)
}
