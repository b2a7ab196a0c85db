package main

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"time"

	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/scratch"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/why"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// forecast reads every link of a source that the targets choose.
func (f *sourceFlags) forecast(a *app, s toolchain.Source, timeline string) (*forecast.Build, func(), error) {
	temp, done, err := scratch.Make("")
	if err != nil {
		return nil, nil, err
	}
	began := time.Now()
	build, err := forecast.Read(a.ctx, s, forecast.Options{Patterns: f.Target, Timeline: timeline, Scratch: temp})
	if err != nil {
		done()
		return nil, nil, err
	}
	links := show.Count(len(build.Forecast.Links), "link")
	a.console.Log.Info().Msgf("Planned %s in %s", links, show.Seconds(time.Since(began).Seconds()))
	return build, done, nil
}

// runAll is the run command under --all.
func (c *runCommand) runAll(a *app) error {
	if c.Trace != "" {
		return usage("--trace shows the inside of one link",
			"Leave out --all, or use 'linkbisect phases --trace' for the whole build.")
	}
	source, err := c.given(a)
	if err != nil {
		return err
	}
	build, closeBuild, err := c.forecast(a, source, c.Timeline)
	if err != nil {
		return err
	}
	defer closeBuild()
	groups, err := c.grouping(build.Forecast.Top)
	if err != nil {
		return err
	}
	c.Out = absolute(cmp.Or(c.Out, outFor("all", build.Link(0).Tree)))
	unlock, err := c.Out.LockWhole()
	if err != nil {
		return err
	}
	defer unlock()
	options, done, err := c.forRun(a, c.Out)
	if err != nil {
		return err
	}
	defer done()
	at := report.Place{Dir: string(c.Out), Source: c.origin}
	if c.Timeline != "" {
		at.Source.Timeline = absolute(c.Timeline)
	}
	soFar := report.ShownWhole{Place: at, Uses: why.Uses(build.Forecast)}
	interim := func(w *result.Whole) error {
		soFar.Whole = w
		return savePage(at, wholeForms(soFar))
	}
	run := runall.Run{
		Timer:    runall.Timer{Linker: build, Options: options, Console: a.console},
		Forecast: build.Forecast, Digest: build.Digest,
		Dir: c.Out, Budget: c.Budget, Thorough: c.Thorough, Seed: c.Seed, Prior: c.Prior, Began: a.began,
		Sample: c.sampler(a), Interim: interim,
	}
	w, err := run.Do(a.ctx)
	if w == nil {
		return err
	}
	if groups != nil {
		w = runall.Fit(run.Record).Result(groups)
	}
	answer := wholeForms(report.ShownWhole{Whole: w, Place: at, Uses: soFar.Uses, Runs: runsOf(w, at)})
	return errors.Join(err, savePage(at, answer), answer.write(a.stdout, c.form(c.Format)))
}

// sampler runs on one of the build's links, with the command's flags, and prints nothing of it.
func (c *runCommand) sampler(a *app) func(l *link.Link, dir, prior rundir.Dir, budget run.Budget) error {
	inner := &app{ctx: a.ctx, stdout: io.Discard, console: a.console.Inner()}
	return func(l *link.Link, dir, prior rundir.Dir, budget run.Budget) error {
		unlock, err := dir.Lock()
		if err != nil {
			return err
		}
		defer unlock()
		flags := runFlags{trialFlags: c.trialFlags, Budget: budget, Thorough: c.Thorough, Passes: c.Passes}
		flags.isSample, flags.origin = true, c.origin.Only(l.Target)
		_, err = flags.measure(inner, l, dir, prior)
		return err
	}
}

// runsOf reads the runs of a whole build's samples, by their targets. It passes over one that cannot be read.
func runsOf(w *result.Whole, at report.Place) map[string]report.Shown {
	runs := map[string]report.Shown{}
	for _, s := range w.Samples {
		dir := rundir.Dir(filepath.Join(at.Dir, s.Folder))
		if r, err := dir.Result(); err == nil {
			runs[s.Target] = shown(withRecord(r, dir), placeOf(dir))
		}
	}
	return runs
}

func wholeForms(w report.ShownWhole) forms {
	return forms{
		document: func() *report.Document { return report.Whole(w) },
		table:    func() *report.Table { return report.WholeTable(w.Whole) },
		json:     jsonOf(w.Whole),
		html:     func(out io.Writer) error { return report.WholePage(out, w) },
	}
}

// shownWhole reads beside the result what the format needs.
func (c *reportCommand) shownWhole(dir rundir.Dir) (report.ShownWhole, error) {
	w, err := c.wholeResult(dir)
	if err != nil {
		return report.ShownWhole{}, err
	}
	s := report.ShownWhole{Whole: w, Place: placeOf(dir)}
	// The result can be read without the plan, which only says which link names which library.
	if f, err := dir.Forecast(); err == nil {
		s.Uses = why.Uses(&f.Forecast)
	}
	if c.Format == "html" {
		s.Runs = runsOf(w, s.Place)
	}
	return s, nil
}

// wholeResult is the saved one, unless the command asks for what only the fit has.
func (c *reportCommand) wholeResult(dir rundir.Dir) (*result.Whole, error) {
	if c.by() == "" && !c.Refit {
		return dir.WholeResult()
	}
	record, err := dir.LoadWhole()
	if err != nil {
		return nil, err
	}
	if len(record.Timings.Links) == 0 {
		return nil, usage("the run has timed no link yet", "Repeat its 'linkbisect run' command.")
	}
	groups, err := c.grouping(record.Forecast.Top)
	if err != nil {
		return nil, err
	}
	return runall.Fit(record).Result(groups), nil
}
