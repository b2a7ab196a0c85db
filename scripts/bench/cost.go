package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// clangRun runs on the Clang link under GNU ld.
func (b *bench) clangRun() (run, error) {
	dir := projectDir("clang")
	if out, err := exec.CommandContext(b.ctx, "scripts/clang-link", dir).CombinedOutput(); err != nil {
		return run{}, fmt.Errorf("%w: %s", err, out)
	}
	return b.afresh("clang", "-C", dir, filepath.Join(dir, "bfd.txt"), "--jobs=1")
}

// scaleRun runs on the Clang link, or on a generated one of some number of archives.
func (b *bench) scaleRun(step string) (run, error) {
	archives, err := strconv.Atoi(step)
	if err != nil {
		return b.clangRun()
	}
	name := map[int]string{400: "many-400", 4000: "many"}[archives]
	p, err := b.project(name, fixtures.Spec{Scenario: "many", Archives: archives, Seed: 1})
	if err != nil {
		return run{}, err
	}
	return b.afresh(name, p.Build, "--jobs=1")
}

// scale runs with one worker, so that all time outside the linkers is the program's own.
func (b *bench) scale() error {
	return eachStep(b, []string{"clang", "400", "4000"}, func(step string) error {
		r, err := b.scaleRun(step)
		if err != nil {
			return err
		}
		name := map[string]string{"clang": "Clang", "400": "generated", "4000": "generated"}[step]
		wall := r.wall.Seconds()
		own := wall - r.Phases[0].Spent.Seconds
		b.addRow("%s | %d | %.0fs | %.1fs (%.0f%%) | %d MB",
			name, len(r.Phases[0].Libraries), wall, own, 100*own/wall, r.peakKiB/1000)
		return nil
	})
}

const logBytes, looseObjects = 1e9, 50_000

// inputs tries a very long log, and a link of very many objects.
func (b *bench) inputs() error {
	dir, err := filepath.Abs(projectDir("inputs"))
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return err
	}
	stamps := map[string]string{"plain": "", "stamped": "2026-03-01T10:00:00.1234567Z "}
	return eachStep(b, []string{"objects", "plain", "stamped"}, func(name string) error {
		if stamp, isLog := stamps[name]; isLog {
			return b.longLog(dir, name, stamp)
		}
		return b.manyObjects(dir)
	})
}

func (b *bench) usageRow(name string, used usage) {
	b.addRow("%s | %.0fs | %.1fs | %d MB", name, used.wall.Seconds(), used.cpu.Seconds(), used.peakKiB/1000)
}

// manyObjects copies the objects from one, by replacing a name of fixed length.
func (b *bench) manyObjects(dir string) error {
	compile := exec.CommandContext(b.ctx, "sh", "-c", `echo 'int f00000(void) { return 1; }' | gcc -c -xc - -o one.o`+
		` && echo 'int main(void) { return 0; }' | gcc -c -xc - -o main.o`)
	compile.Dir = dir
	if err := compile.Run(); err != nil {
		return err
	}
	object, err := os.ReadFile(filepath.Join(dir, "one.o"))
	words := []string{"gcc", "-fuse-ld=lld", "-o", "app", "main.o"}
	for i := 0; i < looseObjects && err == nil; i++ {
		name := fmt.Sprintf("f%05d", i)
		words = append(words, name+".o")
		renamed := bytes.ReplaceAll(object, []byte("f00000"), []byte(name))
		err = os.WriteFile(filepath.Join(dir, name+".o"), renamed, 0o644)
	}
	command := filepath.Join(dir, "link.txt")
	if err := errors.Join(err, os.WriteFile(command, []byte(strings.Join(words, " ")), 0o644)); err != nil {
		return err
	}
	r, err := b.afresh("objects", "-C", dir, command)
	b.usageRow("a run on 50,000 loose objects", r.usage)
	return err
}

// longLog is as CMake's Makefiles write it: compiles with warnings, an archive for every 50, and a link for every 500.
func (b *bench) longLog(dir, name, stamp string) error {
	path := filepath.Join(dir, "build.log")
	defer os.Remove(path)
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out, written := bufio.NewWriter(file), 0
	say := func(format string, args ...any) {
		n, _ := fmt.Fprintf(out, stamp+format+"\n", args...) // Flush reports any error
		written += n
	}
	flags := strings.Repeat("-I/src/third_party/some_library/include -DUSE_SOME_FEATURE=1 ", 12)
	say("make[1]: Entering directory '%s'", dir)
	for i := 0; written < logBytes; i++ {
		say("[ 12%%] Building CXX object CMakeFiles/part.dir/file%d.cc.o", i)
		say("cd %s && /usr/bin/c++ %s-O2 -o CMakeFiles/part.dir/file%d.cc.o -c /src/file%d.cc", dir, flags, i, i)
		say("/src/file%d.cc:12:7: warning: unused variable 'count' [-Wunused-variable]", i)
		say("   12 |   int count = f(a.offset);")
		say("      |       ^~~~~")
		if i%50 == 0 {
			say("/usr/bin/ar qc libpart%d.a%s", i, strings.Repeat(" CMakeFiles/part.dir/file.cc.o", 50))
		}
		if i%500 == 0 {
			say("/usr/bin/c++ -O2 test.o -o test%d%s", i, strings.Repeat(" libpart0.a", 100))
		}
	}
	say("gcc main.o -o app")
	if err := errors.Join(out.Flush(), file.Close()); err != nil {
		return err
	}
	_, used, err := drive[link.Link](b, "capture", path, "--target", "app")
	b.usageRow("capture of a "+name+" log of 1 GB", used)
	return err
}
