package ld

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/ldscript"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// A script is a linker script that the link reads.
type script struct {
	ldscript.Script
	path string
}

func isScriptOption(item cmdline.Item) bool {
	return item.Role == cmdline.Flag && slices.Contains([]string{"-T", "-script", "-dT", "-default-script"}, item.Name)
}

func (l *Stage) readScript(path string) *script {
	read := func(name string) (string, bool) {
		data, err := cmdline.FromDisk(l.findScript(name))
		return string(data), err == nil
	}
	content, found := read(path)
	if !found {
		return &script{path: path}
	}
	return &script{ldscript.Read(content, read), path}
}

// findScript looks in the command's folder first, as the linker does.
func (l *Stage) findScript(name string) string {
	path := l.line.Command.Abs(name)
	if others := l.byName[filepath.Base(name)]; !cmdline.IsFile(path) && len(others) > 0 {
		return others[0].path()
	}
	return path
}

// scriptInputs maps each file that the command's scripts bring in to the name of that script.
func (l *Stage) scriptInputs() map[*inventory.File]string {
	addedBy := map[*inventory.File]string{}
	var follow func(s *script, root string)
	follow = func(s *script, root string) {
		for _, input := range s.Inputs {
			names := []string{filepath.Base(input)}
			if stem, searched := strings.CutPrefix(input, "-l"); searched {
				names = cmdline.FileNames(cmdline.Item{Value: stem})
			}
			for _, name := range names {
				for _, f := range l.byName[name] {
					if addedBy[f.File] != "" {
						continue
					}
					addedBy[f.File] = root
					if f.Kind == inventory.Text {
						follow(l.readScript(f.path()), root)
					}
				}
			}
		}
	}
	for _, i := range slices.Sorted(maps.Keys(l.scripts)) {
		follow(l.scripts[i], filepath.Base(l.scripts[i].path))
	}
	return addedBy
}

// loosened returns what stands in a trial for the item that names a script: nothing, the item
// itself, or a copy that brings in no input and asserts nothing.
func (l *Stage) loosened(i int, shared string) ([]cmdline.Item, error) {
	s, item := l.scripts[i], l.line.Items[i]
	switch {
	case s.Loosened == "":
		return []cmdline.Item{item}, nil
	case s.OnlyInputs && item.Role != cmdline.Flag:
		return nil, nil
	}
	path := filepath.Join(shared, "scripts", strconv.Itoa(i)+".ld")
	err := l.writeOnce(path, func() error { return os.WriteFile(path, []byte(s.Loosened), 0o644) })
	if item.Role == cmdline.Flag {
		return []cmdline.Item{item.With(path)}, err
	}
	return []cmdline.Item{cmdline.Input(path)}, err
}
