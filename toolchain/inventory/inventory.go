// Package inventory reads a link's input files once, for both phases.
package inventory

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/internal/archive"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/internal/ldscript"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
)

// An Inventory is the files read so far. Symbols are numbered in the order in which
// they were met, so the same inputs always give the same numbers.
type Inventory struct {
	// Names holds each host symbol's name, by number.
	Names []string
	// Missing is the remedy to offer for an input that does not exist.
	Missing string

	numbers map[string]int32
	files   map[string]*File
	stamps  map[string]stamp
	// real holds paths with their symbolic links resolved.
	real   map[string]string
	buffer []byte
}

type stamp struct {
	size     int64
	modified time.Time
	hash     uint64
}

// A Kind is what a file holds, judged by its content.
type Kind int

// The kinds. Foreign covers empty archives and whatever else has no members.
const (
	Foreign Kind = iota
	Object
	Archive
	SharedLibrary
	// Text may be a linker script.
	Text
)

// A File is one input.
type File struct {
	// Path has its symbolic links resolved.
	Path    string
	Kind    Kind
	Thin    bool
	Bytes   int64
	Members []*Member
	// Shared is nil until ReadShared has read a shared library.
	Shared *object.Shared
}

// HasOffloadCode reports whether a member has device code for a link that the compiler driver runs.
func (f *File) HasOffloadCode() bool {
	return slices.ContainsFunc(f.Members, func(m *Member) bool { return m.Offload > 0 })
}

// A Member is one object, in an archive or by itself.
type Member struct {
	object.Counts
	Name string
	// Path, Offset and Size say where its bytes are.
	Path         string
	Offset, Size int64
	Machine      object.Machine
	Defines      []Symbol
	Needs        []Symbol
	// Device is nil for a member with no relocatable device code.
	Device *Device
	// DeviceLink marks the output of a device link.
	DeviceLink bool
	// IsShared marks the one member of a shared library.
	IsShared bool

	// content is 0 until Content has hashed it.
	content uint64
}

// Device is the host side of a member's device code.
type Device struct {
	// Module is the id by which the device link registers it.
	Module   string
	Launches []string
	// Stubs counts the kernels by their host stubs, for code that cannot be read.
	Stubs int
}

// A Symbol is a global host symbol of one member.
type Symbol struct {
	Number     int32
	Size       uint32
	Kind       object.Kind
	Visibility elf.SymVis
	Weak       bool
}

// New returns an empty inventory.
func New() *Inventory {
	return &Inventory{
		numbers: map[string]int32{}, files: map[string]*File{}, stamps: map[string]stamp{},
		real: map[string]string{}, buffer: make([]byte, 64<<10),
	}
}

// Number returns a symbol's number, if any member has the symbol.
func (v *Inventory) Number(name string) (int32, bool) {
	n, ok := v.numbers[name]
	return n, ok
}

// Resolve follows a path's symbolic links. It remembers folders too, which most inputs share.
func (v *Inventory) Resolve(path string) (real string, err error) {
	if real, known := v.real[path]; known {
		return real, nil
	}
	dir, base := filepath.Split(path)
	if info, failed := os.Lstat(path); failed == nil && info.Mode().IsRegular() && dir != "" {
		real, err = v.Resolve(dir)
		real = filepath.Join(real, base)
	} else {
		real, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return "", err
	}
	v.real[path] = real
	return real, nil
}

// Load reads a file, or returns the File of an earlier call, by whatever path.
func (v *Inventory) Load(path string) (*File, error) {
	real, err := v.Resolve(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Input("", "the link's input "+path+" does not exist", v.Missing)
	}
	if f := v.files[real]; f != nil {
		return f, nil
	}
	f := &File{Path: real}
	if err == nil {
		err = v.read(f, path)
	}
	if _, isExplained := errors.AsType[*fault.Error](err); isExplained {
		return nil, err
	} else if err != nil {
		return nil, unreadable(path, err)
	}
	v.files[real] = f
	return f, nil
}

func unreadable(path string, err error) error {
	return fault.Input("", fmt.Sprintf("%s is damaged or unreadable: %v", path, err), "Rebuild it, then run again.")
}

