package proc

import (
	"os/exec"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"
)

func TestWaitingForACoreIsToldFromSleeping(t *testing.T) {
	if testing.Short() {
		t.Skip("it keeps every core busy for seconds")
	}
	var cores unix.CPUSet
	if err := unix.SchedGetaffinity(0, &cores); err != nil {
		t.Fatal(err)
	}
	// With four loops on each core, the job has a fifth of one.
	for range 4 * cores.Count() {
		loop := exec.CommandContext(t.Context(), "sh", "-c", "while :; do :; done")
		if err := loop.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = loop.Wait() }) // it is killed when the test ends
	}
	const turns = 150000
	working, err := Run(t.Context(), script(t.TempDir(), "for ((i = 0; i < "+strconv.Itoa(turns)+"; i++)); do :; done"))
	if err != nil || working.WaitedSeconds < working.Seconds/4 || working.WaitedSeconds > working.Seconds {
		t.Errorf("a job that wanted a core: %+v (%v)", working, err)
	}
	sleeping, err := Run(t.Context(), script(t.TempDir(), "sleep 2"))
	if err != nil || sleeping.WaitedSeconds > sleeping.Seconds/4 {
		t.Errorf("a job that slept: %+v (%v)", sleeping, err)
	}
}
