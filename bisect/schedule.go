package bisect

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// A link of longLink seconds takes about as long as the final fit.
const longLink = 1.0

// A schedule carries out one Run: it starts the planner's batches, and gathers their trials.
type schedule struct {
	*Experiment
	queue Queue
	// pending lists the batches under way, oldest first.
	pending []*pendingBatch
	// lastNumber is that of the last batch that was started.
	lastNumber int
	// began is when the phase did, as if it had not been interrupted.
	began time.Time
	// wasOpen says that the lean steps have once left the verdict open.
	wasOpen bool
	// background counts the fits that run while links do.
	background sync.WaitGroup
	isFitting  sync.Mutex
}

type pendingBatch struct {
	number   int
	requests []Request
	// The recording mutex guards these two. carry is nil unless a forecast's batch has outlived that.
	trials int
	carry  func(Trial) (Trial, bool)
}

// spend runs batches until none is wanted, and then answers.
func (e *Experiment) spend(ctx context.Context, final effort) (*Answer, error) {
	e.recording, e.fits = &sync.Mutex{}, &fitCache{}
	s := &schedule{Experiment: e, queue: e.queue()}
	var elapsed float64
	for _, t := range e.Trials {
		if !t.Imported {
			s.lastNumber, elapsed = max(s.lastNumber, t.Batch), max(elapsed, t.At)
		}
	}
	// The survey has taken that long. Between two starts it stands for the time in which the machine has moved on.
	s.began = s.queue.Now().Add(-time.Duration((elapsed + e.Problem.Scale) * float64(time.Second)))
	ctx, stop := context.WithCancel(ctx)
	defer s.background.Wait()
	defer s.drain()
	defer stop()
	if e.Correct != nil {
		s.start(ctx, 0, []Request{{Purpose: Survey, Units: e.Problem.All()}})
	}
	for {
		if err := cmp.Or(ctx.Err(), s.failing()); err != nil {
			return nil, err
		}
		batches, found := s.plan(final)
		if found != nil {
			return found, nil
		}
		for _, batch := range batches {
			s.lastNumber++
			s.start(ctx, s.lastNumber, batch)
		}
		s.fitAhead(final)
		if e.Planned != nil {
			if err := e.Planned(); err != nil {
				return nil, err
			}
		}
		if err := s.wait(ctx); err != nil {
			return nil, err
		}
	}
}

func (s *schedule) isSurveying() bool { return s.Correct != nil }

// failing holds nothing against a forecast, which the survey may yet put right.
func (s *schedule) failing() error {
	if s.isSurveying() {
		return nil
	}
	return failing(s.TrialsSoFar())
}

// plan gives the batches to start. Where none is wanted or under way, it gives the answer.
func (s *schedule) plan(final effort) ([][]Request, *Answer) {
	if s.Problem.Units == 0 && len(s.pending) == 0 {
		return nil, nothingToDivide(s.Problem, s.TrialsSoFar())
	}
	now := s.situation(final)
	isWrongForecast := now.isSurveying && failing(now.history) != nil
	if s.Problem.Units == 0 || len(now.pending) >= now.maxPending() || isWrongForecast {
		return nil, nil
	}
	answerWith := func(fit effort) *Answer { return answer(s.Problem, now.history, s.Seed, s.fits.remember(fit)) }
	v := newView(s.Problem, nil, now)
	if s.UntilFirm && !v.reused {
		lean := *v
		lean.lean = true
		if batches := lean.plan(now.maxPending()); len(batches) > 0 || len(s.pending) > 0 {
			return batches, nil
		}
		// A sketch rules most open verdicts out. But its error would cost links, so a long link's first is not trusted.
		var found *Answer
		if v.full < longLink || s.wasOpen {
			found = answerWith(sketch)
		}
		if found == nil || lean.isFirm(found) {
			if found = answerWith(final); lean.isFirm(found) {
				found.Firm, found.Early = !lean.outOfBudget, true
				return nil, found
			}
		}
		s.wasOpen, v.forVerdict = true, true
		if batch := lean.secondOpinion(found); len(batch) > 0 {
			return [][]Request{batch}, nil
		}
		// Any of these batches may make the verdict firm, so few go at once.
		if batches := v.plan(max(now.workers/2, 1)); len(batches) > 0 {
			return batches, nil
		}
	} else if batches := v.plan(now.maxPending()); len(batches) > 0 || len(s.pending) > 0 {
		return batches, nil
	}
	found := answerWith(final)
	found.Firm = !v.outOfBudget
	return nil, found
}

func (s *schedule) situation(final effort) situation {
	now := situation{
		budget: s.Budget, secondsLeft: math.Inf(1), seed: s.Seed, workers: s.Workers, lanes: s.Lanes,
		isSurveying: s.isSurveying(), fit: s.fits.remember(sketch), finalFit: s.fits.remember(final),
	}
	if !s.Deadline.IsZero() {
		now.secondsLeft = s.Deadline.Sub(s.queue.Now()).Seconds()
	}
	if now.isSurveying {
		s.lengthenForecast()
	}
	for _, batch := range s.pending {
		if batch.number > 0 {
			now.pending = append(now.pending, batch.requests)
		}
	}
	now.history = lists.Where(s.TrialsSoFar(), func(t Trial) bool { return t.Imported || s.find(t.Batch) == nil })
	return now
}

