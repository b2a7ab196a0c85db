package ld

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// sharedInput has the linker treat a shared library as the real link did, whether or not the
// trial's members call it. --as-needed would otherwise bill it to whichever member does.
func (l *Stage) sharedInput(f *inventory.File, path string) []cmdline.Item {
	need := "--no-as-needed"
	if l.unneeded[f] {
		need = "--as-needed"
	}
	return []cmdline.Item{toLinker("--push-state", "-Bdynamic", need), cmdline.Input(path), toLinker("--pop-state")}
}

// opensNeeded reports whether the linker also reads the libraries that a shared one needs.
func (l *Stage) opensNeeded() bool {
	allowsUndefined := l.line.Enabled("-allow-shlib-undefined", "-no-allow-shlib-undefined")
	checksNothing := allowsUndefined || l.line.Has("-shared", "-Bshareable")
	return l.dialect.OpensNeeded && !checksNothing
}

// neededBy lists the libraries that the linker reads for a shared one, but for the kept ones.
func (l *Stage) neededBy(f *inventory.File) []*inventory.File {
	if !l.opensNeeded() || l.unneeded[f] {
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
func (l *Stage) findNeeded(shared string) ([]cmdline.Item, error) {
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
func (l *Stage) indexShared() {
	l.bySoname, l.unneeded = map[string]*inventory.File{}, map[*inventory.File]bool{}
	for _, f := range l.files {
		if f.Shared != nil {
			l.bySoname[filepath.Base(cmp.Or(f.Shared.Soname, f.path()))] = f.File
			l.unneeded[f.File] = f.Unneeded
		}
	}
}

// addNeeded makes the libraries that a shared one needs its further members. They define nothing,
// since a program may not use their symbols. For each file, it returns the used libraries that bring it in.
func (l *Stage) addNeeded(libraries []stage.Library) map[string][]int {
	bringers := map[string][]int{}
	for u := range libraries {
		library := &libraries[u]
		if library.Kind() != inventory.KindShared {
			continue
		}
		library.Unneeded = l.unneeded[library.File]
		for _, f := range l.neededBy(library.File) {
			m := *f.Members[0]
			m.Defines = nil
			library.Loaded = append(library.Loaded, &m)
		}
		for _, m := range library.Loaded {
			bringers[m.Path] = append(bringers[m.Path], u)
		}
	}
	return bringers
}

// neededTerm is the cost of the files that several shared libraries need: each is read once.
func neededTerm(p *stage.Pinned, bringers map[string][]int) []survey.Term {
	var groups stage.Groups
	var seconds, others float64
	for u, library := range p.Used {
		for i, m := range library.Loaded {
			others += features.Predict(library.Facts[i].Values)
			if libraries := bringers[m.Path]; m.IsShared && len(libraries) > 1 && libraries[0] == u {
				groups.Add(float64(m.Symbols+1), libraries...)
				seconds += float64(m.Symbols+1) * sharedSymbolRate
			}
		}
	}
	return groups.Term(survey.NeededLibraries, false, seconds/(seconds+others))
}

// versioned marks the shared libraries of which some member needs a symbol by its version, as in
// memcpy@GLIBC_2.2.5. No stub can have such a name in every kind of output.
func (l *Stage) versioned(loaded map[*inventory.Member]bool) map[*inventory.Member]bool {
	versions, members := map[string]bool{}, map[*inventory.Member]bool{}
	for m, isLoaded := range loaded {
		for _, s := range m.Needs {
			if _, version, named := strings.Cut(l.inventory.Names[s.Number], "@"); named && isLoaded {
				versions[version] = true
			}
		}
	}
	for _, lib := range l.libraries {
		isNeeded := func(version string) bool { return versions[version] }
		if lib.Kind() == inventory.KindShared && slices.ContainsFunc(lib.File.Shared.Versions, isNeeded) {
			members[lib.Members[0]] = true
		}
	}
	return members
}
