package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/internal/fix"
	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/scratch"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
	"github.com/linkbisect/linkbisect/toolchain/timeline"
)

type fixCommand struct {
	sourceFlags
	detailsFlag
	All      bool           `help:"One patch for every link of the build, judged by the sum of their times."`
	Timeline string         `placeholder:"FILE" help:"Under --all: the build's own times, in any form that 'phases' reads."`
	Allow    []change.Price `enum:"speed,debugging,gpus,packaging" placeholder:"PRICE" help:"Also keep changes at these prices: ${enum}."`
	Verify   string         `placeholder:"COMMAND" help:"Must succeed in the patched build's folder; {} stands for the program."`
	Bench    string         `placeholder:"COMMAND" help:"Timed in pairs, before and after, for the price at run time."`
	Prior    rundir.Dir     `placeholder:"RUN" help:"Take the libraries' shares from this run (default: one in the folder of --out)."`
	Apply    bool           `help:"Write the patch into the sources."`
	Budget   run.Budget     `placeholder:"2h" help:"A time, or the full links to run beside the diagnosis and the recompiles (default: 10x, and 30s of links at least; under --all, 2x of all links)."`
	Jobs     int            `short:"j" placeholder:"N" help:"Steps to build at once (default: one for each core)."`
	Out      rundir.Dir     `placeholder:"DIR" help:"Where fix.patch, fix.html, fix.md and fix.json go (default: linkbisect-out/TARGET)."`
	Scratch  string         `placeholder:"DIR" help:"Where the changed project is built (default: the temporary folder)."`
	Format   string         `default:"text" enum:"text,json,markdown,csv,html" help:"One of ${enum}."`
}

func (c *fixCommand) Run(a *app) error {
	f, err := c.open(a)
	if err != nil {
		return err
	}
	c.Out = cmp.Or(c.Out, outFor(strings.TrimSuffix(f.Project.Name(), " links"), f.Project.Source.Name))
	c.Out = absolute(c.Out)
	saved, description := c.Out.File("fix.json"), c.Out.File("fix.md")
	at := report.FixPlaces{Patch: c.Out.File(fix.PatchFile), Page: c.Out.File("fix.html"), Build: f.Project.Build}
	if err := mayReplace([]string{saved, at.Patch, at.Page, description}, "relink"); err != nil {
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
	if data, err := text.Read(saved); err == nil {
		_ = json.Unmarshal(data, &f.Earlier) // what cannot be read is not resumed
	}
	f.Save = func(found *fix.Findings) error {
		writeDiff := func(w io.Writer) error {
			_, err := io.WriteString(w, found.Diff)
			return err
		}
		describe := func(w io.Writer) error { return report.FixRequest(found).Markdown(w) }
		return errors.Join(
			writeTo(saved, jsonOf(found)),
			writeTo(at.Page, report.Fix(found, at).Page),
			saveIf(found.Patch != nil, at.Patch, writeDiff),
			saveIf(found.HasFix(), description, describe))
	}
	found, err := f.Do(a.ctx)
	if found == nil {
		return err
	}
	found.ElapsedSeconds = a.elapsed()
	err = errors.Join(err, f.Save(found), markTested(prior, f, found))
	if c.Apply && found.Patch != nil && err == nil {
		err = f.Apply()
		at.IsApplied = err == nil
		err = errors.Join(err, f.Save(found))
	}
	document := func(found *fix.Findings) *report.Document { return report.Fix(found, at) }
	return errors.Join(formsOf(found, document, report.FixTable).write(a.stdout, c.form(c.Format)), err)
}

// open reads the project, and runs nothing.
func (c *fixCommand) open(a *app) (*fix.Fix, error) {
	source, err := c.given(a)
	if err != nil {
		return nil, err
	}
	p := &rebuild.Project{Source: capture.Source(source), IsWhole: c.All, Jobs: c.Jobs}
	if c.All {
		p.Source.Target, p.Patterns = "", c.Target
	}
	f := &fix.Fix{
		Project: p, Allow: c.Allow, Verify: c.Verify, Bench: c.Bench, Budget: c.Budget,
		Memory: proc.FreeMemory(), Began: time.Now(), Console: a.console,
	}
	if err := p.Read(a.ctx); err != nil {
		return nil, err
	}
	if err := c.suits(p.System); err != nil {
		return nil, err
	}
	if c.All && c.Timeline == "" && p.System == change.Commands {
		if _, err := timeline.Read(p.Source.Name, c.Config); err == nil {
			f.Timeline = p.Source.Name
		}
	} else if c.Timeline != "" {
		f.Timeline, err = filepath.Abs(c.Timeline)
	}
	return f, err
}

// suits gives an error for flags that cannot do what they say, in some kind of build.
func (c *fixCommand) suits(system change.System) error {
	lacksProgram := func(command string) bool { return command != "" && !strings.Contains(command, fix.Program) }
	switch {
	case c.All && strings.Contains(c.Bench, fix.Program):
		return usage("under --all, {} in --bench stands for no one program", "Name the program, or leave out --all.")
	case system != change.Commands:
		return nil
	case c.Apply:
		return usage("--apply needs a build of CMake, Meson or Bazel", "Leave it out, to get the flags to add.")
	case lacksProgram(c.Verify) || lacksProgram(c.Bench):
		return usage("in this build, a command without {} would run your own program, and not the changed one",
			"Write {} for the program in --verify and --bench.")
	}
	return nil
}

// priorRun is empty if there is none.
func (c *fixCommand) priorRun() (rundir.Dir, error) {
	if c.All && c.Prior != "" {
		return "", usage("--prior is for one link", "Leave it out under --all.")
	} else if c.Prior != "" {
		return rundir.Find(string(c.Prior))
	} else if !c.All && text.Exists(c.Out.File(rundir.ResultFile)) && !c.Out.IsWhole() {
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
	if s == nil || s.Identity.Digest != f.Digest() || !found.MarkTested(f.Prior) {
		return nil
	}
	return rundir.Save(prior, rundir.ResultFile, f.Prior)
}

// inspectCommand is what fix runs inside a private view of a build.
type inspectCommand struct {
	Request string `arg:""`
}

func (c *inspectCommand) Run(a *app) error {
	return fix.Inspect(a.ctx, c.Request, a.stdout, a.console.Inner())
}

// saveIf leaves no earlier file beside findings that have none.
func saveIf(isWanted bool, path string, write func(io.Writer) error) error {
	if isWanted {
		return writeTo(path, write)
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
