package recipe

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// An earlier recipe comes from a saved run, which may be of unknown origin. So nothing of it is restored that could
// choose a program to run: this file has those rules.

// choosesProgram matches the options that name a program, a plugin or a file of further options by a bare name.
var choosesProgram = regexp.MustCompile(`(?i:plugin|wrapper|spec|\bload|-path|ccbin|bindir|toolchain|sysroot|prefix|` +
	`install-dir|error-handling|config|options-file|\boptf|archiver|distributor|remote-compiler|mapper|-name\b|` +
	`\brun\b|@)|(?:^|[\s,=])-B`)

// lookalikes turns the harmless options that choosesProgram would match into others.
var lookalikes = strings.NewReplacer(
	"-plugin-opt", "-opt", "-Bstatic", "-static", "-Bdynamic", "-dynamic", "-Bsymbolic", "-symbolic",
	"-library-path", "-L", "-fuse-linker-plugin", "-flto",
)

// isHarmless holds for options that name no file and no program.
func isHarmless(options string) bool {
	return !strings.Contains(options, "/") && !choosesProgram.MatchString(lookalikes.Replace(options))
}

// mayRestore holds for an item that is harmless once the given paths are taken out of it.
func mayRestore(item cmdline.Item, paths ...string) bool {
	var spelt []string
	for _, w := range item.Words {
		spelt = append(spelt, w.Via, w.Text)
	}
	options := strings.Join(spelt, " ")
	for _, path := range paths {
		if !strings.HasPrefix(path, "-") && !strings.Contains(path, "@") {
			options = strings.Replace(options, path, "", 1)
		}
	}
	return isHarmless(options)
}

// installed finds the compiler or linker that today's command would get by an earlier program's name.
func installed(earlier string, today link.Command) (name string, isFound bool) {
	name = filepath.Base(earlier)
	_, missing := today.With(name).Program()
	return name, missing == nil && cmdline.Identify(name) != cmdline.Unknown
}
