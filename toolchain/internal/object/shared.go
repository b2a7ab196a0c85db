package object

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A Shared is what a linker reads of a shared library.
type Shared struct {
	Machine Machine
	Globals []Symbol
	// Soname is the name by which others need it, or "", and Needed the names of those that it needs.
	Soname string
	Needed []string
	// Versions lists the symbol versions that it defines.
	Versions []string
}

// typeOf is ET_NONE for what is not an ELF file.
func typeOf(head []byte) elf.Type {
	const typeAt = 16
	if !bytes.HasPrefix(head, []byte(elf.ELFMAG)) || len(head) <= typeAt {
		return elf.ET_NONE
	}
	return elf.Type(head[typeAt])
}

// IsShared reports whether a file that begins with these bytes is a shared library.
func IsShared(head []byte) bool { return typeOf(head) == elf.ET_DYN }

// IsLinked reports whether a file that begins with these bytes is a program or a shared library.
func IsLinked(head []byte) bool { return IsShared(head) || typeOf(head) == elf.ET_EXEC }

// ReadShared parses a shared library.
func ReadShared(r io.ReaderAt) (*Shared, error) {
	f, err := elf.NewFile(r)
	if err != nil {
		return nil, fmt.Errorf("not a whole ELF file: %w", err)
	}
	symbols, err := f.DynamicSymbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return nil, fmt.Errorf("its symbol table: %w", err)
	}
	s := &Shared{Machine: Machine{Machine: f.Machine}, Soname: sonameOf(f)}
	for _, symbol := range symbols {
		defined := symbol.Section != elf.SHN_UNDEF
		if defined && symbol.Version != "" && !slices.Contains(s.Versions, symbol.Version) {
			s.Versions = append(s.Versions, symbol.Version)
		}
		// Only a reference that names an old version reaches it.
		old := defined && symbol.HasVersion && symbol.VersionIndex.IsHidden()
		if elf.ST_BIND(symbol.Info) != elf.STB_LOCAL && symbol.Name != "" && !old {
			s.Globals = append(s.Globals, global(f, symbol))
		}
	}
	s.Needed, err = f.ImportedLibraries()
	return s, err
}

// Soname is the name that a shared library gives itself, which may be empty.
func Soname(path string) (name string, isShared bool) {
	f, err := elf.Open(path)
	if err != nil {
		return "", false
	}
	defer f.Close()
	return sonameOf(f), f.Type == elf.ET_DYN
}

func sonameOf(f *elf.File) string {
	names, _ := f.DynString(elf.DT_SONAME) // it need not have one
	return strings.Join(names, "")
}

// An Output is what a link made.
type Output struct {
	// ImageBytes is the size of what the loader maps.
	ImageBytes int64
	// Needed lists the shared libraries that it records.
	Needed []string
}

// ReadOutput is empty for an output that is no ELF file.
func ReadOutput(path string) (out Output) {
	f, err := elf.Open(path)
	if err != nil {
		return out
	}
	defer f.Close()
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD {
			out.ImageBytes += int64(p.Memsz)
		}
	}
	out.Needed, _ = f.ImportedLibraries() // a static program has none
	return out
}

// Defined calls visit with each symbol that a linked program or library defines,
// local ones too: hidden symbols become local in the output.
func Defined(path string, visit func(name string, kind Kind)) error {
	f, err := elf.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	symbols, err := f.Symbols()
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF {
			symbol := global(f, s)
			visit(symbol.Name, symbol.Kind)
		}
	}
	return err
}
