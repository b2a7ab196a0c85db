package gpuimage

import (
	"bytes"
	"encoding/binary"
)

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

// readRecords reads the new driver's section, in which records follow each other, with zeros between.
func readRecords(data []byte) (images []Image, err error) {
	for data = bytes.TrimLeft(data, "\x00"); len(data) > 0; data = bytes.TrimLeft(data, "\x00") {
		image, err := readRecord(data)
		if err != nil {
			return nil, err
		}
		images, data = append(images, image), data[len(image.Record):]
	}
	return images, nil
}

// embeddedRecords finds the records in an object whose host code is bitcode too. They are a constant there, which is
// written byte after byte, from any bit on.
func embeddedRecords(bitcode []byte) (images []Image) {
	for shift := range 8 {
		rest := make([]byte, max(len(bitcode)-1, 0))
		for i := range rest {
			rest[i] = bitcode[i]>>shift | bitcode[i+1]<<(8-shift)
		}
		for at := bytes.Index(rest, []byte(recordMagic)); at >= 0; at = bytes.Index(rest, []byte(recordMagic)) {
			image, err := readRecord(rest[at:])
			if err == nil {
				images = append(images, image)
			}
			rest = rest[at+max(len(image.Record), 1):]
		}
	}
	return images
}

// readRecord reads the one at the start of data.
func readRecord(data []byte) (Image, error) {
	var header recordHeader
	read, err := binary.Decode(data, binary.LittleEndian, &header)
	record, whole := within(data, 0, header.Size)
	if err != nil || !whole || len(record) < read || header.Version != 1 || !bytes.HasPrefix(record, []byte(recordMagic)) {
		return Image{}, errFormat
	}
	const pairBytes, maxStrings = 16, 64
	var entry recordEntry
	encoded, _ := within(record, header.EntryAt, header.EntrySize)
	_, err = binary.Decode(encoded, binary.LittleEndian, &entry)
	code, hasCode := within(record, entry.ImageAt, entry.ImageSize)
	pairs, hasStrings := within(record, entry.StringsAt, pairBytes*min(entry.StringCount, maxStrings))
	if err != nil || !hasCode || !hasStrings {
		return Image{}, errFormat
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
	return image, nil
}
