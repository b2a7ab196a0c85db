package cmdline

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/secret"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

var (
	assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	// simpleLaunchers take options and then a command.
	simpleLaunchers = set("env time nice exec command nohup stdbuf")
	caches          = set("ccache sccache distcc icecc buildcache")
	// launcherValued holds the options of such launchers whose value is the next word.
	launcherValued = set("-u -C -n -f -o -e -k -s --signal --kill-after")
)

// Unwrap removes the launchers whose effect on a command is known. Of the variables that they
// set, it keeps those that a link needs.
func Unwrap(c link.Command) link.Command {
	c = c.With(c.Args...)
	secret.LearnFrom(c.Env)
	secret.LearnFrom(c.Args)
	for len(c.Args) > 1 {
		inner := peel(&c)
		if len(inner) == 0 {
			break
		}
		c.Args = inner
	}
	c.Env = link.Needed(c.Env)
	return c
}

// peel returns the command that a known launcher starts, or nil. It notes in c the launcher's
// changes to the folder and the environment.
func peel(c *link.Command) []string {
	args := c.Args
	var cmakeTool string
	name := filepath.Base(args[0])
	if name == "cmake" && len(args) > 3 && args[1] == "-E" {
		cmakeTool = args[2]
	}
	switch {
	case assignment.MatchString(args[0]):
		c.Env = append(c.Env, args[0])
		return args[1:]
	case caches[name]:
		return args[1:]
	case simpleLaunchers[name]:
		return skipOptions(args[1:], c)
	case name == "timeout":
		return skipOptions(args[1:], c)[1:]
	case cmakeTool == "env" || cmakeTool == "time":
		return skipOptions(args[3:], c)
	case cmakeTool == "chdir":
		c.Dir = c.Abs(args[3])
		return args[4:]
	case name == "ctest" && (args[1] == "--launch" || args[1] == "--instrument") && slices.Contains(args, "--"):
		return args[slices.Index(args, "--")+1:]
	case name == "mold" && len(args) > 2 && oneDash(args[1]) == "-run" && Identify(args[2]) == Driver:
		return append(slices.Clone(args[2:]), "-fuse-ld=mold")
	case name == "kokkos_launch_compiler" && len(args) > 3:
		return kokkosCommand(c)
	}
	return nil
}

// kokkosCommand reads "kokkos_launch_compiler KOKKOS CXX COMMAND...", which gives a command of
// CXX to KOKKOS instead if it is marked as depending on Kokkos.
func kokkosCommand(c *link.Command) []string {
	kokkos, compiler, command := c.Args[1], c.Args[2], c.Args[3:]
	marked := slices.ContainsFunc(command, func(a string) bool { return strings.HasSuffix(a, "KOKKOS_DEPENDENCE") })
	if !marked || filepath.Base(command[0]) != filepath.Base(compiler) {
		return command
	}
	const hostCompiler = "NVCC_WRAPPER_DEFAULT_COMPILER"
	if c.Getenv(hostCompiler) == "" {
		c.Env = append(c.Env, hostCompiler+"="+compiler)
	}
	return append([]string{kokkos}, command[1:]...)
}

// skipOptions passes over a launcher's own options, and follows env's change of folder.
func skipOptions(args []string, c *link.Command) []string {
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		if dir, ok := strings.CutPrefix(args[0], "--chdir="); ok {
			c.Dir = c.Abs(dir)
		}
		if args[0] == "-" || args[0] == "-i" || args[0] == "--ignore-environment" {
			c.Env = link.NoLocale()
		}
		if args[0] == "-C" {
			c.Dir = c.Abs(args[1])
		}
		if launcherValued[args[0]] && len(args) > 2 {
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}
