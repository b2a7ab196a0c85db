// Package object reads what a host linker sees in an object file: ELF, with or
// without GCC's LTO sections, LLVM bitcode, or a shared library. It also writes stub objects.
package object

import (
	"bufio"
	"debug/elf"
	"encoding/binary"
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
		if prefix, named := strings.CutSuffix(section.Name, s.Name); named && strings.HasSuffix(prefix, ".") && section.Flags&elf.SHF_GROUP == 0 {
			count++
		}
	}
	return count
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

func (o *Object) addSection(f *elf.File, s *elf.Section) error {
	size := int64(min(s.Size, 1<<40))
	switch {
	case s.Type == elf.SHT_RELA || s.Type == elf.SHT_REL:
		o.Relocations += int64(uint64(size) / max(s.Entsize, 16))
		return nil
	case s.Type == CompactRelocations:
		return o.addCompactRelocations(s)
	case s.Type == elf.SHT_NULL || s.Type == elf.SHT_SYMTAB || s.Type == elf.SHT_STRTAB || s.Type == elf.SHT_GROUP:
		return nil
	case strings.HasPrefix(s.Name, ".gnu.lto_"):
		o.IR += size
		return o.addGCCSection(f, s)
	case s.Name == ".llvm.lto":
		o.IR, o.Fat = o.IR+size, LLVM
		return nil
	case holdsOffloadInput(s):
		o.Offload += size
		return nil
	case HoldsDeviceCode(s.Name):
		o.DeviceCode += size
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
	if IsIdentifier(s.Name) {
		// The linker defines these two wherever such a section is linked.
		for _, edge := range []string{"__start_", "__stop_"} {
			o.Globals = append(o.Globals, Symbol{Name: edge + s.Name, Kind: Data, Defined: true, Weak: true})
		}
	}
	return o.readContent(s)
}

// CompactRelocations is the type of LLVM's CREL sections.
const CompactRelocations elf.SectionType = 0x40000014

// addCompactRelocations reads the header: one LEB128 number, whose low three bits are flags.
func (o *Object) addCompactRelocations(s *elf.Section) error {
	header, err := binary.ReadUvarint(bufio.NewReaderSize(s.Open(), binary.MaxVarintLen64))
	// Each relocation takes a byte at least.
	o.Relocations += int64(min(header>>3, s.FileSize))
	return err
}

// The sections of device code, and of the kernels that host code launches.
const (
	RelocatableFatbin = "__nv_relfatbin"
	LinkedFatbin      = ".nv_fatbin"
	launchList        = ".nvHRKE"
)

// HoldsDeviceCode reports whether a section of the program's image is a fatbin, or clang's like of one.
func HoldsDeviceCode(section string) bool {
	return section == LinkedFatbin || section == RelocatableFatbin || section == HIPFatbin || section == OffloadRecords
}

func (o *Object) readContent(s *elf.Section) (err error) {
	var data []byte
	switch s.Name {
	case RelocatableFatbin:
		o.Fatbin, err = s.Data()
	case LinkedFatbin:
		o.linked = s
	case launchList:
		data, err = s.Data()
		o.Launches = strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
	case propertySection:
		data, err = s.Data()
		o.Machine.Protections |= readProtections(data, o.Machine.Machine)
	}
	return err
}

// LinkedFatbin returns the device code that needs no device link, which may be very large.
func (o *Object) LinkedFatbin() ([]byte, error) {
	if o.linked == nil {
		return nil, nil
	}
	return o.linked.Data()
}

// IsIdentifier reports whether a section has a name of which the linker can make symbols.
func IsIdentifier(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}
