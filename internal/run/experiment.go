package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
)

// measurePhase runs a phase's trials, and fits them. The fit is nil if nothing is known of the phase.
func (r *Run) measurePhase(ctx context.Context, p *phase, prior *prior, current *interim) (*fit, error) {
	f := &fit{PhaseEnding: rundir.PhaseEnding{Name: p.name}, Experiment: r.newExperiment(p)}
	began := time.Now()
	f.Planned = func() error {
		r.setBudget(f.Experiment, p, began)
		return cmp.Or(r.laterFailure(ctx), current.refresh(f))
	}
	if err := r.beginEarly(ctx, p, f, prior, current); err != nil {
		return nil, err
	}
	if f.Correct == nil {
		<-p.ready
		if p.linker == nil {
			return r.interrupted(ctx, p, f), p.err
		}
		r.takeUp(p, f)
		// Where links cannot overlap, or how long the others take decides the budget, every survey goes first.
		for i := 0; i < len(r.phases) && (f.Workers == 0 || (f.Workers == 1 && r.Budget.Wall > 0)); i++ {
			<-r.phases[i].ready
		}
		if err := r.laterFailure(ctx); err != nil {
			return nil, err
		}
	}
	r.setBudget(f.Experiment, p, began)
	answer, err := f.Run(ctx)
	if answer == nil {
		return nil, r.Dir.Damaged(err)
	}
	f.answer, f.Firm, f.Early = answer, answer.Firm, answer.Early
	r.recording.Lock()
	defer r.recording.Unlock()
	if f.forecast == nil && r.allowed > 0 {
		r.allowed -= max(f.Budget*p.surveyed.Observation.Seconds-answer.Spent.Seconds, 0)
	}
	if err != nil {
		err = explain(err, p.name, r.Dir, r.log.Records)
	}
	return f, err
}

func (r *Run) newExperiment(p *phase) *bisect.Experiment {
	e := &bisect.Experiment{UntilFirm: !r.Thorough, Seed: r.Seed, Lanes: r.Options.Executor.Lanes()}
	e.Record = func(t bisect.Trial) error {
		r.recording.Lock()
		defer r.recording.Unlock()
		r.Console.Log.Debug().Str("phase", p.name).Str("purpose", string(t.Purpose)).
			Int("linked", len(t.Units)).Str("took", show.Seconds(t.Seconds)).Str("failure", string(t.Failure)).
			Msgf("trial %d", len(r.log.Records)+1)
		r.spent += t.Seconds
		r.showProgress(p)
		return r.log.Append(p.name, t)
	}
	return e
}

// takeUp gives an experiment its surveyed phase.
func (r *Run) takeUp(p *phase, f *fit) {
	f.Problem, f.Trials, f.Linker, f.Workers = p.surveyed.Problem(), r.trialsOf(p), p.linker, p.linker.Workers()
	f.Began, f.forecast = len(f.Trials), nil
}

// laterFailure is the error of a survey that has failed by itself.
func (r *Run) laterFailure(ctx context.Context) error {
	for _, p := range r.phases {
		if p.isReady() && p.err != nil && ctx.Err() == nil {
			return p.err
		}
	}
	return nil
}

// showProgress needs the recording mutex.
func (r *Run) showProgress(p *phase) {
	if r.Budget.Wall > 0 {
		r.Console.Progress(p.name+" link", time.Since(r.Began).Seconds(), r.Budget.Wall.Seconds())
	} else if r.allowed > 0 {
		r.Console.Progress(p.name+" link", r.spent, r.allowed)
	}
}

// secondsLeft is the most that the trials may still take. It needs the recording mutex.
func (r *Run) secondsLeft() float64 {
	if r.Budget.Wall > 0 {
		return max(time.Until(r.Budget.Deadline(r.Began)).Seconds(), 0)
	}
	return max(r.allowed-r.spent, 0)
}

// setBudget gives a phase its part of a time budget, by how long the surveys have taken so far.
func (r *Run) setBudget(e *bisect.Experiment, p *phase, began time.Time) {
	own, place := e.Problem.Scale, slices.Index(r.phases, p)
	secondsOf := func(phases []*phase) (sum float64) {
		for _, other := range phases {
			sum += r.surveySeconds(other, own)
		}
		return sum
	}
	earlier, later := secondsOf(r.phases[:place]), secondsOf(r.phases[place+1:])
	e.Budget = r.Budget.FullLinks((earlier + own + later) / float64(max(e.Workers, 1)))
	if r.Budget.Wall == 0 {
		return
	}
	if e.Problem.Unfinished {
		e.Budget = usefulLinks
	}
	e.Deadline = began.Add(time.Duration(float64(r.Options.Deadline.Sub(began)) * own / (own + later)))
}

// surveySeconds is a guess for a survey that has not ended, beside another phase's of so many seconds.
func (r *Run) surveySeconds(p *phase, beside float64) float64 {
	const usualPart = 0.15
	switch running, _ := r.Linker.Surveying(p.name); {
	case !p.isReady():
		return max(running, usualPart*beside)
	case p.linker == nil:
		return 0
	}
	return p.surveyed.Observation.Seconds
}
