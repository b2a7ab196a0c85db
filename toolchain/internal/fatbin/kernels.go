package fatbin

import (
	"bytes"
	"debug/elf"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A KernelPart is one kernel's part of an entry.
type KernelPart struct {
	Name string
	// Fraction includes its part of the entry's tables, so the fractions of an entry of kernels alone add up to 1.
	Fraction float64
	// Length tells kernels of one name apart: the bytes of machine code, or the statements of PTX.
	Length int64
}

// Kernels lists the kernels in an entry's inflated code. IR shows none.
func Kernels(kind Kind, code []byte) ([]KernelPart, error) {
	switch kind {
	case Cubin:
		return cubinKernels(code)
	case PTX:
		return ptxKernels(code), nil
	}
	return nil, nil
}

func cubinKernels(code []byte) (kernels []KernelPart, err error) {
	f, symbols, err := openCubin(code)
	if err != nil {
		return nil, err
	}
	places := map[string]int{}
	for _, s := range symbols {
		if symbol := cubinSymbol(s); symbol.Class == Kernel && symbol.Defined {
			places[s.Name] = len(kernels)
			kernels = append(kernels, KernelPart{Name: s.Name, Length: symbol.Size})
		}
	}
	var total float64
	for _, s := range f.Sections {
		if s.Type == elf.SHT_NOBITS {
			continue
		}
		size := float64(min(s.Size, uint64(len(code))))
		// Each section of a kernel's is named after it.
		if i, owned := places[s.Name[strings.LastIndexByte(s.Name, '.')+1:]]; owned {
			kernels[i].Fraction += size
			total += size
		} else if strings.HasPrefix(s.Name, ".text.") || holdsValues(s.Name) {
			total += size
		}
	}
	for i := range kernels {
		kernels[i].Fraction /= max(total, 1)
	}
	return kernels, nil
}

// ptxKernels takes a kernel to last until the next function is declared.
func ptxKernels(text []byte) (kernels []KernelPart) {
	_, rest, found := bytes.Cut(text, []byte(".entry "))
	for found {
		var body []byte
		body, rest, found = bytes.Cut(rest, []byte(".entry "))
		body, _, _ = bytes.Cut(body, []byte(".func "))
		name, _, _ := bytes.Cut(body, []byte("("))
		if bytes.Contains(body, []byte("{")) {
			kernels = append(kernels, KernelPart{
				Name:     string(bytes.TrimSpace(name)),
				Fraction: float64(len(body)) / float64(len(text)), Length: int64(bytes.Count(body, []byte(";"))),
			})
		}
	}
	return kernels
}

// An Inflater inflates one entry after another into the same memory.
type Inflater struct {
	decoder *zstd.Decoder
	buffer  []byte
}

// Code is like Entry.Code, and is valid until the next call.
func (f *Inflater) Code(e Entry) (code []byte, err error) {
	if !e.Packed() {
		return e.payload, nil
	}
	if int64(len(f.buffer)) < e.Size {
		f.buffer = make([]byte, e.Size)
	}
	if !e.ByZstd() {
		n, err := lz4.UncompressBlock(e.payload, f.buffer[:e.Size])
		return f.buffer[:max(n, 0)], err
	}
	if f.decoder == nil {
		f.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return nil, err
		}
	}
	return f.decoder.DecodeAll(e.payload, f.buffer[:0])
}
