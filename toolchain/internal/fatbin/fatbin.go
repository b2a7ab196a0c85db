package fatbin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A Kind is the form of an entry's code.
type Kind uint16

const (
	PTX   Kind = 1
	Cubin Kind = 2
	IR    Kind = 8
)

const (
	magic             = 0xBA55ED50
	containerHeader   = 16
	entryHeader       = 64
	lz4Flag, zstdFlag = 0x2000, 0x8000
	// These mark code for one architecture alone, as sm_90a is, and for one family, as sm_100f is.
	specificFlag, familyFlag = 0x100000, 0x200000
	// maxInflated is the size at which a cubin's own offsets overflow.
	maxInflated = 2 << 30
	// maxRatio is all that LZ4 can do. zstd packs a table of zeros far better.
	maxRatio = 256
)

// An Entry is a module's code in one form, for one architecture.
type Entry struct {
	Kind Kind
	// Arch is the number in sm_80 or compute_80.
	Arch int
	// Size is the length of the code once inflated, and Stored what the entry takes in its section.
	Size, Stored int64

	flags   uint64
	header  []byte
	payload []byte
}

// Target names the entry's form and architecture, as in sm_80, compute_90a or lto_80.
func (e Entry) Target() string {
	name := map[Kind]string{PTX: "compute_", Cubin: "sm_", IR: "lto_"}[e.Kind] + strconv.Itoa(e.Arch)
	switch {
	case e.flags&specificFlag != 0:
		return name + "a"
	case e.flags&familyFlag != 0:
		return name + "f"
	}
	return name
}

// Packed reports whether the entry is compressed.
func (e Entry) Packed() bool { return e.flags&(lz4Flag|zstdFlag) != 0 }

// ByZstd reports whether it is compressed by zstd, and not by the weaker LZ4.
func (e Entry) ByZstd() bool { return e.flags&zstdFlag != 0 }

// embedded lists the architectures of NVIDIA's systems on a chip. Before CUDA 13, each is a family by itself.
var embedded = []int{53, 62, 72, 87, 101}

// Suits reports whether nvlink can take the entry for an architecture such as sm_90a. release is
// its major version.
func (e Entry) Suits(arch string, release int) bool {
	const stricterFrom = 13
	target, _ := strconv.Atoi(strings.Trim(arch, "abcdefghijklmnopqrstuvwxyz_")) // nothing suits what has no number
	apart := release < stricterFrom && (slices.Contains(embedded, e.Arch) || slices.Contains(embedded, target))
	switch {
	case e.flags&specificFlag != 0:
		return e.Arch == target && (release < stricterFrom || strings.HasSuffix(arch, "a"))
	case e.Arch >= target:
		return e.Arch == target
	case e.Kind == Cubin || e.flags&familyFlag != 0:
		return e.Arch/10 == target/10 && !apart
	}
	return true
}

// Is reports whether the bytes begin a fatbin.
func Is(b []byte) bool { return len(b) >= containerHeader && binary.LittleEndian.Uint32(b) == magic }

// Read lists the entries of a section, which may hold several containers. If other bytes follow the containers, it
// returns both the entries and an error.
func Read(section []byte) ([]Entry, error) {
	var entries []Entry
	for len(section) > 0 {
		if !Is(section) {
			return entries, errors.New("not a fatbin")
		}
		header, size := uint64(binary.LittleEndian.Uint16(section[6:])), binary.LittleEndian.Uint64(section[8:])
		if header < containerHeader || header > uint64(len(section)) || size > uint64(len(section))-header {
			return nil, fmt.Errorf("the fatbin claims %d bytes, and its section has %d", size, len(section))
		}
		for body := section[header : header+size]; len(body) > 0; {
			e, length, err := readEntry(body)
			if err != nil {
				return nil, err
			}
			entries = append(entries, e)
			body = body[length:]
		}
		section = bytes.TrimLeft(section[header+size:], "\x00")
	}
	return entries, nil
}

