package bisect

import (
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
	// Workers is how many links the Linker runs at once. Unless that is 0, it is given a batch while others are under
	// way: as a Queue if it is one, and otherwise from several goroutines.
	Workers int
	// Correct, unless nil, says that the real link has yet to be surveyed, and that Problem is an Unfinished forecast.
	// Run then begins with a request of the purpose Survey, needs Workers, and calls Correct once that has ended.
	Correct func() (Correction, error)
	// Trials holds what has been run so far. Run appends to it.
	Trials []Trial
	// Record, unless nil, is called with each trial as it ends.
	// Those of a forecast are recorded once it has been corrected.
	Record func(Trial) error
	// Planned, unless nil, is called whenever Run has started some batches. It may call QuickFit and
	// TrialsSoFar, and change Budget and Deadline.
	Planned func() error

	// recording guards Trials while Run lasts.
	recording *sync.Mutex
	fits      *fitCache
}

// A Correction replaces a forecast, once the survey has ended.
type Correction struct {
	Problem *Problem
	// Trials are the survey's own. They are not recorded.
	Trials []Trial
	// Carry gives a trial of the forecast the units of Problem. It reports false if the trial is no sample of that.
	Carry func(Trial) (Trial, bool)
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
	if e.Problem.Units == 0 && e.Correct == nil {
		return nothingToDivide(e.Problem, e.Trials), nil
	}
	if e.Linker == nil {
		return nil, errors.New("the experiment has no Linker")
	}
	e.retryFailed(len(e.Trials))
	found, err := e.spend(ctx, converge)
	if err != nil {
		found, _ = e.answerWith(converge) // it is nil after a malformed Correction
	}
	return found, err
}

// Refit gives the answer of a Run again, from its trials, and links nothing. began counts the trials that
// the Run started with. Only a Run knows whether it ended Firm or Early.
func (e *Experiment) Refit(began int) (*Answer, error) {
	e.retryFailed(began)
	return e.answerWith(converge)
}

// QuickFit gives a rough answer from the trials so far, in a small part of the time that Refit takes.
func (e *Experiment) QuickFit() (*Answer, error) { return e.answerWith(sketch) }

func (e *Experiment) answerWith(fit effort) (*Answer, error) {
	if err := e.check(); err != nil {
		return nil, err
	}
	if e.Problem.Units == 0 {
		return nothingToDivide(e.Problem, e.TrialsSoFar()), nil
	}
	return answer(e.Problem, e.TrialsSoFar(), e.Seed, e.fits.remember(fit)), nil
}

// TrialsSoFar is a copy of Trials, which links that end may be adding to.
func (e *Experiment) TrialsSoFar() []Trial {
	if e.recording != nil {
		e.recording.Lock()
		defer e.recording.Unlock()
	}
	return slices.Clone(e.Trials)
}

func (e *Experiment) check() error {
	if err := e.Problem.check(e.TrialsSoFar()); err != nil {
		return fmt.Errorf("the experiment is malformed: %w", err)
	}
	if e.Correct != nil && e.Workers < 1 {
		return errors.New("the experiment is malformed: it has Correct, and no Workers")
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
		if i < earlier && (isFault(t) || (t.Failure == OutOfTime && t.AsBuilt())) {
			e.Trials[i].Purpose = Survey
		}
	}
}

// isFault reports whether a trial failed in a way that says nothing of the link's size.
func isFault(t Trial) bool {
	return t.Failure != "" && !t.isChanged() && (!t.Failure.OfSize() || len(t.Units) == 0)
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
