package gpuimage

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"io"
	"regexp"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/linkbisect/linkbisect/toolchain/internal/object"
)

const packedMagic = "CCOB"

// A target is a language, a triple and perhaps an architecture, as in hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-.
var architecture = regexp.MustCompile(`-((?:gfx|sm_|amdgcnspirv).*)$`)

// forTarget gives no image for the host's entry, which is empty.
func forTarget(target string, code []byte) []Image {
	if strings.HasPrefix(target, "host-") {
		return nil
	}
	kind, _, _ := strings.Cut(target, "-")
	image := Image{Code: code, Stored: int64(len(code))}
	image.Language = map[string]string{"hip": HIP, "hipv4": HIP, "openmp": OpenMP, "sycl": SYCL}[kind]
	if m := architecture.FindStringSubmatch(target); m != nil {
		image.Arch = m[1]
	}
	return []Image{image}
}

// readBundle reads the one at the start of data, and gives its length.
func readBundle(data []byte) (images []Image, length uint64, err error) {
	const countBytes = 8
	table, isBundle := bytes.CutPrefix(data, []byte(object.BundlePrefix))
	if !isBundle || len(table) < countBytes {
		return nil, 0, errFormat
	}
	count, table := binary.LittleEndian.Uint64(table), table[countBytes:]
	for range count {
		var entry struct{ At, Size, TargetSize uint64 }
		read, err := binary.Decode(table, binary.LittleEndian, &entry)
		target, hasTarget := within(table, uint64(read), entry.TargetSize)
		code, hasCode := within(data, entry.At, entry.Size)
		if err != nil || !hasTarget || !hasCode {
			return nil, 0, errFormat
		}
		images = append(images, forTarget(string(target), code)...)
		table = table[read+len(target):]
		length = max(length, entry.At+entry.Size)
	}
	return images, max(length, uint64(len(data)-len(table))), nil
}

// readPacked reads a bundle of --offload-compress. Its images share its bytes by their sizes.
func readPacked(data []byte) (images []Image, length uint64, err error) {
	const maxHeader, versionAt, methodAt, sizesAt, hashBytes = 32, 4, 6, 8, 8
	if len(data) < maxHeader {
		return nil, 0, errFormat
	}
	var inflated, header uint64
	switch order := binary.LittleEndian; order.Uint16(data[versionAt:]) {
	case 2:
		length, inflated = uint64(order.Uint32(data[sizesAt:])), uint64(order.Uint32(data[sizesAt+4:]))
		header = sizesAt + 8 + hashBytes
	case 3:
		length, inflated = order.Uint64(data[sizesAt:]), order.Uint64(data[sizesAt+8:])
		header = sizesAt + 16 + hashBytes
	}
	packed, complete := within(data, header, length-header)
	if header == 0 || !complete {
		return nil, 0, errFormat
	}
	bundle, err := inflate(packed, data[methodAt] == 1, inflated)
	if err != nil {
		return nil, 0, err
	}
	images, _, err = readBundle(bundle)
	var all float64
	for _, image := range images {
		all += float64(image.Stored)
	}
	for i := range images {
		images[i].Stored = int64(float64(length) * float64(images[i].Stored) / max(all, 1))
		images[i].Packed = true
	}
	return images, length, err
}

func inflate(packed []byte, byZstd bool, size uint64) ([]byte, error) {
	// No real code compresses better than this.
	const maxRatio = 1000
	limit := int64(min(size, maxRatio*uint64(len(packed))))
	if !byZstd {
		r, err := zlib.NewReader(bytes.NewReader(packed))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(r, limit))
	}
	r, err := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(uint64(max(limit, 1))), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.DecodeAll(packed, nil)
}

const recordMagic = "\x10\xff\x10\xad"

type recordHeader struct {
	Magic, Version           uint32
	Size, EntryAt, EntrySize uint64
}

type recordEntry struct {
	Kind, Language         uint16
	Flags                  uint32
	StringsAt, StringCount uint64
	ImageAt, ImageSize     uint64
}

// languages numbers HIP 3 up to clang 20, and 4 after it.
var languages = map[uint16]string{1: OpenMP, 2: CUDA, 3: HIP, 4: HIP, 8: SYCL}

// embeddedRecords finds the records in an object whose host code is bitcode too. They are a constant there, which is
// written byte after byte, from any bit on.
func embeddedRecords(bitcode []byte) (images []Image) {
	for shift := range 8 {
		rest := make([]byte, max(len(bitcode)-1, 0))
		for i := range rest {
			rest[i] = bitcode[i]>>shift | bitcode[i+1]<<(8-shift)
		}
		for at := bytes.Index(rest, []byte(recordMagic)); at >= 0; at = bytes.Index(rest, []byte(recordMagic)) {
			found, length, _ := readRecord(rest[at:]) // the magic number may stand there by chance
			images = append(images, found...)
			rest = rest[at+max(int(length), 1):]
		}
	}
	return images
}

// readRecord reads the one at the start of data, and gives its length.
func readRecord(data []byte) ([]Image, uint64, error) {
	var header recordHeader
	read, err := binary.Decode(data, binary.LittleEndian, &header)
	record, complete := within(data, 0, header.Size)
	isRecord := header.Version == 1 && bytes.HasPrefix(record, []byte(recordMagic))
	if err != nil || !complete || len(record) < read || !isRecord {
		return nil, 0, errFormat
	}
	const pairBytes, maxStrings = 16, 64
	var entry recordEntry
	encoded, _ := within(record, header.EntryAt, header.EntrySize)
	_, err = binary.Decode(encoded, binary.LittleEndian, &entry)
	code, hasCode := within(record, entry.ImageAt, entry.ImageSize)
	pairs, hasStrings := within(record, entry.StringsAt, pairBytes*min(entry.StringCount, maxStrings))
	if err != nil || !hasCode || !hasStrings {
		return nil, 0, errFormat
	}
	stringAt := func(offset []byte) string {
		text, _, _ := bytes.Cut(record[min(binary.LittleEndian.Uint64(offset), uint64(len(record))):], []byte{0})
		return string(text)
	}
	image := Image{Language: languages[entry.Language], Code: code, Stored: int64(len(record)), Record: record}
	for ; len(pairs) > 0; pairs = pairs[pairBytes:] {
		if value := stringAt(pairs[pairBytes/2:]); stringAt(pairs) == "arch" && value != "generic" {
			image.Arch = value
		}
	}
	return []Image{image}, header.Size, nil
}
