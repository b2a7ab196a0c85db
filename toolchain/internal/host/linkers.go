package host

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
)

// An otherLinker is one that a link might change to.
type otherLinker struct {
	name, flag string
	// everyMachine says that one build of it links for any machine.
	everyMachine bool
}

var linkers = []otherLinker{{GNU, "bfd", false}, {Gold, "gold", false}, {LLD, "lld", true}, {Mold, "mold", true}}

func (l *Link) otherLinkers(shared string) (remedies []phase.Remedy) {
	for _, other := range linkers {
		if other.name == l.probe.Linker {
			continue
		}
		if r, found := l.changeTo(other, filepath.Join(shared, "linker-"+other.flag)); found {
			r.Name, r.Family = other.name, "linker"
			remedies = append(remedies, r)
		}
	}
	return remedies
}

// changeTo finds the way in which this command can run another linker. dir is a folder to make and use.
func (l *Link) changeTo(other otherLinker, dir string) (r phase.Remedy, found bool) {
	program, missing := l.line.Command.With("ld." + other.flag).Program()
	if l.line.Program == cmdline.Linker {
		return phase.Remedy{How: "run " + program, Edit: phase.Removing(nil, cmdline.Item{Role: cmdline.Tool, Value: program})}, missing == nil
	}
	if os.MkdirAll(dir, 0o755) != nil {
		return r, false
	}
	choice, earlier := "-fuse-ld="+other.flag, []string{"-fuse-ld", "-ld-path"}
	r = phase.Remedy{How: choice, Edit: phase.Removing(earlier, cmdline.Option(choice))}
	if l.runs(other.name, r, dir) {
		return r, true
	}
	if missing != nil || !other.everyMachine {
		return r, false
	}
	// A cross GCC looks only for names that begin with its target's, except in the folders of -B.
	if err := os.Symlink(program, filepath.Join(dir, "ld."+other.flag)); err != nil && !errors.Is(err, fs.ErrExist) {
		return r, false
	}
	r.How = choice + " -B DIR, where DIR holds a link to " + program
	r.Edit = phase.Removing(earlier, cmdline.Option(choice), cmdline.Option("-B"+dir))
	return r, l.runs(other.name, r, dir)
}

// runs asks the driver which linker it starts under a remedy.
func (l *Link) runs(linker string, r phase.Remedy, temp string) bool {
	edited := cmdline.Parse(l.line.Render(r.Edit(0, slices.Clone(l.line.Items)), temp, "probe"))
	version, err := askDriver(context.Background(), edited, toLinker("--version"), temp)
	name, _ := ReadBanner(version.Words)
	return err == nil && name == linker
}
