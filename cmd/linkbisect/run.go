package main

import (
	"bytes"
	"errors"
	"io"

	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/measure"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
)

type runCommand struct {
	sourceFlags
	runFlags
	Out   rundir.Dir `placeholder:"DIR" help:"The run's folder (default: linkbisect-out/TARGET). The same command resumes it."`
	Prior rundir.Dir `placeholder:"RUN" help:"An earlier run: only what has changed since is measured."`
}

type runFlags struct {
	trialFlags
	Budget measure.Budget `default:"15x" help:"Full links for each phase, as in 15x, or time for the whole run, as in 2h."`
	Format string         `default:"text" enum:"text,json,markdown,csv,html" help:"One of ${enum}."`
}

func (c *runCommand) Run(a *app) error {
	l, err := c.capture(a)
	if err != nil {
		return err
	}
	if c.Out == "" {
		c.Out = defaultOut(l)
	}
	unlock, err := c.Out.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	_, err = c.measure(a, l, c.Out, c.Prior)
	return err
}

// measure runs on a link, in a locked folder, and prints the answer, even one that an error cut short.
func (f *runFlags) measure(a *app, l *toolchain.Link, dir, prior rundir.Dir) (*result.Result, error) {
	options, done, err := f.forRun(a, dir)
	if err != nil {
		return nil, err
	}
	defer done()
	run := measure.Run{Link: l, Dir: dir, Options: options, Budget: f.Budget, Seed: f.Seed, Prior: prior, Console: a.console}
	r, err := run.Do(a.ctx)
	if r == nil {
		return nil, err
	}
	var page bytes.Buffer
	findings := runForms(r, dir)
	if failed := findings.html(&page); failed != nil {
		return r, errors.Join(err, failed)
	}
	return r, errors.Join(err, rundir.WriteFile(dir.File(rundir.ReportFile), page.Bytes()), findings.write(a.stdout, f.Format))
}

func runForms(r *result.Result, dir rundir.Dir) forms {
	return forms{
		document: func() *report.Document { return report.Run(r, string(dir)) },
		table:    func() *report.Table { return report.RunTable(r) },
		json:     jsonOf(r),
		html:     func(w io.Writer) error { return report.RunPage(w, r) },
	}
}
