package run

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
)

// A phase is one of the link's, on its way through its survey.
type phase struct {
	name string
	// ready is closed once the rest has been set: the survey has ended, failed, or proved impossible.
	ready chan struct{}
	// linker is nil unless the phase can be measured.
	linker   Phase
	surveyed rundir.SurveyedPhase
	err      error
}

func newPhase(name string) *phase { return &phase{name: name, ready: make(chan struct{})} }

func (p *phase) isReady() bool {
	select {
	case <-p.ready:
		return true
	default:
		return false
	}
}

// surveyPhases readies each phase for its trials, as far as they can be surveyed. Each keeps the error of that.
func (r *Run) surveyPhases(ctx context.Context, prior *prior) error {
	var deepening errgroup.Group
	var err error
	for i, p := range r.phases {
		switch earlier := r.Linker.WaitsFor(p.name); {
		case err != nil:
		case earlier != "":
			const warning = "The %s link was not measured: it needs the output of the %s link, which does not finish."
			r.recording.Lock()
			r.blocked = append(r.blocked, fmt.Sprintf(warning, p.name, earlier))
			r.recording.Unlock()
		default:
			err = r.surveyPhase(ctx, p, prior)
			p.err = err
		}
		if i == len(r.phases)-1 && (err == nil || ctx.Err() != nil) {
			r.Options.Leftovers.Discard(ctx)
			r.announce(ctx)
		}
		close(p.ready)
		if p.linker != nil && p.surveyed.Shallow {
			deepening.Go(func() error { return r.deepen(ctx, p) })
		}
	}
	return deepening.Wait()
}

// deepen completes a survey while its trials run.
func (r *Run) deepen(ctx context.Context, p *phase) error {
	deep, err := r.Linker.Deepen(ctx, p.linker, p.surveyed)
	if err != nil {
		return err
	}
	r.recording.Lock()
	defer r.recording.Unlock()
	*r.survey.Phase(p.name) = deep
	return rundir.Save(r.Dir, rundir.SurveyFile, r.survey)
}

// surveyPhase takes up a saved survey, or else makes and saves one.
func (r *Run) surveyPhase(ctx context.Context, p *phase, prior *prior) (err error) {
	var linker Phase
	r.recording.Lock()
	saved := r.survey.Phase(p.name)
	r.recording.Unlock()
	if saved != nil {
		p.surveyed = *saved
		linker, err = r.Linker.Pin(p.name, saved.Observation)
	} else {
		linker, err = r.surveyAfresh(ctx, p, prior)
	}
	if err == nil {
		err = r.takeUpTrials(ctx, p, linker, prior)
	}
	// Ctrl-C may end the wait for an earlier start's jobs. What is known of the phase then still stands.
	if err == nil || (linker != nil && ctx.Err() != nil) {
		p.linker = linker
	}
	return err
}

func (r *Run) surveyAfresh(ctx context.Context, p *phase, prior *prior) (Phase, error) {
	const message = "Surveying the %s link of %s: one real link, which also tells how long the run will take"
	r.Console.Log.Info().Msgf(message, p.name, r.Link.Target)
	linker, surveyed, err := r.Linker.Survey(ctx, p.name)
	if err != nil {
		return nil, err
	}
	if o := surveyed.Observation; o.Failure == bisect.OutOfTime {
		const message = "The %s link has not ended in %s. The rest of the budget goes on smaller links"
		r.Console.Log.Info().Msgf(message, p.name, show.Seconds(o.Seconds))
	}
	if _, note := prior.trialsFor(&surveyed); note != "" {
		surveyed.Warnings = append(surveyed.Warnings, note)
	}
	p.surveyed = surveyed
	r.recording.Lock()
	defer r.recording.Unlock()
	r.survey.Phases = append(r.survey.Phases, surveyed)
	return linker, rundir.Save(r.Dir, rundir.SurveyFile, r.survey)
}

// takeUpTrials begins a phase's trials with its survey's links and the prior's. Where it has some already,
// it adds those that an earlier start's jobs have finished.
func (r *Run) takeUpTrials(ctx context.Context, p *phase, linker Phase, prior *prior) error {
	if known := r.trialsOf(p); len(known) > 0 {
		return linker.Recover(ctx, known, func(t bisect.Trial) error { return r.append(p, t) })
	}
	var trials []bisect.Trial
	for _, m := range p.surveyed.Observation.Links() {
		request := bisect.Request{Purpose: bisect.Survey, Units: []int{}}
		trials = append(trials, bisect.Trial{Request: request, Measurement: m})
	}
	trials[0].Units = p.surveyed.Problem().All()
	reused, _ := prior.trialsFor(&p.surveyed) // the survey has the note
	return r.append(p, append(trials, reused...)...)
}

func (r *Run) trialsOf(p *phase) []bisect.Trial {
	r.recording.Lock()
	defer r.recording.Unlock()
	return rundir.Trials(r.log.Records, p.name)
}

func (r *Run) append(p *phase, trials ...bisect.Trial) error {
	r.recording.Lock()
	defer r.recording.Unlock()
	return r.log.Append(p.name, trials...)
}

const onInterrupt = "Ctrl-C gives the answer so far"

// announce says how long the trials may take, once every survey has ended.
func (r *Run) announce(ctx context.Context) {
	r.recording.Lock()
	defer r.recording.Unlock()
	seconds := r.survey.Seconds()
	r.allowed = r.spent + r.Budget.FullLinks(seconds)*seconds
	for _, record := range r.log.Records {
		if !record.Imported {
			r.allowed -= record.Seconds
		}
	}
	failsBy := func(failure bisect.Failure) bool {
		return slices.ContainsFunc(r.survey.Phases, func(p rundir.SurveyedPhase) bool {
			return p.Observation.Failure == failure
		})
	}
	limit := show.Seconds(r.secondsLeft())
	if r.Options.Executor.Lanes() > 0 {
		limit += " beside any wait in the queue"
	}
	switch {
	case ctx.Err() != nil || failsBy(bisect.OutOfTime):
	case failsBy(bisect.Overflow):
		r.Console.Log.Info().Msg("The link overflows. 'linkbisect size' says why with no trial; " + onInterrupt)
	default:
		const message = "The trials will take up to %s, and less if the answer is firm sooner"
		r.Console.Log.Info().Msgf(message+"; "+onInterrupt, limit)
	}
}
