package toolchain_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

var linkers = []string{"bfd", "gold", "lld", "mold"}

// library finds one by its name.
func library(t *testing.T, p *toolchain.Phase, name string) survey.Library {
	t.Helper()
	d := p.Describe()
	at := slices.IndexFunc(d.Libraries, func(l survey.Library) bool { return l.Name == name })
	if at < 0 {
		t.Fatalf("%s is not among %v", name, libraryNames(p))
	}
	return d.Libraries[at]
}

// wrapper is a set-up that writes wrap/gcc, which runs gcc with these arguments.
func wrapper(arguments string) string {
	return `mkdir wrap && printf '#!/bin/sh\nexec gcc %s\n' '` + arguments + `' >wrap/gcc && chmod +x wrap/gcc`
}

// libb.a holds a table of 200 kB, so the output shows whether a trial has it.
func TestAnArchiveCountsWhateverNamesIt(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	forms := []struct{ name, setUp, command, addedBy string }{
		{"a script", "echo 'GROUP ( liba.a -lb )' >liball.a", "gcc main.o -L. -lall", "liball.a"},
		{
			"a script in a script",
			"echo 'INPUT(libb.a)' >inner.ld; echo 'INPUT(liba.a inner.ld)' >all.ld",
			"gcc main.o all.ld",
			"all.ld",
		},
		{
			"a script under --whole-archive",
			"echo 'INPUT(libb.a)' >all.ld",
			"gcc main.o liba.a -Wl,--whole-archive all.ld -Wl,--no-whole-archive",
			"all.ld",
		},
		{"a wrapper's -L", "mkdir far; mv libb.a far; " + wrapper(`"$@" -Lfar`), "wrap/gcc main.o liba.a -lb", ""},
		{
			"a wrapper's -L before ours",
			"mkdir far; mv libb.a far; cp libunused.a libb.a; " + wrapper(`-Lfar "$@"`),
			"wrap/gcc main.o liba.a -L. -lb",
			"",
		},
		{
			"a wrapper's -l",
			wrapper(`"$@" -L. -Wl,--whole-archive -lb -Wl,--no-whole-archive`),
			"wrap/gcc main.o liba.a",
			inventory.ByDriver,
		},
		{
			"a specs file",
			`printf '*lib:\n+ %s/libb.a\n' "$PWD" >my.specs`,
			"gcc -specs=my.specs main.o liba.a",
			inventory.ByDriver,
		},
	}
	for _, linker := range linkers {
		for _, f := range forms {
			t.Run(linker+"/"+f.name, func(t *testing.T) {
				t.Parallel()
				testenv.Need(t, "gcc", "ld."+linker)
				dir := hostProject(t)
				testenv.Sh(t, dir, f.setUp)
				host := surveyText(t, dir, f.command+" -o app -fuse-ld="+linker)[link.Host]
				equal(t, "loaded members", loaded(host), plainMembers)
				equal(t, "what adds libb.a", library(t, host, "libb.a").AddedBy, f.addedBy)
				trials := linkEach(t, host)
				if with, caller := trials["libb.a"].OutputBytes, trials["liba.a"].OutputBytes; with < caller+190_000 {
					t.Errorf("libb.a alone wrote %d bytes, and its caller alone %d", with, caller)
				}
			})
		}
	}
}

func TestTheDriversOwnArchivesAreLibraries(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.Need(t, "g++")
	testenv.Write(t, dir, map[string]string{"main.cc": "#include <iostream>\nint main() { std::cout << 1; }"})
	testenv.Sh(t, dir, "g++ -c main.cc")
	for _, linker := range linkers {
		t.Run(linker, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, "ld."+linker)
			host := surveyText(t, dir, "g++ -static main.o -o app -fuse-ld="+linker)[link.Host]
			trials := linkEach(t, host)
			for _, name := range []string{"libstdc++.a", "libc.a"} {
				lib := library(t, host, name)
				equal(t, name, []string{lib.Kind, lib.AddedBy}, []string{inventory.KindArchive, inventory.ByDriver})
				if own, caller := trials[name].OutputBytes, trials["main.o"].OutputBytes; own < 10*caller {
					t.Errorf("%s alone wrote %d bytes, and main.o alone %d", name, own, caller)
				}
			}
		})
	}
}

func TestArchivesForOtherMachinesArePassedOver(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc", "clang")
	for _, target := range []string{"i386-linux-gnu", "riscv64-linux-gnu"} {
		dir := hostProject(t)
		testenv.Sh(t, dir, "mkdir other && clang --target="+target+" -c b.c -o other/b.o")
		testenv.Sh(t, dir, "ar rcs other/libb.a other/b.o")
		host := surveyText(t, dir, "gcc main.o liba.a -Lother -L. -lb -o app")[link.Host]
		equal(t, target, strings.TrimPrefix(library(t, host, "libb.a").Path, dir), "/libb.a")
		linkEach(t, host)
	}
}

