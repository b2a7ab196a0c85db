package run

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/grouping"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
)

// Unfinished is the warning on the result of a run that was cut short.
const Unfinished = "The run did not finish: this is the answer so far. The same command resumes it."

// A record is a run's survey and trials: all from which its result is derived.
type record struct {
	dir    rundir.Dir
	survey *rundir.Survey
	trials []rundir.Record
	// grouping may be nil.
	grouping *grouping.Grouping
}

// A fit is one phase's experiment with its answer.
type fit struct {
	rundir.PhaseEnding
	*bisect.Experiment
	answer *bisect.Answer
	// forecast is nil once the phase has been surveyed.
	forecast Forecast
}

// result diagnoses each phase from its fit.
func (r record) result(fits []fit, ending rundir.Ending) *result.Result {
	s := r.survey
	out := &result.Result{
		Format: result.Format, Target: s.Target, Created: s.Created, Seed: s.Identity.Seed,
		Machine: ending.Machine, Budget: ending.Budget, Complete: ending.Complete,
		ElapsedSeconds: ending.ElapsedSeconds, Warnings: append([]string{}, s.Warnings...), Phases: []result.Phase{},
	}
	for _, p := range s.Phases {
		out.Warnings = append(out.Warnings, p.Warnings...)
	}
	for _, f := range fits {
		p := s.Phase(f.Name)
		diagnose.Add(out, diagnose.Evidence{
			Name: p.Name, Observation: p.Observation, Description: p.Description, Earlier: s.Before(p.Name),
			Problem: f.Problem, Trials: f.Trials, Answer: f.answer, Grouping: r.grouping, Size: p.Size,
		})
		if p.Observation.Failure == "" {
			out.Warnings = append(out.Warnings, r.failedTrials(f)...)
		}
		if f.answer.Reused == 0 && slices.ContainsFunc(f.Trials, func(t bisect.Trial) bool { return t.Imported }) {
			const warning = "The anchors of the %s link contradicted --prior, so it was measured afresh."
			out.Warnings = append(out.Warnings, fmt.Sprintf(warning, p.Name))
		}
	}
	out.Warnings = append(out.Warnings, ending.Warnings...)
	if r.grouping != nil {
		out.Warnings = append(out.Warnings, r.grouping.Warnings...)
	}
	if !ending.Complete {
		out.Warnings = append(out.Warnings, Unfinished)
	}
	return out
}

// Refit derives a run's result again from its survey and its trials. It reads no other file, runs nothing
// and writes nothing. With a grouping, the result has groups.
func Refit(dir rundir.Dir, groups *grouping.Grouping) (*result.Result, error) {
	survey, err := dir.Survey()
	if err != nil {
		return nil, err
	}
	if survey.Gaps.Fit {
		return nil, fault.Input(string(dir), "the run is from a release whose survey did not hold all that a fit needs",
			"Without --refit and --group-by, its saved result opens as it is. "+
				"A new 'linkbisect run' can be fitted again.")
	}
	trials, err := dir.Records(survey)
	if err != nil {
		return nil, err
	}
	if len(trials) == 0 {
		return nil, fault.Input(string(dir), "the run has no trial yet", "Repeat its 'linkbisect run' command.")
	}
	return record{dir, survey, trials, groups}.refit()
}

func (r record) refit() (*result.Result, error) {
	ending := r.ending()
	var fits []fit
	for _, ended := range ending.Phases {
		p := r.survey.Phase(ended.Name)
		if p == nil {
			return nil, r.dir.Damaged(fmt.Errorf("it lacks the %s link, which the trials have", ended.Name))
		}
		trials := rundir.Trials(r.trials, p.Name)
		e := &bisect.Experiment{Problem: p.Problem(), Trials: trials, Seed: r.survey.Identity.Seed}
		answer, err := e.Refit(ended.Began)
		if err != nil {
			return nil, r.dir.Damaged(err)
		}
		answer.Firm, answer.Early = ended.Firm, ended.Early
		fits = append(fits, fit{PhaseEnding: ended, Experiment: e, answer: answer})
	}
	return r.result(fits, ending), nil
}

// ending is that of the last start that ran a trial. If that was stopped or is still going, the run is unfinished.
func (r record) ending() rundir.Ending {
	if ending := r.trials[len(r.trials)-1].Ending; ending != nil {
		return *ending
	}
	unfinished := rundir.Ending{Budget: r.survey.Budget, Machine: r.survey.Machine}
	for _, p := range r.survey.Phases {
		unfinished.Phases = append(unfinished.Phases, rundir.PhaseEnding{Name: p.Name})
	}
	return unfinished
}
