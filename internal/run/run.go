// Package run carries out 'linkbisect run': survey, trials, fit and result, kept in a
// run's folder so that it can resume.
package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Run is one command's measuring of a link.
type Run struct {
	Link *link.Link
	// Linker is nil for the real tools.
	Linker Linker
	// Dir must be locked by the caller.
	Dir     rundir.Dir
	Options toolchain.Options
	Budget  Budget
	// Thorough goes on after the verdict is firm.
	Thorough bool
	Seed     uint64
	// Prior, unless empty, is an earlier run to reuse.
	Prior   rundir.Dir
	Console *console.Console
	// Interim is given each answer so far, once that has been saved.
	Interim func(*result.Result) error
	// Began is when the command did. It may be zero.
	Began time.Time

	// elapsed is the seconds that earlier starts took.
	elapsed float64
	phases  []*phase
	// recording guards the rest, while surveys and trials run side by side.
	recording sync.Mutex
	survey    *rundir.Survey
	log       *rundir.Log
	// blocked has a warning for each phase that could not be measured.
	blocked []string
	// spent is the seconds of this start's trials, and allowed the most that they may take.
	spent, allowed float64
}

// Do measures, or goes on measuring. With an error it may still return the answer so far.
func (r *Run) Do(ctx context.Context) (*result.Result, error) {
	if r.Began.IsZero() {
		r.Began = time.Now()
	}
	r.Options.Deadline = r.Budget.LastLink(r.Began)
	defer r.Console.Done()
	// The prior may be in this very folder, and about to be moved.
	prior, err := readPrior(r.Prior)
	if err != nil {
		return nil, err
	}
	if r.Linker == nil {
		r.Linker = &tools{}
	}
	if err := r.resumeOrStart(ctx); err != nil {
		return nil, err
	}
	if finished := r.finished(); finished != nil {
		r.Options.Leftovers.Discard(ctx)
		more := "a larger --budget"
		if slices.ContainsFunc(finished.Phases, func(p result.Phase) bool { return p.WantsThorough() }) {
			more = "--thorough"
		}
		r.Console.Log.Info().Msgf("The run in %s is finished and its inputs are unchanged; %s extends it", r.Dir, more)
		return finished, nil
	}
	if r.log, err = r.Dir.OpenLog(r.survey); err != nil {
		return nil, err
	}
	defer r.log.Close()
	fits, err := r.measure(ctx, prior)
	if len(fits) == 0 {
		return nil, err
	}
	answer, ending := r.resultOf(fits, err == nil)
	if ending.Complete {
		err = r.log.End(ending)
	}
	// A result that rests on a forecast has no survey and no trials to be read with.
	if slices.ContainsFunc(fits, func(f fit) bool { return f.forecast != nil }) {
		return answer, err
	}
	return answer, errors.Join(err, rundir.Save(r.Dir, rundir.ResultFile, answer))
}

// resultOf stands a forecast in for each survey that has not ended.
func (r *Run) resultOf(fits []fit, complete bool) (*result.Result, rundir.Ending) {
	r.recording.Lock()
	survey, trials := *r.survey, slices.Clone(r.log.Records)
	survey.Phases = slices.Clone(survey.Phases)
	ending := rundir.Ending{
		Budget: r.Budget.String(), Machine: Machine(r.Options.Executor), Complete: complete,
		Phases:   lists.Map(fits, func(f fit) rundir.PhaseEnding { return f.PhaseEnding }),
		Warnings: slices.Clone(r.blocked), ElapsedSeconds: r.elapsed + time.Since(r.Began).Seconds(),
	}
	r.recording.Unlock()
	for _, f := range fits {
		if f.forecast != nil {
			isSame := func(p rundir.SurveyedPhase) bool { return p.Name == f.Name }
			survey.Phases = append(slices.DeleteFunc(survey.Phases, isSame), f.forecast.SoFar())
		}
	}
	return record{dir: r.Dir, survey: &survey, trials: trials}.result(fits, ending), ending
}

// measure surveys the phases one after another. Meanwhile it runs their trials, also one phase after another. After a
// failure or Ctrl-C, later phases still give what their surveys show.
func (r *Run) measure(ctx context.Context, prior *prior) (fits []fit, err error) {
	saved, _ := r.Dir.Result() // a run that has none yet is not being extended
	current := &interim{Run: r, keepSaved: saved != nil && saved.Complete}
	if saved != nil {
		r.elapsed = saved.ElapsedSeconds
	}
	r.phases = lists.Map(r.Linker.Phases(), newPhase)
	working, stop := context.WithCancel(ctx)
	defer stop()
	var surveying errgroup.Group
	surveying.Go(func() error { return r.surveyPhases(working, prior) })
	r.Console.Describe(r.traceSoFar)
	for _, p := range r.phases {
		f, failed := r.measurePhase(working, p, prior, current)
		if f != nil && (f.forecast == nil || ctx.Err() != nil) {
			fits = append(fits, *f)
			current.ended = fits
		}
		if failed != nil && err == nil {
			err = failed
			stop()
		}
	}
	err = cmp.Or(err, surveying.Wait())
	// A survey that fails leaves no answer.
	hasFailed := func(p *phase) bool { return p.err != nil && !errors.Is(p.err, context.Canceled) }
	if ctx.Err() == nil && slices.ContainsFunc(r.phases, hasFailed) {
		return nil, err
	}
	return fits, err
}
