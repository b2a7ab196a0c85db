package measure

import (
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
)

// Refit derives a run's result again from its survey and its trials. It reads no other file, runs nothing
// and writes nothing.
func Refit(dir rundir.Dir) (*result.Result, error) {
	survey, err := dir.Survey()
	if err != nil {
		return nil, err
	}
	if !survey.Complete() {
		return nil, &toolchain.Error{
			Place: string(dir), Cause: "the run is from a release whose survey did not hold all that a fit needs",
			Remedy: "Without --refit, its saved result opens as it is. A new 'linkbisect run' can be fitted again.",
		}
	}
	trials, err := dir.Records(survey)
	if err != nil {
		return nil, err
	}
	if len(trials) == 0 {
		return nil, &toolchain.Error{Place: string(dir), Cause: "the run has no trial yet", Remedy: "Repeat its 'linkbisect run' command."}
	}
	return record{dir, survey, trials}.refit()
}

func (r record) refit() (*result.Result, error) {
	var budget Budget
	if err := budget.UnmarshalText([]byte(r.trials[len(r.trials)-1].Budget)); err != nil {
		return nil, r.dir.Damaged(err)
	}
	var fits []fit
	complete := true
	for _, p := range r.survey.Phases {
		e := &bisect.Experiment{
			Problem: p.Problem(), Trials: rundir.Trials(r.trials, p.Name),
			Budget: budget.FullLinks(r.survey.Seconds()), Seed: r.survey.Identity.Seed,
		}
		limits := r.lastLimits(p.Name)
		e.Lanes = limits.Lanes
		if limits.SecondsLeft != nil {
			e.Deadline = time.Now().Add(time.Duration(*limits.SecondsLeft * float64(time.Second)))
		}
		answer, finished, err := e.Refit()
		if err != nil {
			return nil, r.dir.Damaged(err)
		}
		fits = append(fits, fit{p.Name, e, answer})
		complete = complete && finished
	}
	return r.result(fits, budget.String(), complete), nil
}

func (r record) lastLimits(phase string) (limits rundir.Limits) {
	for _, t := range r.trials {
		if t.Phase == phase {
			limits = t.Limits
		}
	}
	return limits
}
