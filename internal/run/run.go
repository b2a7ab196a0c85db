// Package run carries out 'linkbisect run': survey, trials, fit and result, kept in a
// run's folder so that it can resume.
package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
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

	began  time.Time
	survey *rundir.Survey
	log    *rundir.Log
	phases []pinnedPhase
	// blocked has a warning for each phase that could not be measured.
	blocked []string
}

type pinnedPhase struct {
	rundir.SurveyedPhase
	linker Phase
}

// Do measures, or goes on measuring. With an error it may still return the answer so far.
func (r *Run) Do(ctx context.Context) (*result.Result, error) {
	r.began = time.Now()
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
	err = r.surveyPhases(ctx, prior)
	if err == nil || ctx.Err() != nil {
		r.Options.Leftovers.Discard(ctx)
	}
	if len(r.phases) == 0 || (err != nil && ctx.Err() == nil) {
		return nil, err
	}
	fits, failed := r.experiment(ctx)
	err = errors.Join(err, failed)
	if len(fits) == 0 {
		return nil, err
	}
	ending := r.ending(fits, err == nil)
	answer := record{dir: r.Dir, survey: r.survey, trials: r.log.Records}.result(fits, ending)
	if ending.Complete {
		err = r.log.End(ending)
	}
	return answer, errors.Join(err, rundir.Save(r.Dir, rundir.ResultFile, answer))
}

func (r *Run) ending(fits []fit, complete bool) rundir.Ending {
	return rundir.Ending{
		Budget: r.Budget.String(), Machine: Machine(r.Options.Executor), Complete: complete,
		Phases:   lists.Map(fits, func(f fit) rundir.PhaseEnding { return f.PhaseEnding }),
		Warnings: slices.Clone(r.blocked),
	}
}

// surveyPhases readies each phase for its trials, as far as they can be surveyed.
func (r *Run) surveyPhases(ctx context.Context, prior *prior) error {
	for _, name := range r.Linker.Phases() {
		if earlier := r.Linker.WaitsFor(name); earlier != "" {
			const warning = "The %s link was not measured: it needs the output of the %s link, which does not finish."
			r.blocked = append(r.blocked, fmt.Sprintf(warning, name, earlier))
			continue
		}
		linker, err := r.pin(ctx, name, prior)
		if err != nil {
			return err
		}
		phase := pinnedPhase{*r.survey.Phase(name), linker}
		r.phases = append(r.phases, phase)
		if err := r.takeUpTrials(ctx, phase, prior); err != nil {
			return err
		}
	}
	return nil
}

// pin readies a phase from its saved survey, or else makes and saves that.
func (r *Run) pin(ctx context.Context, name string, prior *prior) (Phase, error) {
	if saved := r.survey.Phase(name); saved != nil {
		return r.Linker.Pin(name, saved.Observation)
	}
	const message = "Surveying the %s link of %s: one real link, which also tells how long the run will take"
	r.Console.Log.Info().Msgf(message, name, r.Link.Target)
	linker, surveyed, err := r.Linker.Survey(ctx, name)
	if err != nil {
		return nil, err
	}
	if _, note := prior.trialsFor(&surveyed); note != "" {
		surveyed.Warnings = append(surveyed.Warnings, note)
	}
	r.survey.Phases = append(r.survey.Phases, surveyed)
	return linker, rundir.Save(r.Dir, rundir.SurveyFile, r.survey)
}

// takeUpTrials begins a phase's trials with its survey's links and the prior's. Where it has some already,
// it adds those that an earlier start's jobs have finished.
func (r *Run) takeUpTrials(ctx context.Context, phase pinnedPhase, prior *prior) error {
	if known := rundir.Trials(r.log.Records, phase.Name); len(known) > 0 {
		return phase.linker.Recover(ctx, known, func(t bisect.Trial) error { return r.log.Append(phase.Name, t) })
	}
	var trials []bisect.Trial
	for _, m := range phase.Observation.Links() {
		request := bisect.Request{Purpose: bisect.Survey, Units: []int{}}
		trials = append(trials, bisect.Trial{Request: request, Measurement: m})
	}
	trials[0].Units = phase.Problem().All()
	reused, _ := prior.trialsFor(&phase.SurveyedPhase) // the survey has the note
	return r.log.Append(phase.Name, append(trials, reused...)...)
}

