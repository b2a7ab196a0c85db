package toolchain

import (
	"math"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A demand is what one phase's links need of a machine.
type demand struct {
	// surveyed is the real link's time. peak and cores are the most that any link has used.
	surveyed float64
	peak     int64
	cores    float64
	// parallel is nil unless the build's own link uses more threads than the trials do.
	parallel *survey.Parallel
}

func newDemand(o *survey.Observation, parallel *survey.Parallel) *demand {
	cores := o.CPUSeconds / o.QuietSeconds()
	return &demand{surveyed: o.Seconds + o.Uncounted, peak: o.PeakBytes, cores: cores, parallel: parallel}
}

func (d *demand) note(m bisect.Measurement) { d.peak = max(d.peak, m.PeakBytes) }

// ofTrial takes a request with no prediction to be as large as the real link.
func (d *demand) ofTrial(r bisect.Request) proc.Task {
	// A small link needs more than its part of the real one's memory.
	const memoryFloor, memorySlope, memoryMargin = 0.15, 2, 1.3
	// A link that only now and then uses a further core can do without it.
	const spareCore = 0.25
	if r.Purpose == bisect.Wall || r.Purpose == bisect.Variant {
		task := d.ofRealLink()
		task.Lane = r.Lane
		return task
	}
	if r.Expect == 0 {
		r.Expect, r.Size = d.surveyed, 1
	}
	return proc.Task{
		Lane: r.Lane, Alone: r.Alone, Seconds: r.Expect, Cores: int(math.Ceil(d.cores - spareCore)),
		Memory: int64(float64(d.peak) * min(memoryMargin, memoryFloor+memorySlope*r.Size)),
	}
}

// ofRealLink is for a link that runs with nothing beside it.
func (d *demand) ofRealLink() proc.Task {
	task := proc.Task{Alone: true, Seconds: d.surveyed, Cores: int(math.Ceil(d.cores)), Memory: d.peak}
	if d.parallel != nil {
		// Partitions hold a second copy of the code.
		task.Cores = max(task.Cores, d.parallel.Threads)
		task.Memory *= 2
	}
	return task
}

// A link of the phase that takes hungTimes as long as the survey, and hungAfter more, has hung.
const hungTimes, hungAfter = 20, 10 * time.Minute

// limited gives a job a timeout if the user has given none, so that an unattended run cannot hang.
func limited(job proc.Job, expected float64) proc.Job {
	if job.Timeout == 0 {
		job.Timeout = hungAfter + time.Duration(hungTimes*expected*float64(time.Second))
	}
	return job
}
