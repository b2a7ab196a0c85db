package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"strings"
)

// addGCCSection reads the symbol table among GCC's LTO sections.
func (o *Object) addGCCSection(f *elf.File, s *elf.Section) error {
	id, isTable := strings.CutPrefix(s.Name, ".gnu.lto_.symtab")
	if !isTable {
		return nil
	}
	if !o.slim {
		o.Fat = GCC
	}
	table, err := s.Data()
	var types []byte
	if extension := f.Section(".gnu.lto_.ext_symtab" + id); extension != nil && err == nil {
		types, err = extension.Data()
	}
	// After a version byte, the extension has two bytes for each symbol. The first is its type.
	const function = 1
	for i, symbol := range gccSymbols(table) {
		if at := 1 + 2*i; at >= len(types) || types[at] != function {
			symbol.Kind = Variable
		}
		o.Globals = append(o.Globals, symbol)
	}
	return err
}

// gccSymbols reads the table that GCC writes for the linker plugin. Each entry is a
// name, a group name, then kind, visibility, an 8-byte size and a 4-byte slot.
func gccSymbols(table []byte) []Symbol {
	const fixedPart = 14
	const definition, weakDefinition, reference, weakReference = 0, 1, 2, 3
	visibilities := [...]elf.SymVis{elf.STV_DEFAULT, elf.STV_PROTECTED, elf.STV_INTERNAL, elf.STV_HIDDEN}
	var symbols []Symbol
	for {
		name, rest, _ := bytes.Cut(table, []byte{0})
		_, rest, ok := bytes.Cut(rest, []byte{0})
		if !ok || len(rest) < fixedPart {
			return symbols
		}
		kind := rest[0]
		symbols = append(symbols, Symbol{
			Name: string(name), Size: binary.LittleEndian.Uint64(rest[2:]), Visibility: visibilities[rest[1]&3],
			Defined: kind != reference && kind != weakReference, Weak: kind != definition && kind != reference,
		})
		table = rest[fixedPart:]
	}
}

func isBitcode(head []byte) bool { return bytes.HasPrefix(head, []byte("BC\xc0\xde")) }

var errBitcode = errors.New("LLVM bitcode with no symbol table that can be read")

// The blocks at the top level of LLVM bitcode.
const moduleBlock, stringBlock, symbolBlock = 8, 23, 25

// An extent is where a block's content lies.
type extent struct{ start, end int64 }

// topBlocks finds a block of each kind. At the top level, a block is one word with its id, one with
// its length in words, and its content.
func topBlocks(r *io.SectionReader) (map[uint32]extent, error) {
	blocks := map[uint32]extent{}
	header := make([]byte, 8)
	for at := int64(4); at+8 < r.Size(); {
		if _, err := r.ReadAt(header, at); err != nil {
			return nil, err
		}
		id, length := binary.LittleEndian.Uint32(header)>>2&0x7f, 4*int64(binary.LittleEndian.Uint32(header[4:]))
		at += 8
		if length > r.Size()-at {
			return nil, errBitcode
		}
		// A module that is split for ThinLTO has a second part, with little in it.
		if _, known := blocks[id]; !known || id != moduleBlock {
			blocks[id] = extent{at, at + length}
		}
		at += length
	}
	return blocks, nil
}

func (e extent) read(r *io.SectionReader) ([]byte, error) {
	content := make([]byte, e.end-e.start)
	_, err := r.ReadAt(content, e.start)
	return content, err
}

// readBitcode reads the symbol table that LLVM stores beside the IR for linkers, so
// the IR itself is never decoded.
func readBitcode(r *io.SectionReader) (*Object, error) {
	blocks, err := topBlocks(r)
	if err != nil {
		return nil, err
	}
	table, tableErr := blocks[symbolBlock].read(r)
	names, namesErr := blocks[stringBlock].read(r)
	if err := errors.Join(tableErr, namesErr); err != nil {
		return nil, err
	}
	symbols, err := llvmSymbols(blob(table), blob(names))
	o := &Object{Counts: Counts{IR: r.Size(), Symbols: int64(len(symbols))}, Globals: symbols}
	o.Thin = endsInSummary(r, blocks[moduleBlock])
	if bytes.Contains(names, []byte(embeddedImages)) {
		o.Offload = r.Size()
	}
	return o, err
}

