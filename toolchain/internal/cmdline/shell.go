package cmdline

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Quote writes arguments as one line that a POSIX shell reads back unchanged.
func Quote(args ...string) string {
	quoted := make([]string, len(args))
	for i, a := range args {
		q, err := syntax.Quote(a, syntax.LangPOSIX)
		plain := a != "" && i > 0 && !strings.ContainsFunc(a, func(r rune) bool {
			return (r < '+' || r > ':') && (r < '@' || r > 'Z') && (r < 'a' || r > 'z') && r != '=' && r != '_'
		})
		switch {
		case plain:
			q = a
		case err != nil:
			q = "'" + strings.ReplaceAll(a, "'", `'\''`) + "'"
		}
		quoted[i] = q
	}
	return strings.Join(quoted, " ")
}

// DryRun turns the items of an nvcc command into those of its dry run.
func DryRun(items []Item) []Item {
	// nvcc refuses to trace a dry run.
	return append(slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return item.Name == "-fdevice-time-trace" }), Option("--dryrun"))
}

// DryRunSteps returns the commands and the variables that nvcc --dryrun printed.
func DryRunSteps(words string) (steps [][]string, env []string) {
	for line := range strings.Lines(words) {
		step, ok := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "#$ ")
		if !ok {
			continue
		}
		if assignment.MatchString(step) {
			env = append(env, step)
		} else if args := SplitResponse(step, true); len(args) > 0 {
			steps = append(steps, args)
		}
	}
	return steps, env
}