const onInterrupt = "Ctrl-C gives the answer so far"

// announce says how long the trials may take, and returns those seconds.
func (r *Run) announce(ctx context.Context, links float64) float64 {
	total := links * r.survey.Seconds()
	for _, record := range r.log.Records {
		if !record.Imported {
			total -= record.Seconds
		}
	}
	if ctx.Err() != nil {
		return total
	}
	overflows := func(p rundir.SurveyedPhase) bool { return p.Observation.Failure == bisect.Overflow }
	if slices.ContainsFunc(r.survey.Phases, overflows) {
		r.Console.Log.Info().Msg("The link overflows. 'linkbisect size' says why with no trial; " + onInterrupt)
		return total
	}
	limit := show.Seconds(max(total, 0))
	if r.Options.Executor.Lanes() > 0 {
		limit += " beside any wait in the queue"
	}
	const message = "One link takes about %s. The trials will take up to %s, and less if the answer is firm sooner; "
	r.Console.Log.Info().Msgf(message+onInterrupt, show.Seconds(r.survey.Seconds()), limit)
	return total
}

// experiment runs each phase's trials, and fits them.
func (r *Run) experiment(ctx context.Context) (fits []fit, err error) {
	links := r.Budget.FullLinks(r.survey.Seconds())
	total := r.announce(ctx, links)
	var done float64
	// After a failure or Ctrl-C, later phases still give what their surveys show.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	saved, _ := r.Dir.Result() // a run that has none yet is not being extended
	current := &interim{Run: r, keepSaved: saved != nil && saved.Complete}
	for _, phase := range r.phases {
		e := &bisect.Experiment{
			Problem: phase.Problem(), Trials: rundir.Trials(r.log.Records, phase.Name),
			Linker: refreshing{phase.linker, current}, Budget: links,
			UntilFirm: !r.Thorough, Seed: r.Seed, Lanes: r.Options.Executor.Lanes(),
		}
		begun := rundir.PhaseEnding{Name: phase.Name, Began: len(e.Trials)}
		current.fits = append(current.fits, fit{PhaseEnding: begun, Experiment: e})
	}
	fits = current.fits
	for i, phase := range r.phases {
		e := fits[i].Experiment
		e.Deadline = r.deadline(i)
		e.Record = func(t bisect.Trial) error {
			done += t.Seconds
			r.Console.Log.Debug().Str("phase", phase.Name).Str("purpose", string(t.Purpose)).
				Int("linked", len(t.Units)).Str("took", show.Seconds(t.Seconds)).Str("failure", string(t.Failure)).
				Msgf("trial %d", len(r.log.Records)+1)
			r.Console.Progress(phase.Name+" link", done, total)
			return r.log.Append(phase.Name, t)
		}
		answer, failed := e.Run(ctx)
		if answer == nil {
			return nil, r.Dir.Damaged(failed)
		}
		if failed != nil && err == nil {
			err = explain(failed, phase.Name, r.Dir, r.log.Records)
			stop()
		}
		total -= max(links*phase.Observation.Seconds-answer.Spent.Seconds, 0)
		fits[i].answer = answer
		fits[i].Firm, fits[i].Early = answer.Firm, answer.Early
	}
	return fits, err
}

// deadline leaves the phases after this one their part of a time budget.
func (r *Run) deadline(phase int) time.Time {
	end := r.Budget.Deadline(r.began)
	if end.IsZero() {
		return end
	}
	remaining := lists.Sum(r.phases[phase:], func(p pinnedPhase) float64 { return p.Observation.Seconds })
	// The final fit and the report come after the last trial.
	const margin = 0.93
	own := r.phases[phase].Observation.Seconds
	return time.Now().Add(time.Duration(float64(time.Until(end)) * margin * own / remaining))
}
