package run

import (
	"fmt"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/grouping"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
)

// Refit derives a run's result again from its survey and its trials. It reads no other file, runs nothing
// and writes nothing. With a grouping, the result has groups.
func Refit(dir rundir.Dir, groups *grouping.Grouping) (*result.Result, error) {
	survey, err := dir.Survey()
	if err != nil {
		return nil, err
	}
	if !survey.Complete() {
		return nil, &fault.Error{
			Place: string(dir), Cause: "the run is from a release whose survey did not hold all that a fit needs",
			Remedy: "Without --refit and --group-by, its saved result opens as it is. " +
				"A new 'linkbisect run' can be fitted again.",
		}
	}
	trials, err := dir.Records(survey)
	if err != nil {
		return nil, err
	}
	if len(trials) == 0 {
		return nil, &fault.Error{
			Place: string(dir), Cause: "the run has no trial yet", Remedy: "Repeat its 'linkbisect run' command.",
		}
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
		fits = append(fits, fit{ended, e, answer})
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
