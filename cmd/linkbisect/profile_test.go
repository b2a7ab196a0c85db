package main

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
)

// BenchmarkARunOnClang runs in this process, so that -cpuprofile shows the program's own time.
func BenchmarkARunOnClang(b *testing.B) {
	dir := b.TempDir()
	testenv.Run(b, ".", "../../scripts/clang-link", dir)
	for b.Loop() {
		args := []string{"run", "--quiet", "--jobs=1", "--out", b.TempDir(), "-C", dir, filepath.Join(dir, "bfd.txt")}
		status := execute(args, io.Discard)
		if status != exitDone {
			b.Fatalf("exit status %d", status)
		}
	}
}
