package object

import (
	"bufio"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
)

// addSection counts a section by its kind, and reads it if its content matters.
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
	case s.Name == fatBitcode:
		o.IR += size
		o.Fat = LLVM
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
	if s.Flags&elf.SHF_GROUP != 0 {
		o.GroupedSections++
	}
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

// HoldsDeviceCode reports whether a section of the program's image is a fatbin, or clang's equivalent.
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
	return name != "" && strings.Trim(name, "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

// The sections in which clang and GCC keep device code.
const (
	// BundlePrefix and a target name a section of clang's old offload driver, or of SYCL.
	BundlePrefix = "__CLANG_OFFLOAD_BUNDLE__"
	// OffloadRecords is that of clang's new driver. Where it is mapped, it holds OpenMP's linked code.
	OffloadRecords = ".llvm.offloading"
	// HIPFatbin holds HIP's linked code.
	HIPFatbin = ".hip_fatbin"
	gccPrefix = ".gnu.offload_lto_"
	// embeddedImages is the variable that stands for OffloadRecords where the host's code is bitcode too.
	embeddedImages = "llvm.embedded.object"
)

// holdsOffloadInput reports whether a section is for a device link that the compiler driver runs.
func holdsOffloadInput(s *elf.Section) bool {
	if s.Name == OffloadRecords {
		return s.Flags&elf.SHF_ALLOC == 0
	}
	return strings.HasPrefix(s.Name, BundlePrefix) || strings.HasPrefix(s.Name, gccPrefix)
}

// registrars are the functions by which clang-linker-wrapper's object registers its code.
var registrars = []string{".hip.fatbin_reg", ".cuda.fatbin_reg", ".omp_offloading.descriptor_reg"}

// wrapsImage knows the old driver's object by the fatbin that it defines for others. The new driver's has a
// registrar and no global function; with such functions it is a library that was linked with -r.
func wrapsImage(symbols []elf.Symbol) bool {
	var registers bool
	for _, s := range symbols {
		switch isGlobal := elf.ST_BIND(s.Info) != elf.STB_LOCAL; {
		case s.Section == elf.SHN_UNDEF:
		case isGlobal && elf.ST_TYPE(s.Info) == elf.STT_FUNC:
			return false
		case isGlobal && strings.HasPrefix(s.Name, "__hip_fatbin"), slices.Contains(registrars, s.Name):
			registers = true
		}
	}
	return registers
}

// An object's property note says which control-flow protections (IBT, BTI and so on) its code has.
// The output gets those that all inputs have, and the linker writes other stubs for them.
const (
	propertySection = ".note.gnu.property"
	noteHeaderSize  = 16
	propertyNote    = 5
)

// protectionProperty is the number of that property, for the machines that have one.
var protectionProperty = map[elf.Machine]uint32{
	elf.EM_X86_64: 0xc0000002, elf.EM_AARCH64: 0xc0000000, elf.EM_RISCV: 0xc0000000,
}

// readProtections reads a section of notes, each of which is a header and a list of properties.
func readProtections(notes []byte, machine elf.Machine) (protections uint32) {
	le := binary.LittleEndian
	padded := func(size uint32) uint64 { return (uint64(size) + 7) &^ 7 }
	for len(notes) >= noteHeaderSize {
		end := min(noteHeaderSize+padded(le.Uint32(notes[4:])), uint64(len(notes)))
		for list := notes[noteHeaderSize:end]; len(list) >= 12; {
			if le.Uint32(list) == protectionProperty[machine] {
				protections |= le.Uint32(list[8:])
			}
			list = list[min(8+padded(le.Uint32(list[4:])), uint64(len(list))):]
		}
		notes = notes[end:]
	}
	return protections
}

// protectionNote is empty where there is no protection to declare.
func protectionNote(m Machine) (note []byte) {
	if m.Protections == 0 {
		return nil
	}
	const nameSize, listSize, valueSize = 4, 16, 4
	name := binary.LittleEndian.Uint32([]byte("GNU\x00"))
	property := protectionProperty[m.Machine]
	for _, word := range []uint32{nameSize, listSize, propertyNote, name, property, valueSize, m.Protections, 0} {
		note = binary.LittleEndian.AppendUint32(note, word)
	}
	return note
}