func readEntry(b []byte) (e Entry, length uint64, err error) {
	if len(b) < entryHeader {
		return e, 0, errors.New("a fatbin entry is cut short")
	}
	le := binary.LittleEndian
	header, padded := uint64(le.Uint32(b[4:])), le.Uint64(b[8:])
	if header < entryHeader || header > uint64(len(b)) || padded > uint64(len(b))-header {
		return e, 0, fmt.Errorf("a fatbin entry claims %d bytes, and %d are left", padded, len(b))
	}
	e = Entry{
		Kind: Kind(le.Uint16(b)), Arch: int(le.Uint32(b[28:])), Size: int64(padded), Stored: int64(header + padded),
		flags: le.Uint64(b[40:]), header: b[entryHeader:header], payload: b[header : header+padded],
	}
	if e.Packed() {
		packed, inflated := uint64(le.Uint32(b[16:])), le.Uint64(b[56:])
		if packed > padded || inflated > maxInflated {
			return e, 0, fmt.Errorf("a fatbin entry claims to inflate from %d to %d bytes", packed, inflated)
		}
		e.payload, e.Size = e.payload[:packed], int64(inflated)
	}
	return e, header + padded, nil
}

// Code returns the entry's inflated content.
func (e Entry) Code() ([]byte, error) {
	switch {
	case e.ByZstd():
		r, err := zstd.NewReader(bytes.NewReader(e.payload),
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(1<<27))
		if err != nil {
			return nil, err
		}
		defer r.Close()
		// Memory follows what really comes out, not what the header claims.
		return io.ReadAll(io.LimitReader(r, e.Size))
	case e.flags&lz4Flag != 0:
		code := make([]byte, min(e.Size, maxRatio*int64(len(e.payload))))
		n, err := lz4.UncompressBlock(e.payload, code)
		return code[:max(n, 0)], err
	}
	return e.payload, nil
}

var mathOption = regexp.MustCompile(`-(ftz|prec[_-]div|prec[_-]sqrt|fmad)=([01])`)

// MathFlags returns the nvcc flags for the floating-point modes that an IR entry was
// compiled with. All modules of an LTO link must agree on them.
func (e Entry) MathFlags() (flags []string) {
	for _, m := range mathOption.FindAllSubmatch(e.header, -1) {
		flags = append(flags, fmt.Sprintf("--%s=%t", bytes.ReplaceAll(m[1], []byte("_"), []byte("-")), m[2][0] == '1'))
	}
	return flags
}

// A Module is the symbols of one cubin or PTX text.
type Module struct {
	Symbols []Symbol
	// Entries counts all symbol-table entries, and Functions the defined functions that are no kernels.
	Entries, Functions, Relocations int
	// These bytes of a cubin are not code: what -lineinfo and -G add, and variables' values.
	LineBytes, DebugBytes, DataBytes int64
}

// A Class is what a device symbol names.
type Class uint8

const (
	Function Class = iota
	Kernel
	Global
	Constant
	Shared
)

// A Symbol is a function or variable that a module defines or needs.
type Symbol struct {
	Name                 string
	Class                Class
	Defined, Local, Weak bool
	// Size is a variable's bytes, or a function's code.
	Size int64
	// Prototype holds the result, which has 0 bytes if there is none, and then each parameter.
	Prototype []Value
	// AddressTaken marks a function that a pointer may reach, and CallsIndirectly one
	// that calls through a pointer.
	AddressTaken, CallsIndirectly bool
	// Managed marks a variable that the host shares.
	Managed bool `json:",omitempty"`
	// Source is the file and line of a function in PTX that has line information.
	Source string `json:",omitempty"`
}

// A Value is a result or parameter as the device ABI passes it.
type Value struct {
	Bytes int
	// Block says that it is passed as an array of bytes, with this alignment.
	Block bool
	Align int
}

// Module parses a cubin or PTX entry.
func (e Entry) Module() (*Module, error) {
	code, err := e.Code()
	switch {
	case err != nil:
		return nil, err
	case e.Kind == Cubin:
		return ReadCubin(code)
	case e.Kind == PTX:
		return ReadPTX(code), nil
	}
	return nil, fmt.Errorf("fatbin entries of kind %d cannot be read", e.Kind)
}
