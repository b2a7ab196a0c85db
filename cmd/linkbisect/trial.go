package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func (c *reportCommand) export(a *app, dir rundir.Dir, number int) error {
	survey, err := dir.Survey()
	if err != nil {
		return err
	}
	records, err := dir.Records(survey)
	if err != nil {
		return err
	}
	if number < 1 || number > len(records) {
		return usage(fmt.Sprintf("the run has no trial %d", number), fmt.Sprintf("Its trials are numbered from 1 to %d in %s.", len(records), dir.File(rundir.TrialsFile)))
	}
	record := records[number-1]
	phase, err := reopen(a, dir, survey, record.Phase)
	if err != nil {
		return err
	}
	if c.Bundle != "" {
		return c.bundle(a, phase, survey, record)
	}
	out := c.Out
	if out == "" {
		out = dir.File(fmt.Sprintf("trial-%d", number))
	} else if entries, _ := os.ReadDir(out); len(entries) > 0 {
		return usage(out+" is not empty", "Choose a new folder with --out; nothing was changed.")
	}
	if out, err = filepath.Abs(out); err == nil {
		err = os.MkdirAll(out, 0o755)
	}
	if err != nil {
		return usage("the trial's folder cannot be made: "+err.Error(), "Choose another with --out.")
	}
	script, err := phase.Export(record.Request, out)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(a.stdout, "%s To link it:\n  %s\n", show.Text(describeTrial(survey, record)), show.Text(quote.Command("sh", script)))
	return err
}

func describeTrial(survey *rundir.Survey, record rundir.Record) string {
	what := show.Libraries(len(record.Units))
	if record.Within != nil {
		what = show.Count(len(record.Units), "member") + " of " + survey.Phase(record.Phase).Description.Libraries[*record.Within].Name
	}
	if record.Ablated != "" {
		what += " without " + record.Ablated
	}
	outcome := "took " + show.Seconds(record.Seconds)
	if record.Failure != "" {
		outcome = fmt.Sprintf("failed (%s)", record.Failure)
	}
	return fmt.Sprintf("Trial %d: the %s link of %s, which %s.", record.Number, record.Phase, what, outcome)
}

// reopen reads a run's inputs again. The saved probes stand in for the tools, so nothing that
// the run names is started.
func reopen(a *app, dir rundir.Dir, surveyed *rundir.Survey, phase string) (*toolchain.Phase, error) {
	l, err := dir.Link()
	if err != nil {
		return nil, err
	}
	keep, err := filepath.Abs(string(dir))
	if err != nil {
		return nil, err
	}
	bench, err := toolchain.Open(a.ctx, l, toolchain.Options{Keep: keep, Probes: append([]survey.Probe{}, surveyed.Probes...)})
	if err != nil {
		return nil, err
	}
	if bench.Digest != surveyed.Identity.Digest || bench.Changed(surveyed.Phase(phase).Observation) != "" {
		return nil, usage("the link's inputs have changed since this run, so its trials cannot be made again", "Run 'linkbisect run' on the build as it is now.")
	}
	return bench.Pin(phase, surveyed.Phase(phase).Observation)
}
