package shell

import (
	"errors"
	"maps"
	"slices"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A walker goes through statements in the order in which a shell would run them.
type walker struct {
	shell *Shell
	// origin is where the text that is being walked begins, and place is the statement at hand.
	origin, place Place
	calls         []Call
	// within holds the guesses that led into this branch, and relied those behind the words being expanded.
	within, relied []string
	// skipping says that the branch is one that would not run.
	skipping bool
	// locals holds what the running function's own variables hide. It is nil outside one.
	locals map[string]*expand.Variable
	depth  int
}

// A function is a body with the place from which its lines are counted.
type function struct {
	body   *syntax.Stmt
	origin Place
}

// An outcome is whether a command succeeds, and the guesses behind that.
type outcome struct {
	fails   bool
	guesses []string
	// ordinary says that it is a program which does work and asks nothing, so "&&" only means "then".
	ordinary bool
}

// A jump is a builtin that leaves the order of statements. A walk ends with one, as its error, until the loop,
// function or shell that it is meant for takes it up.
type jump string

const (
	errBreak    jump = "break"
	errContinue jump = "continue"
	errReturn   jump = "return"
	errExit     jump = "exit"
)

func (j jump) Error() string { return string(j) }

func isJump(err error) bool { return errors.As(err, new(jump)) }

// except takes up one kind of jump.
func except(err error, j jump) error {
	if errors.Is(err, j) {
		return nil
	}
	return err
}

func (w *walker) statements(statements ...*syntax.Stmt) (last outcome, err error) {
	for _, statement := range statements {
		if !w.shell.charge(wordBytes) {
			return last, ErrTooLarge
		}
		w.place = Place{w.origin.File, w.origin.Line + int(statement.Pos().Line()) - 1}
		if last, err = w.statement(statement); err != nil {
			return last, err
		}
		last.fails = last.fails != statement.Negated
	}
	return last, nil
}

func (w *walker) statement(statement *syntax.Stmt) (outcome, error) {
	w.relied = nil
	switch c := statement.Cmd.(type) {
	case *syntax.CallExpr:
		return w.call(c, statement.Redirs)
	case *syntax.BinaryCmd:
		return w.binary(c)
	case *syntax.Block:
		return w.statements(c.Stmts...)
	case *syntax.Subshell:
		return w.subshell(c.Stmts...)
	case *syntax.IfClause:
		return outcome{}, w.ifClause(c)
	case *syntax.CaseClause:
		return outcome{}, w.caseClause(c)
	case *syntax.ForClause:
		return outcome{}, except(w.forClause(c), errBreak)
	case *syntax.WhileClause:
		return outcome{}, except(w.whileClause(c), errBreak)
	case *syntax.TestClause:
		return w.judged(w.expression(c.X)), nil
	case *syntax.ArithmCmd:
		return w.arithmetic(c.X), nil
	case *syntax.DeclClause:
		return outcome{}, w.declare(c)
	case *syntax.FuncDecl:
		if c.Name != nil {
			w.shell.functions[c.Name.Value] = function{c.Body, w.origin}
		}
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return w.statements(c.Stmt)
		}
	}
	return outcome{}, nil
}

// isolated walks with a copy of the shell's state, and returns the names of the variables that it changed.
func (w *walker) isolated(walk func() error) (changed []string, err error) {
	s := w.shell
	if !s.charge(len(s.values) + len(s.exported) + len(s.functions)) {
		return nil, ErrTooLarge
	}
	before := *s
	s.values, s.guesses = maps.Clone(s.values), maps.Clone(s.guesses)
	s.exported = maps.Clone(s.exported)
	s.functions, s.pushed = maps.Clone(s.functions), slices.Clone(s.pushed)
	err = walk()
	for name, v := range s.values {
		old, had := before.values[name]
		if !had || old.Str != v.Str || !slices.Equal(old.List, v.List) || s.exported[name] != before.exported[name] {
			changed = append(changed, name)
		}
	}
	if s.Dir != before.Dir {
		changed = append(changed, "PWD")
	}
	before.budget = s.budget
	*s = before
	return changed, err
}

func (w *walker) subshell(statements ...*syntax.Stmt) (last outcome, err error) {
	_, err = w.isolated(func() (err error) {
		last, err = w.statements(statements...)
		return err
	})
	if isJump(err) {
		err = nil
	}
	return last, err
}

