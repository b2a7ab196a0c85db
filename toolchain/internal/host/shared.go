package host

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
)

// unneeded reports whether the real link read a shared library, and then dropped it under --as-needed.
func (l *Link) unneeded(f *inventory.File) bool {
	return f != nil && f.Kind == inventory.SharedLibrary && l.dropped[f]
}

// sharedInput has the linker treat a shared library as the real link did, whether or not the
// trial's members call it. --as-needed would otherwise bill it to whichever member does.
func (l *Link) sharedInput(f *inventory.File, path string) []cmdline.Item {
	need := "--no-as-needed"
	if l.unneeded(f) {
		need = "--as-needed"
	}
	return []cmdline.Item{toLinker("--push-state", "-Bdynamic", need), cmdline.Input(path), toLinker("--pop-state")}
}

// opensNeeded reports whether the linker also reads the libraries that a shared one needs.
func (l *Link) opensNeeded() bool {
	return l.probe.Linker == GNU && !l.line.Has("-shared", "-Bshareable") && !l.line.Enabled("-allow-shlib-undefined", "-no-allow-shlib-undefined")
}

// neededBy lists the libraries that the linker reads for a shared one, but for the kept ones.
func (l *Link) neededBy(f *inventory.File) []*inventory.File {
	if !l.opensNeeded() || l.unneeded(f) {
		return nil
	}
	files := []*inventory.File{f}
	for i := 0; i < len(files); i++ {
		for _, name := range files[i].Shared.Needed {
			needed := l.bySoname[filepath.Base(name)]
			if needed != nil && !slices.Contains(files, needed) && !l.kept[needed.Members[0]] {
				files = append(files, needed)
			}
		}
	}
	return files[1:]
}

// findNeeded has the linker take for each needed library the file that the real link took. It
// may have found that by the run path of a library which the trial lacks.
func (l *Link) findNeeded(shared string) ([]cmdline.Item, error) {
	if !l.opensNeeded() || len(l.bySoname) == 0 {
		return nil, nil
	}
	dir := filepath.Join(shared, "needed")
	return []cmdline.Item{toLinker("-rpath-link", dir)}, l.writeOnce(dir, func() error {
		err := os.Mkdir(dir, 0o755)
		for name, f := range l.bySoname {
			err = cmp.Or(err, os.Symlink(f.Path, filepath.Join(dir, name)))
		}
		return err
	})
}

// indexShared notes what each opened shared library is called, and whether the output needs it.
func (l *Link) indexShared() {
	l.bySoname, l.dropped = map[string]*inventory.File{}, map[*inventory.File]bool{}
	for _, f := range l.files {
		if f.Shared != nil {
			l.bySoname[filepath.Base(cmp.Or(f.Shared.Soname, f.path()))] = f.File
			l.dropped[f.File] = f.Unneeded
		}
	}
}

// addNeeded makes the libraries that a shared one needs its further members. They define nothing,
// since a program may not use their symbols. It returns the units that bring in each file.
func (l *Link) addNeeded(units []phase.Unit) map[string][]int {
	bringers := map[string][]int{}
	for u := range units {
		unit := &units[u]
		if unit.Kind() != inventory.KindShared {
			continue
		}
		unit.Unneeded = l.unneeded(unit.File)
		for _, f := range l.neededBy(unit.File) {
			m := *f.Members[0]
			m.Defines = nil
			unit.Loaded = append(unit.Loaded, &m)
		}
		for _, m := range unit.Loaded {
			bringers[m.Path] = append(bringers[m.Path], u)
		}
	}
	return bringers
}

// neededTerm is the cost of the libraries that several units bring in: each is read once.
func neededTerm(p *phase.Pinned, bringers map[string][]int) []bisect.Term {
	var groups phase.Groups
	var seconds, others float64
	for u, unit := range p.Units {
		for i, m := range unit.Loaded {
			others += predict(unit.Facts[i].Values)
			if units := bringers[m.Path]; m.IsShared && len(units) > 1 && units[0] == u {
				groups.Add(float64(m.Symbols+1), units...)
				seconds += float64(m.Symbols+1) * sharedSymbolRate
			}
		}
	}
	return groups.Term(phase.NeededLibraries, false, seconds/(seconds+others))
}

// versioned lists the shared libraries of which some member needs a symbol by its version, as in
// memcpy@GLIBC_2.2.5. No stub can have such a name in every kind of output.
func (l *Link) versioned(loaded map[*inventory.Member]bool) (members []*inventory.Member) {
	versions := map[string]bool{}
	for m, isLoaded := range loaded {
		for _, s := range m.Needs {
			if _, version, named := strings.Cut(l.inventory.Names[s.Number], "@"); named && isLoaded {
				versions[version] = true
			}
		}
	}
	for _, lib := range l.libraries {
		if lib.Kind() == inventory.KindShared && slices.ContainsFunc(lib.File.Shared.Versions, func(v string) bool { return versions[v] }) {
			members = append(members, lib.Members...)
		}
	}
	return members
}
