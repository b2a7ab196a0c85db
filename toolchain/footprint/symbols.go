package footprint

import (
	"debug/elf"
	"encoding/binary"
)

// A symbol is one of a member's. index is that of its section, or 0 if it lies in none.
type symbol struct {
	elf.Symbol
	index uint32
}

// A definition is the one that a global symbol resolves to. section is -1 while there is none.
type definition struct {
	section        int32
	weak, exported bool
}

type variable struct {
	name    string
	section int32
	bytes   int64
}

const (
	// largeCommon is SHN_COMMON under x86-64's medium and large code models.
	largeCommon elf.SectionIndex = 0xff02
	// A variable is worth naming from largeVariable bytes.
	largeVariable = 1 << 20
)

// readSymbols returns a member's symbols, indexed as its relocations index them.
func readSymbols(file *elf.File) (table []symbol, err error) {
	const word = 4
	symbols, _ := file.Symbols() // the inventory has read them, so there are just none
	// A file with very many sections has their indexes in a table of its own.
	var extended []byte
	if s := file.SectionByType(elf.SHT_SYMTAB_SHNDX); s != nil {
		if extended, err = s.Data(); err != nil {
			return nil, err
		}
	}
	table = make([]symbol, 1, len(symbols)+1)
	for i, s := range symbols {
		var index uint32
		if at := word * (i + 1); s.Section == elf.SHN_XINDEX && at+word <= len(extended) {
			index = binary.LittleEndian.Uint32(extended[at:])
		} else if s.Section < elf.SHN_LORESERVE {
			index = uint32(s.Section)
		}
		table = append(table, symbol{s, index})
	}
	return table, nil
}

func (s symbol) isLocal() bool { return elf.ST_BIND(s.Info) == elf.STB_LOCAL }

func (s symbol) isCommon() bool { return s.Section == elf.SHN_COMMON || s.Section == largeCommon }

// number gives a global symbol's place among the graph's.
func (g *graph) number(name string) int32 {
	n, known := g.numbers[name]
	if !known {
		n = int32(len(g.symbols))
		g.numbers[name] = n
		g.symbols = append(g.symbols, definition{section: -1})
	}
	return n
}

// define enters the member's symbols.
func (r *reading) define() {
	for _, s := range r.table {
		size, place := int64(min(s.Size, maxBytes)), r.first+int32(s.index)
		if s.isCommon() {
			place = int32(len(r.sections))
			common := section{holder: r.holder, far: s.Section == largeCommon, writable: true}
			common.kinds.Zeroed = size
			r.sections = append(r.sections, common)
		} else if home := r.at(s.index); home == nil || home.dropped {
			continue
		}
		if kinds := r.sections[place].kinds; size >= largeVariable && kinds.Data+kinds.Zeroed > 0 {
			r.variables = append(r.variables, variable{s.Name, place, size})
		}
		if s.Name != "" && !r.layout.StripsSymbols {
			r.symbolBytes += elf.Sym64Size + int64(len(s.Name)) + 1
		}
		if !s.isLocal() {
			r.resolve(s, place)
		}
	}
}

// resolve lets a strong definition win over a weak one, the larger of two COMMON ones, and otherwise the first.
func (r *reading) resolve(s symbol, place int32) {
	visibility := elf.ST_VISIBILITY(s.Other)
	challenger := definition{
		section: place, weak: s.isCommon() || elf.ST_BIND(s.Info) != elf.STB_GLOBAL,
		exported: r.layout.Exports && (visibility == elf.STV_DEFAULT || visibility == elf.STV_PROTECTED),
	}
	n := r.number(s.Name)
	winner, loser := r.symbols[n], challenger
	isCommon := func(d definition) bool { return d.section >= 0 && r.sections[d.section].index == 0 }
	zeroed := func(d definition) int64 { return r.sections[d.section].kinds.Zeroed }
	isLarger := s.isCommon() && isCommon(winner) && zeroed(challenger) > zeroed(winner)
	if winner.section < 0 || (winner.weak && !challenger.weak) || isLarger {
		winner, loser = challenger, winner
	}
	r.symbols[n] = winner
	if isCommon(loser) {
		r.sections[loser.section].dropped = true
	}
}
