package gpuimage

import (
	"bytes"
	"debug/elf"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/object"
)

// An Image is the code of one module, or of all modules once linked, for one architecture.
type Image struct {
	// Language is one of those below, or empty.
	Language string
	// Arch is as --offload-arch has it, such as gfx90a:xnack-. It is empty for code that suits any.
	Arch string
	Code []byte
	// Stored is the bytes that it takes in its section. Packed says that it is compressed there.
	Stored int64
	Packed bool

	// record is the new driver's that holds it, or nil, and entryAt its place there.
	record  []byte
	entryAt uint64
}

const (
	HIP    = "HIP"
	OpenMP = "OpenMP"
	CUDA   = "CUDA"
	SYCL   = "SYCL"
)

var errFormat = errors.New("clang's device code is cut off, or in an unknown format")

// Inputs lists the images that an object offers to a device link.
func Inputs(r *io.SectionReader) ([]Image, error) {
	head := make([]byte, len(elf.ELFMAG))
	if _, err := r.ReadAt(head, 0); err != nil || string(head) == elf.ELFMAG {
		return inSections(r, false)
	}
	bitcode, err := io.ReadAll(io.NewSectionReader(r, 0, r.Size()))
	return embeddedRecords(bitcode), err
}

// Linked lists the images of an ELF object that need no device link.
func Linked(r io.ReaderAt) ([]Image, error) { return inSections(r, true) }

func inSections(r io.ReaderAt, mapped bool) (images []Image, err error) {
	f, err := elf.NewFile(r)
	if err != nil {
		return nil, err
	}
	for _, s := range f.Sections {
		if !InSection(s.Name) || (s.Flags&elf.SHF_ALLOC != 0) != mapped {
			continue
		}
		data, err := s.Data()
		if err != nil {
			return nil, err
		}
		more, err := Read(s.Name, data)
		if err != nil {
			return nil, err
		}
		images = append(images, more...)
	}
	return images, nil
}

// InSection reports whether a section of this name holds images.
func InSection(name string) bool {
	return name == object.HIPFatbin || name == object.OffloadRecords || strings.HasPrefix(name, object.BundlePrefix)
}

// Read lists the images of a section. Its bundles, or the new driver's records, follow each other with zeros between.
func Read(section string, data []byte) (images []Image, err error) {
	if target, isOne := strings.CutPrefix(section, object.BundlePrefix); isOne {
		return forTarget(target, data), nil
	}
	for data = bytes.TrimLeft(data, "\x00"); len(data) > 0; {
		readOne := readBundle
		if section == object.OffloadRecords {
			readOne = readRecord
		} else if bytes.HasPrefix(data, []byte(packedMagic)) {
			readOne = readPacked
		}
		more, length, err := readOne(data)
		if err != nil {
			return nil, err
		}
		images = append(images, more...)
		data = bytes.TrimLeft(data[length:], "\x00")
	}
	return images, nil
}

// Suits reports whether code for one architecture can be linked for another: that may have more features set.
func Suits(arch, target string) bool {
	has, wanted := strings.Split(arch, ":"), strings.Split(target, ":")
	isMissing := func(feature string) bool { return !slices.Contains(wanted, feature) }
	return arch == "" || !slices.ContainsFunc(has, isMissing)
}

// IsAMD reports whether an architecture is one of AMD's GPUs.
func IsAMD(arch string) bool { return strings.HasPrefix(arch, "gfx") }

// within returns length bytes at an offset, or false.
func within(data []byte, offset, length uint64) ([]byte, bool) {
	if offset > uint64(len(data)) || length > uint64(len(data))-offset {
		return nil, false
	}
	return data[offset : offset+length], true
}
