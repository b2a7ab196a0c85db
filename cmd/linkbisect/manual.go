package main

import (
	"embed"
	"io"

	"github.com/alecthomas/kong"
	mangokong "github.com/alecthomas/mango-kong"
	"github.com/muesli/roff"
)

// Each script has its shell run linkbisect with the line so far in COMP_LINE, which kongplete answers.
//
//go:embed completion
var completionScripts embed.FS

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (c *completionCommand) Run(a *app) error {
	script, err := completionScripts.ReadFile("completion/" + c.Shell)
	if err == nil {
		_, err = a.stdout.Write(script)
	}
	return err
}

type manualCommand struct{}

func (*manualCommand) Run(a *app, parsed *kong.Context) error {
	const description = "linkbisect times the device link and the host link on subsets of a build's libraries, " +
		"and divides their time among those.\nA source is a build folder, a Bazel label, a file of commands, " +
		"a verbose build log or a saved capture; or, after --, a link command."
	const statuses = "* 0: done\n* 1: a regression was found\n* 2: bad usage or input\n* 3: a tool failed\n" +
		"* 4: check is undecided, and has no estimate within its limits\n* 130: interrupted"
	page := mangokong.NewManPage(1, parsed.Model).WithLongDescription(description).WithSection("Exit status", statuses).
		WithSection("See also", "The manual is in /usr/share/doc/linkbisect, or in the docs folder of an archive.")
	_, err := io.WriteString(a.stdout, page.Build(roff.NewDocument())+"\n")
	return err
}
