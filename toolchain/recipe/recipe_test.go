package recipe_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/recipe"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// phase is a command in a new folder with some files. "@" stands for that folder.
func phase(t *testing.T, command string, files map[string]string) recipe.Phase {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, files)
	commands := []link.Command{{Dir: dir, Args: strings.Fields(strings.ReplaceAll(command, "@", dir))}}
	d := &survey.Description{
		Command:    recipe.Command(commands),
		Directives: new(recipe.Reader).Directives(commands, nil),
	}
	return recipe.Phase{Commands: commands, Description: d}
}

func TestACommandHasItsOrderAndRepeatsButNoFolder(t *testing.T) {
	base := phase(t, "gcc main.o @/liba.a libb.a -Wl,-rpath,@/lib -o app", nil).Description.Command
	for command, want := range map[string]string{
		"gcc -DX=1 main.o @/liba.a libb.a -Wl,-rpath,@/lib -o other":       "",
		"gcc main.o libb.a @/liba.a -Wl,-rpath,@/lib -o app":               survey.Reordered,
		"gcc main.o @/liba.a libb.a libb.a libb.a -Wl,-rpath,@/lib -o app": "libb.a is named 3 times, not 1",
		"gcc main.o -u pulled @/liba.a libb.a -Wl,-rpath,@/lib -o app":     "the options -u changed",
	} {
		changes := phase(t, command, nil).Description.Command.Rearrangements(base)
		if got := strings.Join(changes, "; "); got != want {
			t.Errorf("%s: the changes are %q, want %q", command, got, want)
		}
	}
}

func TestScriptsAreComparedAsTheLinkerReadsThem(t *testing.T) {
	read := func(outer, inner string) *survey.Description {
		return phase(
			t,
			"gcc main.o -T outer.ld -o app",
			map[string]string{"outer.ld": outer, "inner.ld": inner},
		).Description
	}
	const outer, inner = "SECTIONS { INCLUDE inner.ld }", ".a : { *(.a) }"
	base := read(outer, inner)
	spaced := read("/* why */\r\nSECTIONS\r\n{\r\nINCLUDE inner.ld\r\n}", ".a : {\n*(.a) /* all */\n}")
	if changes := spaced.SetupChanges(base); changes != nil {
		t.Errorf("comments and spacing are taken for %q", changes)
	}
	if read(outer, ".a : { *(.a*) }").SetupChanges(base) == nil {
		t.Error("a change in an included script is not seen")
	}
}

func TestRestoreLinksTodaysInputsByTheEarlierRecipe(t *testing.T) {
	const then, now = "{ global: old; };", "{ global: new; };"
	earlier := phase(
		t,
		"gcc -s main.o libb.a gone.o liba.a -Wl,--version-script=v.map -o app",
		map[string]string{"v.map": then},
	)
	today := phase(
		t,
		"gcc main.o new.o liba.a liba.a libb.a -Wl,--version-script=v.map -static -o app",
		map[string]string{"v.map": now},
	)
	for order, want := range map[recipe.Order][]string{
		recipe.EarlierOrder: {"main.o", "new.o", "libb.a", "liba.a"},
		recipe.TodaysOrder:  {"main.o", "new.o", "liba.a", "liba.a", "libb.a"},
	} {
		dir := t.TempDir()
		commands, err := recipe.Restore(today, earlier, order, dir)
		if err != nil {
			t.Fatal(err)
		}
		args := commands[0].Args
		inputs := slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
			return !strings.HasSuffix(arg, ".o") && !strings.HasSuffix(arg, ".a")
		})
		if !slices.Equal(inputs, want) || !slices.Contains(args, "-s") || slices.Contains(args, "-static") {
			t.Errorf("the command is %q", args)
		}
		script := filepath.Join(dir, "v.map")
		if text, _ := os.ReadFile(script); string(text) != then || !strings.Contains(strings.Join(args, " "), script) {
			t.Errorf("%q reads %q", args, text)
		}
	}
}

func TestNothingIsRestoredThatCouldRunAProgram(t *testing.T) {
	today := phase(t, "gcc main.o -specs=own.specs -o app", map[string]string{"own.specs": "*link: now"})
	for command, restored := range map[string]string{
		"./tripwire main.o":                        "",
		"reboot main.o":                            "",
		"/elsewhere/gcc main.o":                    "",
		"gcc main.o -Btripwire":                    "",
		"gcc main.o -B tripwire":                   "",
		"gcc main.o -wrapper tripwire":             "",
		"gcc main.o -Wl,-plugin,tripwire":          "",
		"gcc main.o -fuse-ld=/tripwire":            "",
		"gcc main.o --ld-path=tripwire":            "",
		"gcc main.o -Wl,--error-handling-script=x": "",
		"gcc main.o -fuse-ld=gold":                 " -fuse-ld=gold",
		"gcc main.o -Wl,-Bsymbolic":                " -Wl,-Bsymbolic",
	} {
		earlier := phase(t, command+" -specs=own.specs -o app", map[string]string{"own.specs": "*linker: tripwire"})
		commands, err := recipe.Restore(today, earlier, recipe.EarlierOrder, t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(commands[0].Args, " "); !strings.HasPrefix(
			got,
			"gcc main.o"+restored+" -specs=own.specs -o ",
		) {
			t.Errorf("%s is restored as %s", command, got)
		}
	}
}