// endsInSummary reports whether a module block has a ThinLTO summary.
// That is among the last blocks inside it. A block's header is padded to a word, and the
// next word is its length, so the header can be found without decoding the module.
func endsInSummary(r *io.SectionReader, module extent) bool {
	// The header holds, from its lowest bit: the code 1 in three bits, the block's id in eight, and
	// the width 4 in four. The summary is followed only by the functions' offsets, a hash and the module's end.
	const header, offsetsHeader, headerBits, maxAfter = 1 | 20<<3 | 4<<11, 1 | 14<<3 | 4<<11, 15, 64
	const maxRead = 4 << 20
	tail := make([]byte, min(module.end-module.start, maxRead))
	if _, err := r.ReadAt(tail, module.end-int64(len(tail))); err != nil {
		return false
	}
	for at := len(tail) - 4; at >= 8; at -= 4 {
		after := len(tail) - at - 4 - 4*int(binary.LittleEndian.Uint32(tail[at:]))
		before := binary.LittleEndian.Uint64(tail[at-8:])
		// The header's highest set bit is the last but one, and only padding follows it.
		shift := bits.Len64(before) - (headerBits - 1)
		if after < 0 || shift < 0 || before>>shift != header {
			continue
		}
		if next := tail[len(tail)-after:]; after >= 8 && binary.LittleEndian.Uint32(next) == offsetsHeader {
			after -= 8 + 4*int(binary.LittleEndian.Uint32(next[4:]))
		}
		if after >= 0 && after <= maxAfter {
			return true
		}
	}
	return false
}

// blob returns the one record of a table block. The block starts with an abbreviation
// and the record's id, 24 bits in all, then the length in 6-bit groups; the bytes
// begin at the next word.
func blob(block []byte) []byte {
	if len(block) < 8 {
		return nil
	}
	stream := bitstream{data: block, at: 24}
	length := stream.variable(6)
	stream.align()
	rest := block[stream.at/8:]
	return rest[:min(length, uint64(len(rest)))]
}

func llvmSymbols(table, names []byte) ([]Symbol, error) {
	const symbolsAt, entrySize = 28, 24
	const undefined, weak, common, threadLocal = 1 << 3, 1 << 4, 1 << 5, 1 << 8
	const isGlobal, internal, executable = 1 << 10, 1 << 11, 1 << 13
	word := func(b []byte, at int) int { return int(binary.LittleEndian.Uint32(b[at:])) }
	if len(table) < symbolsAt+8 {
		return nil, errBitcode
	}
	start, count := word(table, symbolsAt), word(table, symbolsAt+4)
	if start+count*entrySize > len(table) {
		return nil, errBitcode
	}
	visibilities := [...]elf.SymVis{elf.STV_DEFAULT, elf.STV_HIDDEN, elf.STV_PROTECTED, elf.STV_DEFAULT}
	var symbols []Symbol
	for i := range count {
		entry := table[start+i*entrySize:]
		at, length, flags := word(entry, 0), word(entry, 4), word(entry, 20)
		if at+length > len(names) {
			return nil, errBitcode
		}
		if flags&isGlobal == 0 || flags&internal != 0 {
			continue
		}
		s := Symbol{Name: string(names[at : at+length]), Kind: Data, Visibility: visibilities[flags&3]}
		s.Defined, s.Weak = flags&undefined == 0, flags&(weak|common) != 0
		if flags&threadLocal != 0 {
			s.Kind = ThreadLocal
		} else if flags&executable != 0 {
			s.Kind = Function
		}
		symbols = append(symbols, s)
	}
	return symbols, nil
}
