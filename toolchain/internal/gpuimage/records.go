package gpuimage

import (
	"bytes"
	"encoding/binary"
	"slices"
)

const recordMagic = "\x10\xff\x10\xad"

type recordHeader struct {
	Magic, Version  uint32
	Size, EntriesAt uint64
	// Entries is their number from version 2 on. Version 1 has one entry, and its size here.
	Entries uint64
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
func readRecord(data []byte) (images []Image, length uint64, err error) {
	const maxEntries = 1024
	var header recordHeader
	read, err := binary.Decode(data, binary.LittleEndian, &header)
	record, complete := within(data, 0, header.Size)
	if header.Version == 1 {
		header.Entries = 1
	}
	isRecord := (header.Version == 1 || header.Version == 2) && bytes.HasPrefix(record, []byte(recordMagic))
	if err != nil || !complete || len(record) < read || !isRecord || header.Entries > maxEntries {
		return nil, 0, errFormat
	}
	overhead := int64(len(record))
	for i := range header.Entries {
		image, err := readEntry(record, header.Version, header.EntriesAt+i*uint64(binary.Size(recordEntry{})))
		if err != nil {
			return nil, 0, err
		}
		// An entry with no code holds facts about the others.
		if len(image.Code) > 0 || header.Entries == 1 {
			images = append(images, image)
			overhead -= image.Stored
		}
	}
	if len(images) > 0 {
		images[0].Stored += max(overhead, 0)
	}
	return images, header.Size, nil
}

func readEntry(record []byte, version uint32, at uint64) (Image, error) {
	const word, maxStrings = 8, 64
	// A string's key and value are offsets. Version 2 adds the value's length.
	stringBytes := uint64(word * (1 + version))
	var entry recordEntry
	encoded, _ := within(record, at, uint64(binary.Size(entry)))
	_, err := binary.Decode(encoded, binary.LittleEndian, &entry)
	code, hasCode := within(record, entry.ImageAt, entry.ImageSize)
	table, hasStrings := within(record, entry.StringsAt, stringBytes*min(entry.StringCount, maxStrings))
	if err != nil || !hasCode || !hasStrings {
		return Image{}, errFormat
	}
	stringAt := func(offset []byte) []byte {
		text, _, _ := bytes.Cut(record[min(binary.LittleEndian.Uint64(offset), uint64(len(record))):], []byte{0})
		return text
	}
	image := Image{
		Language: languages[entry.Language],
		Code:     code,
		Stored:   int64(len(code)),
		record:   record,
		entryAt:  at,
	}
	for row := range slices.Chunk(table, int(stringBytes)) {
		value := stringAt(row[word:])
		if version > 1 {
			value = value[:min(uint64(len(value)), binary.LittleEndian.Uint64(row[2*word:]))]
		}
		if string(stringAt(row)) == "arch" && string(value) != "generic" {
			image.Arch = string(value)
		}
	}
	return image, nil
}

// Record is the image alone, as the new driver packs it. It is nil for one that came from a bundle.
func (image Image) Record() []byte {
	var header recordHeader
	_, err := binary.Decode(image.record, binary.LittleEndian, &header)
	if err != nil || header.Version == 1 {
		return image.record
	}
	header.EntriesAt, header.Entries = image.entryAt, 1
	record := slices.Clone(image.record)
	_, _ = binary.Encode(record, binary.LittleEndian, header) // it was decoded from there
	return record
}
