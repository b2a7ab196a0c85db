package proc

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/toolchain/link"
)

func script(dir, text string) Job {
	return Job{Commands: []link.Command{{Args: []string{"bash", "-c", text}, Dir: dir}}}
}

func TestAChildThatOutlivesItsParentIsCounted(t *testing.T) {
	// Like mold, the command returns while its child still holds 100 MB.
	job := script(t.TempDir(), "(sleep 0.1; dd if=/dev/zero of=/dev/null bs=100M count=1) 2>/dev/null &")
	r, err := Run(t.Context(), job)
	if err != nil || !r.OK() || r.PeakBytes < 100<<20 || r.CPUSeconds <= 0 {
		t.Errorf("got %+v, %v; want the child's memory and time", r, err)
	}
}

func TestOurOwnMemoryIsNotTheCommands(t *testing.T) {
	if testing.Short() {
		t.Skip("it fills 400 MB")
	}
	ballast := strings.Repeat("x", 400<<20)
	r, err := Run(t.Context(), script(t.TempDir(), "true"))
	if err != nil || r.PeakBytes > int64(len(ballast))/4 {
		t.Errorf("an empty command peaked at %d bytes (%v)", r.PeakBytes, err)
	}
}

func TestAFloodOfOutputKeepsBothEnds(t *testing.T) {
	r, err := Run(t.Context(), script(t.TempDir(), "echo first; yes | head -c 50000000; echo last; exit 4"))
	keepsEnds := strings.HasPrefix(r.Output, "first") && strings.HasSuffix(r.Output, "last\n")
	if err != nil || r.Exit != 4 || len(r.Output) > 4*keptBytes || !keepsEnds {
		t.Errorf("got exit %d and %d bytes (%v)", r.Exit, len(r.Output), err)
	}
}

func TestNoProcessOutlivesATimeoutOrACancel(t *testing.T) {
	for _, timeout := range []time.Duration{0, time.Second} {
		dir := t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		job := script(dir, "setsid sleep 600 & echo $! >pid.new; mv pid.new pid; wait")
		job.Timeout = timeout
		if timeout == 0 {
			go func() {
				for _, err := os.Stat(dir + "/pid"); err != nil && ctx.Err() == nil; _, err = os.Stat(dir + "/pid") {
					time.Sleep(time.Millisecond)
				}
				cancel()
			}()
		}
		r, err := Run(ctx, job)
		cancel()
		if r.TimedOut != (timeout > 0) || errors.Is(err, context.Canceled) != (timeout == 0) {
			t.Errorf("timeout %v: got %+v, %v", timeout, r, err)
		}
		pid, err := os.ReadFile(dir + "/pid")
		if _, gone := os.Stat("/proc/" + strings.TrimSpace(string(pid))); err != nil || gone == nil {
			t.Errorf("timeout %v: process %s is still there (%v)", timeout, pid, err)
		}
	}
}
