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

// readBundles reads a section in which bundles follow each other, with zeros between.
func readBundles(data []byte) (images []Image, err error) {
	for data = bytes.TrimLeft(data, "\x00"); len(data) > 0; data = bytes.TrimLeft(data, "\x00") {
		read := readBundle
		if bytes.HasPrefix(data, []byte(packedMagic)) {
			read = readPacked
		}
		more, length, err := read(data)
		if err != nil {
			return nil, err
		}
		images, data = append(images, more...), data[length:]
	}
	return images, nil
}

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
		images, table = append(images, forTarget(string(target), code)...), table[read+len(target):]
		length = max(length, entry.At+entry.Size)
	}
	return images, max(length, uint64(len(data)-len(table))), nil
}

// readPacked reads a bundle of --offload-compress. Its images share its bytes by their sizes.
func readPacked(data []byte) (images []Image, length uint64, err error) {
	const longestHeader, versionAt, methodAt, sizesAt, hashBytes = 32, 4, 6, 8, 8
	if len(data) < longestHeader {
		return nil, 0, errFormat
	}
	var inflated, header uint64
	switch order := binary.LittleEndian; order.Uint16(data[versionAt:]) {
	case 2:
		length, inflated, header = uint64(order.Uint32(data[sizesAt:])), uint64(order.Uint32(data[sizesAt+4:])), sizesAt+8+hashBytes
	case 3:
		length, inflated, header = order.Uint64(data[sizesAt:]), order.Uint64(data[sizesAt+8:]), sizesAt+16+hashBytes
	}
	packed, whole := within(data, header, length-header)
	if header == 0 || !whole {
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
		images[i].Stored, images[i].Packed = int64(float64(length)*float64(images[i].Stored)/max(all, 1)), true
	}
	return images, length, err
}

func inflate(packed []byte, byZstd bool, size uint64) ([]byte, error) {
	// No code is believed to shrink further.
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
