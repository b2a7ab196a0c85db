package gpuimage

import (
	"bytes"
	"debug/elf"
	"io"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
)

// A Module is the symbols of an image.
type Module struct {
	// IsIR says that the link must compile it.
	IsIR bool
	// Functions lists those that it holds. Their sizes are of IR or of machine code.
	Functions []object.IRFunction
	// Globals lists what it offers to other modules, and what it needs of them.
	Globals []object.Symbol
}

// Module reads LLVM bitcode, or the machine code of AMD's or NVIDIA's GPUs.
func (i Image) Module() (*Module, error) {
	switch {
	case bytes.HasPrefix(i.Code, []byte(elf.ELFMAG)) && IsAMD(i.Arch):
		return readCodeObject(i.Code)
	case bytes.HasPrefix(i.Code, []byte(elf.ELFMAG)):
		return readCubin(i.Code)
	}
	r := io.NewSectionReader(bytes.NewReader(i.Code), 0, int64(len(i.Code)))
	o, err := object.Read(r)
	if err != nil {
		return nil, err
	}
	functions, err := object.IRFunctions(r)
	return &Module{IsIR: true, Functions: functions, Globals: o.Globals}, err
}

func readCodeObject(code []byte) (*Module, error) {
	f, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		return nil, err
	}
	symbols, err := f.Symbols()
	if err != nil {
		// One that is stripped still names its kernels.
		if symbols, err = f.DynamicSymbols(); err != nil {
			return nil, err
		}
	}
	kernels := map[string]bool{}
	for _, s := range symbols {
		// Each kernel has a descriptor.
		if kernel, isDescriptor := strings.CutSuffix(s.Name, ".kd"); isDescriptor {
			kernels[kernel] = true
		}
	}
	m := &Module{}
	for _, s := range symbols {
		isDefined, isLocal := s.Section != elf.SHN_UNDEF, elf.ST_BIND(s.Info) == elf.STB_LOCAL
		if isDefined && elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			size := int64(min(s.Size, uint64(len(code))))
			function := object.IRFunction{Name: s.Name, Bytes: size, Local: isLocal, Kernel: kernels[s.Name]}
			m.Functions = append(m.Functions, function)
		}
		if !isLocal {
			global := object.Symbol{Name: s.Name, Defined: isDefined, Visibility: elf.ST_VISIBILITY(s.Other)}
			global.Weak = elf.ST_BIND(s.Info) == elf.STB_WEAK
			m.Globals = append(m.Globals, global)
		}
	}
	return m, nil
}

func readCubin(code []byte) (*Module, error) {
	cubin, err := fatbin.ReadCubin(code)
	if err != nil {
		return nil, err
	}
	m := &Module{}
	for _, s := range cubin.Symbols {
		if isKernel := s.Class == fatbin.Kernel; s.Defined && (isKernel || s.Class == fatbin.Function) {
			function := object.IRFunction{Name: s.Name, Bytes: s.Size, Local: s.Local, Kernel: isKernel}
			m.Functions = append(m.Functions, function)
		}
		if !s.Local {
			global := object.Symbol{Name: s.Name, Defined: s.Defined, Weak: s.Weak, Visibility: elf.STV_HIDDEN}
			m.Globals = append(m.Globals, global)
		}
	}
	return m, nil
}

// CallsOnlyByName reports whether AMD's linked code says of every kernel that its stack has a fixed size, which
// rules out a call through a pointer. That is a flag in MessagePack, which code objects have from version 5.
func (i Image) CallsOnlyByName() bool {
	const flag, no, yes = ".uses_dynamic_stack", "\xc2", "\xc3"
	return bytes.Contains(i.Code, []byte(flag+no)) && !bytes.Contains(i.Code, []byte(flag+yes))
}
