package toolchain

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A Pool runs tasks on this machine, as many at once as its free cores and memory allow.
type Pool struct {
	// Jobs, if positive, replaces the count of free cores.
	Jobs int
}

// Lanes implements proc.Executor.
func (Pool) Lanes() int { return 0 }

// Run runs the tasks in order of starting.
func (p Pool) Run(ctx context.Context, tasks []proc.Task, done func(task int, r proc.Result) error) error {
	cores, memory := p.Jobs, max(proc.FreeMemory()*4/5, 1)
	if cores <= 0 && len(tasks) > 1 {
		cores = proc.FreeCores()
	}
	cores = max(cores, 1)
	coreSlots, memorySlots := semaphore.NewWeighted(int64(cores)), semaphore.NewWeighted(memory)
	group, ctx := errgroup.WithContext(ctx)
	var reporting sync.Mutex
	var running concurrency
	for i, task := range tasks {
		needCores, needMemory := int64(min(max(task.Cores, 1), cores)), min(max(task.Memory, 0), memory)
		if p.Jobs > 0 {
			needCores = 1
		}
		if task.Alone {
			needCores = int64(cores)
		}
		if coreSlots.Acquire(ctx, needCores) != nil || memorySlots.Acquire(ctx, needMemory) != nil {
			err := ctx.Err()
			return cmp.Or(group.Wait(), err)
		}
		group.Go(func() error {
			defer coreSlots.Release(needCores)
			defer memorySlots.Release(needMemory)
			job, err := task.Stage()
			if err != nil {
				return err
			}
			joined := running.change(+1)
			r, err := proc.Run(ctx, job)
			left := running.change(-1)
			if err != nil {
				return err
			}
			r.AtOnce = 1 + (left.together-joined.together)/left.at.Sub(joined.at).Seconds()
			r.Crowded = r.AtOnce > 1
			reporting.Lock()
			defer reporting.Unlock()
			return done(i, r)
		})
	}
	return group.Wait()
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
