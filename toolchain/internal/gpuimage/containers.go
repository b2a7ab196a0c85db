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
	case 1:
		length, inflated = untilNextBundle(data), uint64(order.Uint32(data[sizesAt:]))
		header = sizesAt + 4 + hashBytes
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

var nextBundle = regexp.MustCompile(packedMagic + `[\x01-\x03]\x00[\x00\x01]\x00|` + object.BundlePrefix + `.\x00{7}`)

// untilNextBundle is the length of a packed one that does not give its own.
func untilNextBundle(data []byte) uint64 {
	if at := nextBundle.FindIndex(data[1:]); at != nil {
		return uint64(at[0] + 1)
	}
	return uint64(len(data))
}

// inflate takes memory for what really comes out, and not for what a header claims. It does not read the padding after
// that.
func inflate(packed []byte, byZstd bool, size uint64) (_ []byte, err error) {
	const maxInflated, usualWindow = 2 << 30, 128 << 20
	if size > maxInflated {
		return nil, errFormat
	}
	var r io.Reader
	if byZstd {
		var decoder *zstd.Decoder
		window := zstd.WithDecoderMaxWindow(max(size, usualWindow))
		decoder, err = zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), window)
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		r = decoder
	} else {
		r, err = zlib.NewReader(bytes.NewReader(packed))
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(r, int64(size)))
}
