package bench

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
	subset, err := p.subset(r)
	if err != nil {
		return "", err
	}
	commands, err := p.linker.Prepare(dir, subset.Scope(), subset.Repairs)
	if err != nil {
		return "", err
	}
	staged, err := p.stage(r, subset, dir, dir)
	if err != nil {
		return "", err
	}
	script := []string{"#!/bin/sh", "# One " + p.Name + " link of linkbisect's. It reads the build's files and writes only into this folder.", "set -e"}
	for _, c := range append(commands, staged.Commands...) {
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
