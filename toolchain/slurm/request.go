package slurm

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	// A lane gets timeMargin times its predicted time, since a culprit is what no prediction
	// has seen, and startMinutes more.
	timeMargin, startMinutes = 3, 5
	// unknownSeconds stands in for a prediction once the partition's default has been too short.
	unknownSeconds = 2400
	// A lane gets memoryMargin times its predicted memory, and workerMiB for our own processes.
	memoryMargin, workerMiB = 1.25, 256
)

// A request is what an array asks of Slurm.
type request struct {
	Settings
	node string
	// timeFactor multiplies the time, and allMemory asks for all of a node's memory.
	timeFactor float64
	allMemory  bool
	// cores is what each job gets.
	cores int
}

// raise asks for more of what the last array ran out of.
func (r *request) raise(end ending) {
	if slices.Contains(end.states, timedOut) {
		r.timeFactor *= timeMargin
	}
	r.allMemory = r.allMemory || slices.Contains(end.states, outOfMemory)
}

func (r request) userSetsMemory() bool {
	return slices.ContainsFunc(r.Options, func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		return name == "--mem" || strings.HasPrefix(name, "--mem-per-")
	})
}

// limitsMemory reports whether the entries get less memory than they could.
func (r request) limitsMemory(entries []entry) bool {
	return !r.userSetsMemory() && r.mebibytes(entries) > 0
}

// mebibytes is 0, which to Slurm is all of a node's memory, where the need is not known.
func (r request) mebibytes(entries []entry) int64 {
	var peak int64
	for _, e := range entries {
		if e.memory == 0 || r.allMemory {
			return 0
		}
		peak = max(peak, e.memory)
	}
	return int64(memoryMargin*float64(peak))>>20 + workerMiB
}

// minutes is 0 where the time is left to the partition's default.
func (r request) minutes(lanes [][]entry) int {
	var longest float64
	for _, lane := range lanes {
		var seconds, hung float64
		for _, e := range lane {
			allowed := timeMargin * r.timeFactor * e.seconds
			if e.seconds == 0 {
				if e.Job.Timeout == 0 && r.timeFactor == 1 {
					return 0
				}
				allowed = math.Max(e.Job.Timeout.Seconds(), timeMargin*unknownSeconds*(r.timeFactor-1))
			}
			seconds += allowed
			hung = max(hung, e.Job.Timeout.Seconds())
		}
		// Out of time twice, a link may be hanging. Its own timeout must then come before Slurm's.
		if r.timeFactor > timeMargin {
			seconds += hung
		}
		longest = math.Max(longest, seconds)
	}
	return int(math.Ceil(longest/time.Minute.Seconds()) + startMinutes*r.timeFactor)
}

// options lists sbatch's options. Of two that clash the later wins, so the user's follow the
// requests, and precede those without which the jobs could not be found again.
func (r request) options(b *batch) []string {
	var options []string
	if minutes := r.minutes(b.Lanes); minutes > 0 {
		options = append(options, fmt.Sprint("--time=", minutes))
	}
	if !r.userSetsMemory() {
		options = append(options, fmt.Sprint("--mem=", r.mebibytes(b.entries())))
	}
	if r.cores > 1 {
		options = append(options, fmt.Sprint("--cpus-per-task=", r.cores))
	}
	options = append(options, r.Options...)
	for _, option := range []string{"--partition=" + r.Partition, "--account=" + r.Account, "--nodelist=" + r.node} {
		if !strings.HasSuffix(option, "=") {
			options = append(options, option)
		}
	}
	return append(options, "--nodes=1", "--ntasks=1", "--no-requeue", "--job-name="+b.name(),
		fmt.Sprint("--array=0-", len(b.Lanes)-1), "--chdir="+b.dir, "--output=%a"+logSuffix)
}
