package toolchain

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A guard keeps links from writing the build's folders. Where the kernel will not help, it notices if they have.
type guard struct {
	writable []text.Path
	folders  []string
	before   map[string]fs.FileInfo
	// lapsed says that some link could have written the folders.
	lapsed bool
}

func newGuard(tree string, commands []link.Command) *guard {
	g := &guard{folders: buildFolders(tree, commands)}
	g.writable, g.before = proc.Writable(g.folders...), g.files()
	for _, granted := range proc.Granted() {
		isGranted := func(dir string) bool { return proc.Within(dir, granted) }
		g.lapsed = g.lapsed || slices.ContainsFunc(g.folders, isGranted)
	}
	return g
}

// buildFolders lists those in which the commands run, and those of each path that they name.
func buildFolders(tree string, commands []link.Command) []string {
	folders := map[string]bool{tree: true}
	for _, c := range commands {
		folders[c.Dir] = true
		for _, item := range cmdline.Parse(c).Items {
			if item.Role != cmdline.Search && item.Value != "" {
				folders[filepath.Dir(c.Abs(item.Value))] = true
			}
		}
	}
	delete(folders, "")
	return slices.Sorted(maps.Keys(folders))
}

// files leaves out where this program's own output goes.
func (g *guard) files() map[string]fs.FileInfo {
	stdout, _ := os.Stdout.Stat() // a stream that is closed is no file
	stderr, _ := os.Stderr.Stat()
	files := map[string]fs.FileInfo{}
	for _, dir := range g.folders {
		entries, _ := os.ReadDir(dir) // an option's value need not be a path
		for _, entry := range entries {
			info, err := entry.Info()
			if err == nil && info.Mode().IsRegular() && !os.SameFile(info, stdout) && !os.SameFile(info, stderr) {
				files[filepath.Join(dir, entry.Name())] = info
			}
		}
	}
	return files
}

// changed lists the files that have been made, written or removed.
func (g *guard) changed() (paths []string) {
	now := g.files()
	for path, info := range now {
		if old := g.before[path]; old == nil || old.Size() != info.Size() || !old.ModTime().Equal(info.ModTime()) {
			paths = append(paths, path)
		}
	}
	for path := range g.before {
		if now[path] == nil {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// Writes returns warnings of the files in the build's folders that links may have written since Open.
func (w *Workbench) Writes() (warnings []string) {
	const maxNamed = 5
	if !w.guard.lapsed {
		return nil
	}
	isKept := func(path string) bool { return filepath.Dir(path) == w.options.Keep }
	paths := slices.DeleteFunc(w.guard.changed(), isKept)
	if len(paths) == 0 {
		return nil
	}
	named := strings.Join(text.Each(text.Spell, paths[:min(len(paths), maxNamed)]), ", ")
	if len(paths) > maxNamed {
		named += fmt.Sprintf(" and %d more", len(paths)-maxNamed)
	}
	return []string{"Files of the build changed while its " +
		"links ran: " + named + ". The links could write there, since the kernel has no Landlock or " +
		proc.WritableVariable + " allows it. If no other program did it, take the flag that writes them off the link."}
}

var (
	// nvlink and ptxas give no reason.
	deniedLine = regexp.MustCompile(`(?i)permission denied|(?:could not|cannot|unable to) open (?:output|dot) file`)
	quotedPath = regexp.MustCompile("['\"`‘]([^'\"’]+)['\"’]")
	// These options write files with names of their own.
	besideInputs = regexp.MustCompile(`save-temps|thinlto-index-only`)
	ltoFile      = regexp.MustCompile(`\.(?:bc|o|s|imports|txt)$`)
	// GNU's tools put the path just before the reason.
	barePath = regexp.MustCompile(`(?i)([^\s:]+):? +(?:for writing: )?permission denied`)
)

// deniedWrite explains a link that failed because it was kept from writing, or returns nil.
func deniedWrite(r proc.Result, commands []link.Command) *fault.Error {
	if !r.Confined || r.OK() {
		return nil
	}
	for line := range strings.Lines(link.RedactOutput(r.Output)) {
		if !deniedLine.MatchString(line) {
			continue
		}
		path := pathIn(line)
		e := fault.Input("", "the link tries to write outside its scratch folder, which is not allowed", "")
		if path != "" {
			target := text.Spell(commands[0].Abs(path))
			e.Cause = "the link tries to write " + target + ", and may write only in its scratch folder"
		}
		e.Output, e.Remedy = fault.Excerpt(line), "Take what writes it off the link."
		if flag := writingFlag(commands, path); flag != "" {
			e.Remedy = "Take " + flag + " off the link."
		}
		e.Remedy += " To allow the write instead, name its folder in " + proc.WritableVariable + "."
		return e
	}
	return nil
}

func pathIn(line string) string {
	for _, pattern := range []*regexp.Regexp{quotedPath, barePath} {
		if m := pattern.FindStringSubmatch(line); m != nil {
			return m[1]
		}
	}
	return ""
}

// writingFlag finds the option that names a path, or else one that is known to write beside the inputs.
func writingFlag(commands []link.Command, path string) (flag string) {
	for _, c := range commands {
		for _, item := range cmdline.Parse(c).Items {
			if item.Role != cmdline.Flag {
				continue
			}
			var words []string
			for _, word := range item.Words {
				words = append(words, word.Text)
			}
			spelt := quote.Command(link.Redact(words...)...)
			// A linker may write its output under a longer name first.
			value := item.Value[strings.LastIndexAny(item.Value, "=,")+1:]
			isNamed := c.Abs(path) == c.Abs(value) || strings.HasPrefix(c.Abs(path), c.Abs(value)+".tmp")
			if path != "" && value != "" && isNamed {
				return spelt
			}
			if besideInputs.MatchString(spelt) && ltoFile.MatchString(path) {
				flag = spelt
			}
		}
	}
	return flag
}
