package proc

import (
	"os"
	"sync/atomic"
	"time"
)

const (
	// The tree's memory is sampled this often, for linkers that run several processes.
	sampleEvery = 200 * time.Millisecond
	// Its waiting is sampled more often at first, so that a short link is seen too: after
	// 1/meterGrowth of its time so far.
	firstMetered, meterGrowth = 2 * time.Millisecond, 4
)

// A watcher samples the process tree's memory and waiting, and ends the tree when told to.
type watcher struct {
	done, finished    chan struct{}
	peak              int64
	timedOut, stopped atomic.Bool
}

func watch(meter *waitMeter, tools *lookout, stop <-chan struct{}, limit <-chan time.Time) *watcher {
	w := &watcher{done: make(chan struct{}), finished: make(chan struct{})}
	go func() {
		defer close(w.finished)
		tick := time.NewTicker(sampleEvery)
		defer tick.Stop()
		began, metered, looked := time.Now(), time.After(firstMetered), tools.due()
		for {
			select {
			case <-w.done:
				return
			case <-tick.C:
				w.peak = max(w.peak, residentBytes(descendants(os.Getpid())))
			case <-metered:
				meter.sample(descendants(os.Getpid()))
				metered = time.After(min(max(time.Since(began)/meterGrowth, firstMetered), sampleEvery))
			case <-looked:
				tools.look(descendants(os.Getpid()))
				looked = tools.due()
			case <-limit:
				w.timedOut.Store(true)
			case <-stop:
				w.stopped.Store(true)
				stop = nil
			}
			if w.timedOut.Load() || w.stopped.Load() {
				killDescendants()
			}
		}
	}()
	return w
}

func (w *watcher) finish(r *Result) {
	close(w.done)
	<-w.finished
	r.PeakBytes = max(r.PeakBytes, w.peak)
	r.TimedOut, r.Stopped = w.timedOut.Load(), w.stopped.Load()
}