// lengthenForecast tells it how long the survey has run by now.
func (s *schedule) lengthenForecast() {
	forecast := *s.Problem
	forecast.Scale = s.queue.Now().Sub(s.began).Seconds()
	s.Problem = &forecast
}

func (s *schedule) find(number int) *pendingBatch {
	if i := slices.IndexFunc(s.pending, func(b *pendingBatch) bool { return b.number == number }); i >= 0 {
		return s.pending[i]
	}
	return nil
}

func (s *schedule) start(ctx context.Context, number int, requests []Request) {
	for i := range requests {
		requests[i].Batch, requests[i].OfForecast = number, s.isSurveying()
	}
	batch := &pendingBatch{number: number, requests: requests}
	s.pending = append(s.pending, batch)
	problem, isOfForecast, mayOverlap := s.Problem, s.isSurveying(), s.Workers > 0
	s.queue.Start(ctx, slices.Clone(requests), func(t Trial) error {
		if err := problem.checkTrial(t); err != nil {
			return fmt.Errorf("the linker's report is malformed: %w", err)
		}
		if mayOverlap {
			t.At = s.queue.Now().Sub(s.began).Seconds()
		}
		s.recording.Lock()
		defer s.recording.Unlock()
		batch.trials++
		switch {
		case number == 0:
			return nil
		case batch.carry != nil:
			return s.add(carried(t, batch.carry))
		case isOfForecast:
			s.Trials = append(s.Trials, t)
			return nil
		}
		return s.add(t)
	})
}

// add needs the recording mutex.
func (s *schedule) add(t Trial) error {
	s.Trials = append(s.Trials, t)
	if s.Record == nil {
		return nil
	}
	return s.Record(t)
}

// wait returns once a batch has ended.
func (s *schedule) wait(ctx context.Context) error {
	number, err := s.queue.Wait()
	batch := s.find(number)
	s.pending = slices.DeleteFunc(s.pending, func(b *pendingBatch) bool { return b == batch })
	switch {
	case err != nil:
		return err
	case number == 0:
		return s.correct()
	case batch.trials == 0 && ctx.Err() == nil && !s.isSurveying() && batch.carry == nil:
		return fmt.Errorf("the linker ran none of %d trials", len(batch.requests))
	}
	return nil
}

// drain waits for the batches that an error has left under way.
func (s *schedule) drain() {
	for range s.pending {
		_, _ = s.queue.Wait() // the first error has been told
	}
	s.pending = nil
	if s.isSurveying() {
		s.lengthenForecast()
	}
}

// correct replaces the forecast, and carries its trials over: those that have ended, and those under way.
func (s *schedule) correct() error {
	c, err := s.Correct()
	if err != nil {
		return err
	}
	s.recording.Lock()
	defer s.recording.Unlock()
	early := s.Trials
	s.Problem, s.Trials, s.Correct = c.Problem, slices.Clone(c.Trials), nil
	for _, batch := range s.pending {
		batch.carry = c.Carry
		for i, r := range batch.requests {
			batch.requests[i] = carried(Trial{Request: r}, c.Carry).Request
		}
	}
	if err := c.Problem.check(c.Trials); err != nil {
		return fmt.Errorf("the correction is malformed: %w", err)
	}
	for _, t := range early {
		if err := s.add(carried(t, c.Carry)); err != nil {
			return err
		}
	}
	return nil
}

// carried leaves a trial that does not hold, or that failed, as spent and no more.
func carried(t Trial, carry func(Trial) (Trial, bool)) Trial {
	if moved, holds := carry(t); holds && !isFault(t) {
		return moved
	}
	spent := Request{Purpose: Survey, Units: []int{}, Batch: t.Batch, Expect: t.Expect}
	return Trial{Request: spent, Measurement: t.Measurement}
}

// fitAhead begins the final fit while the last links run, if those are of kinds that cannot change it.
func (s *schedule) fitAhead(final effort) {
	isSample := func(r Request) bool { return r.Within == nil && r.AsBuilt() }
	changesFit := func(b *pendingBatch) bool { return slices.ContainsFunc(b.requests, isSample) }
	_, isOnTheClock := s.queue.(goroutineQueue)
	if !isOnTheClock || s.Workers == 0 || s.Problem.Scale < longLink || s.Problem.Units == 0 || s.isSurveying() {
		return
	}
	if slices.ContainsFunc(s.pending, changesFit) || !s.isFitting.TryLock() {
		return
	}
	problem, trials := s.Problem, lists.Where(s.TrialsSoFar(), func(t Trial) bool { return t.Within == nil })
	s.background.Go(func() {
		defer s.isFitting.Unlock()
		answer(problem, trials, s.Seed, s.fits.remember(final))
	})
}
