package rebuild

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A mirroring makes one tree like another.
type mirroring struct {
	// put makes a regular file.
	put func(from, to string) error
	// moved gives a symbolic link its new target.
	moved *strings.Replacer
	// isLeftOut may be nil.
	isLeftOut func(name string) bool
}

// linkTree shares the files, so none may be written in place afterwards. Links within the tree stay within it.
func linkTree(from, to string) error {
	return mirroring{put: os.Link, moved: strings.NewReplacer(from+"/", to+"/")}.mirror(from, to)
}

// mirror passes over a tree that does not exist.
func (m mirroring) mirror(from, to string) error {
	return filepath.WalkDir(from, func(path string, d fs.DirEntry, err error) error {
		made := to + strings.TrimPrefix(path, from)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case m.isLeftOut != nil && m.isLeftOut(d.Name()) && d.IsDir():
			return filepath.SkipDir
		case m.isLeftOut != nil && m.isLeftOut(d.Name()):
			return nil
		case d.IsDir():
			return os.MkdirAll(made, 0o755)
		case d.Type().IsRegular():
			return m.put(path, made)
		case d.Type() != fs.ModeSymlink:
			return nil
		}
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		return os.Symlink(m.moved.Replace(target), made)
	})
}

// copyFile shares the file's blocks, where the file system can.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	return writeFrom(source, to, info.Mode())
}

func writeFrom(source io.Reader, path string, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}

// openUp makes a folder under shadow real, as well as each above it. All else in them is a symbolic link to the same
// path outside shadow, so that relative paths lead where they did.
func openUp(shadow, dir string) error {
	if dir != "/" {
		if err := openUp(shadow, filepath.Dir(dir)); err != nil {
			return err
		}
	}
	own := filepath.Join(shadow, dir)
	if info, err := os.Lstat(own); err == nil && info.IsDir() {
		return nil
	}
	_ = os.Remove(own) // if a link stays, the next step fails
	if err := os.Mkdir(own, 0o755); err != nil {
		return err
	}
	entries, _ := os.ReadDir(dir) // one may pass through a folder that one cannot list
	var err error
	for _, entry := range entries {
		err = errors.Join(err, os.Symlink(filepath.Join(dir, entry.Name()), filepath.Join(own, entry.Name())))
	}
	return err
}

// replaceFile does not write through a link.
func replaceFile(path, content string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return writeFrom(strings.NewReader(content), path, 0o644)
}
