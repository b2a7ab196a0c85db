package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
	"github.com/linkbisect/linkbisect/toolchain/internal/proc"
)

// An Order is a request with the phase that it is for.
type Order struct {
	Phase   *Phase
	Request bisect.Request
}

// An attempt is an order on its way through staging, running and perhaps repair.
type attempt struct {
	Order
	phase.Subset
	Dir    string
	Staged phase.Staged
	done   func(bisect.Trial) error
	// failed and words are of its last link, and rounds counts its repairs.
	failed bisect.Measurement
	words  string
	rounds int
}

// Link runs a batch of trials. One that fails is repaired and run again where that can help;
// the failed link is then reported as spent, not as a sample.
func (p *Phase) Link(ctx context.Context, batch []bisect.Request, done func(bisect.Trial) error) error {
	orders := make([]Order, len(batch))
	for i, r := range batch {
		orders[i] = Order{p, r}
	}
	return Interleave(ctx, orders, func(_ int, t bisect.Trial) error { return done(t) })
}

// Interleave is Link for a batch of several phases, which must have one Executor.
func Interleave(ctx context.Context, orders []Order, done func(order int, t bisect.Trial) error) error {
	attempts := make([]*attempt, len(orders))
	for i, o := range orders {
		subset, err := o.Phase.subset(o.Request)
		if err != nil {
			return err
		}
		attempts[i] = &attempt{Order: o, Subset: subset, done: func(t bisect.Trial) error { return done(i, t) }}
	}
	for len(attempts) > 0 {
		failed, err := runAll(ctx, attempts)
		if err != nil {
			return err
		}
		attempts = nil
		for _, a := range failed {
			again, err := a.repair(ctx)
			if err != nil {
				return fmt.Errorf("after a failed trial: %w", err)
			} else if again {
				attempts = append(attempts, a)
			}
		}
	}
	return nil
}

func runAll(ctx context.Context, attempts []*attempt) (failed []*attempt, err error) {
	tasks := make([]proc.Task, len(attempts))
	for i, a := range attempts {
		if err := a.Phase.prepare(ctx, a.Scope(), a.Repairs); err != nil {
			return nil, err
		}
		if a.Dir, err = a.Phase.bench.folder(); err != nil {
			return nil, err
		}
		tasks[i] = a.task(func() (proc.Job, error) {
			var err error
			if a.Staged, err = a.Phase.stage(a.Request, a.Subset, a.Dir, a.Phase.shared); err != nil {
				return proc.Job{}, errors.Join(a.Phase.bench.unchanged(), err)
			}
			n := note{Phase: a.Phase.Name, Trial: new(a.trial(bisect.Measurement{})), Outputs: a.Staged.Outputs}
			return a.Phase.bench.annotate(a.Phase.job(a.Staged, a.Dir), n)
		})
	}
	err = attempts[0].Phase.bench.options.Executor.Run(ctx, tasks, func(i int, r proc.Result) error {
		a := attempts[i]
		m, err := a.measure(r)
		if err != nil {
			return err
		}
		if m.Failure == bisect.Failed && a.Request.Purpose != bisect.Real {
			a.words, a.failed, failed = r.Words, m, append(failed, a)
			return nil
		}
		if err := a.done(a.trial(m)); err != nil {
			return err
		}
		return os.RemoveAll(a.Dir)
	})
	return failed, err
}

// task takes a request with no prediction to be as large as the whole link.
func (a *attempt) task(stage func() (proc.Job, error)) proc.Task {
	// A small link needs more than its part of the whole one's memory.
	const memoryFloor, memoryMargin = 0.15, 1.3
	p, r := a.Phase, a.Request
	if r.Expect == 0 {
		r.Expect, r.Size = p.Observation.Seconds, 1
	}
	return proc.Task{
		Stage: stage, Lane: r.Lane, Alone: r.Alone, Seconds: r.Expect, Cores: int(math.Ceil(p.cores - 0.25)),
		Memory: int64(float64(p.peak) * math.Min(memoryMargin, memoryFloor+2*r.Size)),
	}
}

// measure also checks that a subset did its work, unless it was meant to leave some out.
func (a *attempt) measure(r proc.Result) (bisect.Measurement, error) {
	p := a.Phase
	m, err := p.bench.measure(r, a.Staged)
	if p.peak = max(p.peak, m.PeakBytes); err == nil && m.Failure == "" && a.Request.Purpose != bisect.Real && a.Lacking == "" {
		if err := p.linker.Verify(a.Staged, a.Picks, r.Words); err != nil {
			m.Failure, m.Words = bisect.Failed, err.Error()
		}
	}
	return m, err
}

func (a *attempt) trial(m bisect.Measurement) bisect.Trial {
	t := bisect.Trial{Request: a.Request, Measurement: m}
	t.Repairs = a.Repairs
	if t.Within == nil {
		for _, pick := range a.Picks[len(t.Units):] {
			t.Added = append(t.Added, pick.Unit)
		}
		t.Units = append([]int{}, slices.Sorted(slices.Values(slices.Concat(t.Units, t.Added)))...)
	}
	return t
}

// repair reports the failed link, and whether the attempt is worth running again.
func (a *attempt) repair(ctx context.Context) (again bool, err error) {
	const mostRounds = 4
	spent := a.trial(a.failed)
	repaired, again := a.Phase.linker.Repair(a.Subset, a.words)
	// Members of one library are only comparable with nothing added to them.
	again = again && a.rounds < mostRounds && (a.Request.Within == nil || len(repaired.Picks) == 1)
	if again {
		repaired.Lacking = a.Lacking
		a.Subset, a.rounds, spent.Purpose = repaired, a.rounds+1, bisect.Survey
	}
	return again, errors.Join(ctx.Err(), a.done(spent), os.RemoveAll(a.Dir))
}
