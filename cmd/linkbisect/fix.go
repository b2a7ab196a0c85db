package main

import (
	"cmp"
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
	Apply   bool           `help:"Write the patch into the sources."`
	Budget  run.Budget     `placeholder:"2h" help:"Begin no further change after this time, or after so many timed full links (default: no limit)."`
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
	f.Project.Jobs = c.Jobs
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
	options := toolchain.Options{Scratch: temp, Executor: toolchain.Pool{}}
	if f.Link, err = run.Survey(a.ctx, l, options, l.Target, a.console); err != nil {
		return err
	}
	found, err := f.Do(a.ctx)
	if found == nil {
		return err
	}
	err = errors.Join(err, writeTo(saved, jsonOf(found)), savePatch(patch, found))
	isApplied := c.Apply && found.Patch != nil && err == nil
	if isApplied {
		err = f.Apply()
	}
	document := func(found *fix.Findings) *report.Document { return report.Fix(found, patch, isApplied && err == nil) }
	return errors.Join(formsOf(found, document, report.FixTable).write(a.stdout, c.Format), err)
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
