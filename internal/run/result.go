package run

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diagnose"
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
}

// result diagnoses each phase from its fit.
func (r record) result(fits []fit, ending rundir.Ending) *result.Result {
	s := r.survey
	out := &result.Result{
		Format: result.Format, Target: s.Target, Created: s.Created, Seed: s.Identity.Seed,
		Machine: ending.Machine, Budget: ending.Budget, Complete: ending.Complete,
		Warnings: append([]string{}, s.Warnings...), Phases: []result.Phase{},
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
