package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/linkbisect/linkbisect/internal/fix"
	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/scratch"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

type fixCommand struct {
	Source  string         `arg:"" help:"A build folder of CMake, for Ninja or Makefiles."`
	Target  string         `placeholder:"NAME" help:"The target to take, where there are several."`
	Allow   []change.Price `enum:"speed,debugging,gpus,packaging" placeholder:"PRICE" help:"Also keep changes at these prices: ${enum}."`
	Verify  string         `placeholder:"COMMAND" help:"Must succeed in the patched build's folder; {} stands for the program."`
	Bench   string         `placeholder:"COMMAND" help:"Timed in pairs, before and after, for the price at run time."`
	Prior   rundir.Dir     `placeholder:"RUN" help:"Take the libraries' shares from this run (default: one in the folder of --out)."`
	Apply   bool           `help:"Write the patch into the sources."`
	Budget  run.Budget     `placeholder:"2h" help:"A time, or the full links to run beside the diagnosis and the recompiles (default: 10x, and 30s of links at least)."`
	Jobs    int            `short:"j" placeholder:"N" help:"Steps to build at once (default: one for each core)."`
	Out     rundir.Dir     `placeholder:"DIR" help:"Where fix.patch and fix.json go (default: linkbisect-out/TARGET)."`
	Scratch string         `placeholder:"DIR" help:"Where the changed project is built (default: the temporary folder)."`
	Format  string         `default:"text" enum:"text,json,markdown,csv,html" help:"One of ${enum}."`
}

func (c *fixCommand) Run(a *app) (err error) {
	f := &fix.Fix{
		Allow:   c.Allow,
		Verify:  c.Verify,
		Bench:   c.Bench,
		Budget:  c.Budget,
		Began:   time.Now(),
		Console: a.console,
	}
	if f.Project, err = rebuild.ReadProject(c.Source); err != nil {
		return err
	}
	f.Project.Jobs = cmp.Or(max(c.Jobs, 0), f.Project.Jobs)
	l, err := toolchain.Capture(a.ctx, toolchain.Source{Name: c.Source, Dir: ".", Target: c.Target})
	if err != nil {
		return err
	}
	c.Out = cmp.Or(c.Out, defaultOut(l))
	saved := c.Out.File("fix.json")
	patch, err := filepath.Abs(c.Out.File(fix.PatchFile))
	if err := cmp.Or(err, mayReplace([]string{saved, patch}, "relink")); err != nil {
		return err
	}
	temp, done, err := scratch.Make(c.Scratch)
	if err != nil {
		return err
	}
	defer done()
	f.Scratch = temp
	prior, err := c.priorRun()
	if err != nil {
		return err
	} else if prior != "" {
		if f.Prior, err = prior.Result(); err != nil {
			return err
		}
	}
	if f.Diagnosis, err = fix.Diagnose(a.ctx, l, temp, a.console); err != nil {
		return err
	}
	if data, err := text.Read(saved); err == nil {
		_ = json.Unmarshal(data, &f.Earlier) // what cannot be read is not resumed
	}
	f.Save = func(found *fix.Findings) error {
		return errors.Join(writeTo(saved, jsonOf(found)), savePatch(patch, found))
	}
	found, err := f.Do(a.ctx)
	if found == nil {
		return err
	}
	err = errors.Join(err, f.Save(found), markTested(prior, f, found))
	isApplied := c.Apply && found.Patch != nil && err == nil
	if isApplied {
		err = f.Apply()
	}
	document := func(found *fix.Findings) *report.Document { return report.Fix(found, patch, isApplied && err == nil) }
	return errors.Join(formsOf(found, document, report.FixTable).write(a.stdout, c.Format), err)
}

// priorRun is empty if there is none.
func (c *fixCommand) priorRun() (rundir.Dir, error) {
	if c.Prior != "" {
		return rundir.Find(string(c.Prior))
	} else if text.Exists(c.Out.File(rundir.ResultFile)) && !c.Out.IsWhole() {
		return c.Out, nil
	}
	return "", nil
}

// markTested saves, in a finished run of the very same link, the causes that a recompile has shown.
func markTested(prior rundir.Dir, f *fix.Fix, found *fix.Findings) error {
	if prior == "" || !f.Prior.Complete {
		return nil
	}
	s, _ := prior.Survey() // a run without one is of no known link
	if s == nil || s.Identity.Digest != f.Diagnosis.Digest || !found.MarkTested(f.Prior) {
		return nil
	}
	return rundir.Save(prior, rundir.ResultFile, f.Prior)
}

// diagnoseCommand is what fix runs inside a private view of a build.
type diagnoseCommand struct {
	Source string `arg:""`
	Target string
}

func (c *diagnoseCommand) Run(a *app) error {
	l, err := toolchain.Capture(a.ctx, toolchain.Source{Name: c.Source, Dir: ".", Target: c.Target})
	if err != nil {
		return err
	}
	temp, done, err := scratch.Make("")
	if err != nil {
		return err
	}
	defer done()
	d, err := fix.Diagnose(a.ctx, l, temp, a.console)
	if err != nil {
		return err
	}
	return json.NewEncoder(a.stdout).Encode(d)
}

// savePatch leaves no earlier patch beside findings that have none.
func savePatch(path string, found *fix.Findings) error {
	if found.Patch != nil {
		return rundir.WriteFile(path, []byte(found.Diff))
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
