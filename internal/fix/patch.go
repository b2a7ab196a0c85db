package fix

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/mitchellh/go-wordwrap"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// PatchFile is the name of the patch.
const PatchFile = "fix.patch"

// source is the path of a file or folder that is given from the top of the sources.
func (f *Fix) source(name string) string { return filepath.Join(f.Project.Sources, name) }

// patched gives the text of each build file that has been read so far, under some changes.
func (f *Fix) patched(changes []made) (map[string][]byte, error) {
	files := maps.Clone(f.sources)
	for _, c := range changes {
		for _, in := range c.form {
			name := filepath.Join(in.Folder, rebuild.BuildFile)
			if _, isRead := files[name]; !isRead {
				text, err := os.ReadFile(f.source(name))
				if err != nil {
					return nil, err
				}
				f.sources[name], files[name] = text, text
			}
			files[name] = insert(files[name], in, f.reasonFor(c))
		}
	}
	return files, nil
}

// reasonFor is the comment of a change.
func (f *Fix) reasonFor(c made) string {
	reason := show.Capital(c.text)
	if saves := f.rows[c.key].Saves; saves != nil {
		reason += fmt.Sprintf(": %s links %s sooner", f.target, show.Seconds(saves.Value))
	}
	if caveat := c.Caveat(); caveat != "" {
		reason += ". In return, " + caveat
	}
	return show.Text(reason) + "."
}

// projectCall matches the first call of project(), to the end of its line.
var projectCall = regexp.MustCompile(`(?im)^[ \t]*project[ \t]*\((?:"[^"]*"|#.*\n|[^)"#])*\).*\n`)

// insert adds lines with their comment, in the file's own line endings.
func insert(text []byte, in change.Insertion, comment string) []byte {
	const width = 78
	at := len(text)
	if call := projectCall.FindIndex(text); in.AfterProject && call != nil {
		at = call[1]
	}
	added := "\n# " + strings.ReplaceAll(wordwrap.WrapString(comment, width), "\n", "\n# ") + "\n" + in.Lines
	if at > 0 && text[at-1] != '\n' {
		added = "\n" + added
	}
	if bytes.Contains(text, []byte("\r\n")) {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	return slices.Concat(text[:at], []byte(added), text[at:])
}

// edited gives the files that the patch changes.
func (f *Fix) edited() map[string][]byte {
	files, _ := f.patched(f.best.changes) // each was read when its change was tried
	maps.DeleteFunc(files, func(name string, text []byte) bool { return bytes.Equal(text, f.sources[name]) })
	return files
}

func (f *Fix) diff() (diff string) {
	files := f.edited()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		// A tab ends a name that has a space.
		end := strings.Repeat("\t", min(strings.Count(name, " "), 1))
		diff += udiff.Unified("a/"+name+end, "b/"+name+end, string(f.sources[name]), string(files[name]))
	}
	return diff
}

// Apply writes the patch that Do has found into the sources, unless one of its files has changed since it was read.
func (f *Fix) Apply() error {
	files := f.edited()
	for name := range files {
		if now, err := os.ReadFile(f.source(name)); err != nil || !bytes.Equal(now, f.sources[name]) {
			const cause = "it has changed since fix began, so the patch was not applied"
			return fault.Input(f.source(name), cause, "Apply it by hand.")
		}
	}
	for name, text := range files {
		if err := os.WriteFile(f.source(name), text, 0o644); err != nil {
			return err
		}
	}
	return nil
}
