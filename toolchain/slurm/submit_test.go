package slurm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/internal/testenv"
)

// mock puts scripts for Slurm's commands on PATH. Each notes its arguments in a file beside it.
func mock(t *testing.T, scripts map[string]string) (said func(command string) string) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	for name, script := range scripts {
		testenv.Write(t, dir, map[string]string{name: "#!/bin/sh\necho \"$@\" >\"$0.said\"\n" + script})
	}
	testenv.Sh(t, dir, "chmod +x *")
	return func(command string) string {
		said, _ := os.ReadFile(filepath.Join(dir, command+".said"))
		return string(said)
	}
}

func TestAnArrayShrinksUntilTheClusterTakesIt(t *testing.T) {
	said := mock(t, map[string]string{"squeue": "", "scancel": "", "sbatch": `case "$*" in
		*--array=0-[2-9]*) echo "sbatch: error: QOSMaxSubmitJobPerUserLimit"; exit 1 ;;
		*--cpus-per-task=[7-9]*) echo "sbatch: error: CPU count per node can not be satisfied"; exit 1 ;;
		esac`})
	var told string
	c, err := Open(t.TempDir(), Settings{Notify: func(message string) { told = message }})
	if err != nil {
		t.Fatal(err)
	}
	var entries []entry
	for task := range 16 {
		entries = append(entries, entry{Task: task, Lane: task % 8, cores: 8})
	}
	b, err := c.submit(t.Context(), entries, request{Settings: c.settings})
	if err != nil || len(b.Lanes) != 2 || len(b.entries()) != 16 || c.Lanes() != 2 {
		t.Fatalf("the batch is %+v, with %v", b, err)
	}
	if !strings.Contains(said("sbatch"), "--cpus-per-task=6 ") || !strings.Contains(told, "uses 8 cores") {
		t.Errorf("it asks for %s, and tells %q", said("sbatch"), told)
	}
}

func TestAHeldJobIsCancelled(t *testing.T) {
	said := mock(t, map[string]string{"squeue": "echo '7_0|RESV_DEL_HOLD|ReservationDeleted'", "scancel": ""})
	w := watcher{batch: &batch{dir: t.TempDir()}, notify: func(string) {}, began: time.Now()}
	if err := w.poll(t.Context()); err != nil || said("scancel") != "7_0\n" {
		t.Errorf("it cancels %q, with %v", said("scancel"), err)
	}
}
