package bundle

import (
	"archive/tar"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/text"
)

const scriptHead = `#!/bin/sh
# Links the trial. It reads and writes only in this folder, beside the tools' own files.
set -e
top=$(cd "$(dirname "$0")" && pwd)
# A tool that is not where the build had it is taken from PATH.
tool() { if [ -x "$1" ]; then echo "$1"; else basename "$1"; fi; }
`

func (b *Bundle) script() string {
	var lines []string
	for _, archive := range b.thickened {
		lines = append(lines, `ranlib "$top"/`+quote.Command(b.place(archive)))
	}
	for _, c := range b.commands {
		words := []string{"env"}
		for _, setting := range c.Env {
			word := quote.Command(setting)
			if strings.HasPrefix(setting, "PATH=") {
				word += `:"$PATH"`
			}
			words = append(words, word)
		}
		words = append(words, `"$(tool `+quote.Command(c.Args[0])+`)"`, quote.Command(c.Args[1:]...))
		lines = append(lines, `cd "$top"/`+quote.Command(b.place(c.Dir)), strings.Join(words, " "))
	}
	listing := append([]string{"ls", "-l"}, text.Each(b.place, b.trial.Outputs)...)
	return scriptHead + strings.Join(append(lines, `cd "$top"`, quote.Command(listing...), ""), "\n")
}

// Files counts the inputs.
func (b *Bundle) Files() int { return len(b.files) }

// Write writes a .tar.gz whose entries all lie in one folder, top. notes are more files for that, by name.
func (b *Bundle) Write(w io.Writer, top string, notes map[string]string) (err error) {
	zipped, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	out := &archive{Writer: tar.NewWriter(zipped), top: top, time: time.Now().Truncate(time.Second)}
	out.text("link.sh", 0o755, b.script())
	for _, name := range slices.Sorted(maps.Keys(notes)) {
		out.text(name, 0o644, notes[name])
	}
	for _, dir := range slices.Sorted(maps.Keys(b.folders)) {
		out.add(tar.TypeDir, b.place(dir), 0o755, 0, strings.NewReader(""))
	}
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		if err := b.writeFile(out, name); err != nil {
			return err
		}
	}
	return errors.Join(out.err, out.Close(), zipped.Close())
}

func (b *Bundle) writeFile(out *archive, name string) error {
	if s, namesFiles := b.scripts[name]; namesFiles {
		data, err := os.ReadFile(b.files[name])
		out.text(b.place(name), 0o644, b.moveScript(s, string(data)))
		return err
	}
	file, err := os.Open(b.files[name])
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		out.add(tar.TypeReg, b.place(name), int64(info.Mode().Perm()|0o644), info.Size(), file)
	}
	return errors.Join(err, out.err)
}

// An archive keeps its first error. Its entries name no user.
type archive struct {
	*tar.Writer
	top  string
	time time.Time
	err  error
}

func (a *archive) add(kind byte, name string, mode, size int64, content io.Reader) {
	if a.err == nil {
		name = path.Join(a.top, name)
		a.err = a.WriteHeader(&tar.Header{Typeflag: kind, Name: name, Mode: mode, Size: size, ModTime: a.time})
	}
	if a.err == nil {
		_, a.err = io.Copy(a, content)
	}
}

func (a *archive) text(name string, mode int64, content string) {
	a.add(tar.TypeReg, name, mode, int64(len(content)), strings.NewReader(content))
}