// sharedProject has a program that needs libfront.so, which needs libback.so, which needs a
// symbol of the program's. Nothing needs libidle.so.
func sharedProject(t *testing.T) string {
	t.Helper()
	testenv.Need(t, "gcc")
	sources := map[string]string{
		"main.c":  "int early(void), late(void); int main(void) { return early() + late(); }",
		"early.c": "int front(void); int early(void) { return front(); } int hook(void) { return 1; }",
		"late.c":  "int front(void); int late(void) { return front(); }",
		"front.c": "int back(void); int front(void) { return back(); }",
		"back.c":  "int hook(void); int back(void) { return hook(); }",
		"idle.c":  "int idle(void) { return 1; }",
	}
	dir := suite.Built(t, sources, `gcc -c -fPIC *.c; ar rcs libearly.a early.o; ar rcs liblate.a late.o
		gcc -shared back.o -o libback.so; gcc -shared idle.o -o libidle.so`)
	testenv.Sh(t, dir, "gcc -shared front.o -L. -lback -Wl,-rpath,$PWD -o libfront.so")
	return dir
}

// neededByTrial links one library alone, or none, and lists the project's shared libraries that
// the output records.
func neededByTrial(t *testing.T, p *toolchain.Phase, name string) string {
	t.Helper()
	dir := t.TempDir()
	export(t, p, name, dir)
	const script = `sh link.sh >/dev/null; readelf -d out/* | grep -oE 'lib(front|idle)\.so' | sort -u || true`
	return strings.TrimSpace(testenv.Sh(t, dir, script))
}

func TestASharedLibraryIsBilledToItself(t *testing.T) {
	t.Parallel()
	for _, linker := range linkers {
		t.Run(linker, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, "ld."+linker)
			const inputs = "-Wl,--as-needed,-rpath-link,. main.o libearly.a -L. -lfront libidle.so liblate.a"
			command := "gcc " + inputs + " -o app -fuse-ld=" + linker
			host := surveyText(t, sharedProject(t), command)[link.Host]
			front, idle := library(t, host, "libfront.so"), library(t, host, "libidle.so")
			equal(t, "kind", front.Kind, inventory.KindShared)
			equal(t, "which is unneeded", []bool{front.Unneeded, idle.Unneeded}, []bool{false, true})
			equal(t, "the C library", library(t, host, "libc.so.6").AddedBy, inventory.ByDriver)
			isBack := func(m survey.Member) bool { return m.Name == "libback.so" }
			readsBack := slices.ContainsFunc(front.Members, isBack)
			equal(t, "libback.so is read for libfront.so", readsBack, linker == "bfd")
			linkEach(t, host)
			for alone, want := range map[string]string{
				"libfront.so": "libfront.so",
				"liblate.a":   "",
				"libidle.so":  "",
				"none":        "",
			} {
				equal(t, "needed by the trial of "+alone, neededByTrial(t, host, alone), want)
			}
		})
	}
}

func TestANeededLibraryIsFoundWithoutTheOneWhoseRunPathLedToIt(t *testing.T) {
	t.Parallel()
	dir := sharedProject(t)
	testenv.Sh(t, dir, `mkdir far && mv libback.so far
		gcc -shared front.o -Lfar -lback -Wl,-rpath,$PWD/far -o libfront.so &&
		gcc -shared idle.o -Wl,--no-as-needed -Lfar -lback -o libidle.so`)
	const command = "gcc -Wl,--no-as-needed main.o libearly.a liblate.a libfront.so libidle.so -o app"
	linkEach(t, surveyText(t, dir, command)[link.Host])
}

func TestWhatCannotBeLeftOutIsInTheEmptyLinkToo(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	dir := sharedProject(t)
	testenv.Sh(t, dir, wrapper(`-Wl,--as-needed "$@" `+dir+`/libfront.so`))
	host := surveyText(t, dir, "wrap/gcc main.o libearly.a liblate.a -o app")[link.Host]
	equal(t, "kept", host.Describe().Kept, []string{"libfront.so"})
	linkEach(t, host)
	for _, alone := range []string{"liblate.a", "none"} {
		equal(t, "needed by the trial of "+alone, neededByTrial(t, host, alone), "libfront.so")
	}
}

func TestAFileThatOnlyTheLinkerShowedIsWatched(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	dir := hostProject(t)
	testenv.Sh(t, dir, "echo 'INPUT(liba.a libb.a)' >all.ld")
	l, err := capture(t, dir, "gcc main.o all.ld -o app")
	if err != nil {
		t.Fatal(err)
	}
	surveyed := surveyed(t, l)[link.Host].Observation
	changed := func() string {
		bench, err := toolchain.Open(t.Context(), l, toolchain.Options{Scratch: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimPrefix(bench.Changed(surveyed), dir)
	}
	equal(t, "before", changed(), "")
	testenv.Sh(t, dir, "ar rs libb.a unused.o")
	equal(t, "after", changed(), "/libb.a")
}
