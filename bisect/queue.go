package bisect

import (
	"context"
	"time"
)

// A Queue is a Linker that takes several batches at once, and keeps a clock of its own. A simulated one needs no
// goroutine, so its runs repeat exactly.
type Queue interface {
	// Start adds a batch, and returns at once. Links begin in the order in which they were added.
	Start(ctx context.Context, batch []Request, done func(Trial) error)
	// Wait returns the number of a batch that has ended, and its error.
	Wait() (batch int, err error)
	Now() time.Time
}

// A goroutineQueue makes a Queue of any Linker.
type goroutineQueue struct {
	Linker
	ended chan endedBatch
}

type endedBatch struct {
	number int
	err    error
}

func (e *Experiment) queue() Queue {
	if q, isQueue := e.Linker.(Queue); isQueue && e.Workers > 0 {
		return q
	}
	return goroutineQueue{e.Linker, make(chan endedBatch)}
}

func (q goroutineQueue) Start(ctx context.Context, batch []Request, done func(Trial) error) {
	go func() { q.ended <- endedBatch{batch[0].Batch, q.Link(ctx, batch, done)} }()
}

func (q goroutineQueue) Wait() (int, error) {
	ended := <-q.ended
	return ended.number, ended.err
}

func (goroutineQueue) Now() time.Time { return time.Now() }
