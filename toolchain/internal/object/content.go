package object

import (
	"bytes"
	"compress/zlib"
	"debug/elf"
	"io"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zstd"

	"github.com/linkbisect/linkbisect/toolchain/internal/volatile"
)

// maxHeld is the most that is read into memory at once. Anything larger is hashed as it is.
const maxHeld = 256 << 20

// Content hashes what a linker works on in an object: its code, data, strings, names, relocations and IR, without
// paths and time stamps. Debug information and embedded device code are only copied, and are left to their sizes.
//
// What cannot be parsed is hashed as it is. So an error can make equal objects differ, and never the reverse.
func Content(r *io.SectionReader) uint64 {
	if r.Size() <= maxHeld {
		// An object may have a hundred thousand sections, and each read of a file is a system call.
		data := make([]byte, r.Size())
		n, _ := r.ReadAt(data, 0)
		return ContentOf(data[:n])
	}
	return elfContent(r)
}

// ContentOf is Content for an object in memory.
func ContentOf(data []byte) uint64 {
	r := io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	if isBitcode(data) {
		return bitcodeContent(r)
	}
	return elfContent(r)
}

// elfContent adds up its sections' hashes, so that their order does not count.
func elfContent(r *io.SectionReader) (sum uint64) {
	f, err := elf.NewFile(StandardVersion{r})
	if err != nil {
		return hashAll(io.NewSectionReader(r, 0, r.Size()))
	}
	for _, s := range f.Sections {
		if !isOnlyCopied(f, s) {
			sum += hashNumbers(uint64(s.Type), uint64(s.Flags), sectionContent(s))
		}
	}
	return sum
}

func isOnlyCopied(f *elf.File, s *elf.Section) bool {
	if s.Type == elf.SHT_RELA && int(s.Info) < len(f.Sections) {
		s = f.Sections[s.Info]
	}
	switch {
	case holdsGCCIR(s):
		// The hashes for merging equal functions follow from their bodies, and from the paths in those.
		return strings.Contains(s.Name, "_.icf.")
	case HoldsDeviceCode(s.Name), holdsOffloadInput(s), s.Name == moduleID:
		return true
	case s.Name == fatBitcode, holdsStrings(s):
		return false
	}
	return s.Flags&elf.SHF_ALLOC == 0
}

// moduleID is the section in which nvcc keeps a hash of the source's path, and fatBitcode that of LLVM's IR beside
// machine code.
const moduleID, fatBitcode = "__nv_module_id", ".llvm.lto"

func holdsGCCIR(s *elf.Section) bool {
	return strings.HasPrefix(s.Name, ".gnu.lto_") || strings.HasPrefix(s.Name, gccPrefix)
}

func holdsStrings(s *elf.Section) bool {
	return s.Type == elf.SHT_STRTAB || s.Flags&elf.SHF_STRINGS != 0
}

func sectionContent(s *elf.Section) uint64 {
	if s.Type == elf.SHT_NOBITS {
		return hashNumbers(s.Size, s.Addralign)
	}
	if s.Size > maxHeld {
		return hashAll(s.Open())
	}
	data, err := s.Data()
	switch {
	case err != nil:
		return hashNumbers(s.Offset, s.Size)
	case s.Type == elf.SHT_RELA:
		return relocationsContent(data)
	case s.Name == fatBitcode:
		return bitcodeContent(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	case holdsGCCIR(s):
		return xxhash.Sum64(volatile.Remove(inflateGCCIR(data)))
	case holdsStrings(s):
		return volatile.HashStrings(data)
	case s.Flags&elf.SHF_EXECINSTR == 0:
		// A path's length moves the padding after it.
		data = bytes.ReplaceAll(volatile.Remove(data), []byte{0}, nil)
	}
	return hashNumbers(xxhash.Sum64(data), s.Addralign)
}

// relocationsContent takes each one's type and symbol. Offsets and addends move with the lengths of paths.
func relocationsContent(table []byte) uint64 {
	const entrySize, infoAt, infoEnd = 24, 8, 16
	hash := xxhash.New()
	for ; len(table) >= entrySize; table = table[entrySize:] {
		_, _ = hash.Write(table[infoAt:infoEnd])
	}
	return hash.Sum64()
}

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxHeld)) // the option is valid
	return decoder
})

// inflateGCCIR undoes zstd or zlib, whichever GCC was built with. Some sections have neither.
func inflateGCCIR(data []byte) []byte {
	if inflated, err := zstdDecoder().DecodeAll(data, nil); err == nil {
		return inflated
	}
	if r, err := zlib.NewReader(bytes.NewReader(data)); err == nil {
		if inflated, err := io.ReadAll(io.LimitReader(r, maxHeld)); err == nil && len(inflated) < maxHeld {
			return inflated
		}
	}
	return data
}

func hashAll(r io.Reader) uint64 {
	hash := xxhash.New()
	_, _ = io.Copy(hash, r) // what is cut short has another hash
	return hash.Sum64()
}

// hashNumbers hashes numbers in order.
func hashNumbers(numbers ...uint64) (hash uint64) {
	for _, n := range numbers {
		hash = roll(hash, n)
	}
	return hash
}

// roll adds a number to a hash, by a round of SplitMix64.
func roll(hash, number uint64) uint64 {
	hash = (hash ^ number + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	return (hash ^ hash>>31) * 0x94d049bb133111eb
}
