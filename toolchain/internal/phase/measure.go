package phase

import (
	"regexp"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/proc"
)

var overflow = regexp.MustCompile(`relocation truncated to fit|relocation overflow|relocation R_\w+ (?:against .* )?out of range|failed to convert GOTPCREL|PC-relative offset overflow`)

// Measure turns a finished job into a measurement.
func Measure(r proc.Result) bisect.Measurement {
	m := bisect.Measurement{
		Seconds: r.Seconds, WaitedSeconds: r.WaitedSeconds, CPUSeconds: r.CPUSeconds, PeakBytes: r.PeakBytes,
		Host: r.Host, Job: r.Job, Crowded: r.Crowded, AtOnce: r.AtOnce,
	}
	switch {
	case r.OK():
		return m
	case r.TimedOut:
		m.Failure = bisect.TimedOut
	case overflow.MatchString(r.Words):
		m.Failure = bisect.Overflow
	case r.Starved():
		m.Failure = bisect.OutOfMemory
	default:
		m.Failure = bisect.Failed
	}
	m.Words = fault.Excerpt(link.RedactOutput(r.Words))
	return m
}

// DiskFull reports whether a tool's words say that it could not write.
func DiskFull(words string) bool {
	return strings.Contains(words, "No space left on device") || strings.Contains(words, "Disk quota exceeded")
}
