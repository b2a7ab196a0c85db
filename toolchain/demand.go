package toolchain

import (
	"cmp"
	"math"
	"sync"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/linkbisect/linkbisect/internal/lists"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A demand is what one phase's links need of a machine.
type demand struct {
	// surveyed is the real link's time, and cores how many it kept busy.
	surveyed, cores float64
	// parallel is nil unless the build's own link uses more threads than the trials do.
	parallel *survey.Parallel

	sync.Mutex
	// peak is the most memory that any link has used.
	peak int64
	// alone and crowded hold the times of the links of all libraries, by whether others ran beside them.
	alone, crowded []float64
}

func newDemand(o *survey.Observation, parallel *survey.Parallel) *demand {
	d := &demand{surveyed: o.Seconds + o.Uncounted, cores: o.CPUSeconds / o.QuietSeconds(), parallel: parallel}
	d.note(o.Measurement, true)
	return d
}

// foreseenDemand is a guess from the inputs' size and the command's threads.
func (p *Phase) foreseenDemand() *demand {
	const timesInputs, minPeak, maxCores = 2, 256 << 20, 8
	inputs := lists.Sum(p.description.Libraries[:p.description.Used()], func(l survey.Library) int64 { return l.Bytes })
	cores := min(p.workbench.threads(p.stage.Commands), maxCores)
	return &demand{surveyed: p.Observation.Seconds, cores: float64(cores), peak: max(timesInputs*inputs, minPeak)}
}

func (d *demand) note(m bisect.Measurement, isOfAll bool) {
	// A link that had others beside it only for a moment counts as alone.
	const crowdedFrom = 1.5
	d.Lock()
	defer d.Unlock()
	d.peak = max(d.peak, m.PeakBytes)
	switch {
	case !isOfAll || m.Failure != "":
	case m.AtOnce < crowdedFrom:
		d.alone = append(d.alone, m.QuietSeconds())
	default:
		d.crowded = append(d.crowded, m.QuietSeconds())
	}
}

// mayShare reports whether links that are compared may run side by side: they are long enough for that to shorten the
// wait, and have not proved much slower so.
func (p *Phase) mayShare() bool {
	const minSeconds, maxSlowdown = 2, 1.15
	d := p.demand
	if d.surveyed < minSeconds || d.parallel != nil || p.Workers() < 2 {
		return false
	}
	d.Lock()
	defer d.Unlock()
	if len(d.alone) == 0 {
		return false
	}
	return d.crowded == nil || stat.GeometricMean(d.crowded, nil) < maxSlowdown*stat.GeometricMean(d.alone, nil)
}

// wholeCores allows that a link which only now and then uses a further core can do without it.
func (d *demand) wholeCores() int {
	const spareCore = 0.25
	return max(int(math.Ceil(d.cores-spareCore)), 1)
}

// ofTrial takes a request with no prediction to be as large as the real link.
func (d *demand) ofTrial(r bisect.Request) proc.Task {
	// A small link needs more than its part of the real one's memory.
	const memoryFloor, memorySlope, memoryMargin = 0.15, 2, 1.3
	if r.Purpose == bisect.Wall || r.Purpose == bisect.Variant {
		task := d.ofRealLink(r.Alone || r.Purpose == bisect.Wall)
		task.Lane = r.Lane
		return task
	}
	if r.Expect == 0 {
		r.Expect, r.Size = d.surveyed, 1
	}
	d.Lock()
	defer d.Unlock()
	return proc.Task{
		Lane: r.Lane, Alone: r.Alone, Seconds: r.Expect, Cores: d.wholeCores(),
		Memory: int64(float64(d.peak) * min(memoryMargin, memoryFloor+memorySlope*r.Size)),
	}
}

// ofRealLink is for that, or a variant of it. Beside others, its cores are left to its command's threads.
func (d *demand) ofRealLink(isAlone bool) proc.Task {
	d.Lock()
	defer d.Unlock()
	task := proc.Task{Alone: isAlone, Seconds: d.surveyed, Memory: d.peak}
	if isAlone {
		task.Cores = int(math.Ceil(d.cores))
	}
	if d.parallel != nil {
		// Partitions hold a second copy of the code.
		task.Cores = max(task.Cores, d.parallel.Threads)
		task.Memory *= 2
	}
	return task
}

// HungAfter is when a link that should take so many seconds is taken to hang.
func HungAfter(expected float64) time.Duration {
	const times, more = 20, 10 * time.Minute
	return more + time.Duration(times*expected*float64(time.Second))
}

// limited gives a job a timeout if the user has given none, so that an unattended run cannot hang.
func limited(job proc.Job, expected float64) proc.Job {
	job.Timeout = cmp.Or(job.Timeout, HungAfter(expected))
	return job
}
