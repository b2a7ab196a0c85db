package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const logBytes, looseObjects = 1e9, 50_000

// inputs tries a very long log, and a link of very many objects.
func (b *bench) inputs() error {
	dir, err := filepath.Abs(filepath.Join(work, "projects", "inputs"))
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return err
	}
	if err := b.step("objects", func() ([]string, error) { return b.manyObjects(dir) }); err != nil {
		return err
	}
	for name, stamp := range map[string]string{"plain": "", "stamped": "2026-03-01T10:00:00.1234567Z "} {
		if err := b.step(name, func() ([]string, error) { return b.longLog(dir, name, stamp) }); err != nil {
			return err
		}
	}
	return nil
}

func usage(name string, r *result) []string {
	return []string{fmt.Sprintf("%s | %.0fs | %.1fs | %d MB", name, r.wall.Seconds(), r.ownCPU.Seconds(), r.memory/1000)}
}

// manyObjects stamps the objects from one, by replacing a name of fixed length.
func (b *bench) manyObjects(dir string) ([]string, error) {
	compile := exec.CommandContext(b.ctx, "sh", "-c", `echo 'int f00000(void) { return 1; }' | gcc -c -xc - -o one.o && echo 'int main(void) { return 0; }' | gcc -c -xc - -o main.o`)
	compile.Dir = dir
	if err := compile.Run(); err != nil {
		return nil, err
	}
	object, err := os.ReadFile(filepath.Join(dir, "one.o"))
	words := []string{"gcc", "-fuse-ld=lld", "-o", "app", "main.o"}
	for i := 0; i < looseObjects && err == nil; i++ {
		name := fmt.Sprintf("f%05d", i)
		words = append(words, name+".o")
		err = os.WriteFile(filepath.Join(dir, name+".o"), []byte(strings.ReplaceAll(string(object), "f00000", name)), 0o644)
	}
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "link.txt"), []byte(strings.Join(words, " ")), 0o644)); err != nil {
		return nil, err
	}
	r, err := b.afresh("objects", "-C", dir, filepath.Join(dir, "link.txt"))
	if err != nil {
		return nil, err
	}
	return usage("a run on 50,000 loose objects", r), nil
}

// longLog is as CMake's Makefiles write it: compiles with warnings, an archive for every 50, and a link for every 500.
func (b *bench) longLog(dir, name, stamp string) ([]string, error) {
	path := filepath.Join(dir, "build.log")
	defer os.Remove(path)
	file, err := os.Create(path)
	if err != nil {
		return nil, err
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
		return nil, err
	}
	r, err := b.drive("capture", path, "--target", "app")
	if err != nil {
		return nil, err
	}
	return usage("capture of a "+name+" log of 1 GB", r), nil
}

// ownCPU is the time of a living process's own threads, without its children's.
func ownCPU(pid int) (time.Duration, bool) {
	const tick, userField = 10 * time.Millisecond, 11
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, rest, _ := strings.Cut(string(stat), ") ")
	fields := strings.Fields(rest)
	if err != nil || len(fields) <= userField+1 {
		return 0, false
	}
	var user, system time.Duration
	_, err = fmt.Sscan(fields[userField]+" "+fields[userField+1], &user, &system)
	return (user + system) * tick, err == nil
}
