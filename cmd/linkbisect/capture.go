package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/watch"
)

type captureCommand struct {
	sourceFlags
	Watch bool   `help:"Run the build command after --, and record its links and the time of each step."`
	Out   string `short:"o" placeholder:"FILE" help:"The file to write, or a folder to write capture.json in (default: standard output)."`
}

func (c *captureCommand) Run(a *app) error {
	// A path that does not exist is taken for a folder if it has no extension.
	info, err := os.Stat(c.Out)
	if (err == nil && info.IsDir()) || (err != nil && c.Out != "" && filepath.Ext(c.Out) == "") {
		c.Out = filepath.Join(c.Out, rundir.CaptureFile)
	}
	if err := mayReplace([]string{c.Out}, "device", "steps"); err != nil {
		return err
	}
	if !c.Watch {
		l, err := c.capture(a)
		if err != nil {
			return err
		}
		return c.save(a, jsonOf(l.ForSaving()))
	}
	if c.Source != "" || len(a.command) == 0 {
		return usage("--watch needs a build command after --, and no SOURCE",
			"For example: linkbisect capture --watch --out build.json -- make -j8")
	}
	build, err := watchBuild(a, c.Dir)
	if build == nil {
		return err
	}
	// What a failed build did is still worth having: its last link may be the one to study.
	if err := errors.Join(c.save(a, jsonOf(build.ForSaving())), err); err != nil {
		return err
	}
	links := len(lists.Where(build.Steps, func(s link.Step) bool { return s.IsLink() }))
	if links == 0 {
		return usage("the build ran no link that could be seen", "If it was up to date, remove the program and "+
			"watch it again. If it builds in a daemon or a container, give its folder or a verbose log instead.")
	}
	a.tell("Recorded " + show.Count(len(build.Steps), "step") + ", " + show.Count(links, "link") + " among them")
	return nil
}

// watchBuild returns the build's steps even when it fails.
func watchBuild(a *app, dir string) (*link.Build, error) {
	build, status, err := watch.Run(a.command, dir, os.Stderr)
	if err != nil {
		return nil, err
	}
	if status != 0 {
		cause := fmt.Sprintf("the build ended with status %d", status)
		err = fault.Tool(cause, "", "The steps that it ran were recorded.")
	}
	return build, err
}

func (c *captureCommand) save(a *app, write func(io.Writer) error) error {
	if c.Out == "" {
		return write(a.stdout)
	}
	return writeTo(c.Out, write)
}
