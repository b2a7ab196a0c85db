package fatbin

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"pgregory.net/rapid"

	"github.com/linkbisect/linkbisect/toolchain/internal/bounded"
)

// pack makes a container of one entry.
func pack(kind Kind, arch int, flags uint64, payload []byte, inflated uint64) []byte {
	le, b := binary.LittleEndian, make([]byte, containerHeader+entryHeader)
	le.PutUint32(b, magic)
	le.PutUint16(b[6:], containerHeader)
	le.PutUint64(b[8:], uint64(entryHeader+len(payload)))
	e := b[containerHeader:]
	le.PutUint16(e, uint16(kind))
	le.PutUint32(e[4:], entryHeader)
	le.PutUint64(e[8:], uint64(len(payload)))
	le.PutUint32(e[16:], uint32(len(payload)))
	le.PutUint32(e[28:], uint32(arch))
	le.PutUint64(e[40:], flags)
	le.PutUint64(e[56:], inflated)
	return append(b, payload...)
}

func compressed(kind Kind, arch int, flags uint64, code []byte) []byte {
	payload := code
	switch flags {
	case zstdFlag:
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
		payload = encoder.EncodeAll(code, nil)
	case lz4Flag:
		payload = make([]byte, lz4.CompressBlockBound(len(code)))
		n, _ := lz4.CompressBlock(code, payload, nil)
		payload = payload[:n]
	}
	return pack(kind, arch, flags, payload, uint64(len(code)))
}

var codings = []uint64{0, lz4Flag, zstdFlag}

// The files in testdata are nvcc's output for sample.cu.
func FuzzFatbin(f *testing.F) {
	for kind, name := range map[Kind]string{Cubin: "sample.cubin", PTX: "sample.ptx"} {
		code, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			f.Fatal(err)
		}
		for _, coding := range codings {
			f.Add(compressed(kind, 80, coding, code))
		}
	}
	f.Fuzz(func(t *testing.T, section []byte) {
		bounded.Run(t, func() {
			entries, _ := Read(section)
			for _, e := range entries {
				e.MathFlags()
				if code, err := e.Code(); err == nil && int64(len(code)) > e.Size {
					t.Fatalf("%d bytes came out of an entry of %d", len(code), e.Size)
				}
				_, _ = e.Module()
				if code, err := new(Inflater).Code(e); err == nil {
					_, _ = Kernels(e.Kind, code)
				}
			}
			// Mutations that change a length seldom get past the container.
			if start := containerHeader + entryHeader; len(section) > start {
				_, _ = ReadCubin(section[start:])
				ReadPTX(section[start:])
				_, _ = Kernels(Cubin, section[start:])
			}
		})
	})
}

func TestMachineCodeAndPTXTellTheSame(t *testing.T) {
	for kind, name := range map[Kind]string{Cubin: "sample.cubin", PTX: "sample.ptx"} {
		code, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		m, err := Entry{Kind: kind, payload: code}.Module()
		if err != nil {
			t.Fatal(err)
		}
		prototype := []Value{{Bytes: 4}, {Bytes: 8}}
		for name, holds := range map[string]func(Symbol) bool{
			"kernel":    func(s Symbol) bool { return s.Class == Kernel && s.Defined && s.CallsIndirectly },
			"twice":     func(s Symbol) bool { return s.Class == Function && s.AddressTaken },
			"elsewhere": func(s Symbol) bool { return !s.Defined && slices.Equal(s.Prototype, prototype) },
			"table":     func(s Symbol) bool { return s.Class == Constant && s.Size == 16 },
		} {
			if !slices.ContainsFunc(m.Symbols, func(s Symbol) bool { return s.Name == name && holds(s) }) {
				t.Errorf("kind %d: %s is wrong in %+v", kind, name, m.Symbols)
			}
		}
	}
}

func TestEntriesComeBackUnderEveryCoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		codes := rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, -1), 1, 4).Draw(t, "codes")
		var section []byte
		for i, code := range codes {
			section = append(section, compressed(Cubin, 80+i, rapid.SampledFrom(codings).Draw(t, "coding"), code)...)
			section = append(section, make([]byte, rapid.IntRange(0, 7).Draw(t, "padding"))...)
		}
		entries, err := Read(section)
		if err != nil || len(entries) != len(codes) {
			t.Fatalf("%d entries, %v", len(entries), err)
		}
		for i, e := range entries {
			if code, err := e.Code(); err != nil || e.Arch != 80+i || !bytes.Equal(code, codes[i]) {
				t.Fatalf("entry %d is %+v, %v", i, e, err)
			}
		}
	})
}

func TestFalseClaimsAreRefused(t *testing.T) {
	container := pack(Cubin, 80, 0, nil, 0)
	binary.LittleEndian.PutUint64(container[8:], 5<<40)
	for name, section := range map[string][]byte{
		"a container of terabytes": container,
		"an entry of terabytes":    pack(Cubin, 80, zstdFlag, []byte("small"), 5<<40),
		"a bomb":                   pack(Cubin, 80, zstdFlag, []byte("packed"), maxInflated+1),
	} {
		if _, err := Read(section); err == nil || !strings.Contains(err.Error(), "claims") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestATableOfZerosIsReadHoweverWellItPacks(t *testing.T) {
	const size = 66 << 20
	entries, err := Read(compressed(Cubin, 80, zstdFlag, make([]byte, size)))
	if err != nil || len(entries) != 1 {
		t.Fatalf("the entries are %v, with %v", entries, err)
	}
	if code, err := entries[0].Code(); err != nil || len(code) != size {
		t.Errorf("it inflates to %d bytes, with %v", len(code), err)
	}
}
