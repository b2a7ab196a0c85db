package ld

import (
	"cmp"
	"debug/elf"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// An openedFile is a file that the linker opened, and that can be read.
type openedFile struct {
	*inventory.File
	survey.OpenedFile
}

func (f openedFile) path() string { return string(f.OpenedFile.Path) }

// guessPath is the file that an item names, before the linker has shown which it takes.
func (l *Stage) guessPath(item cmdline.Item) string {
	return stage.InputPath(item, l.line.Command, l.probe.Search)
}

// guessExisting is guessPath, but empty for a file that an earlier stage has yet to make.
func (l *Stage) guessExisting(item cmdline.Item) string {
	if path := l.guessPath(item); !slices.Contains(l.pending, path) {
		return path
	}
	return ""
}

// readOpened makes libraries of all that the linker opened: first those that the command names,
// in its order, and then the others.
func (l *Stage) readOpened(opened *survey.Opened) error {
	l.opened, l.indirect = opened, nil
	l.loadOpened()
	l.indexShared()
	set := l.inventory.NewLibrarySet(l.targets)
	l.inputs = make([]inventory.Input, len(l.line.Items))
	l.scripts = map[int]*script{}
	set.Bundle(l.looseObjects())
	for i, item := range l.line.Items {
		l.inputs[i].Item = item
		if isScriptOption(item) {
			l.scripts[i] = l.readScript(l.findScript(item.Value))
		}
		path := l.pathOf(item)
		if path == "" {
			continue
		}
		f, err := l.inventory.Load(path)
		switch {
		case err != nil:
			return err
		case f.Kind == inventory.Text:
			l.scripts[i] = l.readScript(path)
		case len(f.Members) > 0:
			l.inputs[i] = set.Put(item, path, f)
			l.inputs[i].Library.Discovered = !l.guessed.Has(f)
		}
	}
	addedBy := l.scriptInputs()
	for _, f := range l.files {
		if !f.Direct || len(f.Members) == 0 || set.Has(f.File) {
			continue
		}
		in := set.Put(cmdline.Item{Role: cmdline.Search, Value: f.path()}, f.path(), f.File)
		if len(in.Library.Members) == len(f.Members) {
			in.Library.AddedBy = cmp.Or(addedBy[f.File], inventory.ByDriver)
			in.Library.Discovered = true
		}
		l.indirect = append(l.indirect, in)
	}
	l.libraries = set.Libraries
	inventory.Disambiguate(l.libraries)
	return nil
}

// looseObjects lists those that the command names outside any block, and that no target is known to own.
func (l *Stage) looseObjects() (paths []string) {
	for _, item := range l.line.Items {
		isLoose := item.Role == cmdline.Path && item.Block == 0 && strings.HasSuffix(item.Value, ".o")
		if isLoose && l.targets[l.line.Command.Abs(item.Value)] == "" {
			paths = append(paths, item.Value)
		}
	}
	return paths
}

// loadOpened reads the opened files, in their order, since that numbers their symbols. It leaves
// out those that the linker cannot have used, and those that are parts of thin archives.
func (l *Stage) loadOpened() {
	l.files, l.byName = nil, map[string][]openedFile{}
	parts := map[string]bool{}
	noteParts := func(f *inventory.File) {
		for _, m := range f.Members {
			parts[m.Path] = parts[m.Path] || f.Thin
		}
	}
	for _, in := range l.named {
		noteParts(in)
	}
	var files []openedFile
	for _, record := range l.opened.Files {
		f, err := l.inventory.Load(string(record.Path))
		if err == nil && f.Kind == inventory.SharedLibrary {
			err = l.inventory.ReadShared(f, string(record.Path))
		}
		if err == nil {
			noteParts(f)
			files = append(files, openedFile{f, record})
		}
	}
	machine := machineOf(l.named)
	for _, f := range files {
		own := machineOf([]*inventory.File{f.File})
		if machine != elf.EM_NONE && own != elf.EM_NONE && own != machine {
			continue
		}
		f.Direct = f.Direct && !parts[f.File.Path]
		name := filepath.Base(f.path())
		l.files = append(l.files, f)
		l.byName[name] = append(l.byName[name], f)
	}
}

// machineOf is that of the first member which has one.
func machineOf(files []*inventory.File) elf.Machine {
	for _, f := range files {
		for _, m := range f.Members {
			if m.Machine.Machine != elf.EM_NONE {
				return m.Machine.Machine
			}
		}
	}
	return elf.EM_NONE
}

// pathOf is the file that the linker took for an item, or "".
func (l *Stage) pathOf(item cmdline.Item) string {
	if item.Role == cmdline.Path && !slices.Contains(l.opened.Values, text.Path(item.Value)) {
		return l.line.Command.Abs(item.Value)
	}
	if f, found := l.searched(item); found {
		return f.path()
	}
	return ""
}

// searched finds the opened file for -lNAME. Of several with one name, the linker passed over all
// but the last.
func (l *Stage) searched(item cmdline.Item) (openedFile, bool) {
	if item.Role != cmdline.Search {
		return openedFile{}, false
	}
	for _, name := range cmdline.FileNames(item) {
		for _, f := range slices.Backward(l.byName[filepath.Base(name)]) {
			if f.Direct {
				return f, true
			}
		}
	}
	return openedFile{}, false
}

// counts gives the quantities of the form in which the link takes a member. Of an object that has
// both IR and machine code, it takes one.
func (l *Stage) counts(m *inventory.Member) object.Counts {
	c := m.Counts
	switch {
	case m.IsShared:
		return object.Counts{}
	case c.Fat == object.NotFat || l.opened == nil:
		return c
	case c.Fat == object.GCC && l.opened.Plugin, c.Fat == object.LLVM && l.takesLLVMFatIR():
		return object.Counts{IR: c.IR, Symbols: c.Symbols}
	}
	c.IR = 0
	return c
}

func (l *Stage) takesLLVMFatIR() bool {
	driver := l.line.Enabled("-ffat-lto-objects", "-fno-fat-lto-objects") && l.line.Enabled("-flto", "-fno-lto")
	// LLVM's plugin for the other linkers needs no flag.
	hasPlugin := l.opened.Plugin && l.line.Has("-flto")
	return driver || hasPlugin || l.line.Enabled("-fat-lto-objects", "-no-fat-lto-objects")
}

// hasIR reports whether the link compiles the member.
func (l *Stage) hasIR(m *inventory.Member) bool { return m.IR > 0 && l.counts(m).IR > 0 }

// resolve adds to loaded what the command forces in, and the members that are then needed. mayLoad may be nil.
func (l *Stage) resolve(loaded map[*inventory.Member]bool, mayLoad func(*inventory.Member) bool) {
	stage.Resolve(l.inventory, l.libraries, l.entryPoints(), loaded, mayLoad)
}

// entryPoints lists the symbols that the start-up files, the options or the scripts refer to.
func (l *Stage) entryPoints() []int32 {
	names := []string{"main", "_start"}
	for _, item := range l.line.Items {
		switch item.Name {
		case "-u", "-undefined", "-require-defined", "-e", "-entry", "-init", "-fini":
			names = append(names, item.Value)
		case "-wrap":
			names = append(names, item.Value, "__wrap_"+item.Value)
		case "-defsym":
			_, expression, _ := strings.Cut(item.Value, "=")
			isOperator := func(r rune) bool { return strings.ContainsRune(" +-*/()", r) }
			names = append(names, strings.FieldsFunc(expression, isOperator)...)
		}
	}
	for _, i := range slices.Sorted(maps.Keys(l.scripts)) {
		names = append(names, l.scripts[i].Symbols...)
	}
	return l.numbers(names)
}
