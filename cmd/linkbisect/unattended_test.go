package main

import (
	"strings"
	"syscall"
	"testing"
)

func TestARunUnderNohupOutlivesAHangUp(t *testing.T) {
	t.Parallel()
	p := newProject(t, hold("*--trace*"))
	c := p.start(append([]string{"nohup"}, p.runArgs("--budget=2x")...)...)
	p.untilHeld(c)
	if err := c.cmd.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	p.write("go", "")
	p.finish(c, exitDone)
}

const credential = "Zx9Yw8Vu7Ts6"

func TestACredentialInTryIsNotSaved(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	c := p.expect(exitDone, []string{
		"env",
		"MY_TOKEN=" + credential,
		"linkbisect",
		"whatif",
		"link.txt",
		"-C",
		p.tree,
		"--out=out",
		"--budget=4x",
		"--only",
		"--try=-DX=" + credential,
	})
	said := p.read("out/whatif.json") + c.stdout.String()
	if strings.Contains(said, credential) || !strings.Contains(said, "-DX=[redacted]") {
		t.Error(said)
	}
}
