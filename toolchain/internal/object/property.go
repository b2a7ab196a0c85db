package object

import (
	"debug/elf"
	"encoding/binary"
)

// An object's property note says which control-flow protections (IBT, BTI and so on) its code has.
// The output gets those that all inputs have, and the linker writes other stubs for them.
const (
	propertySection = ".note.gnu.property"
	noteHeaderSize  = 16
	propertyNote    = 5
)

// protectionProperty is the number of that property, or 0 for a machine without one.
func protectionProperty(machine elf.Machine) uint32 {
	return map[elf.Machine]uint32{elf.EM_X86_64: 0xc0000002, elf.EM_AARCH64: 0xc0000000, elf.EM_RISCV: 0xc0000000}[machine]
}

// readProtections reads a section of notes, each of which is a header and a list of properties.
func readProtections(notes []byte, machine elf.Machine) (protections uint32) {
	le := binary.LittleEndian
	padded := func(size uint32) uint64 { return (uint64(size) + 7) &^ 7 }
	for len(notes) >= noteHeaderSize {
		end := min(noteHeaderSize+padded(le.Uint32(notes[4:])), uint64(len(notes)))
		for list := notes[noteHeaderSize:end]; len(list) >= 12; {
			if le.Uint32(list) == protectionProperty(machine) {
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
	for _, word := range []uint32{nameSize, listSize, propertyNote, name, protectionProperty(m.Machine), valueSize, m.Protections, 0} {
		note = binary.LittleEndian.AppendUint32(note, word)
	}
	return note
}
