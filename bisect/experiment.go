package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"
)

// An Experiment is one problem with the means to measure it.
type Experiment struct {
	Problem *Problem
	Linker  Linker
	// Budget is in full links, and covers the trials already in Trials.
	Budget float64
	// UntilFirm ends the run as soon as more trials would not change who is a culprit. Otherwise the
	// budget goes on narrower intervals as well.
	UntilFirm bool
	// Deadline, unless zero, is a time after which no batch should end.
	Deadline time.Time
	// Seed fixes every random choice, so that the same times lead to the same trials.
	Seed uint64
	// Lanes is how many machines of unknown speed a batch may spread over. It is 0 where
	// every link runs on the same one.
	Lanes int
	// Trials holds what has been run so far. Run appends to it.
	Trials []Trial
	// Record, unless nil, is called with each trial as it ends.
	Record func(Trial) error
}

// A FailureError says that too many subsets did not link for an answer to be given.
type FailureError struct {
	Failed, Of int
	Last       Trial
}

func (e *FailureError) Error() string {
	return fmt.Sprintf("%d of %d trials failed to link", e.Failed, e.Of)
}

// Run links until the budget is spent, or no further trial would help. When it returns an error, the context's
// included, the answer is what the trials so far show. A malformed experiment has no answer: it is nil.
func (e *Experiment) Run(ctx context.Context) (*Answer, error) {
	if err := e.check(); err != nil {
		return nil, err
	}
	if e.Problem.Units == 0 {
		return nothingToDivide(e.Problem, e.Trials), nil
	}
	if e.Linker == nil {
		return nil, errors.New("the experiment has no Linker")
	}
	e.retryFailed(len(e.Trials))
	found, err := e.spend(ctx, converge)
	if err != nil {
		found = answer(e.Problem, e.Trials, e.Seed, converge)
	}
	return found, err
}

// Refit gives the answer of a Run again, from its trials, and links nothing. began counts the trials that
// the Run started with. Only a Run knows whether it ended Firm or Early.
func (e *Experiment) Refit(began int) (*Answer, error) {
	e.retryFailed(began)
	return e.answerWith(converge)
}

// QuickFit gives a rough answer from the trials so far, in a small part of the time that Refit takes. A
// Linker may call it before it starts a batch.
func (e *Experiment) QuickFit() (*Answer, error) { return e.answerWith(sketch) }

func (e *Experiment) answerWith(fit fitter) (*Answer, error) {
	if err := e.check(); err != nil {
		return nil, err
	}
	if e.Problem.Units == 0 {
		return nothingToDivide(e.Problem, e.Trials), nil
	}
	return answer(e.Problem, e.Trials, e.Seed, fit), nil
}

func (e *Experiment) check() error {
	if err := e.Problem.check(e.Trials); err != nil {
		return fmt.Errorf("the experiment is malformed: %w", err)
	}
	if math.IsNaN(e.Budget) {
		return errors.New("the experiment is malformed: its Budget is no number")
	}
	return nil
}

// retryFailed relabels as Survey the failures of an earlier start, which made so many of the trials. They stay
// spent, but the planner asks for their subsets again: the cause may have passed.
func (e *Experiment) retryFailed(earlier int) {
	e.Trials = slices.Clone(e.Trials)
	for i, t := range e.Trials {
		if i < earlier && isFault(t) {
			e.Trials[i].Purpose = Survey
		}
	}
}

// isFault reports whether a trial failed in a way that says nothing of the link's size.
func isFault(t Trial) bool {
	return t.Failure != "" && !t.isChanged() && (!t.Failure.OfSize() || len(t.Units) == 0)
}

// spend runs batches until none is wanted, and then answers.
func (e *Experiment) spend(ctx context.Context, fit fitter) (*Answer, error) {
	var v *view
	for {
		if err := cmp.Or(ctx.Err(), failing(e.Trials)); err != nil {
			return nil, err
		}
		v = newView(e.Problem, e.Trials, nil, e.Budget, e.Deadline, e.Seed, v)
		final := sync.OnceValue(func() *Answer { return answer(e.Problem, e.Trials, e.Seed, fit) })
		var batch []Request
		if e.UntilFirm && !v.reused {
			leanView := *v
			leanView.lean = true
			batch = leanView.nextOver(e.Lanes)
			// A sketch rules most open verdicts out cheaply.
			if len(batch) == 0 && isFirm(answer(e.Problem, e.Trials, e.Seed, sketch)) && isFirm(final()) {
				found := final()
				found.Firm = !leanView.outOfBudget
				found.Early = true
				return found, nil
			}
		}
		if len(batch) == 0 {
			batch = v.nextOver(e.Lanes)
		}
		if len(batch) == 0 {
			found := final()
			found.Firm = !v.outOfBudget
			return found, nil
		}
		if err := e.link(ctx, batch); err != nil {
			return nil, err
		}
	}
}

// link runs a batch, and adds its trials.
func (e *Experiment) link(ctx context.Context, batch []Request) error {
	number := 1
	for _, t := range e.Trials {
		if !t.Imported {
			number = max(number, t.Batch+1)
		}
	}
	for i := range batch {
		batch[i].Batch = number
	}
	before := len(e.Trials)
	err := e.Linker.Link(ctx, batch, func(t Trial) error {
		if err := e.Problem.checkTrial(t); err != nil {
			return fmt.Errorf("the linker's report is malformed: %w", err)
		}
		e.Trials = append(e.Trials, t)
		if e.Record == nil {
			return nil
		}
		return e.Record(t)
	})
	if err == nil && len(e.Trials) == before && ctx.Err() == nil {
		return fmt.Errorf("the linker ran none of %d trials", len(batch))
	}
	return err
}

// failing lets a few subsets fail, but not the empty link or half of all trials.
func failing(trials []Trial) error {
	var e FailureError
	var timedEmpty bool
	for _, t := range trials {
		if t.Imported || !t.AsBuilt() {
			continue
		}
		e.Of++
		timedEmpty = timedEmpty || (t.Timed() && len(t.Units) == 0)
		if isFault(t) {
			e.Failed++
			e.Last = t
		}
	}
	if e.Failed >= 2 && (!timedEmpty || 2*e.Failed > e.Of) {
		return &e
	}
	return nil
}
