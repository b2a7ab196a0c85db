// Package output tells whether a changed link still makes the same program. It runs nothing, and needs no GPU.
//
// The fastest link is the one that drops everything, so no saving counts until Compare has passed its output.
package output

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
)

// Facts is what the checks compare of a link's outputs.
type Facts struct {
	// exports says of each dynamic symbol that the outputs define whether it is weak.
	exports map[string]bool
	needed  []string
	// sizes has that of each function and variable that is not local. It is empty for a stripped output.
	sizes map[string]uint64
	// localSizes has each size that a local one of some name has. mold makes local all that a program does not export.
	localSizes map[string][]uint64
	// constructors names them in the order in which they run. It is empty for one that is unnamed, or imported.
	constructors []string
	// registries has the size of each section that the program can walk, from __start_NAME to __stop_NAME.
	registries map[string]uint64
	kernels    map[string]*kernel
	// deviceBytes is the size of their code, where they have not been read.
	deviceBytes uint64
	// hasUsage says that it is known what those need of the GPU.
	hasUsage bool
}

// A kernel is its code in each form.
type kernel struct {
	hasPTX bool
	// byArch has its machine code.
	byArch map[string]fatbin.Usage
}

// Read takes the facts of one link's outputs: programs, shared libraries or objects. What is no ELF file has none.
func Read(paths ...string) (*Facts, error) { return read(paths, true) }

// ReadHost leaves out the kernels. A host linker only copies those, and they take far longer to read than all else.
func ReadHost(path string) *Facts {
	f, _ := read([]string{path}, false) // only device code can be unreadable
	return f
}

func read(paths []string, withKernels bool) (*Facts, error) {
	f := &Facts{
		exports: map[string]bool{}, sizes: map[string]uint64{}, localSizes: map[string][]uint64{},
		registries: map[string]uint64{}, kernels: map[string]*kernel{},
	}
	for _, path := range paths {
		file, err := elf.Open(path)
		if err != nil {
			continue
		}
		f.readDynamic(file)
		symbols, _ := file.Symbols() // a stripped output has none
		f.readSizes(symbols)
		f.readConstructors(file, symbols)
		f.readRegistries(file)
		if withKernels {
			err = errors.Join(f.readKernels(file), f.readOffloadKernels(path))
		} else {
			f.readDeviceBytes(file)
		}
		_ = file.Close()
		if err != nil {
			return nil, fmt.Errorf("reading the device code of %s: %w", path, err)
		}
	}
	return f, nil
}

var (
	// Linkers differ in which of their own symbols they export, and in which of the compiler's runtime they need.
	linkersOwn = regexp.MustCompile(`^(?:_*(?:bss_start|bss_end|edata|end|etext|data_start|init|fini|start)_*|` +
		`_IO_stdin_used|__(?:start|stop)_\w+|__cudaRegisterLinkedBinary\w+|__fatbinwrap\w+)$`)
	runtimeLibrary = regexp.MustCompile(`^(?:ld-linux|lib(?:c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so)`)
)

func (f *Facts) readDynamic(file *elf.File) {
	symbols, _ := file.DynamicSymbols() // a static program has none
	for _, s := range symbols {
		// One with a library is that library's variable, copied into a program.
		isDefined := s.Section != elf.SHN_UNDEF && s.Section != elf.SHN_ABS && s.Library == ""
		if isDefined && elf.ST_BIND(s.Info) != elf.STB_LOCAL && !linkersOwn.MatchString(s.Name) {
			f.exports[strings.TrimSuffix(s.Name+"@"+s.Version, "@")] = elf.ST_BIND(s.Info) != elf.STB_GLOBAL
		}
	}
	needed, _ := file.ImportedLibraries()
	f.needed = append(f.needed, slices.DeleteFunc(needed, runtimeLibrary.MatchString)...)
}

func (f *Facts) readSizes(symbols []elf.Symbol) {
	for _, s := range symbols {
		switch {
		case s.Section == elf.SHN_UNDEF || s.Size == 0 || linkersOwn.MatchString(s.Name):
		case elf.ST_BIND(s.Info) == elf.STB_LOCAL:
			f.localSizes[s.Name] = append(f.localSizes[s.Name], s.Size)
		default:
			f.sizes[s.Name] = s.Size
		}
	}
}

// Strip forgets what only a symbol table tells.
func (f *Facts) Strip() {
	clear(f.sizes)
	clear(f.localSizes)
	clear(f.constructors)
}

func (f *Facts) hasSymbols() bool { return len(f.sizes)+len(f.localSizes) > 0 }

// sizesOf lists those of the symbols that a name may stand for.
func (f *Facts) sizesOf(symbol string) []uint64 {
	if size, isGlobal := f.sizes[symbol]; isGlobal {
		return []uint64{size}
	}
	return f.localSizes[symbol]
}

func (f *Facts) readRegistries(file *elf.File) {
	for _, s := range file.Sections {
		isData := s.Flags&(elf.SHF_ALLOC|elf.SHF_EXECINSTR) == elf.SHF_ALLOC
		if isData && registryName.MatchString(s.Name) && !toolchainsOwn.MatchString(s.Name) {
			f.registries[s.Name] += s.Size
		}
	}
}

var (
	// A program finds the bounds of a section only if its name is one of C's.
	registryName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	toolchainsOwn = regexp.MustCompile(`^(?:__nv|__libc|__llvm|__patchable|__sancov|asan_|hip_|omp_|cuda_|llvm_)`)
)

const pointerBytes = 8

