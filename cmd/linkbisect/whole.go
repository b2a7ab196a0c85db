package main

import (
	"cmp"
	"errors"
	"io"
	"time"

	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/scratch"
	"github.com/linkbisect/linkbisect/internal/show"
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
	c.Out = cmp.Or(c.Out, outFor("all", build.Link(0).Tree))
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
	run := runall.Run{
		Timer:    runall.Timer{Linker: build, Options: options, Console: a.console},
		Forecast: build.Forecast, Digest: build.Digest,
		Dir: c.Out, Budget: c.Budget, Thorough: c.Thorough, Seed: c.Seed, Prior: c.Prior, Began: a.began,
		Sample: c.sampler(a), Interim: func(w *result.Whole) error { return savePage(c.Out, wholeForms(w, c.Out)) },
	}
	w, err := run.Do(a.ctx)
	if w == nil {
		return err
	}
	if groups != nil {
		w = runall.Fit(run.Record).Result(groups)
	}
	answer := wholeForms(w, c.Out)
	return errors.Join(err, savePage(c.Out, answer), answer.write(a.stdout, c.Format))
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
		flags.isSample = true
		_, err = flags.measure(inner, l, dir, prior)
		return err
	}
}

func wholeForms(w *result.Whole, dir rundir.Dir) forms {
	return forms{
		document: func() *report.Document { return report.Whole(w, string(dir)) },
		table:    func() *report.Table { return report.WholeTable(w) },
		json:     jsonOf(w),
		html:     func(out io.Writer) error { return report.WholePage(out, w) },
	}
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
