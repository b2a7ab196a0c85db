package cmdline

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/link"
)

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

// Unwrap removes the programs that only start another one: env, cmake -E env, time
// and compiler caches. Of the variables that they set, it keeps those a link needs.
func Unwrap(c link.Command) link.Command {
	args, env := c.Args, slices.Clone(c.Env)
	for len(args) > 1 {
		switch name := filepath.Base(args[0]); {
		case assignment.MatchString(args[0]):
			env, args = append(env, args[0]), args[1:]
		case name == "cmake" && len(args) > 3 && args[1] == "-E" && (args[2] == "env" || args[2] == "time"):
			args = skipOptions(args[3:], &c)
		case name == "env" || name == "time" || name == "nice" || name == "exec":
			args = skipOptions(args[1:], &c)
		case name == "mold" && args[1] == "-run" && len(args) > 2 && Identify(args[2]) == Driver:
			args = append(slices.Clone(args[2:]), "-fuse-ld=mold")
		case slices.Contains([]string{"ccache", "sccache", "distcc", "icecc", "buildcache"}, name):
			args = args[1:]
		default:
			return link.Command{Args: args, Dir: c.Dir, Env: link.Needed(env)}
		}
	}
	return link.Command{Args: args, Dir: c.Dir, Env: link.Needed(env)}
}

// skipOptions passes over a wrapper's own options, and follows env's change of folder.
func skipOptions(args []string, c *link.Command) []string {
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		if dir, ok := strings.CutPrefix(args[0], "--chdir="); ok {
			c.Dir = c.Abs(dir)
		}
		if args[0] == "-C" {
			c.Dir = c.Abs(args[1])
		}
		if slices.Contains([]string{"-u", "-C", "-n", "-f", "-o"}, args[0]) && len(args) > 2 {
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}
