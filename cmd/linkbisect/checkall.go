package main

import (
	"context"
	"os"
	"time"

	"github.com/linkbisect/linkbisect/internal/check"
	"github.com/linkbisect/linkbisect/internal/checkall"
	"github.com/linkbisect/linkbisect/internal/policy"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// wholeBuilds implements checkall.Builds. One of base and saved is nil.
type wholeBuilds struct {
	runall.Timer
	app   *app
	seed  uint64
	base  *forecast.Build
	saved *rundir.WholeRecord
}

// checkAll is the check command under --all.
func (c *checkCommand) checkAll(a *app, limits *policy.Policy) (*check.Findings, error) {
	gate := checkall.Check{Policy: limits, Budget: c.Budget, Began: time.Now()}
	source, err := c.given(a)
	if err != nil {
		return nil, err
	}
	head, planned, err := c.plan(a, source, "")
	if err != nil {
		return nil, err
	}
	defer planned()
	builds := &wholeBuilds{app: a, seed: c.Seed}
	if dir := rundir.Dir(c.Base); dir.IsRun() {
		if builds.saved, err = dir.LoadWhole(); err != nil {
			return nil, err
		}
		gate.Base = &builds.saved.Forecast.Forecast
	} else {
		if builds.base, planned, err = c.plan(a, c.base(c.Base, c.BaseDirectory), ""); err != nil {
			return nil, err
		}
		defer planned()
		gate.Base = builds.base.Forecast
	}
	options, done, err := c.forLink(a, head.Link(0), true)
	if err != nil {
		return nil, err
	}
	defer done()
	gate.Head = runall.NewRecord(&rundir.Forecast{Identity: rundir.Identity{Seed: c.Seed}, Forecast: *head.Forecast})
	builds.Timer = runall.Timer{Linker: runall.Tools(head), Options: options, Console: a.console, Record: gate.Head}
	gate.Builds = builds
	return gate.Do(a.ctx)
}

func (b *wholeBuilds) CanCheck(base int) bool { return b.base != nil || b.sample(base) != nil }

// sample is the saved run of one of the base's links, or nil.
func (b *wholeBuilds) sample(base int) *rundir.Saved {
	for i := 0; b.saved != nil && i < len(b.saved.Samples); i++ {
		if b.saved.Timings.Samples[i].Link == base {
			return b.saved.Samples[i]
		}
	}
	return nil
}

func (b *wholeBuilds) Check(ctx context.Context, head, base int, p *policy.Policy, budget run.Budget) (_ *check.Findings, err error) {
	options := b.Options
	if options.Scratch, err = os.MkdirTemp(options.Scratch, "check-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(options.Scratch)
	var earlier *link.Link
	if b.base != nil {
		earlier = b.base.Link(base)
	}
	l := b.Linker.Link(head)
	b.app.tell("Checking " + l.Target)
	gate := &check.Check{Policy: p, Budget: budget, Began: time.Now(), Seed: b.seed, Console: b.Console.Inner(), Saved: b.sample(base)}
	return checkLinks(ctx, gate, l, earlier, options)
}
