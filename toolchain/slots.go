package toolchain

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// slots deals out a machine's cores and memory, first come first served.
type slots struct {
	running concurrency

	// The mutex guards the rest. changed is closed, and made anew, whenever a waiting turn may be able to go on.
	mutex   sync.Mutex
	changed chan struct{}
	// waiting lists the turns that have not begun, and open counts those that have, and have not been left.
	waiting []*turn
	open    int
	// cores and memory are what there is, as it was when sampled.
	cores   int
	memory  int64
	sampled time.Time
	used    need
}

// A need is what a task uses of the machine.
type need struct {
	cores     int
	memory    int64
	exclusive bool
}

// A turn is one task's place in the queue.
type turn struct {
	*slots
	held    need
	isBegun bool
}

// capacity is the number of cores: jobs, if that is positive, or else those that other programs leave free.
func (s *slots) capacity(jobs int) int {
	const freshFor = 2 * time.Second
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if jobs > 0 {
		s.cores = jobs
	} else if time.Since(s.sampled) > freshFor {
		s.cores, s.sampled = max(proc.FreeCores(), 1), time.Now()
	}
	return s.cores
}

func (s *slots) enqueue(count, jobs int) []*turn {
	turns := make([]*turn, count)
	for i := range turns {
		turns[i] = &turn{slots: s}
	}
	s.mutex.Lock()
	if s.open == 0 {
		s.memory = usableMemory()
	}
	s.waiting = append(s.waiting, turns...)
	isAlone := len(s.waiting)+s.open == 1
	s.cores = max(s.cores, 1)
	s.mutex.Unlock()
	// Counting the free cores takes longer than many a link.
	if !isAlone || jobs > 0 {
		s.capacity(jobs)
	}
	return turns
}

func usableMemory() int64 { return max(proc.FreeMemory()*4/5, 1) }

// await returns once something holds, and with the mutex locked unless there is an error.
func (s *slots) await(ctx context.Context, holds func() bool) error {
	for ctx.Err() == nil {
		s.mutex.Lock()
		if holds() {
			return nil
		}
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mutex.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// unlock also wakes the waiting turns.
func (s *slots) unlock() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
	s.mutex.Unlock()
}

// awaitStaging returns once the turn is near the head of the queue, so that few tasks have files at any time.
func (t *turn) awaitStaging(ctx context.Context) error {
	const ahead = 2
	err := t.await(ctx, func() bool { return slices.Index(t.waiting, t) < ahead+t.cores-t.used.cores })
	if err == nil {
		t.mutex.Unlock()
	}
	return err
}

// begin returns once all earlier turns have begun, and the machine has what this one needs. Any need is met by an idle
// machine.
func (t *turn) begin(ctx context.Context, n need) error {
	err := t.await(ctx, func() bool {
		n.cores, n.memory = max(n.cores, 1), max(n.memory, 0)
		switch {
		case t.waiting[0] != t || t.used.exclusive:
			return false
		case n.exclusive:
			return t.open == 0
		}
		// The memory of a survey is not known beforehand, so what is free now counts too.
		hasMemory := func() bool { return t.used.memory+n.memory <= t.memory && n.memory <= usableMemory() }
		return t.used.cores == 0 || (t.used.cores+n.cores <= t.cores && hasMemory())
	})
	if err != nil {
		return err
	}
	defer t.unlock()
	t.waiting, t.held, t.isBegun = t.waiting[1:], n, true
	t.used = need{t.used.cores + n.cores, t.used.memory + n.memory, n.exclusive}
	t.open++
	return nil
}

// end gives back what the turn holds.
func (t *turn) end() {
	t.mutex.Lock()
	defer t.unlock()
	t.used = need{t.used.cores - t.held.cores, t.used.memory - t.held.memory, t.used.exclusive && !t.held.exclusive}
	t.held = need{}
}

// leave is the last thing that is done with a turn, whether it has begun or not.
func (t *turn) leave() {
	t.end()
	t.mutex.Lock()
	defer t.unlock()
	if t.isBegun {
		t.open--
	}
	t.waiting = slices.DeleteFunc(t.waiting, func(other *turn) bool { return other == t })
}
