package fatbin

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/object"
)

const (
	variableType = 13
	// The high bits of st_other mark a kernel, or give a variable's space.
	kernelBit, spaceBits, sharedSpace, constantSpace = 0x10, 0xe0, 0x40, 0x80
	managedBit                                       = 0x04
	// .nv.callgraph is in parts, each opened by a pair with one of these values.
	addressTakenPart, indirectCallPart = -2, -3
)

func openCubin(code []byte) (*elf.File, []elf.Symbol, error) {
	f, err := elf.NewFile(object.StandardVersion{ReaderAt: bytes.NewReader(code)})
	if err != nil {
		return nil, nil, fmt.Errorf("cubin: %w", err)
	}
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_COMPRESSED != 0 {
			return nil, nil, fmt.Errorf("cubin: section %s is compressed", s.Name)
		}
	}
	table, err := f.Symbols()
	if err != nil {
		return nil, nil, fmt.Errorf("cubin: %w", err)
	}
	return f, table, nil
}

// ReadCubin reads the symbols of device machine code, relocatable or linked.
func ReadCubin(code []byte) (*Module, error) {
	f, table, err := openCubin(code)
	if err != nil {
		return nil, err
	}
	m := &Module{Entries: len(table)}
	symbols := make([]Symbol, len(table)+1) // indexed as the cubin's own tables do
	for i, s := range table {
		symbols[i+1] = cubinSymbol(s)
	}
	names := sectionData(f.Section(".strtab"))
	setPrototype := func(symbol, at int) {
		if at >= 0 && at < len(names) {
			const maxLength = 4096
			text, _, _ := bytes.Cut(names[at:min(len(names), at+maxLength)], []byte{0})
			symbols[symbol].Prototype = parsePrototype(string(text))
		}
	}
	eachPair(sectionData(f.Section(".nv.prototype")), len(symbols), setPrototype)
	var part int
	eachPair(sectionData(f.Section(".nv.callgraph")), len(symbols), func(symbol, value int) {
		switch {
		case symbol == 0:
			part = value
		case part == addressTakenPart:
			symbols[symbol].AddressTaken = true
			setPrototype(symbol, value)
		case part == indirectCallPart:
			symbols[symbol].CallsIndirectly = true
		}
	})
	for _, s := range symbols {
		if s.Name != "" {
			m.add(s)
		}
	}
	debugged := f.Section(".debug_info") != nil
	for _, s := range f.Sections {
		if s.Type == elf.SHT_REL || s.Type == elf.SHT_RELA {
			m.Relocations += int(min(s.Size, uint64(len(code))) / max(s.Entsize, 16))
		}
		m.addBytes(s.Name, int64(min(s.Size, uint64(len(code)))), debugged)
	}
	return m, nil
}

// addBytes sorts a section that is not code. Without -G, every cubin still has call frames, and
// -lineinfo adds the names of inlined functions.
func (m *Module) addBytes(section string, size int64, debugged bool) {
	has := func(part string) bool { return strings.Contains(section, part) }
	switch {
	case has("debug_line") || has("debug_ptx_txt") || (!debugged && has("debug_str")):
		m.LineBytes += size
	case debugged && has("debug_"):
		m.DebugBytes += size
	case holdsValues(section):
		m.DataBytes += size
	}
}

// holdsValues reports whether a section is the values of variables.
func holdsValues(section string) bool {
	isSpace := strings.HasSuffix(section, ".nv.global.init") || strings.HasSuffix(section, ".nv.constant3") ||
		strings.HasSuffix(section, ".nv.constant.user")
	return isSpace && !strings.HasPrefix(section, ".rel")
}

func (m *Module) add(s Symbol) {
	if s.Defined && s.Class == Function {
		m.Functions++
	}
	m.Symbols = append(m.Symbols, s)
}

// cubinSymbol returns a symbol with no name for an entry that is of no interest.
func cubinSymbol(s elf.Symbol) Symbol {
	out := Symbol{
		Name: s.Name, Size: int64(min(s.Size, maxInflated)), Defined: s.Section != elf.SHN_UNDEF,
		Local: elf.ST_BIND(s.Info) == elf.STB_LOCAL, Weak: elf.ST_BIND(s.Info) == elf.STB_WEAK,
	}
	switch typ := elf.ST_TYPE(s.Info); {
	case typ == elf.STT_FUNC && s.Other&kernelBit != 0:
		out.Class = Kernel
	case typ == elf.STT_FUNC:
		out.Class = Function
	case (typ != variableType && typ != elf.STT_OBJECT) || out.Local:
		return Symbol{}
	case s.Other&spaceBits == sharedSpace:
		out.Class = Shared
	case s.Other&spaceBits == constantSpace:
		out.Class = Constant
	default:
		out.Class, out.Managed = Global, s.Other&managedBit != 0
	}
	return out
}

func sectionData(s *elf.Section) []byte {
	if s == nil {
		return nil
	}
	// A table that cannot be read is as good as none: a trial that needed it fails,
	// and is mended from nvlink's errors.
	data, _ := s.Data()
	return data
}

func eachPair(table []byte, symbols int, visit func(symbol, value int)) {
	for ; len(table) >= 8; table = table[8:] {
		if symbol := int(binary.LittleEndian.Uint32(table)); symbol < symbols {
			visit(symbol, int(int32(binary.LittleEndian.Uint32(table[4:]))))
		}
	}
}

var prototypeValue = regexp.MustCompile(`b(\d{1,6})|[vilq]`)

// parsePrototype reads a string such as "#b24il": the result, then the parameters.
func parsePrototype(text string) (values []Value) {
	for i, m := range prototypeValue.FindAllStringSubmatch(text, -1) {
		if m[1] != "" {
			n, _ := strconv.Atoi(m[1])
			values = append(values, Value{Bytes: n, Block: true, Align: min(max(n&-n, 1), 8)})
		} else if n := map[string]int{"i": 4, "l": 8, "q": 16}[m[0]]; n > 0 || i == 0 {
			values = append(values, Value{Bytes: n})
		}
	}
	return values
}
