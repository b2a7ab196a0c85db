package proc

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// A Pool runs tasks on this machine, as many at once as its free cores and memory allow.
type Pool struct {
	// Jobs, if positive, replaces the count of free cores.
	Jobs int
}

// Lanes implements Executor.
func (Pool) Lanes() int { return 0 }

// Run runs the tasks in order of starting.
func (p Pool) Run(ctx context.Context, tasks []Task, done func(task int, r Result) error) error {
	cores, memory := p.Jobs, max(freeMemory()*4/5, 1)
	if cores <= 0 && len(tasks) > 1 {
		cores = freeCores()
	}
	cores = max(cores, 1)
	coreSlots, memorySlots := semaphore.NewWeighted(int64(cores)), semaphore.NewWeighted(memory)
	group, ctx := errgroup.WithContext(ctx)
	var reporting sync.Mutex
	var running, started atomic.Int64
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
			if failed := group.Wait(); failed != nil {
				return failed
			}
			return err
		}
		group.Go(func() error {
			defer coreSlots.Release(needCores)
			defer memorySlots.Release(needMemory)
			job, err := task.Stage()
			if err != nil {
				return err
			}
			company, turn := running.Add(1) > 1, started.Add(1)
			r, err := Run(ctx, job)
			running.Add(-1)
			if err != nil {
				return err
			}
			r.Crowded = company || started.Load() > turn
			reporting.Lock()
			defer reporting.Unlock()
			return done(i, r)
		})
	}
	return group.Wait()
}
