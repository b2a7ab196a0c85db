package toolchain

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/secret"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/bundle"
)

// Export writes a trial into an existing folder as a test target: its generated inputs,
// and a script that links them. It runs nothing, and returns the script's path.
func (p *Phase) Export(r bisect.Request, dir string) (string, error) {
	staged, err := p.stageAlone(r, dir)
	if err != nil {
		return "", err
	}
	heading := "# One " + p.Name + " link of linkbisect's. It reads the build's files and writes only into this folder."
	script := []string{"#!/bin/sh", heading, "set -e"}
	for _, c := range staged.Commands {
		script = append(script, "cd "+quote.Command(c.Dir))
		args := c.Args
		if len(c.Env) > 0 {
			args = append(append([]string{"env"}, c.Env...), args...)
		}
		script = append(script, quote.Command(args...))
	}
	script = append(script, quote.Command(append([]string{"ls", "-l"}, staged.Outputs...)...), "")
	path := filepath.Join(dir, "link.sh")
	return path, os.WriteFile(path, []byte(secret.Redact(strings.Join(script, "\n"))), 0o755)
}

// stageAlone stages a trial in one folder, with the commands that prepare what it would share with others.
func (p *Phase) stageAlone(r bisect.Request, dir string) (staged stage.Staged, err error) {
	subset, _, err := p.subset(r)
	if err != nil {
		return staged, err
	}
	preparation, err := p.linker.Prepare(dir, subset.Scope(), subset.Repairs)
	if err != nil {
		return staged, err
	}
	staged, err = p.write(r, subset, dir, dir)
	staged.Commands = append(preparation.Commands, staged.Commands...)
	return staged, err
}

// Bundle lays a trial out so that it links anywhere, with none of the build. temp is an empty folder, which must
// stay until the bundle has been written. It runs nothing.
func (p *Phase) Bundle(r bisect.Request, temp string) (*bundle.Bundle, error) {
	dir := filepath.Join(temp, "trial")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	staged, err := p.stageAlone(r, dir)
	if err != nil {
		return nil, err
	}
	w := p.workbench
	trial := bundle.Trial{Staged: staged, Dir: dir, Spare: temp, Tree: w.Link.Tree, Inventory: w.inventory}
	if opened := p.Observation.Opened; opened != nil {
		for _, f := range opened.Files {
			trial.Opened = append(trial.Opened, string(f.Path))
			if !f.Direct {
				trial.Needed = append(trial.Needed, string(f.Path))
			}
		}
	}
	return bundle.New(trial)
}
