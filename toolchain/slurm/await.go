package slurm

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

const (
	// The folder and the queue are polled after a twentieth and a quarter of the time waited so
	// far, within these bounds. Slurm's controller serves everyone, so it is asked seldom.
	minFilePause, maxFilePause   = 50 * time.Millisecond, 5 * time.Second
	minQueuePause, maxQueuePause = 2 * time.Second, time.Minute
	// A controller may be away for this long, as when it is restarted.
	outage = 15 * time.Minute
	// longWait is when the reason for a wait is worth telling.
	longWait = 30 * time.Second
	// Slurm may call a job's account or QOS invalid until its scheduler next comes by, which by
	// default is within half a minute.
	schedulerRound = 45 * time.Second
)

// await hands over results until all are in, or the jobs have ended without them. When it returns
// an error, the jobs have been cancelled if Slurm could be reached.
func (b *batch) await(ctx context.Context, notify func(string), done func(entry, proc.Result) error) (ending, error) {
	began := time.Now()
	w := watcher{batch: b, notify: notify, began: began, polled: began, answered: began, since: map[element]time.Time{}}
	for {
		complete, err := b.take(done)
		if complete {
			return ending{}, nil
		}
		if err != nil {
			cancel(ctx, b.name())
			return ending{}, err
		}
		// Results are taken once more after the jobs have ended, since files can lag behind the queue.
		if w.endedPolls >= 2 {
			return ending{states: w.states, output: b.output(), stranded: w.stranded}, nil
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(min(max(time.Since(began)/20, minFilePause), maxFilePause)):
			err = w.poll(ctx)
		}
		if err != nil {
			cancel(ctx, b.name())
			_, failed := b.take(done)
			return ending{}, errors.Join(err, failed)
		}
	}
}

// A watcher follows an array in the queue.
type watcher struct {
	batch                   *batch
	notify                  func(string)
	began, polled, answered time.Time
	// endedPolls counts the polls in a row that found no live job, and states says how the jobs ended.
	endedPolls int
	states     []string
	stranded   bool
	told       string
	// since holds when each job was first seen with the reason that it has now.
	since map[element]time.Time
}

func (w *watcher) poll(ctx context.Context) error {
	pause := min(max(time.Since(w.began)/4, minQueuePause), maxQueuePause)
	if (w.endedPolls > 0 && len(w.states) > 0) || len(w.since) > 0 {
		pause = minQueuePause // the missing results are explained, or soon will be
	}
	if time.Since(w.polled) < pause {
		return nil
	}
	elements, err := queue(ctx, w.batch.name())
	w.polled = time.Now()
	// An earlier start's jobs must not hold up a run whose machine cannot reach their cluster.
	if err != nil && !w.batch.inherited {
		w.tell("squeue fails; waiting for the cluster to answer")
		if time.Since(w.answered) < outage {
			return nil
		}
		return err
	}
	w.answered = w.polled
	maps.DeleteFunc(w.since, func(e element, _ time.Time) bool { return !slices.Contains(elements, e) })
	for _, e := range elements {
		if e.isHeld() {
			_, _ = client(ctx, "scancel", e.id) // if this fails, the next poll tries again
		}
		switch {
		case !e.live():
			if e.state != "COMPLETED" && e.state != "COMPLETING" && !slices.Contains(w.states, e.state) {
				w.states = append(w.states, e.state)
			}
		case e.state != "PENDING":
		case hopeless.MatchString(e.reason) && !w.persists(e):
		case hopeless.MatchString(e.reason) && !w.batch.inherited:
			const remedy = "Choose another --partition or --account, or override the request, as in --sbatch=--time=60."
			return fault.Input("", "Slurm will never start the jobs: "+e.reason, remedy)
		case hopeless.MatchString(e.reason), failedLaunch.MatchString(e.reason),
			w.batch.pinned && nodeGone.MatchString(e.reason):
			w.stranded = true
			_, _ = client(ctx, "scancel", e.id) // if this fails, the next poll tries again
		case time.Since(w.began) > longWait:
			w.tell("Jobs are waiting in Slurm's queue: " + e.reason)
		}
	}
	w.endedPolls++
	if slices.ContainsFunc(elements, element.live) {
		w.endedPolls = 0
	}
	return nil
}

// persists reports whether a job had the same reason at an earlier poll, and long enough ago.
func (w *watcher) persists(e element) bool {
	since, seen := w.since[e]
	if !seen {
		w.since[e] = w.polled
	}
	return seen && (!strings.HasPrefix(e.reason, "Invalid") || w.polled.Sub(since) > schedulerRound)
}

func (w *watcher) tell(message string) {
	if message != w.told {
		w.told = message
		w.notify(message)
	}
}
