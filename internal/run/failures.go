package run

import (
	"errors"
	"fmt"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
)

// failedTrials tells of a phase's trials that gave no time. The fit has them in the order of the phase's records.
func (r record) failedTrials(f fit) (warnings []string) {
	records := lists.Where(r.trials, func(t rundir.Record) bool { return t.Phase == f.Name })
	var failed []rundir.Record
	for i, t := range lists.First(f.Trials, len(records)) {
		if t.Failure != "" && t.AsBuilt() {
			failed = append(failed, records[i])
		}
	}
	if len(failed) == 0 {
		return nil
	}
	first := failed[0]
	const warning = "%s of the %s link failed (%s) and gave no time. The first said: %s\nTo link it by hand:\n%s"
	count, command := show.Count(len(failed), "trial"), reportTrial(r.dir, first.Number)
	return []string{fmt.Sprintf(warning, count, f.Name, first.Failure, fault.Gist(first.Output), command)}
}

func reportTrial(dir rundir.Dir, number int) string {
	return quote.Command("linkbisect", "report", string(dir), "--trial", fmt.Sprint(number))
}

func explain(err error, phase string, dir rundir.Dir, records []rundir.Record) error {
	failure, ok := errors.AsType[*bisect.FailureError](err)
	if !ok {
		return err
	}
	var last int
	for _, record := range records {
		if record.Phase == phase && record.Failure != "" {
			last = record.Number
		}
	}
	return &fault.Error{
		Tool: true, Cause: fmt.Sprintf("the real %s link works, but %v", phase, failure), Output: failure.Last.Output,
		Remedy: "If the cause may pass, the same command resumes the run. To link the last one by hand:\n  " +
			reportTrial(dir, last),
	}
}
