package object

import (
	"errors"
	"io"
	"slices"
)

// An IRFunction is one that a module of LLVM bitcode has a body for.
type IRFunction struct {
	Name string
	// Bytes is the size of its IR.
	Bytes         int64
	Local, Kernel bool
}

// IRFunctions reads a module's list of functions, and the length of each body. The bodies stay closed.
func IRFunctions(r *io.SectionReader) (functions []IRFunction, err error) {
	const moduleWidth, functionRecord, functionBlock = 3, 8, 12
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
			functions[bodies].Bytes = e.bytes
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
