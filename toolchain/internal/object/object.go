// Package object reads what a host linker sees in an object file: ELF, with or
// without GCC's LTO sections, LLVM bitcode, or a shared library. It also writes stub objects.
package object

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
)

// A Kind is what a symbol names, as far as a stub must match it.
type Kind uint8

const (
	Function Kind = iota
	Data
	ThreadLocal
	// Variable is data that may be thread-local: GCC's LTO table does not tell.
	Variable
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
	// SplitSections counts those that the compiler made for one function or variable, and need not have.
	SplitSections int64
	// GroupedSections counts those in groups, such as a template's, of which the linker keeps one copy.
	GroupedSections int64
	// Bytes goes into the program image. Strings is merged, and Debug copied;
	// Inflated is the part of those two that must be decompressed first.
	Bytes, Strings, Debug, Inflated int64
	// DeviceCode goes into the image too, but is no part of Bytes.
	DeviceCode int64
	// Offload is device code that the compiler driver links by itself. The host linker passes over it.
	Offload int64
	IR      int64
	// Thin marks LLVM bitcode that is made for ThinLTO.
	Thin bool
	// Fat names the compiler of an object that has both IR and machine code.
	Fat Compiler
}

// A Compiler is the maker of an object's IR.
type Compiler uint8

// The compilers. NotFat is for an object that has IR or machine code alone.
const (
	NotFat Compiler = iota
	GCC
	LLVM
)

// A Machine is what a stub must share with the objects beside it.
type Machine struct {
	Machine elf.Machine
	Flags   uint32
	// Protections holds the control-flow protections of its property note.
	Protections uint32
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
	// WrapsImage marks the object in which clang hands its device link's output to the host linker.
	WrapsImage bool
	// linked is the section of CUDA's device code that needs no device link.
	linked *elf.Section
	// slim marks an object of GCC's with no machine code.
	slim bool
}

// Is reports whether a file that begins with these bytes is a relocatable object.
func Is(head []byte) bool {
	return isBitcode(head) || typeOf(head) == elf.ET_REL
}

// StandardVersion reads a file as if it had ELF's version. CUDA 12 puts its own release there in a cubin.
type StandardVersion struct{ io.ReaderAt }

// ReadAt implements io.ReaderAt.
func (r StandardVersion) ReadAt(data []byte, offset int64) (int, error) {
	const versionAt = 20
	n, err := r.ReaderAt.ReadAt(data, offset)
	if offset == 0 && n >= versionAt+4 {
		binary.LittleEndian.PutUint32(data[versionAt:], uint32(elf.EV_CURRENT))
	}
	return n, err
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
	o := &Object{Machine: Machine{Machine: f.Machine, Flags: f.ByteOrder.Uint32(head[48:])}}
	symbols, err := f.Symbols()
	if err != nil && f.SectionByType(elf.SHT_SYMTAB) != nil && f.SectionByType(elf.SHT_SYMTAB).Size > 0 {
		return nil, fmt.Errorf("its symbol table: %w", err)
	}
	o.Symbols = int64(len(symbols))
	o.SplitSections = splitSections(f, symbols)
	o.WrapsImage = wrapsImage(symbols)
	for _, s := range symbols {
		if s.Name == "__gnu_lto_slim" {
			o.slim = true
		} else if elf.ST_BIND(s.Info) != elf.STB_LOCAL && s.Name != "" {
			o.Globals = append(o.Globals, global(f, s))
		}
	}
	for _, s := range f.Sections {
		if s.Type != elf.SHT_NOBITS && s.Offset+s.FileSize > uint64(r.Size()) {
			return nil, fmt.Errorf("section %s lies outside the file", s.Name)
		}
		if err := o.addSection(f, s); err != nil {
			return nil, fmt.Errorf("section %s: %w", s.Name, err)
		}
	}
	return o, nil
}

// splitSections counts the sections that are named after their symbol. A template's must be, and are
// in groups; and an object with no compiler's name in it was written in assembly.
func splitSections(f *elf.File, symbols []elf.Symbol) (count int64) {
	if f.Section(".comment") == nil {
		return 0
	}
	for _, s := range symbols {
		if s.Name == "" || s.Section >= elf.SHN_LORESERVE || int(s.Section) >= len(f.Sections) {
			continue
		}
		section := f.Sections[s.Section]
		prefix, named := strings.CutSuffix(section.Name, s.Name)
		if named && strings.HasSuffix(prefix, ".") && section.Flags&elf.SHF_GROUP == 0 {
			count++
		}
	}
	return count
}

func global(f *elf.File, s elf.Symbol) Symbol {
	name, _, _ := strings.Cut(s.Name, "@@")
	g := Symbol{Name: name, Size: s.Size, Kind: Data, Visibility: elf.ST_VISIBILITY(s.Other)}
	g.Defined = s.Section != elf.SHN_UNDEF
	g.Weak = elf.ST_BIND(s.Info) != elf.STB_GLOBAL || s.Section == elf.SHN_COMMON
	switch typ := elf.ST_TYPE(s.Info); {
	case typ == elf.STT_TLS:
		g.Kind = ThreadLocal
	case typ == elf.STT_FUNC || typ == elf.STT_GNU_IFUNC,
		typ == elf.STT_NOTYPE && int(s.Section) < len(f.Sections) && f.Sections[s.Section].Flags&elf.SHF_EXECINSTR != 0:
		g.Kind = Function
	}
	return g
}