// ofOneCompile matches what differs in a local name from one compile to the next: nvcc's process id, and LTO's
// suffixes.
var ofOneCompile = regexp.MustCompile(`tmpxft_[0-9a-f]+_[0-9a-f]+_\d+_|\.(?:lto_priv|llvm)\.\d+$`)

func (f *Facts) readConstructors(file *elf.File, symbols []elf.Symbol) {
	table := file.SectionByType(elf.SHT_INIT_ARRAY)
	if table == nil || file.Type == elf.ET_REL {
		return
	}
	names := map[uint64]string{}
	for _, s := range symbols {
		// Linkers order the names of one function differently.
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF && s.Name > names[s.Value] {
			names[s.Value] = s.Name
		}
	}
	data, _ := table.Data() // what cannot be read has no constructors, and so differs from what can
	relocated := addendsIn(file, table)
	for at := 0; at+pointerBytes <= len(data); at += pointerBytes {
		address, isRelocated := relocated[table.Addr+uint64(at)]
		if !isRelocated {
			address = binary.LittleEndian.Uint64(data[at:])
		}
		f.constructors = append(f.constructors, stableName(ofOneCompile.ReplaceAllString(names[address], "")))
	}
}

// addendsIn maps the addresses in a section to what the loader puts there, for an output that it leaves at address 0.
func addendsIn(file *elf.File, target *elf.Section) map[uint64]uint64 {
	const entryBytes = 3 * pointerBytes
	addends := map[uint64]uint64{}
	symbols, _ := file.DynamicSymbols() // a static program has none
	for _, s := range file.Sections {
		if s.Type != elf.SHT_RELA || s.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		data, _ := s.Data()
		for ; len(data) >= entryBytes; data = data[entryBytes:] {
			at, addend := binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[2*pointerBytes:])
			if at < target.Addr || at >= target.Addr+target.Size {
				continue
			}
			if n := int(elf.R_SYM64(binary.LittleEndian.Uint64(data[pointerBytes:]))); n > 0 && n <= len(symbols) {
				addend += symbols[n-1].Value
			}
			addends[at] = addend
		}
	}
	return addends
}

func (f *Facts) readDeviceBytes(file *elf.File) {
	for _, s := range file.Sections {
		if object.HoldsDeviceCode(s.Name) && s.Name != object.RelocatableFatbin {
			f.deviceBytes += s.Size
		}
	}
}

func (f *Facts) readKernels(file *elf.File) error {
	section := file.Section(object.LinkedFatbin)
	if section == nil {
		return nil
	}
	data, err := section.Data()
	if err != nil {
		return err
	}
	entries, err := fatbin.Read(data)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.Kind == fatbin.IR {
			continue
		}
		usages, err := e.Usages()
		if err != nil {
			return err
		}
		for name, usage := range usages {
			name, f.hasUsage = stableName(name), true
			if f.kernels[name] == nil {
				f.kernels[name] = &kernel{byArch: map[string]fatbin.Usage{}}
			}
			if k := f.kernels[name]; e.Kind == fatbin.PTX {
				k.hasPTX = true
			} else {
				k.byArch[e.Target()] = usage.Max(k.byArch[e.Target()])
			}
		}
	}
	return nil
}

// readOffloadKernels names those of HIP and OpenMP. It does not read what they need of the GPU.
func (f *Facts) readOffloadKernels(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	images, err := gpuimage.Linked(file)
	for _, image := range images {
		module, unreadable := image.Module()
		// nvcc's images are read with their usage.
		if unreadable != nil || module.IsIR || image.Language == gpuimage.CUDA {
			continue
		}
		for _, function := range module.Functions {
			name := ofOneUnit.ReplaceAllString(function.Name, "")
			if function.Kernel && f.kernels[name] == nil {
				f.kernels[name] = &kernel{byArch: map[string]fatbin.Usage{}}
			}
			if function.Kernel {
				f.kernels[name].byArch[image.Arch] = fatbin.Usage{}
			}
		}
	}
	return err
}

var (
	// Under -fgpu-rdc, clang puts a hash of the command after the name of a static kernel.
	ofOneUnit = regexp.MustCompile(`(?:\.|__)(?:intern|static|anon)(?:\.|__)\w+$`)
	// Under -rdc, nvcc puts its module's name before that of a static kernel. The number is that name's length.
	staticPrefix = regexp.MustCompile(`^__nv_static_(\d+)_`)
	// An anonymous namespace holds the module's name too, as does the one that nvcc makes for static functions.
	moduleScope = regexp.MustCompile(`(\d{2,3})(_GLOBAL__N_|_INTERNAL_)`)
	// A module's name ends in a hash, and perhaps a process id.
	moduleEnd = regexp.MustCompile(`_[0-9a-f]{8}(?:_\d+)?$`)
)

// stableName is the same with and without -rdc, and in any folder.
func stableName(symbol string) (name string) {
	if m := staticPrefix.FindStringSubmatch(symbol); m != nil {
		length, _ := strconv.Atoi(m[1]) // it is all digits
		symbol = symbol[min(len(m[0])+length+1, len(symbol)):]
	}
	for {
		at := moduleScope.FindStringSubmatchIndex(symbol)
		if at == nil {
			return name + symbol
		}
		digits, scope := at[2], at[4]
		end := func() int {
			length, _ := strconv.Atoi(symbol[digits:scope])
			return min(scope+length, len(symbol))
		}
		// The first of three digits may end the name before.
		if scope-digits == 3 && !moduleEnd.MatchString(symbol[scope:end()]) {
			digits++
		}
		name, symbol = name+symbol[:digits]+"12_GLOBAL__N_1", symbol[max(end(), at[1]):]
	}
}
