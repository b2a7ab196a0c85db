package fatbin

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
)

// Sources gives the file and first line of each function of an entry, by its symbol. Only code that was compiled with
// -lineinfo or -G has any.
func (e Entry) Sources() map[string]string {
	sources := map[string]string{}
	code, err := e.Code()
	switch {
	case err != nil:
	case e.Kind == Cubin:
		return cubinSources(code)
	case e.Kind == PTX:
		for _, s := range ReadPTX(code).Symbols {
			if s.Source != "" {
				sources[s.Name] = s.Source
			}
		}
	}
	return sources
}

// cubinSources reads the line table, in which each function's sequence begins with a relocation to its symbol.
func cubinSources(code []byte) map[string]string {
	sources := map[string]string{}
	f, symbols, err := openCubin(code)
	if err != nil {
		return sources
	}
	table := sectionData(f.Section(".debug_line"))
	numberSequences(f, table)
	lines := readLineTable(table)
	var entry dwarf.LineEntry
	for lines != nil && lines.Next(&entry) == nil {
		number := int(entry.Address >> sequenceShift)
		if number < 1 || number > len(symbols) || entry.File == nil {
			continue
		}
		if name := symbols[number-1].Name; sources[name] == "" {
			sources[name] = fmt.Sprintf("%s:%d", entry.File.Name, entry.Line)
		}
	}
	return sources
}

// An address in a line table gets its symbol's number above this many bits.
const sequenceShift = 32

// numberSequences applies a line table's relocations, with each symbol's number for its address.
func numberSequences(f *elf.File, table []byte) {
	const addressBytes = 8
	for name, size := range map[string]int{".rel.debug_line": 16, ".rela.debug_line": 24} {
		for relocation := range slices.Chunk(sectionData(f.Section(name)), size) {
			if len(relocation) < size || len(table) < addressBytes {
				continue
			}
			at, info := binary.LittleEndian.Uint64(relocation), binary.LittleEndian.Uint64(relocation[addressBytes:])
			if at <= uint64(len(table)-addressBytes) {
				binary.LittleEndian.PutUint64(table[at:], uint64(elf.R_SYM64(info))<<sequenceShift)
			}
		}
	}
}

// readLineTable is nil for a table that cannot be read. Under -lineinfo no unit refers to it, so it is given one.
func readLineTable(table []byte) *dwarf.LineReader {
	const formOffset = 0x06
	abbreviations := []byte{1, byte(dwarf.TagCompileUnit), 0, byte(dwarf.AttrStmtList), formOffset, 0, 0, 0}
	// The length, version 2, the abbreviations' offset and the size of an address; then one entry, with offset 0.
	unit := []byte{12, 0, 0, 0, 2, 0, 0, 0, 0, 0, 8, 1, 0, 0, 0, 0}
	data, err := dwarf.New(abbreviations, nil, nil, unit, table, nil, nil, nil)
	if err != nil {
		return nil
	}
	entry, err := data.Reader().Next()
	if err != nil || entry == nil {
		return nil
	}
	lines, _ := data.LineReader(entry)
	return lines
}
