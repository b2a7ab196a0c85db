package footprint

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
)

const (
	unwindSection   = ".eh_frame"
	relocationBytes = 24
)

type relocation struct {
	offset       uint64
	symbol, kind uint32
}

// readRelocations notes what a section refers to, and the pointers in it that the loader must set.
func (r *reading) readRelocations(s *elf.Section) error {
	from := r.at(s.Info)
	if from == nil || from.dropped || from.kinds.Debug > 0 {
		return nil
	}
	target := r.file.Sections[s.Info]
	holdsPointers := r.layout.Relocated && target.Flags&elf.SHF_WRITE != 0
	if !r.layout.Collects && !holdsPointers && target.Name != unwindSection {
		return nil
	}
	data, err := s.Data()
	if err != nil {
		return err
	}
	relocations := make([]relocation, 0, len(data)/relocationBytes)
	for ; len(data) >= relocationBytes; data = data[relocationBytes:] {
		info := binary.LittleEndian.Uint64(data[8:])
		if int(elf.R_SYM64(info)) < len(r.table) {
			offset := binary.LittleEndian.Uint64(data)
			relocations = append(relocations, relocation{offset, elf.R_SYM64(info), elf.R_TYPE64(info)})
		}
	}
	if target.Name == unwindSection {
		return r.readUnwinding(from, target, relocations)
	}
	for _, rel := range relocations {
		if holdsPointers && rel.kind == pointerKinds[r.file.Machine] {
			from.kinds.Tables += relocationBytes
		}
	}
	r.refer(from, relocations)
	return nil
}

// pointerKinds gives the relocation of a 64-bit address.
var pointerKinds = map[elf.Machine]uint32{
	elf.EM_X86_64: uint32(elf.R_X86_64_64), elf.EM_AARCH64: uint32(elf.R_AARCH64_ABS64),
	elf.EM_PPC64: uint32(elf.R_PPC64_ADDR64),
}

func (r *reading) refer(from *section, relocations []relocation) {
	if !r.layout.Collects {
		return
	}
	symbols := make([]uint32, len(relocations))
	for i, rel := range relocations {
		symbols[i] = rel.symbol
	}
	slices.Sort(symbols)
	for _, index := range slices.Compact(symbols) {
		if s := r.table[index]; !s.isLocal() {
			from.symbolRefs = append(from.symbolRefs, r.number(s.Name))
		} else if r.at(s.index) != nil {
			from.sectionRefs = append(from.sectionRefs, r.first+int32(s.index))
		}
	}
}

// readUnwinding gives each record of .eh_frame to the code that it describes, which its first relocation names.
// The records that many share are merged, and count for nothing.
func (r *reading) readUnwinding(table *section, s *elf.Section, relocations []relocation) error {
	// A record begins with its length and a word that is 0 in a shared one. It gets an entry in .eh_frame_hdr.
	const word, headerEntry = 4, 8
	data, err := s.Data()
	if err != nil {
		return err
	}
	slices.SortStableFunc(relocations, func(a, b relocation) int { return cmp.Compare(a.offset, b.offset) })
	for at := uint64(0); at+2*word <= uint64(len(data)); {
		end := at + word + uint64(binary.LittleEndian.Uint32(data[at:]))
		var n int
		for n < len(relocations) && relocations[n].offset < end {
			n++
		}
		if binary.LittleEndian.Uint32(data[at+word:]) == 0 || n == 0 {
			r.refer(table, relocations[:n])
		} else if code := r.at(r.table[relocations[0].symbol].index); code != nil {
			code.kinds.Code += int64(end-at) + headerEntry
			r.refer(code, relocations[1:n])
		}
		at, relocations = end, relocations[n:]
	}
	return nil
}

// markLive marks the sections that are in the output.
func (g *graph) markLive() {
	var waiting []int32
	reach := func(place int32) {
		if place >= 0 && !g.sections[place].live && !g.sections[place].dropped {
			g.sections[place].live = true
			waiting = append(waiting, place)
		}
	}
	for place, s := range g.sections {
		if !g.layout.Collects || s.root || s.holder.unfollowed || s.kinds.Debug > 0 || g.hasEdgeSymbol(s) {
			reach(int32(place))
		}
	}
	for _, name := range g.layout.Roots {
		reach(g.symbols[g.number(name)].section)
	}
	for _, d := range g.symbols {
		if d.exported {
			reach(d.section)
		}
	}
	for i := 0; i < len(waiting); i++ {
		s := g.sections[waiting[i]]
		// Debug information keeps no code, not even that of its own group.
		if s.kinds.Debug > 0 {
			continue
		}
		for _, place := range s.sectionRefs {
			reach(place)
		}
		for _, n := range s.symbolRefs {
			reach(g.symbols[n].section)
		}
	}
}

// hasEdgeSymbol reports whether something asks where the sections of this name begin.
func (g *graph) hasEdgeSymbol(s section) bool {
	if s.name == "" {
		return false
	}
	_, asked := g.numbers["__start_"+s.name]
	return asked
}
