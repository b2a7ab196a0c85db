package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/measure"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
)

type reportCommand struct {
	groupFlags
	Folder string `arg:"" name:"run" help:"A run's folder."`
	Format string `default:"text" enum:"text,json,markdown,csv,html" help:"One of ${enum}."`
	Refit  bool   `xor:"refit" help:"Derive the result again from the survey and the trials, and leave the saved one as it is."`
	Trial  *int   `xor:"refit" placeholder:"N" help:"Write this trial of trials.jsonl as a folder with a link script."`
	Out    string `placeholder:"DIR" help:"Where --trial writes (default: RUN/trial-N)."`
}

func (c *reportCommand) Run(a *app) error {
	dir, err := rundir.Find(c.Folder)
	if err != nil {
		return err
	}
	if c.Trial != nil {
		return c.export(a, dir, *c.Trial)
	}
	if dir.IsWhole() {
		w, err := c.wholeResult(dir)
		if err != nil {
			return err
		}
		return wholeForms(w, dir).write(a.stdout, c.Format)
	}
	r, err := c.result(dir)
	if err != nil {
		return err
	}
	return runForms(r, dir).write(a.stdout, c.Format)
}

func (c *reportCommand) result(dir rundir.Dir) (*result.Result, error) {
	if c.by() == "" && c.Refit {
		return measure.Refit(dir, nil)
	}
	if c.by() == "" {
		return dir.Result()
	}
	l, err := dir.Link()
	if err != nil {
		return nil, err
	}
	groups, err := c.grouping(topOf(l))
	if err != nil {
		return nil, err
	}
	// A group's interval needs the fit's draws, which are not saved.
	return measure.Refit(dir, groups)
}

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
	what := show.Libraries(len(record.Units))
	if record.Within != nil {
		what = show.Count(len(record.Units), "member") + " of " + survey.Phase(record.Phase).Description.Libraries[*record.Within].Name
	}
	if record.Lacking != "" {
		what += " without " + record.Lacking
	}
	outcome := "took " + show.Seconds(record.Seconds)
	if record.Failure != "" {
		outcome = fmt.Sprintf("failed (%s)", record.Failure)
	}
	_, err = fmt.Fprintf(a.stdout, "Trial %d: the %s link of %s, which %s. To link it:\n  %s\n",
		number, record.Phase, show.Text(what), outcome, show.Text(quote.Command("sh", script)))
	return err
}

// reopen reads a run's inputs again. The saved probes stand in for the tools, so nothing that
// the run names is started.
func reopen(a *app, dir rundir.Dir, survey *rundir.Survey, phase string) (*toolchain.Phase, error) {
	l, err := dir.Link()
	if err != nil {
		return nil, err
	}
	keep, err := filepath.Abs(string(dir))
	if err != nil {
		return nil, err
	}
	bench, err := toolchain.Open(a.ctx, l, toolchain.Options{Keep: keep, Probes: append([]toolchain.Probe{}, survey.Probes...)})
	if err != nil {
		return nil, err
	}
	if bench.Digest != survey.Identity.Digest || bench.Changed(survey.Phase(phase).Observation) != "" {
		return nil, usage("the link's inputs have changed since this run, so its trials cannot be made again", "Run 'linkbisect run' on the build as it is now.")
	}
	return bench.Pin(phase, survey.Phase(phase).Observation)
}
