package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
)

type demoCommand struct {
	runFlags
	Out      string `default:"linkbisect-out/demo" placeholder:"DIR" help:"The run's folder; the project is generated inside it."`
	Archives int    `placeholder:"N" help:"Libraries to generate (default: 60 in the standard scenario)."`
	Scenario string `default:"standard" enum:"${scenarios}" help:"One of ${scenarios}."`
	HostOnly bool   `help:"Leave out CUDA, as happens by itself when nvcc is not on PATH."`
}

// demoArchives keeps the standard demo to a few minutes on two cores.
const demoArchives = 60

func (c *demoCommand) Run(a *app) error {
	for _, tool := range []string{"cmake", "ninja", "gcc", "g++"} {
		if _, err := exec.LookPath(tool); err != nil {
			const remedy = "Install it. In a checkout, 'make demo' installs what is missing."
			return fault.Tool("the demo builds a real project, and "+tool+" is not on PATH", "", remedy)
		}
	}
	if _, err := exec.LookPath("nvcc"); err != nil && !c.HostOnly {
		a.console.Log.Warn().Msg("nvcc is not on PATH, so the demo is host-only: it has no device link")
		c.HostOnly = true
	}
	if c.Archives == 0 && c.Scenario == "standard" {
		c.Archives = demoArchives
	}
	unlock, err := rundir.Dir(c.Out).Lock()
	if err != nil {
		return err
	}
	defer unlock()
	dir := filepath.Join(c.Out, "project")
	if err := claim(dir); err != nil {
		return err
	}
	a.console.Log.Info().Msgf("Generating and building a project with planted culprits in %s", c.Out)
	spec := fixtures.Spec{Scenario: c.Scenario, Archives: c.Archives, Seed: c.Seed, HostOnly: c.HostOnly}
	spec.Cache = filepath.Join(dir, "cache")
	project, err := fixtures.Generate(a.ctx, dir, spec)
	if err != nil {
		// fault.Tool would shorten the output.
		return &fault.Error{Tool: true, Cause: "the demo's project could not be built", Output: err.Error(),
			Remedy: "Check the options, and that these compilers work together."}
	}
	l, err := toolchain.Capture(a.ctx, toolchain.Source{Name: project.Build})
	if err != nil {
		return err
	}
	source := sourceFlags{Source: project.Build, Dir: "."}
	c.origin = source.anywhere()
	r, err := c.measure(a, l, rundir.Dir(c.Out), "")
	if err != nil {
		return err
	}
	out := a.stdout
	if c.Format != "text" {
		out = os.Stderr
	}
	if _, err := fmt.Fprintln(out, reveal(project, r)); err != nil || c.Format != "text" {
		return err
	}
	fix := fixCommand{sourceFlags: source, detailsFlag: c.detailsFlag, Out: rundir.Dir(c.Out), Format: c.Format}
	return fix.Run(a)
}

// claim marks the folder as the demo's, unless it holds someone else's files.
func claim(dir string) error {
	mark := filepath.Join(dir, ".linkbisect-demo")
	entries, _ := os.ReadDir(dir) // a folder that does not exist is free
	if _, err := os.Stat(mark); err != nil && len(entries) > 0 {
		return fault.Input(dir, "this folder exists, and the demo did not make it", chooseAnotherOut)
	}
	return writeTo(mark, func(io.Writer) error { return nil })
}

// reveal compares the run with what was planted, which the run has not seen.
func reveal(project *fixtures.Project, r *result.Result) string {
	text := "\nWhat was planted:\n"
	for _, plant := range project.Culprits {
		found := "missed"
		if p := r.Phase(plant.Phase); p != nil {
			isPlanted := func(l result.Library) bool { return l.Name == plant.Library }
			if i := slices.IndexFunc(p.Libraries, isPlanted); i >= 0 {
				outcome := map[bool]string{true: "named", false: "not named"}[p.Libraries[i].Culprit]
				found = fmt.Sprintf("rank %d, %s", i+1, outcome)
			}
		}
		text += fmt.Sprintf("  %s  %-6s  %-16s  %s\n", plant.Library, plant.Phase, plant.Kind, found)
	}
	for _, decoy := range project.Decoys {
		if l := r.Phases[len(r.Phases)-1].Library(decoy.Library); l != nil {
			size, share := show.Bytes(l.Bytes), show.Seconds(l.Seconds.Value)
			text += fmt.Sprintf("  %s  decoy   %-16s  %s on disk, share %s\n", decoy.Library, decoy.Kind, size, share)
		}
	}
	return text
}
