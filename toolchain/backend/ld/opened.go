package ld

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// listFile is where a traced link lists every file that it read, as a Makefile would.
const listFile = "opened.d"

// An account is what one traced link said of itself.
type account struct {
	// names counts the lines of its trace, or the files in its map.
	names map[string]int
	// paths lists the files that it opened and that still exist; direct marks those that are
	// inputs themselves, by their real paths.
	paths  []string
	direct map[string]bool
	// complete says that paths lacks nothing.
	complete bool
	// plugin says that it read objects which an LTO plugin had made.
	plugin bool
}

var (
	makeEscapes = strings.NewReplacer(`\ `, " ", `\#`, "#", "$$", "$")
	// Before release 2.32, GNU ld traced a shared library as "-lm (/lib/libm.so)".
	oldTraceLine = regexp.MustCompile(`^\S+ \((/.*)\)$`)
	ltoObject    = regexp.MustCompile(`\.ltrans\d*\.|\.lto\.o$|/lto-llvm-`)
)

// readAccount reads the trace and the list of files, either of which a link that failed may lack.
func (l *Stage) readAccount(staged stage.Staged) (*account, error) {
	scratch, err := filepath.EvalSymlinks(filepath.Dir(staged.Stdout))
	if err != nil {
		return nil, err
	}
	a := &account{direct: map[string]bool{}}
	if a.names, err = readNames(staged.Stdout, l.dialect.Trace.IsMap); err != nil {
		return nil, err
	}
	list, err := readNames(filepath.Join(scratch, listFile), false)
	if err != nil {
		return nil, err
	}
	a.complete = len(list) > 0
	seen := map[string]bool{}
	note := func(name string, direct bool) {
		a.plugin = a.plugin || ltoObject.MatchString(name)
		path := l.locate(name)
		if path == "" || strings.HasPrefix(path, scratch+"/") {
			return
		}
		if direct {
			a.direct[l.realPath(path)] = true
		}
		if !seen[path] {
			seen[path] = true
			a.paths = append(a.paths, path)
		}
	}
	for _, line := range slices.Sorted(maps.Keys(list)) {
		// Each file has a rule of its own. Some linkers list the libraries that a shared one needs too.
		if name, isRule := strings.CutSuffix(line, ":"); isRule {
			note(name, !l.dialect.OpensNeeded)
			if unescaped := makeEscapes.Replace(name); unescaped != name {
				note(unescaped, !l.dialect.OpensNeeded)
			}
		}
	}
	files := map[string]bool{}
	for name := range a.names {
		files[oldTraceLine.ReplaceAllString(name, "$1")] = true
		for archive := range cuts(name) {
			files[archive] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		note(name, true)
	}
	return a, nil
}

// absolute does not clean the path, since a ".." may follow a symbolic link.
func (l *Stage) absolute(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return l.line.Command.Dir + "/" + name
}

// realPath resolves the symbolic links of a name that the linker gave. It returns "" if there is no such file.
func (l *Stage) realPath(name string) string {
	real, _ := l.inventory.Resolve(l.absolute(name))
	return real
}

// locate makes the path of a file absolute, but keeps its own name even if it is a symbolic link.
// It returns "" for what is no file.
func (l *Stage) locate(name string) string {
	name = l.absolute(name)
	if !cmdline.IsFile(name) {
		return ""
	}
	dir, base := filepath.Split(name)
	dir, err := l.inventory.Resolve(dir)
	if err != nil {
		return ""
	}
	return filepath.Join(dir, base)
}

// record turns the survey's account into what is saved of it. output is nil if the link failed.
func (l *Stage) record(a *account, output *object.Output) *survey.Opened {
	opened := &survey.Opened{Files: []survey.OpenedFile{}, Plugin: a.plugin}
	if output == nil {
		opened.Plugin = !l.dialect.CompilesIR && l.line.Enabled("-flto", "-fno-lto")
	}
	if !a.complete {
		l.addGuesses(a)
	} else {
		opened.Values = l.optionValues(a)
	}
	named := map[string]bool{}
	for _, path := range l.line.Inputs() {
		f, err := l.inventory.Load(path)
		if err == nil && (f.Kind == inventory.Object || f.Kind == inventory.Archive) {
			named[l.locate(path)] = true
		}
	}
	for _, path := range a.paths {
		if !named[path] || l.searchedNames[filepath.Base(path)] {
			file := survey.OpenedFile{Path: text.Path(path), Hash: l.inventory.Hash(path)}
			file.Direct = a.direct[l.realPath(path)]
			file.Unneeded = output != nil && isUnneeded(path, output.Needed)
			opened.Files = append(opened.Files, file)
		}
	}
	return opened
}

// addGuesses stands in for the list of files, which an old linker or a killed one does not write.
func (l *Stage) addGuesses(a *account) {
	names := map[string]bool{}
	for _, path := range a.paths {
		names[filepath.Base(path)] = true
	}
	for _, item := range l.line.Items {
		path := l.locate(l.guessPath(item))
		isOpened := func(name string) bool { return names[name] }
		shown := item.Role == cmdline.Search && slices.ContainsFunc(cmdline.FileNames(item), isOpened)
		real, err := l.inventory.Resolve(path)
		if path != "" && err == nil && !shown && !a.direct[real] {
			a.paths = append(a.paths, path)
			a.direct[real] = true
		}
	}
}

// optionValues lists the files that stand after an option, and that the linker never opened.
func (l *Stage) optionValues(a *account) (values []text.Path) {
	for i, item := range l.line.Items {
		if i == 0 || item.Role != cmdline.Path {
			continue
		}
		before := l.line.Items[i-1]
		if before.Role != cmdline.Flag || before.Value != "" || before.Name == "-start-lib" {
			continue
		}
		if real, err := filepath.EvalSymlinks(l.line.Command.Abs(item.Value)); err == nil && !a.direct[real] {
			values = append(values, text.Path(item.Value))
		}
	}
	return values
}

// isUnneeded reports whether a file is a shared library that an output does not record.
func isUnneeded(path string, needed []string) bool {
	soname, isShared := object.Soname(path)
	return isShared && !slices.ContainsFunc(needed, func(name string) bool {
		return name == soname || (soname == "" && filepath.Base(name) == filepath.Base(path))
	})
}

// readNames is countNames for a file that may not exist.
func readNames(path string, isMap bool) (map[string]int, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return countNames(file, isMap)
}
