package footprint

import (
	"cmp"
	"context"
	"debug/elf"
	"runtime"
	"slices"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
)

// Unreadable stands for the architecture of device code that cannot be read.
const Unreadable = "unreadable"

// A module is one entry of a member's device code.
type module struct {
	Architecture
	kernels []fatbin.KernelPart
	// functions holds the parts of the code that is no kernel. They are known only of AMD's.
	functions []fatbin.KernelPart
	embedded  bool
}

// A deviceReader reads one member after another, into the same memory.
type deviceReader struct {
	section    []byte
	inflater   fatbin.Inflater
	compressor *zstd.Encoder
	// names keeps one copy of a kernel's name for all its architectures.
	names map[string]string
}

// divideDeviceCode reads the members side by side, and adds them up in the link's order.
func (t *Tally) divideDeviceCode(ctx context.Context) error {
	// Each reader holds a whole section, which may have hundreds of megabytes.
	const maxReaders = 4
	compressor, err := zstd.NewWriter(nil)
	if err != nil {
		return err
	}
	readers := make(chan *deviceReader, min(runtime.GOMAXPROCS(0), maxReaders))
	for range cap(readers) {
		readers <- &deviceReader{compressor: compressor, names: map[string]string{}}
	}
	modules := make([][]module, len(t.holders))
	var group errgroup.Group
	for i, h := range t.holders {
		if len(h.fatbins) == 0 || ctx.Err() != nil {
			continue
		}
		reader := <-readers
		group.Go(func() (err error) {
			modules[i], err = reader.read(h)
			readers <- reader
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	kernels := kernelCount{&t.Account, map[string]int{}, map[kernelCopy]holding{}}
	owners, err := t.findOwners(ctx)
	if err != nil {
		return err
	}
	var unreadable []string
	for i, h := range t.holders {
		for _, m := range modules[i] {
			if m.embedded {
				addTo(&t.Embedded, m.Architecture)
				continue
			}
			addTo(&t.Architectures, m.Architecture)
			h.library.DeviceBytes[m.Name] += m.Bytes
			h.library.CompressibleBytes += m.CompressibleBytes
			h.library.Relocatable = h.library.Relocatable || m.RelocatableBytes > 0
			kernels.add(h, m, owners.giveBack(h, m))
			if m.Name == Unreadable {
				unreadable = append(unreadable, h.library.Name)
			}
		}
	}
	if len(unreadable) > 0 {
		t.warn("Some device code of %s cannot be read, so its architecture is not known. It counts in the image.",
			show.List(slices.Compact(unreadable)))
	}
	return ctx.Err()
}

func addTo(list *[]Architecture, m Architecture) {
	i := slices.IndexFunc(*list, func(a Architecture) bool { return a.Name == m.Name })
	if i < 0 {
		i = len(*list)
		*list = append(*list, Architecture{Name: m.Name})
	}
	a := &(*list)[i]
	a.Bytes += m.Bytes
	a.UnpackedBytes += m.UnpackedBytes
	a.PackedBytes += m.PackedBytes
	a.RelocatableBytes += m.RelocatableBytes
	a.CompressibleBytes += m.CompressibleBytes
}

func (r *deviceReader) read(h *holder) (modules []module, err error) {
	bytes, err := h.Open()
	if err != nil {
		return nil, err
	}
	defer bytes.Close()
	file, err := elf.NewFile(bytes)
	if err != nil {
		return nil, err
	}
	packing := packing{compressor: r.compressor, ratios: map[fatbin.Kind]float64{}, due: map[fatbin.Kind]int{}}
	for _, index := range h.fatbins {
		s := file.Sections[index]
		size := int(min(s.FileSize, uint64(h.Size)))
		r.section = slices.Grow(r.section[:0], size)[:size]
		if _, err := bytes.ReadAt(r.section, int64(s.Offset)); err != nil {
			return nil, err
		}
		if gpuimage.InSection(s.Name) {
			modules = append(modules, r.readImages(s.Name, packing)...)
			continue
		}
		entries, err := fatbin.Read(r.section)
		if !object.HoldsDeviceCode(s.Name) {
			for _, e := range entries {
				modules = append(modules, module{Architecture: amountOf(e), embedded: true})
			}
			continue
		}
		if err != nil {
			modules = append(modules, module{Architecture: Architecture{Name: Unreadable, Bytes: int64(size)}})
			continue
		}
		for _, e := range entries {
			m := r.readEntry(e, packing)
			if s.Name == object.RelocatableFatbin {
				m.RelocatableBytes = m.Bytes
			}
			modules = append(modules, m)
		}
	}
	return modules, nil
}

func amountOf(e fatbin.Entry) Architecture {
	a := Architecture{Name: e.Target(), Bytes: e.Stored, UnpackedBytes: e.Size}
	if e.Packed() {
		a.PackedBytes = e.Stored
	}
	return a
}

// readEntry gives no kernels for code that cannot be parsed: its bytes still count for its architecture.
func (r *deviceReader) readEntry(e fatbin.Entry, p packing) module {
	m := module{Architecture: amountOf(e)}
	if e.Kind != fatbin.Cubin && e.Kind != fatbin.PTX {
		return m
	}
	code, err := r.inflater.Code(e)
	if err != nil {
		return m
	}
	m.kernels, _ = fatbin.Kernels(e.Kind, code)
	for i, k := range m.kernels {
		r.names[k.Name] = cmp.Or(r.names[k.Name], k.Name)
		m.kernels[i].Name = r.names[k.Name]
	}
	if !e.ByZstd() && len(code) > 0 {
		m.CompressibleBytes = max(e.Stored-int64(p.ratio(e.Kind, code)*float64(len(code))), 0)
	}
	return m
}

// A packing estimates how one member's code would compress, from samples.
type packing struct {
	compressor *zstd.Encoder
	// ratios is from the last sample of each kind of code, and due the bytes that may pass before the next.
	ratios map[fatbin.Kind]float64
	due    map[fatbin.Kind]int
}

func (p packing) ratio(kind fatbin.Kind, code []byte) float64 {
	// A large entry is sampled in slices from all over it.
	const slice, maxSlices, thinning = 256 << 10, 8, 8
	p.due[kind] -= len(code)
	if p.due[kind] < 0 {
		var sampled, packed int
		for at := 0; at < len(code); at += max(slice, len(code)/maxSlices+1) {
			sample := code[at:min(at+slice, len(code))]
			sampled += len(sample)
			packed += len(p.compressor.EncodeAll(sample, nil))
		}
		p.ratios[kind], p.due[kind] = float64(packed)/float64(sampled), thinning*sampled
	}
	return p.ratios[kind]
}

// A kernelCount adds up the kernels of an account, and finds those that several members hold.
type kernelCount struct {
	*Account
	places map[string]int
	copies map[kernelCopy]holding
}

// A kernelCopy is equal for the same code. What a device link made of a member's kernel is no copy of that.
type kernelCopy struct {
	place        int
	architecture string
	length       int64
	relocatable  bool
}

type holding struct {
	last    *holder
	members int
}

// add counts a module's kernels. owned names the libraries of those that are not the holder's own.
func (c kernelCount) add(h *holder, m module, owned map[string]string) {
	for _, part := range m.kernels {
		place, known := c.places[part.Name]
		if !known {
			place = len(c.Kernels)
			c.places[part.Name] = place
			c.Kernels = append(c.Kernels, Kernel{Symbol: part.Name})
		}
		k, bytes := &c.Kernels[place], int64(part.Fraction*float64(m.Bytes))
		k.Bytes += bytes
		if library := cmp.Or(owned[part.Name], h.library.Name); !slices.Contains(k.Libraries, library) {
			k.Libraries = append(k.Libraries, library)
		}
		key := kernelCopy{place, m.Name, part.Length, m.RelocatableBytes > 0}
		held := c.copies[key]
		if held.last != h {
			held = holding{h, held.members + 1}
			c.copies[key] = held
		}
		if held.members > 1 {
			k.DuplicateBytes += bytes
			h.library.DuplicateBytes += bytes
		}
		k.Holders = max(k.Holders, held.members)
	}
}
