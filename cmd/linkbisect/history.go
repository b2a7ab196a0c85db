package main

import (
	"github.com/linkbisect/linkbisect/internal/history"
	"github.com/linkbisect/linkbisect/internal/report"
)

type historyCommand struct {
	Dir              string `arg:"" help:"A folder in which runs are kept."`
	Target           string `placeholder:"NAME" help:"The target to follow, where the runs are of several."`
	FailOnRegression bool   `help:"Exit 1 if there is a regression."`
	OnlyNew          bool   `help:"With --fail-on-regression, count only those that the newest run shows for the first time."`
	Format           string `default:"text" enum:"text,json,markdown,csv,html" help:"One of ${enum}."`
}

func (c *historyCommand) Run(a *app) error {
	h, err := history.Read(c.Dir, c.Target)
	if err != nil {
		return err
	}
	err = formsOf(h, report.History, report.HistoryTable).write(a.stdout, c.Format)
	var from int
	if c.OnlyNew {
		from = len(h.Runs) - 1
	}
	if err == nil && c.FailOnRegression && len(h.Regressions(from)) > 0 {
		return errRegression
	}
	return err
}