func (v *Inventory) open(path string) (*os.File, int64, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not make us wait
	if err != nil {
		return nil, 0, err
	}
	if known, hashed := v.stamps[path]; hashed {
		return file, known.size, nil
	}
	info, err := file.Stat()
	hash := xxhash.New()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	if err == nil {
		// The file's own WriteTo would make a new buffer for each of many small ones.
		_, err = io.CopyBuffer(hash, struct{ io.Reader }{file}, v.buffer)
	}
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	v.stamps[path] = stamp{info.Size(), info.ModTime(), hash.Sum64()}
	return file, info.Size(), nil
}

func (v *Inventory) read(f *File, given string) error {
	file, size, err := v.open(f.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	f.Bytes = size
	head := make([]byte, 20)
	n, _ := file.ReadAt(head, 0)
	head = head[:n]
	switch {
	case object.Is(head):
		m := &Member{Name: filepath.Base(given), Path: f.Path, Size: size}
		f.Kind, f.Members = Object, []*Member{m}
		return v.readMember(m, file)
	case object.IsShared(head):
		f.Kind = SharedLibrary
		return nil
	case !archive.Is(head):
		return f.readOther(file, given)
	}
	a, err := archive.Read(file, size)
	if err != nil {
		return err
	}
	thin := thinReader{inventory: v, dir: filepath.Dir(given), nested: map[string]*archive.Archive{}}
	for _, e := range a.Entries {
		m := &Member{Name: e.Name, Path: f.Path, Offset: e.Offset, Size: e.Size}
		if a.Thin {
			err = thin.read(m, e)
			f.Bytes += m.Size
		} else {
			err = v.readMember(m, file)
		}
		if err != nil {
			return fmt.Errorf("member %s: %w", e.Name, err)
		}
		f.Kind, f.Thin = Archive, a.Thin
		f.Members = append(f.Members, m)
	}
	return nil
}

// readOther tells a linker script from what no linker takes. An empty file is an empty script.
func (f *File) readOther(file io.ReaderAt, given string) error {
	start := make([]byte, 64<<10)
	n, _ := file.ReadAt(start, 0)
	text := string(start[:n])
	if strings.HasPrefix(text, "version https://git-lfs.") {
		return fault.Input("", given+" is a Git LFS pointer, and not the file itself", "Run 'git lfs pull'.")
	}
	isText := !strings.Contains(text[:min(n, 20)], "\x00")
	if isText {
		f.Kind = Text
	}
	if cmdline.IsNamedLikeInput(given) && (!isText || !ldscript.MayBe(text)) {
		return errors.New("it is neither an archive, an object nor a linker script")
	}
	return nil
}

func (v *Inventory) readMember(m *Member, file io.ReaderAt) error {
	r := io.NewSectionReader(file, m.Offset, m.Size)
	head := make([]byte, 20)
	if n, _ := r.ReadAt(head, 0); !object.Is(head[:n]) {
		return nil // archives may hold other things, which no linker loads
	}
	o, err := object.Read(r)
	if err != nil {
		return err
	}
	m.Counts, m.Machine, m.DeviceLink = o.Counts, o.Machine, o.WrapsImage
	if len(o.Fatbin) > 0 {
		m.Device = &Device{Launches: o.Launches}
	}
	for _, s := range o.Globals {
		symbol := v.symbol(s)
		if !s.Defined {
			m.Needs = append(m.Needs, symbol)
			if module, ok := strings.CutPrefix(s.Name, RegisterPrefix); ok && m.Device != nil {
				m.Device.Module = module
			}
			continue
		}
		m.Defines = append(m.Defines, symbol)
		m.DeviceLink = m.DeviceLink || strings.HasPrefix(s.Name, RegisterPrefix)
		if m.Device != nil && strings.Contains(s.Name, "__device_stub_") {
			m.Device.Stubs++
		}
	}
	return nil
}

// symbol numbers a symbol that has not been met before.
func (v *Inventory) symbol(s object.Symbol) Symbol {
	n, known := v.numbers[s.Name]
	if !known {
		n = int32(len(v.Names))
		v.numbers[s.Name] = n
		v.Names = append(v.Names, s.Name)
	}
	return Symbol{Number: n, Size: uint32(min(s.Size, 1<<32-1)), Kind: s.Kind, Visibility: s.Visibility, Weak: s.Weak}
}

// RegisterPrefix and a module's id name the function that the device link defines for
// the module, and that the module's host code calls.
const RegisterPrefix = "__cudaRegisterLinkedBinary"

// Open returns the member's bytes.
func (m *Member) Open() (*Bytes, error) {
	file, err := os.Open(m.Path)
	if err != nil {
		return nil, err
	}
	return &Bytes{io.NewSectionReader(file, m.Offset, m.Size), file}, nil
}

// Content hashes what a host linker works on in the member, without paths and time stamps. It is 0 for a shared
// library, of which a linker reads only the symbols.
func (m *Member) Content() uint64 {
	if content := atomic.LoadUint64(&m.content); m.IsShared || content != 0 {
		return content
	}
	r, err := m.Open()
	if err != nil {
		return rand.Uint64() // what cannot be read is like nothing else
	}
	defer r.Close()
	content := object.Content(r.SectionReader)
	atomic.StoreUint64(&m.content, content)
	return content
}

// Images returns its device code for a link that the compiler driver runs. It is empty if that cannot be parsed.
func (m *Member) Images() ([]gpuimage.Image, error) {
	r, err := m.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	images, _ := gpuimage.Inputs(r.SectionReader)
	return images, nil
}

// Bytes is an open member.
type Bytes struct {
	*io.SectionReader
	io.Closer
}

// Watch makes Digest and Changed cover a file that is no input, such as a linker script. If it
// cannot be read, the linker will say so.
func (v *Inventory) Watch(path string) {
	if file, _, err := v.open(path); err == nil {
		_ = file.Close()
	}
}

// Hash identifies a file's bytes, and makes Changed cover it. It is empty if the file cannot be read.
func (v *Inventory) Hash(path string) string {
	real, err := v.Resolve(path)
	if err != nil {
		return ""
	}
	v.Watch(real)
	return fmt.Sprintf("%016x", v.stamps[real].hash)
}

// Modified is when a file was last written, or zero if there is no such file.
func (v *Inventory) Modified(path string) time.Time {
	if s, isRead := v.stamps[path]; isRead {
		return s.modified
	}
	if info, err := os.Stat(path); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// Digest hashes the bytes of every file read so far.
func (v *Inventory) Digest() uint64 {
	hash := xxhash.New()
	for _, path := range slices.Sorted(maps.Keys(v.stamps)) {
		_, _ = hash.Write(binary.LittleEndian.AppendUint64([]byte(path), v.stamps[path].hash))
	}
	return hash.Sum64()
}

// Files counts those that have been read.
func (v *Inventory) Files() int { return len(v.stamps) }

// Changed returns the path of a file that has been written since it was read, or "".
func (v *Inventory) Changed() string {
	for path, s := range v.stamps {
		if info, err := os.Stat(path); err != nil || info.Size() != s.size || !info.ModTime().Equal(s.modified) {
			return path
		}
	}
	return ""
}

// WriteArchive makes an archive of the members.
func WriteArchive(path string, members []*Member) error {
	sources := make([]archive.Source, len(members))
	for i, m := range members {
		open := func() (io.ReadCloser, error) { return m.Open() }
		sources[i] = archive.Source{Name: filepath.Base(m.Name), Size: m.Size, Open: open}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(archive.Write(file, sources), file.Close())
}

// ReadShared reads the symbols of a shared library into the file's one member. Load leaves them
// out, since only a link that opens the library has a use for them.
func (v *Inventory) ReadShared(f *File, given string) error {
	if f.Shared != nil {
		return nil
	}
	file, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	shared, err := object.ReadShared(file)
	if err != nil {
		return unreadable(given, err)
	}
	m := &Member{Name: filepath.Base(given), Path: f.Path, Size: f.Bytes, Machine: shared.Machine, IsShared: true}
	m.Symbols = int64(len(shared.Globals))
	for _, s := range shared.Globals {
		if s.Defined {
			m.Defines = append(m.Defines, v.symbol(s))
		} else {
			m.Needs = append(m.Needs, v.symbol(s))
		}
	}
	shared.Globals = nil
	f.Shared, f.Members = shared, []*Member{m}
	return nil
}
