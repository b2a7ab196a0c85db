package main

import (
	"io"

	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/why"
)

type whyCommand struct {
	detailsFlag
	Folder  string `arg:"" name:"run" help:"A run's folder."`
	Library string `arg:"" help:"A library's name, path or target."`
	Format  string `default:"text" enum:"text,json,markdown,csv,html" help:"One of ${enum}."`
}

func (c *whyCommand) Run(a *app) error {
	dir, err := rundir.Find(absolute(c.Folder))
	if err != nil {
		return err
	}
	at := placeOf(dir)
	if dir.IsWhole() {
		whole := at
		var target string
		if dir, target, c.Library, err = why.SampleOf(dir, c.Library); err != nil {
			return err
		}
		at = placeOf(dir)
		at.Whole, at.Link = &whole, target
	}
	library, err := why.Explain(dir, c.Library)
	if err != nil {
		return err
	}
	return forms{
		document: func() *report.Document { return report.Why(library.Account, at) },
		table:    func() *report.Table { return report.WhyTable(library.Account) },
		json:     jsonOf(library.Account),
		html:     func(w io.Writer) error { return report.WhyPage(w, *library, at) },
	}.write(a.stdout, c.form(c.Format))
}
