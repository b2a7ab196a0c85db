package footprint

import (
	"debug/elf"
	"math"
	"os"
	"slices"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// An Outcome is what came of a link.
type Outcome string

// The outcomes. Fails is for any other reason than an overflow.
const (
	Links     Outcome = "links"
	Overflows Outcome = "overflows"
	Fails     Outcome = "fails"
)

// Linkers differ in where they put sections, and an overflow needs a reference that spans the distance. So past this
// many bytes only the linker can say whether an image fits.
const safeBytes = Limit / 2

// IsPartial reports whether the link makes or places something that the count does not know.
func (t *Tally) IsPartial() bool {
	return !t.isMeasured && (len(t.compiled) > 0 || t.layout.Unfollowed)
}

// IsLarge reports whether the output may be near one of its limits.
func (t *Tally) IsLarge() bool {
	return t.ImageBytes > safeBytes || t.LargestDebug.Bytes > DebugLimit/2
}

// Settle holds the count to what came of the link, and leaves no room or overflow that the linker contradicts.
func (t *Tally) Settle(outcome Outcome) {
	t.Linker = outcome
	isPast := t.RoomBytes < 0
	switch {
	case outcome == Overflows && !isPast && t.debugOverflows():
	case outcome == Fails, isPast != (outcome == Overflows), !isPast && t.IsPartial():
		t.RoomBytes = 0
	}
}

// Measure takes the sizes and the room from an output that the linker has made, as it may despite an overflow. Call it
// before Settle. symbols numbers the names as the members have them. It reports whether the output could be read.
func (t *Tally) Measure(path string, outcome Outcome, symbols *inventory.Inventory) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	if file.Machine == elf.EM_AARCH64 {
		t.LimitBytes = limitOnArm64
	}
	t.billCompiled(file, symbols)
	t.FileBytes, t.ImageBytes = info.Size(), 0
	for _, p := range file.Progs {
		if p.Type == elf.PT_LOAD {
			t.ImageBytes += int64(p.Memsz)
		}
	}
	t.isMeasured = true
	t.RoomBytes = t.LimitBytes - t.span(file)
	if outcome == Overflows && t.RoomBytes < 0 && t.ImageBytes-t.FarBytes < t.LimitBytes {
		t.countAllAsNear()
	}
	return true
}

// span is the furthest that a reference from code may have to reach.
func (t *Tally) span(file *elf.File) int64 {
	type extent struct{ low, high int64 }
	near, code := extent{low: math.MaxInt64}, extent{low: math.MaxInt64}
	widen := func(e *extent, s *elf.Section) {
		e.low, e.high = min(e.low, int64(s.Addr)), max(e.high, int64(s.Addr+s.Size))
	}
	for _, s := range file.Sections {
		isFar := file.Machine == elf.EM_X86_64 && isAmong(s.Name, largeSections)
		isFar = isFar || (t.layout.DeviceCodeLast && object.HoldsDeviceCode(s.Name))
		if s.Flags&elf.SHF_ALLOC == 0 || s.Flags&elf.SHF_TLS != 0 || s.Size == 0 || isFar ||
			slices.Contains(tables, s.Type) {
			continue
		}
		widen(&near, s)
		if s.Flags&elf.SHF_EXECINSTR != 0 {
			widen(&code, s)
		}
	}
	switch {
	case code.high == 0:
		return 0
	case t.layout.Fixed && file.Machine == elf.EM_X86_64 && code.low < Limit:
		return near.high
	}
	return max(near.high-code.low, code.high-near.low)
}

// tables lists the kinds of section that only the loader reads.
var tables = []elf.SectionType{
	elf.SHT_DYNSYM, elf.SHT_STRTAB, elf.SHT_RELA, elf.SHT_HASH, elf.SHT_GNU_HASH, elf.SHT_NOTE,
	elf.SHT_GNU_VERSYM, elf.SHT_GNU_VERNEED, elf.SHT_GNU_VERDEF,
}

// countAllAsNear is for a linker that has put in the middle what the count took to lie outside.
func (t *Tally) countAllAsNear() {
	t.FarBytes, t.deviceIsFar = 0, false
	for i := range t.Libraries {
		t.Libraries[i].FarBytes = 0
	}
	for i := range t.Variables {
		t.Variables[i].far = false
	}
}

// billCompiled gives each member of IR the functions and variables of the output that bear its symbols' names.
func (t *Tally) billCompiled(file *elf.File, symbols *inventory.Inventory) {
	if len(t.compiled) == 0 {
		return
	}
	definers := map[int32]*holder{}
	for _, h := range slices.Backward(t.compiled) {
		for _, s := range h.Defines {
			definers[s.Number] = h
		}
	}
	table, _ := file.Symbols() // a stripped output has none
	for _, s := range table {
		number, isKnown := symbols.Number(s.Name)
		h := definers[number]
		if !isKnown || h == nil || s.Section == elf.SHN_UNDEF || int(s.Section) >= len(file.Sections) {
			continue
		}
		size := int64(s.Size)
		switch home := file.Sections[s.Section]; {
		case home.Flags&elf.SHF_EXECINSTR != 0:
			h.kinds.Code += size
			continue
		case home.Type == elf.SHT_NOBITS:
			h.kinds.Zeroed += size
		default:
			h.kinds.Data += size
		}
		if size >= largeVariable {
			t.Variables = append(t.Variables, Variable{s.Name, h.library.Name, text.Spell(h.Name), size, false})
		}
	}
	for _, h := range t.compiled {
		t.addUp(h)
	}
}