// branch walks a branch that runs, or does not, under some guesses. Either way, all that it would change
// carries those guesses.
func (w *walker) branch(runs bool, guesses []string, walk func() error) (err error) {
	if !runs && len(guesses) == 0 {
		return nil
	}
	within, skipping := w.within, w.skipping
	w.within, w.skipping = joined(within, guesses), skipping || !runs
	if runs {
		err = walk()
	} else {
		var changed []string
		changed, err = w.isolated(walk)
		for _, name := range changed {
			w.shell.guesses[name] = joined(w.shell.guesses[name], guesses)
		}
	}
	w.skipping = skipping
	// What follows a jump runs only if the jump is not taken, so it keeps the guesses. An exit is different: the
	// script is known to have got as far as its link.
	if !isJump(err) || errors.Is(err, errExit) {
		w.within = within
	}
	if (!runs && !errors.Is(err, ErrTooLarge)) || (len(guesses) > 0 && errors.Is(err, errExit)) {
		return nil
	}
	return err
}

func (w *walker) block(statements []*syntax.Stmt) func() error {
	return func() error {
		_, err := w.statements(statements...)
		return err
	}
}

func (w *walker) binary(c *syntax.BinaryCmd) (outcome, error) {
	if c.Op != syntax.AndStmt && c.Op != syntax.OrStmt {
		if _, err := w.subshell(c.X); err != nil {
			return outcome{}, err
		}
		return w.subshell(c.Y)
	}
	first, err := w.statements(c.X)
	if err != nil {
		return first, err
	}
	runs, guesses := first.fails == (c.Op == syntax.OrStmt), first.guesses
	if first.ordinary && runs {
		guesses = nil
	}
	var second outcome
	err = w.branch(runs, guesses, func() (err error) {
		second, err = w.statements(c.Y)
		return err
	})
	if !runs {
		return first, err
	}
	second.ordinary = (second.ordinary && len(guesses) == 0) || (first.ordinary && len(second.guesses) == 0)
	second.guesses = joined(first.guesses, second.guesses)
	return second, err
}

func (w *walker) ifClause(c *syntax.IfClause) error {
	// An "else" has no condition, and so holds.
	condition, err := w.statements(c.Cond...)
	if err != nil {
		return err
	}
	then := func() error { return w.branch(!condition.fails, condition.guesses, w.block(c.Then)) }
	if c.Else == nil {
		return then()
	}
	otherwise := func() error {
		return w.branch(condition.fails, condition.guesses, func() error { return w.ifClause(c.Else) })
	}
	// The skipped one goes first, so that it sees the variables as they were.
	if !condition.fails {
		then, otherwise = otherwise, then
	}
	if err := then(); err != nil {
		return err
	}
	return otherwise()
}

func (w *walker) caseClause(c *syntax.CaseClause) error {
	word := w.operand(c.Word)
	chosen := slices.IndexFunc(c.Items, func(item *syntax.CaseItem) bool {
		return slices.ContainsFunc(item.Patterns, func(pattern *syntax.Word) bool { return w.matches(pattern, word) })
	})
	guesses := w.relied
	for i, item := range c.Items {
		if i == chosen {
			continue
		}
		if err := w.branch(false, guesses, w.block(item.Stmts)); err != nil {
			return err
		}
	}
	if chosen < 0 {
		return nil
	}
	if c.Items[chosen].Op != syntax.Break {
		w.assume("a case that falls through was not followed")
	}
	return w.branch(true, guesses, w.block(c.Items[chosen].Stmts))
}

func (w *walker) forClause(c *syntax.ForClause) error {
	if counted, ok := c.Loop.(*syntax.CStyleLoop); ok {
		w.arithmetic(counted.Init)
		return w.repeat(c.Do, func(turn int) (outcome, error) {
			if turn > 0 {
				w.arithmetic(counted.Post)
			}
			return w.arithmetic(counted.Cond), nil
		})
	}
	over := c.Loop.(*syntax.WordIter)
	items, err := w.fields(over.Items)
	if err != nil {
		return err
	}
	if !over.InPos.IsValid() {
		items = w.shell.arguments
	}
	// The body of a loop over nothing still shows what rests on there being nothing.
	guesses := w.relied
	if len(items) == 0 {
		return w.branch(false, guesses, w.block(c.Do))
	}
	for _, item := range items {
		w.relied = guesses
		w.set(over.Name.Value, scalar(item))
		if err := except(w.branch(true, guesses, w.block(c.Do)), errContinue); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) whileClause(c *syntax.WhileClause) error {
	return w.repeat(c.Do, func(int) (outcome, error) {
		condition, err := w.statements(c.Cond...)
		condition.fails = condition.fails != c.Until
		return condition, err
	})
}

// repeat goes round for as long as a condition surely holds, and once where that is a guess.
func (w *walker) repeat(body []*syntax.Stmt, goesOn func(turn int) (outcome, error)) error {
	const maxTurns = 1000
	for turn := 0; ; turn++ {
		condition, err := goesOn(turn)
		if err != nil {
			return err
		}
		if turn == maxTurns {
			condition.guesses = w.guess("a loop does not end by itself")
		}
		err = except(w.branch(!condition.fails, condition.guesses, w.block(body)), errContinue)
		if err != nil || condition.fails || len(condition.guesses) > 0 {
			return err
		}
	}
}
