package inventory

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/internal/archive"
)

// A thinReader reads the members of one thin archive, which are other files or parts of them.
type thinReader struct {
	inventory *Inventory
	dir       string
	// nested holds the archives that it names, so that each is hashed and listed once.
	nested map[string]*archive.Archive
}

func (t *thinReader) read(m *Member, e archive.Entry) error {
	path := e.Name
	if !filepath.IsAbs(path) {
		path = t.dir + "/" + path
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	file, size, err := t.inventory.open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	m.Path, m.Offset, m.Size = path, 0, size
	if e.Origin > 0 {
		inner, err := t.find(path, file, size, e.Origin)
		if err != nil {
			return err
		}
		m.Name, m.Offset, m.Size = inner.Name, inner.Offset, inner.Size
	}
	return t.inventory.readMember(m, file)
}

// find returns the member whose header is at origin in a nested archive.
func (t *thinReader) find(path string, file io.ReaderAt, size, origin int64) (archive.Entry, error) {
	if t.nested[path] == nil {
		a, err := archive.Read(file, size)
		if err != nil {
			return archive.Entry{}, err
		}
		t.nested[path] = a
	}
	entries := t.nested[path].Entries
	byHeader := func(e archive.Entry, origin int64) int { return cmp.Compare(e.Header, origin) }
	at, found := slices.BinarySearchFunc(entries, origin, byHeader)
	if !found || t.nested[path].Thin {
		return archive.Entry{}, errors.New("that archive has changed since the thin one was made")
	}
	return entries[at], nil
}
