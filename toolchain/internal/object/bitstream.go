package object

import (
	"errors"
	"io"
	"slices"
)

var errBitstream = errors.New("LLVM bitcode that is cut off or malformed")

// A bitstream reads the entries of one block of LLVM bitcode.
// After an error, every read gives zero.
type bitstream struct {
	data []byte
	// at counts bits, and width is that of an entry's id.
	at, width     uint64
	abbreviations [][]operand
	values        []uint64
	err           error
}

// An operand says how one value of an abbreviated record is written.
type operand struct {
	encoding uint64
	// value is a literal's value, or the width of a number.
	value uint64
}

// The encodings of operands.
const literal, fixedNumber, variableNumber, array, character, rawBytes = 0, 1, 2, 3, 4, 5

// An entry is a record, or a block inside the one that is read.
type entry struct {
	isBlock bool
	// code is a record's code or a block's id.
	code uint64
	// values holds a record's first numbers until the next entry is read, and rest is a hash of the others.
	values []uint64
	rest   uint64
	// content is a record's blob or a block's bytes, and width is that of the ids in a block.
	content []byte
	width   uint64
}

// inside reads a block.
func (e entry) inside() *bitstream { return &bitstream{data: e.content, width: e.width} }

// keptValues of a record are enough for a path.
const keptValues = 4096

// moduleWidth is that of the ids in a module's own block.
const moduleWidth = 3

func (b *bitstream) skip(bits uint64) {
	if bits > 8*uint64(len(b.data))-b.at {
		b.err = errBitstream
		return
	}
	b.at += bits
}

func (b *bitstream) fixed(width uint64) (value uint64) {
	start := b.at
	b.skip(width)
	if b.err != nil {
		return 0
	}
	for done := uint64(0); done < min(width, 64); done += 8 - (start+done)%8 {
		value |= uint64(b.data[(start+done)/8]>>((start+done)%8)) << done
	}
	return value & (1<<width - 1)
}

// bytes reads from a whole word on.
func (b *bitstream) bytes(length uint64) []byte {
	start := b.at / 8
	b.skip(8 * min(length, uint64(len(b.data))+1))
	return b.data[start : b.at/8]
}

// variable reads a number in groups, each with a top bit that says whether another follows.
func (b *bitstream) variable(width uint64) (value uint64) {
	if width < 2 {
		return 0
	}
	more := uint64(1) << (width - 1)
	for shift := uint64(0); ; shift += width - 1 {
		group := b.fixed(width)
		value |= group &^ more << shift
		if group&more == 0 {
			return value
		}
	}
}

func (b *bitstream) align() { b.skip(-b.at % 32) }

// next reports false at the block's end, and after an error.
func (b *bitstream) next() (e entry, found bool) {
	const end, block, definition, unabbreviated = 0, 1, 2, 3
	for b.err == nil {
		switch id := b.fixed(b.width); {
		case id == end:
			return e, false
		case id == block:
			e = entry{isBlock: true, code: b.variable(8)}
			e.width = b.variable(4)
			b.align()
			e.content = b.bytes(4 * b.fixed(32))
			return e, b.err == nil
		case id == definition:
			b.define()
		case id == unabbreviated:
			return b.record([]operand{{variableNumber, 6}, {array, 0}, {variableNumber, 6}})
		case id-unabbreviated <= uint64(len(b.abbreviations)):
			return b.record(b.abbreviations[id-unabbreviated-1])
		default:
			b.err = errBitstream
		}
	}
	return e, false
}

func (b *bitstream) define() {
	var operands []operand
	for n := b.variable(5); n > 0 && b.err == nil; n-- {
		var o operand
		if b.fixed(1) == 1 {
			o.value = b.variable(8)
		} else if o.encoding = b.fixed(3); o.encoding == fixedNumber || o.encoding == variableNumber {
			o.value = b.variable(5)
		}
		operands = append(operands, o)
	}
	// LLVM's longest has about a dozen. Any number of literals could be read again for each few bits.
	const maxOperands = 64
	if len(operands) > maxOperands {
		b.err = errBitstream
	}
	b.abbreviations = append(b.abbreviations, operands)
}

func (b *bitstream) record(operands []operand) (e entry, found bool) {
	values := b.values[:0]
	keep := func(value uint64) {
		if len(values) <= keptValues {
			values = append(values, value)
		} else {
			e.rest = roll(e.rest, value)
		}
	}
	for i := 0; i < len(operands); i++ {
		switch o := operands[i]; {
		case o.encoding == array && i+1 < len(operands):
			i++
			for n, before := b.variable(6), uint64(0); n > 0 && before < b.at; n-- {
				before = b.at // elements that take no bits would never end
				keep(b.number(operands[i]))
			}
		case o.encoding == rawBytes:
			length := b.variable(6)
			b.align()
			e.content = b.bytes(length)
			b.align()
		default:
			keep(b.number(o))
		}
	}
	if b.err != nil || len(values) == 0 {
		b.err = errBitstream
		return e, false
	}
	b.values = values
	e.code, e.values = values[0], values[1:]
	return e, true
}

func (b *bitstream) number(o operand) uint64 {
	switch o.encoding {
	case literal:
		return o.value
	case fixedNumber:
		return b.fixed(o.value)
	case variableNumber:
		return b.variable(o.value)
	case character:
		return b.fixed(6)
	}
	b.err = errBitstream
	return 0
}

// An IRFunction is one that a module of LLVM bitcode has a body for.
type IRFunction struct {
	Name string
	// Bytes is the size of its IR.
	Bytes         int64
	Local, Kernel bool
}

// IRFunctions reads a module's list of functions, and the length of each body. The bodies are not decoded.
func IRFunctions(r *io.SectionReader) (functions []IRFunction, err error) {
	const functionRecord, functionBlock = 8, 12
	blocks, err := topBlocks(r)
	if err != nil {
		return nil, err
	}
	module, moduleErr := blocks[moduleBlock].read(r)
	table, tableErr := blocks[stringBlock].read(r)
	if err := errors.Join(moduleErr, tableErr); err != nil {
		return nil, err
	}
	stream, names := &bitstream{data: module, width: moduleWidth}, string(blob(table))
	// The bodies follow in the order of their records.
	var bodies int
	for e, found := stream.next(); found; e, found = stream.next() {
		if e.isBlock && e.code == functionBlock && bodies < len(functions) {
			functions[bodies].Bytes = int64(len(e.content))
			bodies++
		} else if !e.isBlock && e.code == functionRecord {
			if f, hasBody := functionOf(e.values, names); hasBody {
				functions = append(functions, f)
			}
		}
	}
	return functions, stream.err
}

func functionOf(record []uint64, names string) (f IRFunction, hasBody bool) {
	const nameAt, nameLength, convention, isDeclaration, linkage = 0, 1, 3, 4, 5
	const internal, private = 3, 9
	const nvidiaKernel, spirKernel, amdKernel = 71, 76, 91
	if len(record) <= linkage || record[isDeclaration] != 0 {
		return f, false
	}
	name := names[min(record[nameAt], uint64(len(names))):]
	f.Name = name[:min(record[nameLength], uint64(len(name)))]
	f.Local = record[linkage] == internal || record[linkage] == private
	f.Kernel = slices.Contains([]uint64{nvidiaKernel, spirKernel, amdKernel}, record[convention])
	return f, true
}
