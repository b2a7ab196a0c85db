package main

import (
	"errors"
	"io"
	"time"

	"github.com/linkbisect/linkbisect/internal/check"
	"github.com/linkbisect/linkbisect/internal/policy"
	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain"
)

type checkCommand struct {
	sourceFlags
	trialFlags
	detailsFlag
	All           bool              `help:"Limit what the change adds to the sum over every link of the build."`
	Base          string            `required:"" placeholder:"SOURCE|RUN" help:"The build to compare with, or a saved run of it."`
	BaseDirectory string            `placeholder:"DIR" help:"What -C is to SOURCE, for the base (default: the same folder)."`
	MaxIncrease   *policy.TimeLimit `placeholder:"5%|30s" help:"The time that may be added to the base's whole link (default: the policy's, or 5%)."`
	Policy        string            `placeholder:"FILE" help:"Limits and waivers (default: linkbisect.toml, if there is one here)."`
	Strict        bool              `help:"Exit 1 when the verdict is undecided, too. Without it that exits 0 if the estimate is within the limits, and else 4."`
	Budget        run.Budget        `placeholder:"15x" help:"Full links, or time for the whole check (default: 15x or a minute, whichever is more). Under --all, 1x is linking every target once."`
	Out           rundir.Dir        `placeholder:"DIR" help:"Also save check.json, check.md and check.xml there."`
	Format        string            `default:"text" enum:"text,json,markdown,csv,html,junit" help:"One of ${enum}."`
}

func (c *checkCommand) Run(a *app) error {
	if err := mayReplace(c.files(), "verdict"); err != nil {
		return err
	}
	limits, err := c.policy()
	if err != nil {
		return err
	}
	decide := c.checkOne
	if c.All {
		decide = c.checkAll
	}
	gate := check.Gate{Policy: limits, Budget: c.Budget, Began: time.Now(), Seed: c.Seed, Console: a.console}
	f, err := decide(a, gate)
	if err != nil {
		return err
	}
	f.ElapsedSeconds = a.elapsed()
	source, last := c.again(a)
	if c.All {
		source = append(source, "--all")
	}
	f.Suggest(append([]string{"linkbisect", "fix"}, source...), last)
	return c.publish(a, f)
}

func (c *checkCommand) checkOne(a *app, gate check.Gate) (_ *check.Findings, err error) {
	if _, err = ofOneLink(c.Budget); err != nil {
		return nil, err
	}
	var links check.Links
	if links.Head, err = c.capture(a); err != nil {
		return nil, err
	}
	if dir := rundir.Dir(c.Base); dir.IsRun() {
		var saved *rundir.Saved
		saved, err = dir.Load()
		links.Recall = func(*rundir.Survey) *check.Record { return check.RecordOf(saved) }
	} else {
		links.Base, err = toolchain.Capture(a.ctx, c.base(c.Base, c.BaseDirectory))
	}
	if err != nil {
		return nil, err
	}
	// A check sets the times of one batch against those of another.
	options, done, err := c.forLink(a, links.Head, true)
	if err != nil {
		return nil, err
	}
	defer done()
	links.Options = options
	return (&check.Check{Gate: gate}).SurveyAndDo(a.ctx, links)
}

// checkAll is the check command under --all.
func (c *checkCommand) checkAll(a *app, gate check.Gate) (*check.Findings, error) {
	source, err := c.given(a)
	if err != nil {
		return nil, err
	}
	head, closeHead, err := c.forecast(a, source, "")
	if err != nil {
		return nil, err
	}
	defer closeHead()
	builds := &check.Builds{}
	whole := check.WholeCheck{Gate: gate, Relinks: head.Relinks, Linker: builds}
	if dir := rundir.Dir(c.Base); dir.IsRun() {
		if builds.Saved, err = dir.LoadWhole(); err != nil {
			return nil, err
		}
		whole.Base = &builds.Saved.Forecast.Forecast
	} else {
		base, closeBase, err := c.forecast(a, c.base(c.Base, c.BaseDirectory), "")
		if err != nil {
			return nil, err
		}
		defer closeBase()
		builds.Base, whole.Base = base, base.Forecast
	}
	options, done, err := c.forLink(a, head.Link(0), true)
	if err != nil {
		return nil, err
	}
	defer done()
	whole.Head = runall.NewRecord(&rundir.Forecast{Identity: rundir.Identity{Seed: c.Seed}, Forecast: *head.Forecast})
	builds.Timer = runall.Timer{Linker: head, Options: options, Console: a.console, Record: whole.Head}
	return whole.Do(a.ctx)
}

// savedFormats has the format of each of the command's files, in their order.
var savedFormats = []string{"json", "markdown", "junit"}

func (c *checkCommand) files() []string {
	if c.Out == "" {
		return nil
	}
	return []string{c.Out.File("check.json"), c.Out.File("check.md"), c.Out.File("check.xml")}
}

func (c *checkCommand) policy() (p *policy.Policy, err error) {
	const usualLimit = 0.05
	if c.Policy == "" && text.Exists(policy.File) {
		c.Policy = policy.File
	}
	p = new(policy.Policy)
	if c.Policy != "" {
		if p, err = policy.Read(c.Policy); err != nil {
			return nil, err
		}
	}
	if c.MaxIncrease != nil {
		p.Time = c.MaxIncrease
	} else if p.Time == nil {
		p.Time = &policy.TimeLimit{Limit: policy.Limit{Fraction: usualLimit}}
	}
	return p, nil
}

func checkForms(f *check.Findings, strict bool) forms {
	all := formsOf(f, report.Check, report.CheckTable)
	all.junit = func(w io.Writer) error { return report.CheckJUnit(w, f, strict) }
	return all
}

func (c *checkCommand) publish(a *app, f *check.Findings) error {
	findings := checkForms(f, c.Strict)
	var err error
	for i, path := range c.files() {
		err = errors.Join(err, writeTo(path, func(w io.Writer) error { return findings.write(w, savedFormats[i]) }))
	}
	err = errors.Join(err, findings.write(a.stdout, c.form(c.Format)))
	switch {
	case err != nil:
		return err
	case f.Verdict == check.Fail || (f.Verdict == check.Undecided && c.Strict):
		return errRegression
	case f.LacksEvidence:
		return errNoEvidence
	}
	return nil
}
