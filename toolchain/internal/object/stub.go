package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"runtime"
	"slices"
)

// Stub returns an ELF object with a definition of each symbol. Telling a linker
// to ignore undefined symbols is not enough: hidden, data and thread-local ones still
// fail. The object has no relocations and no real code, so it suits any machine.
func Stub(machine Machine, symbols []Symbol) []byte {
	const text, bss, tbss, stack, property, symtab, strtab, sections = 1, 2, 3, 4, 5, 6, 7, 8
	const slot, headerSize, symbolSize, sectionSize = 64, 64, 24, 64
	names := []byte{0}
	name := func(s string) uint32 {
		at := len(names)
		names = append(append(names, s...), 0)
		return uint32(at)
	}
	table := make([]elf.Sym64, 1, len(symbols)+1)
	for _, s := range symbols {
		typ, section := elf.STT_FUNC, uint16(text)
		switch s.Kind {
		case Data, Variable:
			typ, section = elf.STT_OBJECT, bss
		case ThreadLocal:
			typ, section = elf.STT_TLS, tbss
		case Function:
		}
		binding := elf.STB_GLOBAL
		if s.Weak {
			binding = elf.STB_WEAK
		}
		info := elf.ST_INFO(binding, typ)
		symbol := elf.Sym64{Name: name(s.Name), Info: info, Other: uint8(s.Visibility), Shndx: section, Size: 1}
		table = append(table, symbol)
	}
	section := func(title string, typ elf.SectionType, flags elf.SectionFlag, size uint64) elf.Section64 {
		return elf.Section64{
			Name: name(title), Type: uint32(typ), Flags: uint64(flags), Off: headerSize, Size: size, Addralign: slot,
		}
	}
	headers := [sections]elf.Section64{
		text:   section(".text", elf.SHT_PROGBITS, elf.SHF_ALLOC|elf.SHF_EXECINSTR, slot),
		bss:    section(".bss", elf.SHT_NOBITS, elf.SHF_ALLOC|elf.SHF_WRITE, slot),
		tbss:   section(".tbss", elf.SHT_NOBITS, elf.SHF_ALLOC|elf.SHF_WRITE|elf.SHF_TLS, slot),
		stack:  section(".note.GNU-stack", elf.SHT_PROGBITS, 0, 0),
		symtab: section(".symtab", elf.SHT_SYMTAB, 0, uint64(len(table)*symbolSize)),
		strtab: section(".strtab", elf.SHT_STRTAB, 0, 0),
	}
	note := protectionNote(machine)
	if note != nil {
		headers[property] = section(propertySection, elf.SHT_NOTE, elf.SHF_ALLOC, uint64(len(note)))
		headers[property].Off, headers[property].Addralign = headerSize+slot, 8
	}
	if !slices.ContainsFunc(symbols, func(s Symbol) bool { return s.Kind == ThreadLocal }) {
		// A script that places every section need not know this one.
		headers[tbss] = elf.Section64{}
	}
	names = append(names, make([]byte, -len(names)&7)...)
	s := &headers[symtab]
	s.Off = headerSize + slot + uint64(len(note))
	s.Link, s.Info, s.Entsize, s.Addralign = strtab, 1, symbolSize, 8
	headers[strtab].Off, headers[strtab].Size, headers[strtab].Addralign = s.Off+s.Size, uint64(len(names)), 1
	header := elf.Header64{
		Type: uint16(elf.ET_REL), Machine: uint16(machine.Machine), Version: uint32(elf.EV_CURRENT),
		Flags: machine.Flags, Shoff: headers[strtab].Off + uint64(len(names)),
		Ehsize: headerSize, Shentsize: sectionSize, Shnum: sections, Shstrndx: strtab,
	}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	var out bytes.Buffer
	// Writing fixed-size values to a buffer cannot fail.
	_ = binary.Write(&out, binary.LittleEndian, header)
	out.Write(make([]byte, slot))
	out.Write(note)
	_ = binary.Write(&out, binary.LittleEndian, table)
	out.Write(names)
	_ = binary.Write(&out, binary.LittleEndian, headers)
	return out.Bytes()
}

// Native is the machine that this program runs on.
func Native() Machine {
	if runtime.GOARCH == "arm64" {
		return Machine{Machine: elf.EM_AARCH64}
	}
	return Machine{Machine: elf.EM_X86_64}
}
