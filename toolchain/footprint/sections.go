package footprint

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
)

// A graph is the sections of a link's members, with what each refers to.
type graph struct {
	layout   Layout
	sections []section
	// numbers gives each global symbol its place in symbols.
	numbers map[string]int32
	symbols []definition
	// groups holds the COMDAT groups that some member has brought.
	groups    map[string]bool
	variables []variable
	// debug sums the sections of debug information by name.
	debug map[string]int64
	// symbolBytes is the size of the output's own table of symbols, with their names.
	symbolBytes int64
}

// A section is one of a member's, or one COMMON symbol.
type section struct {
	holder *holder
	// index is its number in the member, and 0 for a COMMON symbol. name is empty where nothing depends on it.
	index int
	name  string
	kinds Kinds
	// far says that 32-bit relocations need not span it, and writable on which side of the code it may lie.
	far, writable bool
	// dropped says that the link takes nothing of it; root, that collection keeps it; live, that it is in the output.
	dropped, root, live bool
	// embedded marks data that is a fatbin.
	embedded bool
	// strings stands for its size, where equal strings are merged.
	strings []piece
	// sectionRefs and symbolRefs are kept only where the link collects.
	sectionRefs, symbolRefs []int32
}

const (
	retainFlag elf.SectionFlag = 0x200000
	// No section is believed to be larger, or to be aligned to more.
	maxBytes, maxAlignment = 1 << 48, 1 << 21
)

// A reading is one member on its way into the graph.
type reading struct {
	*graph
	holder *holder
	file   *elf.File
	// table is indexed as relocations index it. first is the place of the member's section 0 in the graph.
	table []symbol
	first int32
}

func (g *graph) read(h *holder) error {
	bytes, err := h.Open()
	if err != nil {
		return err
	}
	defer bytes.Close()
	file, err := elf.NewFile(bytes)
	if err != nil {
		return err
	}
	r := &reading{graph: g, holder: h, file: file, first: int32(len(g.sections))}
	if r.table, err = readSymbols(file); err != nil {
		return err
	}
	for i, s := range file.Sections {
		g.sections = append(g.sections, r.describe(i, s))
	}
	// What a group drops must be known before anything is counted.
	for _, step := range []func(int, *elf.Section) error{r.readGroup, r.readContent} {
		for i, s := range file.Sections {
			if err := step(i, s); err != nil {
				return fmt.Errorf("section %s: %w", s.Name, err)
			}
		}
	}
	r.define()
	return nil
}

// at is one of the member's sections, or nil.
func (r *reading) at(index uint32) *section {
	if index == 0 || int(index) >= len(r.file.Sections) {
		return nil
	}
	return &r.sections[r.first+int32(index)]
}

func (r *reading) describe(index int, s *elf.Section) section {
	out := section{holder: r.holder, index: index, writable: s.Flags&elf.SHF_WRITE != 0}
	out.far = r.file.Machine == elf.EM_X86_64 && isAmong(s.Name, largeSections)
	alignment := min(max(s.Addralign, 1), maxAlignment)
	size := int64((min(s.Size, maxBytes) + alignment - 1) / alignment * alignment)
	isDebug := strings.HasPrefix(s.Name, ".debug") && !strings.HasSuffix(s.Name, ".dwo")
	isMatch := func(pattern string) bool {
		matches, _ := path.Match(pattern, s.Name) // a faulty pattern matches nothing
		return matches
	}
	switch isMapped := s.Flags&elf.SHF_ALLOC != 0; {
	case slices.ContainsFunc(r.layout.Discards, isMatch):
		out.dropped = true
	case !isMapped && isDebug && !r.layout.StripsDebug:
		out.kinds.Debug, out.name = size, s.Name
	case !isMapped, s.Type == elf.SHT_NOTE:
		out.dropped = true
	case s.Name == unwindSection:
		// Its records are billed to the code that they describe.
	case object.HoldsDeviceCode(s.Name):
		out.kinds.Device, out.name, out.far = size, s.Name, r.layout.DeviceCodeLast
	case s.Type == elf.SHT_NOBITS && s.Flags&elf.SHF_TLS != 0:
		// Each thread gets its own, outside the image.
	case s.Type == elf.SHT_NOBITS:
		out.kinds.Zeroed = size
	case s.Flags&elf.SHF_EXECINSTR != 0:
		out.kinds.Code = size
	default:
		out.kinds.Data = size
	}
	if object.IsIdentifier(s.Name) {
		out.name = s.Name
	}
	out.root = s.Flags&retainFlag != 0 || isAmong(s.Name, startSections) || s.Name == unwindSection
	return out
}

var (
	startSections = []string{".init", ".fini", ".init_array", ".fini_array", ".preinit_array", ".ctors", ".dtors"}
	// largeSections hold the data of x86-64's medium and large code models. GNU ld puts them last by their names,
	// and leaves any other with the same flag in the middle.
	largeSections = []string{".lbss", ".ldata", ".lrodata"}
)

// isAmong reports whether a section goes into one of some output sections.
func isAmong(section string, outputs []string) bool {
	return slices.ContainsFunc(outputs, func(name string) bool {
		rest, found := strings.CutPrefix(section, name)
		return found && (rest == "" || rest[0] == '.')
	})
}

// readGroup drops a COMDAT group that an earlier member has. The sections of any other stay or go together.
func (r *reading) readGroup(_ int, s *elf.Section) error {
	const comdat, word = 1, 4
	if s.Type != elf.SHT_GROUP || int(s.Info) >= len(r.table) {
		return nil
	}
	data, err := s.Data()
	if err != nil || len(data) < 2*word {
		return err
	}
	signature := r.table[s.Info].Name
	if named := int(r.table[s.Info].index); signature == "" && named < len(r.file.Sections) {
		signature = r.file.Sections[named].Name
	}
	again := binary.LittleEndian.Uint32(data)&comdat != 0 && r.groups[signature]
	r.groups[signature] = true
	var parts []int32
	for data = data[word:]; len(data) >= word; data = data[word:] {
		index := binary.LittleEndian.Uint32(data)
		if part := r.at(index); part != nil && !part.dropped {
			part.dropped = again
			parts = append(parts, r.first+int32(index))
		}
	}
	for i := 0; i < len(parts) && len(parts) > 1 && r.layout.Collects; i++ {
		part := &r.sections[parts[i]]
		part.sectionRefs = append(part.sectionRefs, parts[(i+1)%len(parts)])
	}
	return nil
}

func (r *reading) readContent(index int, s *elf.Section) (err error) {
	const mergedStrings, minEmbedded = elf.SHF_MERGE | elf.SHF_STRINGS, 4 << 10
	own := &r.sections[r.first+int32(index)]
	switch {
	case s.Type == elf.SHT_RELA:
		return r.readRelocations(s)
	case s.Type == object.CompactRelocations && r.layout.Collects:
		r.holder.unfollowed = true
	case own.dropped:
	case own.kinds.Debug > 0 && s.Flags&elf.SHF_MERGE == 0:
		r.debug[s.Name] += own.kinds.Debug
	case own.kinds.Data > 0 && s.Flags&mergedStrings == mergedStrings && s.Entsize == 1:
		own.kinds.Data = 0
		own.strings, err = readStrings(s)
	case own.kinds.Data > 0 && s.Size >= minEmbedded:
		head := make([]byte, 16)
		_, err = io.ReadFull(s.Open(), head)
		own.embedded = fatbin.Is(head)
	}
	return err
}
