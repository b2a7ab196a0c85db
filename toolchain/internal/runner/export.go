package runner

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/quote"
)

// Export writes a trial into an existing folder as a test target: its generated inputs,
// and a script that links them. It runs nothing, and returns the script's path.
func (p *Phase) Export(r bisect.Request, dir string) (string, error) {
	subset, _, err := p.stager.subset(p.units, r)
	if err != nil {
		return "", err
	}
	preparation, err := p.stager.linker.Prepare(dir, subset.Scope(), subset.Repairs)
	if err != nil {
		return "", err
	}
	staged, err := p.stager.write(r, subset, dir, dir)
	if err != nil {
		return "", err
	}
	heading := "# One " + p.Name + " link of linkbisect's. It reads the build's files and writes only into this folder."
	script := []string{"#!/bin/sh", heading, "set -e"}
	for _, c := range append(preparation.Commands, staged.Commands...) {
		script = append(script, "cd "+quote.Command(c.Dir))
		args := c.Args
		if len(c.Env) > 0 {
			args = append(append([]string{"env"}, c.Env...), args...)
		}
		script = append(script, quote.Command(args...))
	}
	script = append(script, quote.Command(append([]string{"ls", "-l"}, staged.Outputs...)...), "")
	path := filepath.Join(dir, "link.sh")
	return path, os.WriteFile(path, []byte(strings.Join(script, "\n")), 0o755)
}
