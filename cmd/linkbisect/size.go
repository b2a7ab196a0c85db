package main

import (
	"runtime/debug"

	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/scratch"
	"github.com/linkbisect/linkbisect/internal/size"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

type sizeCommand struct {
	sourceFlags
	Base          string `placeholder:"SOURCE" help:"Another build, to give the difference from."`
	BaseDirectory string `placeholder:"DIR" help:"What -C is to SOURCE, for the base (default: the same folder)."`
	Format        string `default:"text" enum:"text,json,markdown,csv,html" help:"One of ${enum}."`
}

func (c *sizeCommand) Run(a *app) error {
	if c.Base == "" && c.BaseDirectory != "" {
		return usage("--base-directory is for a base", "Add --base SOURCE.")
	}
	// Nearly all that is read stays in use, so the usual doubling of the heap would only waste memory.
	const heapGrowthPercent = 40
	debug.SetGCPercent(heapGrowthPercent)
	l, err := c.capture(a)
	if err != nil {
		return err
	}
	s, err := sizeOf(a, l)
	if err != nil {
		return err
	}
	if c.Base != "" {
		if err := c.compare(a, s); err != nil {
			return err
		}
	}
	return sizeForms(s).write(a.stdout, c.Format)
}

func sizeForms(s *result.Size) forms { return formsOf(s, report.Size, report.SizeTable) }

func (c *sizeCommand) compare(a *app, s *result.Size) error {
	l, err := toolchain.Capture(a.ctx, c.base(c.Base, c.BaseDirectory))
	if err != nil {
		return err
	}
	base, err := sizeOf(a, l)
	if err != nil {
		return err
	}
	s.Difference = size.Compare(&base.Account, &s.Account)
	for _, warning := range base.Warnings {
		s.Warnings = append(s.Warnings, "Of the base: "+warning)
	}
	return nil
}

func sizeOf(a *app, l *link.Link) (*result.Size, error) {
	temp, done, err := scratch.Make("")
	if err != nil {
		return nil, err
	}
	defer done()
	bench, err := toolchain.Open(a.ctx, l, toolchain.Options{Scratch: temp, Keep: temp})
	if err != nil {
		return nil, err
	}
	account, built, err := bench.Size(a.ctx, a.tell)
	if err != nil {
		return nil, err
	}
	s := size.Document(l.Target, account, built)
	s.Warnings = append(s.Warnings, l.Notes...)
	return s, nil
}
