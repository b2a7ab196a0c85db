package toolchain_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/watch"
)

const plainLink = "main.o liba.a libb.a -o app"

// strangers adds a launcher and a driver that nobody knows. Each leaves a file when it runs.
func strangers(t *testing.T) string {
	t.Helper()
	testenv.Need(t, "gcc")
	dir := hostProject(t)
	testenv.Write(t, dir, map[string]string{
		"launch":  "#!/bin/sh\ntouch launched\nshift 2\nexec \"$@\"\n",
		"frobcc":  "#!/bin/sh\ntouch \"${0%/*}/driven\"\nexec gcc \"$@\"\n",
		"link.py": "",
	})
	return dir
}

func ran(dir, mark string) bool {
	_, err := os.Stat(filepath.Join(dir, mark))
	return err == nil
}

func noted(l *link.Link, words ...string) bool {
	return slices.ContainsFunc(l.Notes, func(note string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(note, word) })
	})
}

func TestALinkIsFoundBehindAnyLauncher(t *testing.T) {
	t.Parallel()
	dir := strangers(t)
	for command, isKnown := range map[string]bool{
		"timeout -k 5 600 gcc LINK": true,
		"sh -c 'gcc LINK'":          true,
		"nice -n 5 bash -ec 'cd . && timeout 9 sh -c \"gcc LINK\"'": true,
		"ctest --launch --target-name cc --output app -- gcc LINK":  true,
		"ctest --instrument --command-type link -- ccache gcc LINK": true,
		"kokkos_launch_compiler nvcc_wrapper gcc gcc LINK":          true,
		"./launch --log x gcc LINK":                                 false,
		"flock /tmp/lock ./launch -j 2 gcc LINK":                    false,
		"sh -c 'exec \"$@\"' sh gcc LINK":                           false,
		"python3 link.py --output=app -- gcc LINK":                  false,
	} {
		command = strings.ReplaceAll(command, "LINK", plainLink)
		testenv.Write(t, dir, map[string]string{
			"build.ninja": "rule link\n  command = " + strings.ReplaceAll(command, "$", "$$") + "\nbuild app: link\n",
			"log":         command,
		})
		for _, source := range []string{dir, dir + "/log"} {
			l, err := toolchain.Capture(t.Context(), toolchain.Source{Name: source, Dir: dir})
			if err != nil {
				t.Errorf("%s: %v", command, err)
				continue
			}
			got := append([]string{filepath.Base(l.Host.Args[0])}, l.Host.Args[1:]...)
			equal(t, command, got, strings.Fields("gcc "+plainLink))
			equal(t, "a note on "+command, noted(l, "without its launcher"), !isKnown)
		}
	}
	equal(t, "the launcher ran", ran(dir, "launched"), false)
}

func TestADeviceLinkIsFollowedThroughALaunchedArchiver(t *testing.T) {
	t.Parallel()
	dir := strangers(t)
	testenv.Sh(t, dir, "touch d.o libd.a libb.so")
	l, err := capture(t, dir, `nvcc -dlink a.o -o d.o
		./launch a b ar qc libd.a d.o
		gcc -shared b.o -o libb.so
		gcc main.o libd.a libb.so -o app`)
	if err != nil || len(l.Device) != 1 {
		t.Errorf("%+v, %v", l, err)
	}
}

func TestLibtoolIsNoLauncher(t *testing.T) {
	t.Parallel()
	const log = "/bin/sh ./libtool --tag=CC --mode=link gcc main.o liba.la -o wrapper\nlibtool: link: gcc " + plainLink
	l, err := capture(t, strangers(t), log)
	if err != nil || l.Target != "app" || l.Notes != nil {
		t.Errorf("%+v, %v", l, err)
	}
}

func TestKokkosRedirectsTheLinksThatDependOnIt(t *testing.T) {
	t.Parallel()
	dir := strangers(t)
	testenv.Write(t, dir, map[string]string{
		"nvcc_wrapper": "#!/bin/sh\nshift\necho \"$NVCC_WRAPPER_DEFAULT_COMPILER\" -Lwrapped \"$@\"\n",
	})
	l, err := capture(t, dir, "kokkos_launch_compiler ./nvcc_wrapper gcc gcc -DKOKKOS_DEPENDENCE "+plainLink)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the link", l.Host.Args[1:], strings.Fields("-Lwrapped -DKOKKOS_DEPENDENCE "+plainLink))
}

