package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/output"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// An Order is a request with the phase that it is for.
type Order struct {
	Phase   *Phase
	Request bisect.Request
	// MayShare lets a long link run beside others though it asks to be Alone, until they prove to slow each other.
	MayShare bool
}

// An attempt is an order on its way through staging, running and perhaps repair.
type attempt struct {
	Order
	stage.Subset
	// asked counts the picks that the request asked for. The rest are what those cannot link without.
	asked  int
	Dir    string
	Staged stage.Staged
	done   func(bisect.Trial) error
	// failed and output are of its last link, and rounds counts its repairs.
	failed bisect.Measurement
	output string
	rounds int
}

func newAttempt(o Order) (*attempt, error) {
	subset, asked, err := o.Phase.subset(o.Request)
	return &attempt{Order: o, Subset: subset, asked: asked}, err
}

// Link runs a batch of trials. One that fails is repaired and run again where that can help;
// the failed link is then reported as spent, not as a sample.
func (p *Phase) Link(ctx context.Context, batch []bisect.Request, done func(bisect.Trial) error) error {
	batch = p.withReference(batch)
	orders := make([]Order, len(batch))
	for i, r := range batch {
		orders[i] = Order{Phase: p, Request: r}
	}
	return Interleave(ctx, orders, func(_ int, t bisect.Trial) error { return done(t) })
}

// Interleave is Link for a batch of several phases, which must have one Executor.
func Interleave(ctx context.Context, orders []Order, done func(order int, t bisect.Trial) error) error {
	attempts := make([]*attempt, len(orders))
	for i, o := range orders {
		a, err := newAttempt(o)
		if err != nil {
			return err
		}
		a.done = func(t bisect.Trial) error { return done(i, t) }
		attempts[i] = a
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
		if err := a.Phase.prepareFor(ctx, a.Phase.remediesOf(a.Request.Changes)); err != nil {
			return nil, err
		}
		if a.Dir, err = a.Phase.workbench.folder(); err != nil {
			return nil, err
		}
		tasks[i] = a.Phase.demand.ofTrial(a.Request)
		tasks[i].Alone = tasks[i].Alone && (!a.MayShare || !a.Phase.mayShare())
		tasks[i].Stage = a.job
	}
	err = attempts[0].Phase.workbench.options.Executor.Run(ctx, tasks, func(i int, r proc.Result) error {
		a := attempts[i]
		m, err := a.measure(r)
		if err != nil {
			return err
		}
		if m.Failure == bisect.Failed && a.Request.Purpose != bisect.Real && a.Request.Changes == nil {
			a.output, a.failed = r.Output, m
			failed = append(failed, a)
			return nil
		}
		if err := a.done(a.trial(m)); err != nil {
			return err
		}
		return os.RemoveAll(a.Dir)
	})
	return failed, err
}

// job writes the attempt's files, just before it runs.
func (a *attempt) job() (_ proc.Job, err error) {
	p := a.Phase
	p.workbench.reading.RLock()
	defer p.workbench.reading.RUnlock()
	a.Staged, err = p.write(a.Request, a.Subset, a.Dir, p.shared)
	if err != nil {
		return proc.Job{}, errors.Join(p.workbench.unchanged(), err)
	}
	n := note{Phase: p.Name, Trial: new(a.trial(bisect.Measurement{})), Outputs: a.Staged.Outputs}
	job := p.job(a.Staged, a.Dir)
	job.Allowed = time.Duration(a.Request.Limit * float64(time.Second))
	return p.workbench.annotate(job, n)
}

// measure also checks that a subset did its work, unless it was meant to leave some out, and a variant's output.
func (a *attempt) measure(r proc.Result) (bisect.Measurement, error) {
	p := a.Phase
	p.workbench.reading.RLock()
	defer p.workbench.reading.RUnlock()
	m, err := p.workbench.measure(r, a.Staged)
	p.demand.note(m, a.Request.Purpose == bisect.Real || a.Request.Purpose == bisect.Full)
	switch {
	case err != nil || m.Failure != "":
	case a.Request.Purpose == bisect.Real:
		err = p.workbench.keepReference(p.stage, a.Staged)
	case a.Request.Changes != nil && p.Observation.Failure != "":
		// There is no output to compare it with.
	case a.Request.Changes != nil:
		if worst := p.check(a.Request.Changes, a.Staged); worst.Severity != output.Same {
			m.Differs, m.Breaks = worst.Detail, worst.Severity == output.Broken
		}
	case a.Ablated == "":
		if err := a.verify(r); err != nil {
			m.Failure, m.Output = bisect.Failed, err.Error()
		}
	}
	return m, err
}

func (a *attempt) verify(r proc.Result) error {
	if a.Staged.Watch != nil && r.Seen == nil && len(stage.Picked(a.Picks)) > 0 {
		return errors.New("no tool of the " + a.Phase.Name + " link was seen to run")
	}
	return a.Phase.linker.Verify(a.Staged, a.Picks, r.Output)
}

func (a *attempt) trial(m bisect.Measurement) bisect.Trial {
	t := bisect.Trial{Request: a.Request, Measurement: m}
	t.Repairs = a.Repairs
	// A subset that the budget has ended is spent, and may be asked for again.
	if m.Failure == bisect.OutOfTime && t.Changes == nil {
		t.Purpose = bisect.Survey
	}
	if t.Within != nil {
		return t
	}
	if added := a.Picks[a.asked:]; len(added) > 0 {
		holders := a.Phase.units.Holders(a.Phase.description)
		for _, pick := range added {
			t.Added = append(t.Added, holders[pick.Library])
		}
	}
	t.Units = append([]int{}, slices.Sorted(slices.Values(slices.Concat(t.Units, t.Added)))...)
	return t
}

// repair reports the failed link, and whether the attempt is worth running again.
func (a *attempt) repair(ctx context.Context) (again bool, err error) {
	const maxRounds = 4
	spent := a.trial(a.failed)
	a.Phase.workbench.reading.RLock()
	repaired, again := a.Phase.linker.RepairTrial(a.Subset, a.output)
	a.Phase.workbench.reading.RUnlock()
	// Members of one unit are only comparable with nothing added to them.
	again = again && a.rounds < maxRounds && (a.Request.Within == nil || len(repaired.Picks) == a.asked)
	if again {
		repaired.Ablated = a.Ablated
		a.Subset = repaired
		a.rounds++
		spent.Purpose = bisect.Survey
	}
	return again, errors.Join(ctx.Err(), a.done(spent), os.RemoveAll(a.Dir))
}
