package main

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"time"

	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/why"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

type runCommand struct {
	sourceFlags
	runFlags
	All      bool       `help:"Take every link of the build, and add up each library's cost over them."`
	Timeline string     `placeholder:"FILE" help:"Under --all: the build's own times, such as a Bazel profile, where SOURCE does not have them."`
	Out      rundir.Dir `placeholder:"DIR" help:"The run's folder (default: linkbisect-out/TARGET). The same command resumes it."`
	Prior    rundir.Dir `placeholder:"RUN" help:"An earlier run: only what has changed since is measured."`
}

type runFlags struct {
	trialFlags
	groupFlags
	detailsFlag
	Budget   run.Budget `placeholder:"15x" help:"The most to spend: full links for each phase (default: 15x), or time for the whole run, as in 2h. Under --all, 1x is linking every target once."`
	Thorough bool       `help:"Go on after the verdict is firm, and spend the budget on narrower intervals."`
	Passes   bool       `help:"Where the host linker tells nothing of its passes, link once under lld to see its own."`
	Trace    string     `placeholder:"FILE" help:"Also write the inside of the links as a Chrome trace, for Perfetto."`
	Format   string     `default:"text" enum:"text,json,markdown,csv,html" help:"One of ${enum}."`

	// isSample marks a run within that of a whole build, which times other linkers itself.
	isSample bool
	// began is zero for a run that is only a part of its command.
	began time.Time
	// origin is where the link was found, for the commands that the report prints.
	origin rundir.Source
}

func (c *runCommand) Run(a *app) error {
	c.origin = c.anywhere()
	if c.All {
		return c.runAll(a)
	}
	if c.Timeline != "" {
		return usage("--timeline is for a whole build", "Add --all.")
	}
	if _, err := ofOneLink(c.Budget); err != nil {
		return err
	}
	l, err := c.capture(a)
	if err != nil {
		return err
	}
	c.Out, c.began = cmp.Or(c.Out, defaultOut(l)), a.began
	unlock, err := c.Out.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	_, err = c.measure(a, l, c.Out, c.Prior)
	return err
}

// measure runs on a link, in a locked folder, and prints the answer, even one that an error cut short.
func (f *runFlags) measure(a *app, l *link.Link, dir, prior rundir.Dir) (*result.Result, error) {
	dir = absolute(dir)
	budget, err := ofOneLink(f.Budget)
	if err != nil {
		return nil, err
	}
	groups, err := f.grouping(topOf(l))
	if err != nil {
		return nil, err
	}
	options, done, err := f.forRun(a, dir)
	if err != nil {
		return nil, err
	}
	defer done()
	options.Passes, options.Varies = f.Passes, !f.isSample
	at := f.placeIn(dir)
	writePage := func(s report.Shown) error { return savePage(at, runForms(s)) }
	measuring := run.Run{
		Link: l, Dir: dir, Options: options, Budget: budget, Thorough: f.Thorough, Seed: f.Seed, Prior: prior,
		Console: a.console, Began: f.began,
		// Reading the survey again would hold the trials up, so a page so far lacks what only that has.
		Interim: func(r *result.Result) error { return writePage(shown(&rundir.Saved{Result: r}, at)) },
	}
	r, err := measuring.Do(a.ctx)
	if r == nil {
		return nil, err
	}
	if groups != nil {
		// The saved result stays as it is, whatever it is grouped by.
		grouped, failed := run.Refit(dir, groups)
		r = cmp.Or(grouped, r)
		err = errors.Join(err, failed)
	}
	if f.Trace != "" {
		err = errors.Join(err, writeTo(f.Trace, func(w io.Writer) error { return report.Perfetto(w, r) }))
	}
	s := shown(withRecord(r, dir), at)
	return r, errors.Join(err, writePage(s), runForms(s).write(a.stdout, f.form(f.Format)))
}

// placeIn is that of a run that is being made. Its capture stands for a link command.
func (f *runFlags) placeIn(dir rundir.Dir) report.Place {
	at := report.Place{Dir: string(dir), Source: f.origin}
	if len(at.Source.Flags) == 0 {
		at.Source = dir.Capture()
	}
	return at
}

// placeOf is that of a saved run.
func placeOf(dir rundir.Dir) report.Place {
	return report.Place{Dir: string(dir), Source: dir.Source()}
}

// savePage also saves the source, so that a later report prints the same commands.
func savePage(at report.Place, answer forms) error {
	var page bytes.Buffer
	if err := answer.html(&page); err != nil {
		return err
	}
	dir := rundir.Dir(at.Dir)
	return errors.Join(dir.SaveSource(at.Source), rundir.WriteFile(dir.File(rundir.ReportFile), page.Bytes()))
}

// withRecord adds a run's survey and trials to its result, if they can be read.
func withRecord(r *result.Result, dir rundir.Dir) *rundir.Saved {
	saved := &rundir.Saved{Result: r}
	// A result whose last phase was only foreseen has no survey that fits it.
	if survey, err := dir.Survey(); err == nil && len(survey.Phases) >= len(r.Phases) {
		saved.Survey = survey
		saved.Records, _ = dir.Records(survey) // they only give the numbers of trials
	}
	return saved
}

func shown(saved *rundir.Saved, at report.Place) report.Shown {
	return report.Shown{Result: saved.Result, Place: at, Libraries: why.All(saved)}
}

func runForms(s report.Shown) forms {
	return forms{
		document: func() *report.Document { return report.Run(s.Result, s.Place) },
		table:    func() *report.Table { return report.RunTable(s.Result) },
		json:     jsonOf(s.Result),
		html:     func(w io.Writer) error { return report.RunPage(w, s) },
	}
}
