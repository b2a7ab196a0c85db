// Package object reads what a host linker sees in an object file: ELF, with or
// without GCC's LTO sections, or LLVM bitcode. It also writes stub objects.
package object

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"strings"
)

// A Kind is what a symbol names, as far as a stub must match it.
type Kind uint8

// The kinds of symbol.
const (
	Function Kind = iota
	Data
	ThreadLocal
)

// A Symbol is a global definition or reference.
type Symbol struct {
	Name       string
	Size       uint64
	Kind       Kind
	Visibility elf.SymVis
	Defined    bool
	Weak       bool
}

// Counts are the quantities that a link's time may depend on.
type Counts struct {
	Sections, Symbols, Relocations int64
	// Bytes goes into the program image. Strings is merged, and Debug copied;
	// Inflated is the part of those two that must be decompressed first.
	Bytes, Strings, Debug, Inflated int64
	IR                              int64
}

// A Machine is what a stub must share with the objects beside it.
type Machine struct {
	Machine elf.Machine `json:"machine"`
	Flags   uint32      `json:"flags"`
}

// An Object is one relocatable file.
type Object struct {
	Counts
	Machine Machine
	Globals []Symbol
	// Fatbin holds relocatable device code, and Launches the names of the kernels
	// that this object's host code refers to, as patterns.
	Fatbin   []byte
	Launches []string
}

// Is reports whether a file that begins with these bytes is a relocatable object.
func Is(head []byte) bool {
	const typeAt = 16
	return isBitcode(head) || (bytes.HasPrefix(head, []byte(elf.ELFMAG)) && len(head) > typeAt && elf.Type(head[typeAt]) == elf.ET_REL)
}

// Read parses an object.
func Read(r *io.SectionReader) (*Object, error) {
	head := make([]byte, 52)
	if n, _ := r.ReadAt(head, 0); isBitcode(head[:n]) {
		return readBitcode(r)
	}
	f, err := elf.NewFile(r)
	if err != nil {
		return nil, fmt.Errorf("not a whole ELF file: %w", err)
	}
	if f.Class != elf.ELFCLASS64 || f.Data != elf.ELFDATA2LSB {
		return nil, fmt.Errorf("it is %v, %v; only 64-bit little-endian objects can be read", f.Class, f.Data)
	}
	o := &Object{Machine: Machine{f.Machine, f.ByteOrder.Uint32(head[48:])}}
	symbols, err := f.Symbols()
	if err != nil && f.SectionByType(elf.SHT_SYMTAB) != nil && f.SectionByType(elf.SHT_SYMTAB).Size > 0 {
		return nil, fmt.Errorf("its symbol table: %w", err)
	}
	o.Symbols = int64(len(symbols))
	for _, s := range symbols {
		if elf.ST_BIND(s.Info) != elf.STB_LOCAL && s.Name != "" && s.Name != "__gnu_lto_slim" {
			o.Globals = append(o.Globals, global(f, s))
		}
	}
	for _, s := range f.Sections {
		if s.Type != elf.SHT_NOBITS && s.Offset+s.FileSize > uint64(r.Size()) {
			return nil, fmt.Errorf("section %s lies outside the file", s.Name)
		}
		if err := o.addSection(s); err != nil {
			return nil, fmt.Errorf("section %s: %w", s.Name, err)
		}
	}
	return o, nil
}

func global(f *elf.File, s elf.Symbol) Symbol {
	name, _, _ := strings.Cut(s.Name, "@@")
	g := Symbol{
		Name: name, Size: s.Size, Kind: Data, Visibility: elf.ST_VISIBILITY(s.Other), Defined: s.Section != elf.SHN_UNDEF,
		Weak: elf.ST_BIND(s.Info) != elf.STB_GLOBAL || s.Section == elf.SHN_COMMON,
	}
	switch typ := elf.ST_TYPE(s.Info); {
	case typ == elf.STT_TLS:
		g.Kind = ThreadLocal
	case typ == elf.STT_FUNC || typ == elf.STT_GNU_IFUNC,
		typ == elf.STT_NOTYPE && int(s.Section) < len(f.Sections) && f.Sections[s.Section].Flags&elf.SHF_EXECINSTR != 0:
		g.Kind = Function
	}
	return g
}

func (o *Object) addSection(s *elf.Section) error {
	size := int64(min(s.Size, 1<<40))
	switch {
	case s.Type == elf.SHT_RELA || s.Type == elf.SHT_REL:
		o.Relocations += int64(uint64(size) / max(s.Entsize, 16))
		return nil
	case s.Type == elf.SHT_NULL || s.Type == elf.SHT_SYMTAB || s.Type == elf.SHT_STRTAB || s.Type == elf.SHT_GROUP:
		return nil
	case strings.HasPrefix(s.Name, ".gnu.lto_"):
		o.IR += size
		if !strings.HasPrefix(s.Name, ".gnu.lto_.symtab") {
			return nil
		}
		table, err := s.Data()
		o.Globals = append(o.Globals, gccSymbols(table)...)
		return err
	case s.Flags&elf.SHF_MERGE != 0 && s.Flags&elf.SHF_STRINGS != 0:
		o.Strings += size
	case strings.HasPrefix(s.Name, ".debug") || strings.HasPrefix(s.Name, ".zdebug"):
		o.Debug += size
	case s.Type != elf.SHT_NOBITS:
		o.Bytes += size
	}
	o.Sections++
	if s.Flags&elf.SHF_COMPRESSED != 0 {
		o.Inflated += size
	}
	if isIdentifier(s.Name) {
		// The linker defines these two wherever such a section is linked.
		for _, edge := range []string{"__start_", "__stop_"} {
			o.Globals = append(o.Globals, Symbol{Name: edge + s.Name, Kind: Data, Defined: true, Weak: true})
		}
	}
	return o.addDeviceSection(s)
}

func (o *Object) addDeviceSection(s *elf.Section) error {
	if s.Name != "__nv_relfatbin" && s.Name != ".nvHRKE" {
		return nil
	}
	data, err := s.Data()
	if s.Name == ".nvHRKE" {
		o.Launches = strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
	} else {
		o.Fatbin = data
	}
	return err
}

func isIdentifier(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// Defined calls visit with each name that a linked program or library defines,
// local ones too: hidden symbols become local in the output.
func Defined(path string, visit func(name string)) error {
	f, err := elf.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	symbols, err := f.Symbols()
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF {
			name, _, _ := strings.Cut(s.Name, "@@")
			visit(name)
		}
	}
	return err
}
