package fix

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// PatchFile is the name of the patch.
const PatchFile = "fix.patch"

// patched is the top build file with some changes at its end, where every target has been defined.
func (f *Fix) patched(changes []candidate) []byte {
	var lines strings.Builder
	if !bytes.HasSuffix(f.top, []byte("\n")) {
		lines.WriteString("\n")
	}
	for _, c := range changes {
		reason := show.Capital(c.text)
		if saves := f.findings.Changes[c.found].Saves; saves != nil {
			reason += fmt.Sprintf(": %s links %s sooner", f.target, show.Seconds(saves.Value))
		}
		lines.WriteString("\n# " + show.Text(reason) + ".\n" + c.CMakePatch(f.model.Named(f.target).Link.Language))
	}
	added := lines.String()
	if bytes.Contains(f.top, []byte("\r\n")) {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	return append(bytes.Clone(f.top), added...)
}

func (f *Fix) diff() string {
	return udiff.Unified("a/"+rebuild.TopFile, "b/"+rebuild.TopFile, string(f.top), string(f.patched(f.best.changes)))
}

// Apply writes the patch that Do has found into the sources, unless those have changed since it began.
func (f *Fix) Apply() error {
	path := filepath.Join(f.Project.Sources, rebuild.TopFile)
	now, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !bytes.Equal(now, f.top) {
		return fault.Input(path, "it has changed since fix began, so the patch was not applied", "Apply it by hand.")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(f.patched(f.best.changes)[len(f.top):])
	return errors.Join(err, file.Close())
}
