package ld

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/archive"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Prepare has nothing to do: each host trial has its own stubs.
func (l *Stage) Prepare(string, int, survey.Repairs) (stage.Preparation, error) {
	return stage.Preparation{}, nil
}

// StageSubset writes a link of exactly the picked members, with the real command's flags.
func (l *Stage) StageSubset(dir, shared string, subset stage.Subset) (stage.Staged, error) {
	items, err := l.subsetItems(dir, shared, subset)
	if err != nil {
		return stage.Staged{}, err
	}
	return l.staged(l.ablate(subset, items), dir)
}

// A staging is one subset on its way to a command.
type staging struct {
	*Stage
	// dir is the trial's own folder, and shared is for what other trials can use too.
	dir, shared string
	picked      map[*inventory.Member]bool
	placed      map[*inventory.File]bool
	items       []cmdline.Item
	// err is the first error in writing a file.
	err error
}

func (l *Stage) newStaging(dir, shared string, picks []stage.Pick) *staging {
	s := &staging{Stage: l, dir: dir, shared: shared, picked: stage.Picked(picks), placed: map[*inventory.File]bool{}}
	for _, pick := range picks {
		// A library that a shared one needs comes only with that one.
		library := l.graph.pinned.Used[pick.Library]
		if library.Kind() == inventory.KindShared && len(pick.Members) > 0 {
			s.picked[library.Loaded[0]] = true
		}
	}
	return s
}

func (s *staging) add(items []cmdline.Item, err error) {
	s.items = append(s.items, items...)
	s.err = cmp.Or(s.err, err)
}

func (l *Stage) subsetItems(dir, shared string, subset stage.Subset) ([]cmdline.Item, error) {
	s := l.newStaging(dir, shared, subset.Picks)
	s.add(l.hideLibraries(shared))
	s.add(l.findNeeded(shared))
	if len(s.picked) < len(l.graph.nodes) || len(s.picked) == 0 {
		stubs, roots := l.boundary(subset)
		s.add(l.writeStubs(dir, stubs))
		s.add(l.writeRoots(dir, roots))
	}
	for i, item := range l.line.Items {
		switch in := l.inputs[i]; {
		case in.File != nil:
			s.pin(in.File, l.spelling(i), item.WholeArchive)
		case l.scripts[i] != nil:
			s.add(l.loosened(i, shared))
		case !slices.Contains([]string{"-start-lib", "-end-lib", "-no-undefined-version"}, item.Name):
			s.items = append(s.items, item)
		}
	}
	s.pinIndirect()
	return append(s.items, l.leniency(subset)...), s.err
}

// spelling is the path of an item's file.
func (l *Stage) spelling(i int) string {
	if item := l.line.Items[i]; item.Role == cmdline.Path {
		return item.Value
	}
	return l.line.Command.Abs(l.inputs[i].Library.Path)
}

// pinIndirect names the picked files that scripts and the driver bring in.
func (s *staging) pinIndirect() {
	for _, in := range s.indirect {
		s.pin(in.File, in.Item.Value, false)
	}
}

// pin adds what stands for one input: nothing, the file itself, or an archive of its picked
// members, all of them loaded by force. wholeArchive says that --whole-archive is on.
func (s *staging) pin(file *inventory.File, path string, wholeArchive bool) {
	if s.placed[file] {
		return
	}
	s.placed[file] = true
	var members []*inventory.Member
	reusable := true
	for _, m := range file.Members {
		if s.picked[m] {
			members = append(members, m)
		} else if _, loaded := s.graph.libraryOf[m]; loaded {
			reusable = false
		}
	}
	switch {
	case file.Kind == inventory.SharedLibrary && (len(members) > 0 || s.kept[file.Members[0]]):
		s.add(s.sharedInput(file, path), nil)
		return
	case len(members) == 0:
		return
	case file.Kind == inventory.Object:
		s.add([]cmdline.Item{cmdline.Input(path)}, nil)
		return
	}
	var err error
	if len(members) < len(file.Members) {
		dir := s.dir
		if reusable {
			dir = s.shared
		}
		// The name is kept, since --exclude-libs and linker scripts match on it.
		unique := fmt.Sprintf("%016x", xxhash.Sum64String(file.Path))
		path = filepath.Join(dir, "pinned", unique, filepath.Base(path))
		err = s.writeOnce(path, func() error { return inventory.WriteArchive(path, members) })
	}
	if wholeArchive {
		s.add([]cmdline.Item{cmdline.Input(path)}, err)
	} else {
		s.add(cmdline.WholeArchive(path), err)
	}
}

// writeOnce writes a file that trials share, unless one has already.
func (l *Stage) writeOnce(path string, write func() error) error {
	l.pinning.Lock()
	defer l.pinning.Unlock()
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return write()
}

// hideLibraries puts a folder first on the search path in which every library of the link is an
// empty archive. The driver's own -l options then bring in nothing, and a trial names what it picks.
func (l *Stage) hideLibraries(shared string) ([]cmdline.Item, error) {
	if l.opened == nil || l.opened.Unrehearsed {
		return nil, nil
	}
	dir := filepath.Join(shared, "hidden")
	return []cmdline.Item{cmdline.Option("-L" + dir)}, l.writeOnce(dir, func() error {
		err := os.Mkdir(dir, 0o755)
		for _, f := range l.files {
			isLibrary := f.Kind == inventory.Archive || f.Kind == inventory.SharedLibrary
			if f.Direct && (isLibrary || (f.Kind == inventory.Text && l.readScript(f.path()).OnlyInputs)) {
				path := filepath.Join(dir, filepath.Base(f.path()))
				err = cmp.Or(err, os.WriteFile(path, []byte(archive.Empty), 0o644))
			}
		}
		return err
	})
}

// leniency lifts the checks that hold for the whole program and not for a part of it. It leaves
// alone those whose lifting would spare the linker work.
func (l *Stage) leniency(subset stage.Subset) (items []cmdline.Item) {
	lift := func(wanted bool, option string) {
		if wanted {
			items = append(items, toLinker(option))
		}
	}
	lift(slices.Contains(l.probe.Options, undefinedVersion), undefinedVersion)
	lift(l.line.Has("-fatal-warnings"), "--no-fatal-warnings")
	lift(l.line.Has("-symbol-ordering-file") && l.dialect.WarnsOfOrdering, "--no-warn-symbol-ordering")
	// Compiled IR calls functions, such as memcpy, that its symbol table does not list.
	compiles := l.graph.pinned.Mode != ""
	lift(compiles && l.opened != nil && !l.line.Partial(), "--unresolved-symbols=ignore-in-object-files")
	// Without the shared libraries' symbols, what they need of absent members is not known.
	lift(l.opened == nil, "--allow-shlib-undefined")
	lift(slices.Contains(l.repairs(subset), survey.NoChecks), "--noinhibit-exec")
	return items
}

// Verify checks that there is an output: --whole-archive leaves a linker no choice of members.
func (l *Stage) Verify(staged stage.Staged, _ []stage.Pick, _ string) error {
	_, err := os.Stat(staged.Outputs[0])
	return err
}
