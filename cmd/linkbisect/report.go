package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/redact"
	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/text"
)

type reportCommand struct {
	groupFlags
	detailsFlag
	Folder string `arg:"" name:"run" help:"A run's folder."`
	Format string `default:"text" enum:"text,json,markdown,csv,html" help:"One of ${enum}."`
	Refit  bool   `xor:"refit" help:"Derive the result again from the survey and the trials, and leave the saved one as it is."`
	Trial  *int   `xor:"refit" placeholder:"N" help:"Write this trial of trials.jsonl as a folder with a link script."`
	Out    string `placeholder:"DIR" help:"Where --trial writes (default: RUN/trial-N)."`
	Bundle string `placeholder:"FILE" help:"With --trial: write it as a .tar.gz that links anywhere. It holds your code."`
	Redact bool   `help:"Replace the build's names, paths and symbols, so that the report can be passed on."`
	Key    string `placeholder:"FILE" help:"Where --redact keeps what its aliases stand for (default: RUN/redaction-key.json)."`
}

// Validate is called by kong, once the flags are parsed.
func (c *reportCommand) Validate() error {
	switch {
	case c.Bundle != "" && (c.Trial == nil || c.Out != ""):
		return usage("--bundle is of one trial, in place of --out",
			"Give --trial N; 'linkbisect why' names the trial of a library.")
	case c.Redact && c.Trial != nil:
		return usage("a trial is made of your code, and cannot be redacted", "Leave out --trial for a redacted report.")
	case c.Key != "" && !c.Redact:
		return usage("--key is for a redacted report", "Add --redact.")
	}
	return nil
}

func (c *reportCommand) Run(a *app) error {
	dir, err := rundir.Find(absolute(c.Folder))
	if err != nil {
		return err
	}
	if c.Trial != nil {
		return c.export(a, dir, *c.Trial)
	}
	if dir.IsWhole() {
		w, err := c.shownWhole(dir)
		if err != nil {
			return err
		}
		if c.Redact {
			return c.redactWhole(a, dir, w)
		}
		return wholeForms(w).write(a.stdout, c.form(c.Format))
	}
	r, err := c.result(dir)
	if err != nil {
		return err
	}
	s := report.Shown{Result: r, Place: placeOf(dir)}
	// Only the page has each library's view, which takes reading the survey.
	if c.Format == "html" {
		s = shown(withRecord(r, dir), s.Place)
	}
	if c.Redact {
		return c.redactRun(a, dir, s)
	}
	return runForms(s).write(a.stdout, c.form(c.Format))
}

func (c *reportCommand) result(dir rundir.Dir) (*result.Result, error) {
	if c.by() == "" && c.Refit {
		return run.Refit(dir, nil)
	}
	if c.by() == "" {
		return dir.Result()
	}
	l, err := dir.Link()
	if err != nil {
		return nil, err
	}
	groups, err := c.grouping(topOf(l))
	if err != nil {
		return nil, err
	}
	// A group's interval needs the fit's draws, which are not saved.
	return run.Refit(dir, groups)
}

// printRedacted prints the forms that apply makes, once the key has been saved with the aliases that it adds.
func (c *reportCommand) printRedacted(a *app, dir rundir.Dir, apply func(*redact.Key) forms) error {
	path := cmp.Or(c.Key, dir.File("redaction-key.json"))
	key, err := readKey(path)
	if err != nil {
		return err
	}
	findings := apply(key)
	if err := writeTo(path, jsonOf(key)); err != nil {
		return err
	}
	a.tell("What the aliases stand for is in " + path + ". Keep that to yourself")
	return findings.write(a.stdout, c.form(c.Format))
}

func redacted(key *redact.Key, s report.Shown) report.Shown {
	key.Learn(s.Result)
	key.Libraries(s.Libraries)
	key.Run(s.Result)
	s.Place = report.Place{}
	return s
}

func (c *reportCommand) redactRun(a *app, dir rundir.Dir, s report.Shown) error {
	return c.printRedacted(a, dir, func(key *redact.Key) forms { return runForms(redacted(key, s)) })
}

func (c *reportCommand) redactWhole(a *app, dir rundir.Dir, w report.ShownWhole) error {
	var samples []*result.Result
	for _, s := range w.Samples {
		r, err := rundir.Dir(dir.File(s.Folder)).Result()
		if err != nil {
			return err
		}
		samples = append(samples, r)
	}
	return c.printRedacted(a, dir, func(key *redact.Key) forms {
		for _, r := range samples {
			key.Learn(r)
		}
		own := slices.Clone(w.Samples)
		key.Whole(w.Whole)
		runs := map[string]report.Shown{}
		for i, s := range own {
			if run, isRead := w.Runs[s.Target]; isRead {
				runs[w.Samples[i].Target] = redacted(key, run)
			}
		}
		return wholeForms(report.ShownWhole{Whole: w.Whole, Uses: key.Uses(w.Uses), Runs: runs})
	})
}

func readKey(path string) (*redact.Key, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return redact.NewKey(), nil
	}
	data, err := text.Read(path)
	if err != nil {
		return nil, err
	}
	key := &redact.Key{}
	if json.Unmarshal(data, key) != nil || key.Format != redact.NewKey().Format || key.Names == nil {
		const remedy = "Choose another with --key; nothing was changed."
		return nil, fault.Input(path, "this file is no key that this linkbisect can read", remedy)
	}
	return key, nil
}