func TestAnUnknownDriverRunsOnlyWhereSomeoneVouchesForIt(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	dir := strangers(t)
	const command = "./frobcc " + plainLink
	_, err := capture(t, dir, command)
	refuses(t, err, "commands.txt:1", "--driver frobcc")
	l, err := capture(t, dir, command+"\ngcc -shared b.o -o libb.so")
	if err != nil || !noted(l, "commands.txt:1", "--driver frobcc") {
		t.Errorf("beside a known link: %+v, %v", l, err)
	}
	_, err = capture(t, dir, `{"format": 1, "host": {"args": ["./frobcc", "main.o", "-o", "app"], "dir": "`+dir+`"}}`)
	refuses(t, err, "not a link")
	equal(t, "it ran", ran(dir, "driven"), false)

	testenv.Write(t, dir, map[string]string{
		"log":         "./launch a b " + command,
		"build.ninja": "rule c_LINKER\n  command = ./launch -a -b " + command + "\nbuild app: c_LINKER\n",
	})
	for _, source := range []toolchain.Source{
		{Name: dir + "/log", Drivers: []string{"frobcc"}}, {Name: dir}, {Command: strings.Fields(command)},
	} {
		source.Dir = dir
		l, err := toolchain.Capture(t.Context(), source)
		if err != nil {
			t.Fatal(err)
		}
		host := surveyed(t, l)[link.Host]
		equal(t, "loaded members", loaded(host), plainMembers)
		linkEach(t, host)
	}
}

func TestAStepThatIsNotUnderstoodIsNamed(t *testing.T) {
	t.Parallel()
	dir := strangers(t)
	for _, command := range []string{"python3 link.py " + plainLink, "./frobcc --project app.toml"} {
		testenv.Write(t, dir, map[string]string{
			"build.ninja": "rule link\n  command = " + command + "\nbuild app: link\n",
		})
		_, err := toolchain.Capture(t.Context(), toolchain.Source{Name: dir})
		refuses(t, err, "build.ninja:3", "capture --watch")
	}
}

func TestAWatchedProgramThatRunsALinkerIsADriver(t *testing.T) {
	t.Parallel()
	dir := strangers(t)
	testenv.Write(t, dir, map[string]string{"oddcc": "#!/bin/sh\nld -shared \"$@\"\nexit\n"})
	build, _, err := watch.Run([]string{"sh", "-c", "./launch a b ./oddcc " + plainLink + "; true"}, dir, os.Stderr)
	if err != nil {
		t.Fatal(err)
	}
	links := slices.DeleteFunc(build.Steps, func(s link.Step) bool { return !s.IsLink() })
	if len(links) != 1 || filepath.Base(links[0].Command.Args[0]) != "oddcc" {
		t.Errorf("the links are %+v", links)
	}
}

func TestDeviceLinksThatAreLeftOutAreNamed(t *testing.T) {
	t.Parallel()
	dir := hostProject(t)
	testenv.Sh(t, dir, "touch d1.o d2.o d3.o core.o libgpu.so.1 && ln -s libgpu.so.1 libgpu.so")
	const build = `nvcc -dlink a.o -o d1.o; gcc -shared a.o d1.o -o libgpu.so.1
		nvcc -dlink b.o -o d2.o; ld -r b.o d2.o -o core.o; gcc main.o core.o -L. -lgpu -o app
		nvcc -dlink spare.o -o d3.o`
	l, err := capture(t, dir, build)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the target", l.Target, "app")
	if len(l.Device) != 1 || !slices.Contains(l.Device[0].Args, "d2.o") {
		t.Errorf("the device link behind the partial link was not taken: %+v", l.Device)
	}
	namesBoth := noted(l, "shared libraries", "--target libgpu.so.1") && noted(l, "other device links", "--target d3.o")
	if len(l.Notes) != 2 || !namesBoth {
		t.Errorf("the notes are %q", l.Notes)
	}
}

func TestDeletedInputsNameTheFlagThatKeepsThem(t *testing.T) {
	t.Parallel()
	dir := hostProject(t)
	for input, flag := range map[string]string{
		"/tmp/rustcA1b2C3/symbols.o": "-C save-temps",
		"deps/app.x.rcgu.o":          "-C save-temps",
		"/tmp/go-link-123/go.o":      "-tmpdir",
	} {
		_, err := capture(t, dir, "gcc "+input+" -o app")
		refuses(t, err, "temporary", flag)
	}
}
