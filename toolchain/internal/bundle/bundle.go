// Package bundle makes an archive of one trial that links in any folder, with the build gone.
//
// The trial's own files go under trial/, and each of the build's under files/ at its absolute path. The commands
// run in the copies of their folders, and name every file relative to those.
package bundle

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/ldscript"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A Trial is what is to be bundled.
type Trial struct {
	stage.Staged
	// Dir holds its generated files, and Spare is for those that stand for the build's. Tree is the build's folder,
	// if one is known.
	Dir, Spare, Tree string
	// Needed lists the shared libraries that the linker opens for other ones.
	Needed []string
	// Opened lists all files that the real link's linker opened.
	Opened    []string
	Inventory *inventory.Inventory
}

// A Bundle is a trial with all that it reads.
type Bundle struct {
	trial Trial
	// files maps each path that the trial reads to the file whose bytes stand for it.
	files map[string]string
	// folders holds those that the commands run in or search.
	folders map[string]bool
	// scripts maps each linker script to the command that reads it, and to the files that its words name.
	scripts map[string]script
	// thickened lists the thin archives, which are bundled as ordinary ones with no index yet.
	thickened []string
	commands  []link.Command
}

type script struct {
	command link.Command
	names   map[string]string
}

// New finds what a trial reads.
func New(t Trial) (*Bundle, error) {
	b := &Bundle{trial: t, files: map[string]string{}, folders: map[string]bool{}, scripts: map[string]script{}}
	for _, c := range t.Commands {
		c, err := cmdline.Expand(c, cmdline.FromDisk)
		if err != nil {
			return nil, err
		}
		if c, err = b.findNeeded(c); err != nil {
			return nil, err
		}
		c = b.nameDriversFolders(c)
		if err := b.gather(c); err != nil {
			return nil, err
		}
		b.commands = append(b.commands, c)
	}
	for i, c := range b.commands {
		response := filepath.Join(t.Dir, fmt.Sprintf("bundled-%d.rsp", i))
		moved, err := cmdline.Shorten(b.move(c), response)
		if err != nil {
			return nil, err
		}
		seen := b.seenFrom(c, response)
		moved.Args = text.Each(func(arg string) string { return strings.Replace(arg, response, seen, 1) }, moved.Args)
		b.commands[i] = moved
	}
	return b, filepath.WalkDir(t.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			b.folders[path] = true
		} else if err == nil {
			b.files[path] = cmp.Or(b.files[path], path)
		}
		return err
	})
}

// findNeeded has the linker look among the trial's files for what it would find by a run path into the build.
func (b *Bundle) findNeeded(c link.Command) (link.Command, error) {
	line, dir := cmdline.Parse(c), filepath.Join(b.trial.Dir, "needed")
	if len(b.trial.Needed) == 0 || slices.Contains(line.Values("-rpath-link"), dir) {
		return c, nil
	}
	for _, path := range b.trial.Needed {
		b.files[filepath.Join(dir, filepath.Base(path))] = path
	}
	items := append([]cmdline.Item{cmdline.Pass(cmdline.ToLinker, "-rpath-link", dir)}, line.Items...)
	return line.Render(items, filepath.Dir(line.Output()), filepath.Base(line.Output())), os.MkdirAll(dir, 0o755)
}

// nameDriversFolders puts on a command the folders in which its driver looks, by -B and LIBRARY_PATH. What it finds
// there then goes into the bundle like all else.
func (b *Bundle) nameDriversFolders(c link.Command) link.Command {
	prefixes := cmdline.Parse(c).Values("-B", "-prefix")
	folders := append(slices.Clone(prefixes), filepath.SplitList(c.Getenv("LIBRARY_PATH"))...)
	var more []string
	for i, folder := range folders {
		folder = c.Abs(folder)
		inside := lists.Where(b.trial.Opened, func(path string) bool { return filepath.Dir(path) == folder })
		if len(inside) > 0 && cmdline.ProgramOf(c) != cmdline.Linker {
			more = append(more, "-L"+folder)
			b.folders[folder] = true
		}
		// Under -B the driver also finds its start-up files. The -B itself stays, for the programs there.
		startUp := lists.Where(inside, func(path string) bool { return filepath.Ext(path) == ".o" })
		if i < len(prefixes) && len(startUp) > 0 {
			more = append(more, "--prefix="+folder)
			for _, path := range startUp {
				b.files[path] = path
			}
		}
	}
	return c.With(append(slices.Clone(c.Args), more...)...)
}

// gather adds the files that a command names.
func (b *Bundle) gather(c link.Command) (err error) {
	b.folders[filepath.Clean(c.Dir)] = true
	// A wrapper script goes with the build.
	program := c.Abs(c.Args[0])
	inBuild := proc.Within(program, c.Dir) || proc.Within(program, b.trial.Tree)
	if strings.Contains(c.Args[0], "/") && inBuild && isText(program) {
		b.files[program] = program
	}
	line := cmdline.Parse(c)
	for _, item := range line.Items {
		switch item.Role {
		case cmdline.Path:
			err = cmp.Or(err, b.add(line, c.Abs(item.Value)))
		case cmdline.Search:
			err = cmp.Or(err, b.add(line, search(line, item.Value, item.Static)))
		}
	}
	for path, binary := range cmdline.DirectivePaths(c) {
		if binary || isText(path) {
			err = cmp.Or(err, b.add(line, path))
		}
	}
	return err
}

// search finds -lNAME in the command's own folders. What the driver finds by itself is no part of a bundle.
func search(line *cmdline.Line, name string, static bool) string {
	// A device link takes only archives.
	static = static || (line.Program != cmdline.Driver && line.Program != cmdline.Linker)
	return cmdline.Find(cmdline.Item{Value: name, Static: static}, line.Command, line.Values("-L", "-library-path"))
}

// add passes over a file that does not exist: an earlier command makes it.
func (b *Bundle) add(line *cmdline.Line, path string) error {
	if b.files[path] != "" || !cmdline.IsFile(path) {
		return nil
	}
	b.files[path] = path
	b.folders[filepath.Dir(path)] = true
	if content, isText := cmdline.ReadDirective(path, false); isText {
		return b.addScript(line, path, string(content))
	}
	if f, err := b.trial.Inventory.Load(path); err == nil && f.Thin {
		b.files[path] = filepath.Join(b.trial.Spare, fmt.Sprint(len(b.files)))
		b.thickened = append(b.thickened, path)
		return inventory.WriteArchive(b.files[path], f.Members)
	}
	return nil
}

// addScript adds what a text names, if it is a linker script.
func (b *Bundle) addScript(line *cmdline.Line, path, content string) (err error) {
	var included []string
	inputs := ldscript.Read(content, func(name string) (string, bool) {
		included = append(included, name)
		return "", false
	}).Inputs
	s := script{line.Command, map[string]string{}}
	for _, name := range append(inputs, included...) {
		if stem, searched := strings.CutPrefix(name, "-l"); searched {
			err = cmp.Or(err, b.add(line, search(line, stem, false)))
			continue
		}
		beside := filepath.Join(filepath.Dir(path), name)
		places := []string{beside, line.Command.Abs(name), search(line, ":"+name, false)}
		if i := slices.IndexFunc(places, cmdline.IsFile); i >= 0 {
			s.names[name] = places[i]
			b.scripts[path] = s
			err = cmp.Or(err, b.add(line, places[i]))
		}
	}
	return err
}

func isText(path string) bool {
	_, text := cmdline.ReadDirective(path, false)
	return text
}
