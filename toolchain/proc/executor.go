package proc

import "context"

// A Task is a job that has yet to be staged.
type Task struct {
	// Stage writes the job's inputs. A Pool calls it shortly before the job runs, so that
	// a batch never needs the disk space of all its trials at once.
	Stage func() (Job, error)
	// Lane is equal for the tasks of a batch that must run on one machine.
	Lane int
	// Alone asks that no other task of the batch runs meanwhile on that machine.
	Alone bool
	// Seconds, Cores and Memory are what the job is expected to use, or 0 if that is not known.
	Seconds float64
	Cores   int
	Memory  int64
}

// An Executor runs batches of tasks, on this machine or on others.
type Executor interface {
	// Run calls done from one goroutine at a time, as each task ends.
	Run(ctx context.Context, tasks []Task, done func(task int, r Result) error) error
	// Lanes is how many machines a batch may spread over, or 0 if there is only this one.
	Lanes() int
}
