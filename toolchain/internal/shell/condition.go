package shell

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

const undecided = "a condition cannot be decided without running the script"

// judged is the outcome of a test whose words have just been expanded.
func (w *walker) judged(holds bool) outcome { return outcome{fails: !holds, guesses: w.relied} }

// operand expands a word of a test. It is empty if only a command could give it.
func (w *walker) operand(word *syntax.Word) string {
	value, err := w.literal(word)
	if err != nil || strings.Contains(value, Unknown) {
		w.rely(undecided)
		return ""
	}
	return value
}

func (w *walker) matches(word *syntax.Word, value string) bool {
	const maxLength = 1000
	w.operand(word)
	glob, err := expand.Pattern(w.config(), word)
	if err != nil || len(glob) > maxLength {
		w.rely(undecided)
		return false
	}
	expression, _ := pattern.Regexp(glob, pattern.EntireString) // what is no pattern gives "", and is refused next
	matched, err := regexp.MatchString(expression, value)
	return err == nil && expression != "" && matched
}

// test evaluates the arguments of "test" or "[".
func (w *walker) test(args []string) bool {
	if slices.ContainsFunc(args, func(a string) bool { return strings.Contains(a, Unknown) }) {
		w.rely(undecided)
		return true
	}
	const maxSimpleArgs = 3
	or, and := slices.Index(args, "-o"), slices.Index(args, "-a")
	switch {
	case len(args) == 0:
		return false
	case len(args) == 1:
		return args[0] != ""
	case len(args) > maxSimpleArgs && or > 0:
		return w.test(args[:or]) || w.test(args[or+1:])
	case len(args) > maxSimpleArgs && and > 0:
		return w.test(args[:and]) && w.test(args[and+1:])
	case args[0] == "!":
		return !w.test(args[1:])
	case len(args) == 2:
		return w.unary(args[0], args[1])
	case len(args) == maxSimpleArgs:
		return w.compare(args[0], args[1], args[2])
	}
	w.rely(undecided)
	return true
}

func (w *walker) unary(operator, operand string) bool {
	switch operator {
	case "-n", "-z":
		return (operand == "") == (operator == "-z")
	case "-e", "-f", "-d", "-r", "-w", "-x", "-s":
		w.rely("a test of " + operand + " was decided by the files as they are now")
		info, err := os.Stat(link.Command{Dir: w.shell.Dir}.Abs(text.Restore(operand)))
		return err == nil && operand != "" && (operator != "-d" || info.IsDir()) && (operator != "-f" || !info.IsDir())
	}
	w.rely(undecided)
	return true
}

// orders gives, for each comparison of numbers, the results of cmp.Compare that satisfy it.
var orders = map[string][]int{"-eq": {0}, "-ne": {-1, 1}, "-lt": {-1}, "-le": {-1, 0}, "-gt": {1}, "-ge": {0, 1}}

func (w *walker) compare(left, operator, right string) bool {
	if operator == "=" || operator == "==" || operator == "!=" {
		return (left == right) != (operator == "!=")
	}
	a, badLeft := strconv.Atoi(left)
	b, badRight := strconv.Atoi(right)
	if orders[operator] == nil || badLeft != nil || badRight != nil {
		w.rely(undecided)
		return orders[operator] == nil
	}
	return slices.Contains(orders[operator], cmp.Compare(a, b))
}

func (w *walker) expression(x syntax.TestExpr) bool {
	switch x := x.(type) {
	case *syntax.Word:
		return w.operand(x) != ""
	case *syntax.ParenTest:
		return w.expression(x.X)
	case *syntax.UnaryTest:
		if x.Op == syntax.TsNot {
			return !w.expression(x.X)
		}
		if word, ok := x.X.(*syntax.Word); ok {
			return w.unary(x.Op.String(), w.operand(word))
		}
	case *syntax.BinaryTest:
		return w.binaryExpression(x)
	}
	w.rely(undecided)
	return true
}

func (w *walker) binaryExpression(x *syntax.BinaryTest) bool {
	left, isLeftWord := x.X.(*syntax.Word)
	right, isRightWord := x.Y.(*syntax.Word)
	switch {
	case x.Op == syntax.AndTest:
		return w.expression(x.X) && w.expression(x.Y)
	case x.Op == syntax.OrTest:
		return w.expression(x.X) || w.expression(x.Y)
	case !isLeftWord || !isRightWord:
		w.rely(undecided)
		return true
	case x.Op == syntax.TsMatch || x.Op == syntax.TsMatchShort || x.Op == syntax.TsNoMatch:
		return w.matches(right, w.operand(left)) != (x.Op == syntax.TsNoMatch)
	}
	return w.compare(w.operand(left), x.Op.String(), w.operand(right))
}

// arithmetic evaluates "(( ))". A part that a loop leaves out holds.
func (w *walker) arithmetic(x syntax.ArithmExpr) outcome {
	w.relied = nil
	if x == nil {
		return outcome{}
	}
	syntax.Walk(x, func(node syntax.Node) bool {
		if word, ok := node.(*syntax.Word); ok {
			w.operand(word)
			w.relied = joined(w.relied, w.shell.guesses[word.Lit()])
			if strings.Contains(w.shell.values[word.Lit()].Str, Unknown) {
				w.rely(undecided)
			}
		}
		return true
	})
	value, err := expand.Arithm(w.config(), x)
	if err != nil {
		w.rely(undecided)
	}
	return w.judged(value != 0 || err != nil)
}
