package fix

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/mitchellh/go-wordwrap"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// PatchFile is the name of the patch.
const PatchFile = "fix.patch"

// source is the path of a file or folder that is given from the top of the sources.
func (f *Fix) source(name string) string { return filepath.Join(f.Project.Sources, name) }

// read takes a file that does not exist for an empty one.
func (f *Fix) read(name string) (string, error) {
	text, err := os.ReadFile(f.source(name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(text), err
}

// setup has the text of each build file that has been read so far, under some changes.
func (f *Fix) setup(changes []made) (s rebuild.Setup, err error) {
	s.Files = maps.Clone(f.sources)
	for _, c := range changes {
		s.Options = append(s.Options, c.form.Options...)
		s.Changes = append(s.Changes, rebuild.Applied{Change: c.Change, Targets: c.targets})
		for _, edit := range c.form.Edits {
			if _, isRead := s.Files[edit.File]; !isRead {
				if f.sources[edit.File], err = f.read(edit.File); err != nil {
					return s, err
				}
				s.Files[edit.File] = f.sources[edit.File]
			}
			s.Files[edit.File] = apply(edit, s.Files[edit.File], f.commentFor(c))
		}
	}
	return s, nil
}

// apply keeps the file's own line endings.
func apply(edit change.Edit, text, comment string) string {
	lines := strings.Count(text, "\n")
	if lines == 0 || strings.Count(text, "\r\n") < lines {
		return edit.Apply(text, comment)
	}
	return strings.ReplaceAll(edit.Apply(strings.ReplaceAll(text, "\r\n", "\n"), comment), "\n", "\r\n")
}

func (f *Fix) commentFor(c made) string {
	const width = 76
	reason := show.Capital(c.text)
	if saves := f.rows[c.key].Saves; saves != nil && saves.Value > 0 && f.Project.IsWhole {
		reason += fmt.Sprintf(": all links together take %s less", show.Seconds(saves.Value))
	} else if saves != nil && saves.Value > 0 {
		reason += fmt.Sprintf(": %s links %s sooner", f.Project.Goals[0], show.Seconds(saves.Value))
	}
	if caveat := c.Caveat(); caveat != "" {
		reason += ". In return, " + caveat
	}
	return "# " + strings.ReplaceAll(wordwrap.WrapString(show.Text(reason)+".", width), "\n", "\n# ") + "\n"
}

// edited gives the files that the patch changes.
func (f *Fix) edited() map[string]string {
	s, _ := f.setup(f.best.changes) // each was read when its change was tried
	maps.DeleteFunc(s.Files, func(name, text string) bool { return text == f.sources[name] })
	return s.Files
}

func (f *Fix) diff() (diff string) {
	files := f.edited()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		// A tab ends a name that has a space.
		end := strings.Repeat("\t", min(strings.Count(name, " "), 1))
		from := "a/" + name + end
		if !text.Exists(f.source(name)) {
			from = os.DevNull
		}
		diff += udiff.Unified(from, "b/"+name+end, f.sources[name], files[name])
	}
	return diff
}

// Apply writes the patch that Do has found into the sources, unless one of its files has changed since it was read.
func (f *Fix) Apply() error {
	files := f.edited()
	for name := range files {
		if now, err := f.read(name); err != nil || now != f.sources[name] {
			const cause = "it has changed since fix began, so the patch was not applied"
			return fault.Input(f.source(name), cause, "Apply it by hand.")
		}
	}
	for name, text := range files {
		if err := os.WriteFile(f.source(name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
