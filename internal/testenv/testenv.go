// Package testenv gives end-to-end tests the machine's real tools: it says which tests can run, runs commands for
// them, and builds what several of them share only once.
package testenv

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// shortTools are the only tools that a test may need under -short.
var shortTools = []string{"gcc", "ld.bfd"}

// Slow skips a test under -short.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("this test is too slow for -short")
	}
}

// Lacking ends a test for want of something. In CI it fails, so that no test is left out unseen.
func Lacking(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" && !testing.Short() {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// Has reports whether tests may use a tool. Under -short the answer is the same on every machine that has GCC.
func Has(tool string) bool {
	_, err := exec.LookPath(tool)
	return err == nil && (!testing.Short() || slices.Contains(shortTools, tool))
}

// Need ends a test that cannot use each of the tools, as Lacking does.
func Need(t testing.TB, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if !Has(tool) {
			Lacking(t, tool)
		}
	}
}

// Run runs a command that must succeed, and returns its standard output.
func Run(t testing.TB, dir string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", args, err, out, &stderr)
	}
	return out
}

// Sh is Run for a Bash script, which ends at the first command that fails.
func Sh(t testing.TB, dir, script string) string {
	t.Helper()
	return string(Run(t, dir, "bash", "-ec", script))
}

// Write makes each file, executable, with the folders above it.
func Write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err := errors.Join(err, os.WriteFile(path, []byte(text), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
}

// Copy returns a new folder with the files of each of the given ones.
func Copy(t testing.TB, folders ...string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for _, folder := range folders {
		// A file that this process writes stays open in a child that is just starting, and cannot be run until then.
		Run(t, ".", "cp", "-R", folder+"/.", dir)
	}
	return dir
}

// Snapshot lists every file of a folder with its checksum and time.
func Snapshot(t testing.TB, dir string) string {
	t.Helper()
	return Sh(t, dir, `find . -type f -printf '%p %T@\n' -exec cksum {} + | sort`)
}

// CUDALib is the folder of nvcc's libcudart_static.a.
func CUDALib(t testing.TB) string {
	t.Helper()
	return Sh(t, ".", `nvcc --dryrun x.o 2>&1 | grep '^#$ LIBRARIES=' |
		grep -o '"-L[^"]*"' | tail -n 1 | sed 's/-L//' | tr -d '"\n'`)
}
