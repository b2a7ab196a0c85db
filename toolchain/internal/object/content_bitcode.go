package object

import (
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/toolchain/internal/volatile"
)

// A recordKind is a record's code within a kind of block.
type recordKind struct{ block, code uint64 }

// The blocks inside a module that need care.
const infoBlock, constantsBlock, metadataBlock, typeBlock = 0, 11, 15, 17

var (
	// derivedBlocks follow from the rest and from the source's path: the functions' offsets, and the two summaries.
	derivedBlocks = []uint64{14, 20, 24}
	// derivedRecords are an offset, the source's path, the module's hash, and the index of the metadata.
	derivedRecords = []recordKind{
		{moduleBlock, 13}, {moduleBlock, 16}, {moduleBlock, 17}, {metadataBlock, 38}, {metadataBlock, 39},
	}
	// namedRecords begin with the place and length of a name: variables, functions, COMDAT groups and aliases.
	namedRecords    = []recordKind{{moduleBlock, 7}, {moduleBlock, 8}, {moduleBlock, 12}, {moduleBlock, 14}}
	stringConstants = []recordKind{{constantsBlock, 8}, {constantsBlock, 9}}
	metadataStrings = recordKind{metadataBlock, 35}
	integerType     = recordKind{typeBlock, 7}
	arrayType       = recordKind{typeBlock, 11}
	// typeNotes are the records of their block that define no type: the count, and a struct's name.
	typeNotes = []recordKind{{typeBlock, 1}, {typeBlock, 19}}
)

// bitcodeContent hashes every record of a module, but for those that depend on paths.
func bitcodeContent(r *io.SectionReader) uint64 {
	blocks, err := topBlocks(r)
	module, readErr := blocks[moduleBlock].read(r)
	h := moduleHasher{shared: map[uint64][][]operand{}}
	if err != nil || readErr != nil || h.block(moduleBlock, &bitstream{data: module, width: moduleWidth}, 0) != nil {
		return hashAll(io.NewSectionReader(r, 0, r.Size()))
	}
	return h.hash
}

type moduleHasher struct {
	hash uint64
	// shared holds the abbreviations with which each kind of block begins.
	shared map[uint64][][]operand
	// types counts those so far, and byteType is the number of i8.
	types, byteType uint64
}

func (h *moduleHasher) block(id uint64, stream *bitstream, depth int) error {
	const maxDepth = 8
	if depth > maxDepth {
		return errBitstream
	}
	stream.abbreviations = slices.Clip(h.shared[id])
	for e, found := stream.next(); found; e, found = stream.next() {
		switch {
		case !e.isBlock:
			h.record(recordKind{id, e.code}, e)
		case e.code == infoBlock:
			h.readInfo(e.inside())
		case !slices.Contains(derivedBlocks, e.code):
			if err := h.block(e.code, e.inside(), depth+1); err != nil {
				return err
			}
		}
	}
	return stream.err
}

// readInfo reads the block in which each record names a kind of block, and is followed by its abbreviations.
func (h *moduleHasher) readInfo(stream *bitstream) {
	var id uint64
	for more := true; more; {
		var e entry
		e, more = stream.next()
		h.shared[id] = append(h.shared[id], stream.abbreviations...)
		stream.abbreviations = nil
		if len(e.values) > 0 {
			id = e.values[0]
		}
	}
}

func (h *moduleHasher) record(kind recordKind, e entry) {
	if kind.block == typeBlock {
		h.noteType(kind, e.values)
	}
	switch {
	case slices.Contains(derivedRecords, kind):
		return
	case slices.Contains(stringConstants, kind):
		e.values, e.rest = []uint64{stringContent(e.values)}, 0
	case kind == metadataStrings:
		e.values = []uint64{metadataContent(e)}
	case slices.Contains(namedRecords, kind) && len(e.values) >= 2:
		e.values = e.values[2:]
	}
	h.hash = hashNumbers(h.hash, kind.block, kind.code, hashNumbers(e.values...), e.rest)
}

// noteType clears the length of an array of bytes that may be a path's.
func (h *moduleHasher) noteType(kind recordKind, values []uint64) {
	const byteWidth = 8
	switch {
	case slices.Contains(typeNotes, kind):
		return
	case kind == integerType && len(values) > 0 && values[0] == byteWidth:
		h.byteType = h.types
	case kind == arrayType && len(values) > 1 && values[1] == h.byteType && values[0] < keptValues:
		values[0] = 0
	}
	h.types++
}

// stringContent is 0 for a long one, such as embedded device code. Its type has its length.
func stringContent(characters []uint64) uint64 {
	if len(characters) >= keptValues {
		return 0
	}
	text := make([]byte, len(characters))
	for i, c := range characters {
		text[i] = byte(c)
	}
	return xxhash.Sum64(volatile.Remove(text))
}

// metadataContent reads a record of a count and an offset. Its blob has the strings' lengths, and from the offset on
// the strings.
func metadataContent(e entry) (hash uint64) {
	if len(e.values) < 2 || e.values[1] > uint64(len(e.content)) {
		return xxhash.Sum64(e.content)
	}
	lengths, text := bitstream{data: e.content[:e.values[1]]}, e.content[e.values[1]:]
	filter := volatile.For(text)
	for n := e.values[0]; n > 0 && lengths.err == nil; n-- {
		length := min(lengths.variable(6), uint64(len(text)))
		if !filter.Matches(text[:length]) {
			hash = roll(hash, xxhash.Sum64(text[:length]))
		}
		text = text[length:]
	}
	return hash
}
