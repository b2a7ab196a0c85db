package toolchain

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A Pool runs tasks on this machine, as many at once as its free cores and memory allow.
type Pool struct {
	// Jobs, if positive, replaces the count of free cores.
	Jobs int
	// slots is nil where each batch has the machine to itself.
	slots *slots
}

// NewPool returns one whose batches may overlap. Their tasks begin in the order in which they came.
func NewPool(jobs int) Pool { return Pool{Jobs: jobs, slots: &slots{}} }

// Lanes implements proc.Executor.
func (Pool) Lanes() int { return 0 }

// Workers is how many links of so many cores each can run at once. It is 0 if batches must not overlap: the pool does
// not allow for it, or one link needs the whole machine, and must not share that with the planner.
func (p Pool) Workers(cores int) int {
	switch {
	case p.slots == nil || (p.Jobs < 2 && cores > 1 && cores >= runtime.GOMAXPROCS(0)):
		return 0
	case p.Jobs > 0:
		return p.Jobs
	}
	return max(p.slots.capacity(p.Jobs)/max(cores, 1), 1)
}

// Run runs the tasks in order of starting.
func (p Pool) Run(ctx context.Context, tasks []proc.Task, done func(task int, r proc.Result) error) error {
	if p.slots == nil {
		p.slots = &slots{}
	}
	turns := p.slots.enqueue(len(tasks), p.Jobs)
	group, ctx := errgroup.WithContext(ctx)
	var reporting sync.Mutex
	for i, task := range tasks {
		group.Go(func() error {
			defer turns[i].leave()
			r, err := p.run(ctx, task, turns[i])
			if err != nil {
				return err
			}
			reporting.Lock()
			defer reporting.Unlock()
			return done(i, r)
		})
	}
	return group.Wait()
}

// run stages a task and starts its supervisor while the one before it runs, and lets the next begin as soon as it has
// ended. But one that needs the whole machine has it from before its staging until its turn is left.
func (p Pool) run(ctx context.Context, task proc.Task, turn *turn) (r proc.Result, err error) {
	if err := turn.awaitStaging(ctx); err != nil {
		return r, err
	}
	isExclusive := task.Alone || (p.Jobs < 2 && task.Cores >= runtime.GOMAXPROCS(0))
	if isExclusive {
		if err := turn.begin(ctx, need{exclusive: true}); err != nil {
			return r, err
		}
	}
	job, err := task.Stage()
	if err != nil {
		return r, err
	}
	var joined moment
	r, err = proc.RunWhen(ctx, job, func() (err error) {
		if !isExclusive {
			err = turn.begin(ctx, need{cores: p.coresFor(task, job), memory: task.Memory})
		}
		if err == nil {
			joined = p.slots.running.change(+1)
		}
		if err == nil && task.Began != nil {
			task.Began()
		}
		return err
	})
	if joined.at.IsZero() {
		return r, err
	}
	left := p.slots.running.change(-1)
	if !isExclusive {
		turn.end()
	}
	r.AtOnce = 1 + (left.together-joined.together)/left.at.Sub(joined.at).Seconds()
	r.Crowded = r.AtOnce > 1
	if r.Stopped && task.Stopped != nil {
		task.Stopped(r)
	}
	return r, err
}

func (p Pool) coresFor(task proc.Task, job proc.Job) int {
	// A linker that starts a thread for each core seldom keeps more than this many busy.
	const maxThreads = 8
	switch {
	case task.Cores == 0 && p.Jobs <= runtime.NumCPU():
		return min(job.Threads, maxThreads)
	case p.Jobs > 0:
		return 1
	}
	return task.Cores
}

// A concurrency counts the jobs that run, over time.
type concurrency struct {
	sync.Mutex
	jobs int
	last moment
}

// A moment holds the integral, up to its time, of the number of running jobs beyond the first.
type moment struct {
	at       time.Time
	together float64
}

func (c *concurrency) change(by int) moment {
	c.Lock()
	defer c.Unlock()
	now := time.Now()
	c.last = moment{now, c.last.together + float64(max(c.jobs-1, 0))*now.Sub(c.last.at).Seconds()}
	c.jobs += by
	return c.last
}
