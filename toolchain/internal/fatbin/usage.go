package fatbin

import (
	"debug/elf"
	"encoding/binary"
)

// Usage is what a kernel needs of the GPU for each thread. Spills are part of the stack.
type Usage struct{ Registers, StackBytes uint32 }

// Max has the larger of each.
func (u Usage) Max(other Usage) Usage {
	return Usage{max(u.Registers, other.Registers), max(u.StackBytes, other.StackBytes)}
}

// Usages has an entry for each kernel that a cubin or PTX defines. Those of PTX are zero.
func (e Entry) Usages() (map[string]Usage, error) {
	module, err := e.Module()
	if err != nil {
		return nil, err
	}
	usages := map[string]Usage{}
	for _, s := range module.Symbols {
		if s.Class == Kernel && s.Defined {
			usages[s.Name] = Usage{}
		}
	}
	if e.Kind != Cubin {
		return usages, nil
	}
	code, err := e.Code()
	if err != nil {
		return nil, err
	}
	file, symbols, err := openCubin(code)
	if err == nil {
		readUsages(sectionData(file.Section(".nv.info")), symbols, usages)
	}
	return usages, err
}

// readUsages reads .nv.info. Each record has a format, an attribute and two bytes, which give the length of what
// follows in the format that has more.
func readUsages(info []byte, symbols []elf.Symbol, usages map[string]Usage) {
	const (
		header, withPayload, symbolAndValue = 4, 4, 8
		frameSize, minStackSize, registers  = 0x11, 0x12, 0x2f
	)
	for len(info) >= header {
		var length int
		if info[0] == withPayload {
			length = min(int(binary.LittleEndian.Uint16(info[2:])), len(info)-header)
		}
		attribute, payload := info[1], info[header:header+length]
		info = info[header+length:]
		if length != symbolAndValue {
			continue
		}
		number, value := int(binary.LittleEndian.Uint32(payload)), binary.LittleEndian.Uint32(payload[4:])
		if number == 0 || number > len(symbols) {
			continue
		}
		name := symbols[number-1].Name
		usage, isKernel := usages[name]
		if isKernel && attribute == registers {
			usages[name] = usage.Max(Usage{Registers: value})
		} else if isKernel && (attribute == frameSize || attribute == minStackSize) {
			usages[name] = usage.Max(Usage{StackBytes: value})
		}
	}
}
