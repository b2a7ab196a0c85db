package toolchain

import (
	"os"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

var overflow = regexp.MustCompile(`relocation truncated to fit|relocation overflow|` +
	`relocation R_\w+ (?:against .* )?out of range|failed to convert GOTPCREL|PC-relative offset overflow`)

// measurementOf turns a finished job into a measurement.
func measurementOf(r proc.Result) bisect.Measurement {
	m := bisect.Measurement{
		Seconds: r.Seconds, WaitedSeconds: r.WaitedSeconds, CPUSeconds: r.CPUSeconds, PeakBytes: r.PeakBytes,
		Host: r.Host, Job: r.Job, Crowded: r.Crowded, AtOnce: r.AtOnce,
	}
	switch {
	case r.OK():
		return m
	case r.OutOfTime:
		m.Failure = bisect.OutOfTime
		return m
	case r.TimedOut:
		m.Failure = bisect.TimedOut
	case overflow.MatchString(r.Output):
		m.Failure = bisect.Overflow
	case r.Starved():
		m.Failure = bisect.OutOfMemory
	default:
		m.Failure = bisect.Failed
	}
	m.Output = fault.Excerpt(link.RedactOutput(r.Output))
	return m
}

// saysDiskFull reports whether a tool's output says that it could not write.
func saysDiskFull(output string) bool {
	return strings.Contains(output, "No space left on device") || strings.Contains(output, "Disk quota exceeded")
}

// unchanged gives an error once an input has been written.
func (w *Workbench) unchanged() error {
	if path := w.inventory.Changed(); path != "" {
		const remedy = "Let the build finish, then run again: " +
			"a run on other inputs starts afresh, and this one is kept."
		return fault.Input("", path+" changed while it was being measured", remedy)
	}
	return nil
}

// measure gives an error for a result that says nothing of the link itself.
func (w *Workbench) measure(r proc.Result, staged stage.Staged) (bisect.Measurement, error) {
	m := measurementOf(r)
	if began := time.Now(); m.Failure != "" || began.UnixNano() > w.nextCheck.Load() {
		if err := w.unchanged(); err != nil {
			return m, err
		}
		// Among thousands of files this check takes longer than a trial, so it is made less often.
		const manyFiles, pauseFactor = 2000, 50
		if w.inventory.Files() > manyFiles {
			w.nextCheck.Store(time.Now().Add(pauseFactor * time.Since(began)).UnixNano())
		}
	}
	if m.Failure != "" {
		// A linker that maps its output dies of a bus error instead of saying so.
		if saysDiskFull(r.Output) || isFull(w.options.Scratch) {
			const remedy = "Free some space or choose another folder with --scratch, " +
				"then run the same command to resume."
			return m, fault.Tool("the disk that holds "+w.options.Scratch+" is full", m.Output, remedy)
		}
		if denied := deniedWrite(r, staged.Commands); denied != nil {
			m.Output = denied.Error()
		}
		return m, nil
	}
	for _, output := range staged.Outputs {
		if info, err := os.Stat(output); err == nil {
			m.OutputBytes += info.Size()
		}
	}
	return m, nil
}

func isFull(dir string) bool {
	const minFree = 64 << 10
	var disk unix.Statfs_t
	return unix.Statfs(dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < minFree
}
