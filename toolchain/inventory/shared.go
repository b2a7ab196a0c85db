package inventory

import (
	"os"
	"path/filepath"

	"github.com/linkbisect/linkbisect/toolchain/internal/object"
)

// ReadShared reads the symbols of a shared library into the file's one member. Load leaves them
// out, since only a link that opens the library has a use for them.
func (v *Inventory) ReadShared(f *File, given string) error {
	if f.Shared != nil {
		return nil
	}
	file, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	shared, err := object.ReadShared(file)
	if err != nil {
		return err
	}
	m := &Member{Name: filepath.Base(given), Path: f.Path, Size: f.Bytes, Machine: shared.Machine, IsShared: true}
	m.Symbols = int64(len(shared.Globals))
	for _, s := range shared.Globals {
		if s.Defined {
			m.Defines = append(m.Defines, v.symbol(s))
		} else {
			m.Needs = append(m.Needs, v.symbol(s))
		}
	}
	shared.Globals = nil
	f.Shared, f.Members = shared, []*Member{m}
	return nil
}
