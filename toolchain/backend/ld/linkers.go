package ld

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
)

// otherLinkers offers each other known linker that the command can be made to run.
func (l *Stage) otherLinkers(shared string) (remedies []stage.Remedy) {
	for _, other := range l.known {
		if other.Linker == l.dialect.Linker || other.UseLD == "" {
			continue
		}
		if r, found := l.changeTo(other, filepath.Join(shared, "linker-"+other.UseLD)); found {
			r.ID, r.Value = change.UseLinker, other.Linker
			remedies = append(remedies, r)
		}
	}
	return remedies
}

// changeTo finds the way in which this command can run another linker. dir is a folder to make and use.
func (l *Stage) changeTo(other Dialect, dir string) (r stage.Remedy, found bool) {
	program, missing := l.line.Command.With("ld." + other.UseLD).Program()
	if l.line.Program == cmdline.Linker {
		tool := cmdline.Item{Role: cmdline.Tool, Value: program}
		r.Flags, r.Edit = "run "+program, stage.Adding(tool)
		return r, missing == nil
	}
	if os.MkdirAll(dir, 0o755) != nil {
		return r, false
	}
	choice, earlier := "-fuse-ld="+other.UseLD, []string{"-fuse-ld", "-ld-path"}
	r.Flags, r.Edit = choice, stage.Removing(earlier, cmdline.Option(choice))
	if l.runs(other, r, dir) {
		return r, true
	}
	if missing != nil || !other.EveryMachine {
		return r, false
	}
	// A cross GCC looks only for names that begin with its target's, except in the folders of -B.
	if err := os.Symlink(program, filepath.Join(dir, "ld."+other.UseLD)); err != nil && !errors.Is(err, fs.ErrExist) {
		return r, false
	}
	r.Detail = " -B DIR, where DIR holds a link to " + program
	r.Edit = stage.Removing(earlier, cmdline.Option(choice), cmdline.Option("-B"+dir))
	return r, l.runs(other, r, dir)
}

// runs asks the driver which linker it starts under a remedy.
func (l *Stage) runs(linker Dialect, r stage.Remedy, temp string) bool {
	edited := l.line.Render(r.Edit(0, slices.Clone(l.line.Items)), temp, probeOutput)
	d := driver{cmdline.Parse(edited), &stage.ProbeCache{Command: edited, Temp: temp}}
	banner, err := d.ask(context.Background(), toLinker("--version"))
	return err == nil && linker.Version(banner.Output) != ""
}
