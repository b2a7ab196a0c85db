package main

import (
	"errors"
	"os"
	"slices"

	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/whatif"
)

type whatifCommand struct {
	sourceFlags
	trialFlags
	detailsFlag
	Without []string   `sep:"none" placeholder:"LIBRARY" help:"Also time the link without this library; repeatable."`
	Try     []string   `sep:"none" placeholder:"FLAGS" help:"Also time the link with these flags; repeatable. nvcc's own, and those for offloading, go to the device link, all others to the host link."`
	Only    bool       `help:"Time only --without and --try."`
	Verify  string     `placeholder:"COMMAND" help:"A shell command to run on each relinked program, for which {} stands."`
	Budget  run.Budget `default:"40x" help:"Full links, or time, for the whole run."`
	Out     rundir.Dir `placeholder:"DIR" help:"Also save the findings there, as whatif.json."`
	Format  string     `default:"text" enum:"text,json,markdown,csv,html" help:"One of ${enum}."`
}

func (c *whatifCommand) Run(a *app) error {
	if c.Only && len(c.Without)+len(c.Try) == 0 {
		return usage("--only leaves nothing to time", "Add --without LIBRARY or --try FLAGS.")
	}
	saved := c.Out.File("whatif.json")
	if err := mayReplace([]string{saved}, "remedies"); c.Out != "" && err != nil {
		return err
	}
	if err := c.Budget.OfOneLink(); err != nil {
		return err
	}
	study := whatif.Study{
		Budget: c.Budget, Began: a.began, Seed: c.Seed, Console: a.console,
		Without: c.Without, Try: c.Try, Only: c.Only, Verify: c.Verify,
	}
	l, err := c.capture(a)
	if err != nil {
		return err
	}
	options, done, err := c.forLink(a, l, false)
	if err != nil {
		return err
	}
	defer done()
	options.Deadline = c.Budget.LastLink(a.began)
	if study.Dir, err = os.Getwd(); err != nil {
		return err
	}
	if study.Link, err = run.Survey(a.ctx, l, options, l.Target, a.console); err != nil {
		return err
	}
	f, err := study.Do(a.ctx)
	if f == nil {
		return err
	}
	f.ElapsedSeconds = a.elapsed()
	if c.Out != "" {
		err = errors.Join(err, writeTo(saved, jsonOf(f)))
	}
	source, last := c.again(a)
	fix := quote.Command(slices.Concat([]string{"linkbisect", "fix"}, source, last)...)
	return errors.Join(err, whatifForms(f, fix).write(a.stdout, c.form(c.Format)))
}

func whatifForms(f *whatif.Findings, fix string) forms {
	return formsOf(f, func(f *whatif.Findings) *report.Document { return report.Whatif(f, fix) }, report.WhatifTable)
}
