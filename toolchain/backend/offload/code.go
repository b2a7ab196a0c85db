package offload

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// code is a member's device code.
type code struct {
	// Module is that of its first image. Where none can be read, it has the host's symbols: a function that
	// runs on the device is mostly compiled for the host too.
	gpuimage.Module
	readable bool
	language string
	// bytes holds the size of its code for each architecture. That is empty for code which suits any.
	bytes map[string]int64
}

// readImages gives none for a member whose images cannot be read.
func readImages(m *inventory.Member) ([]gpuimage.Image, error) {
	r, err := m.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	images, _ := gpuimage.Inputs(r.SectionReader)
	return images, nil
}

// readCode gives an error only if the member cannot be opened. names is the inventory's.
func readCode(m *inventory.Member, names []string) (*code, error) {
	images, err := readImages(m)
	if err != nil {
		return nil, err
	}
	c := &code{bytes: map[string]int64{}}
	for _, image := range images {
		c.bytes[image.Arch] += int64(len(image.Code))
		if c.language = image.Language; c.readable {
			continue
		}
		if module, err := image.Module(); err == nil {
			c.Module, c.readable = *module, true
		}
	}
	if len(images) == 0 {
		c.bytes[""] = m.Offload
	}
	if !c.readable {
		c.Module = hostModule(m, names)
	}
	return c, nil
}

func hostModule(m *inventory.Member, names []string) gpuimage.Module {
	module := gpuimage.Module{IsIR: true}
	for _, s := range m.Defines {
		module.Globals = append(module.Globals, object.Symbol{Name: names[s.Number], Defined: true, Weak: s.Weak})
	}
	for _, s := range m.Needs {
		module.Globals = append(module.Globals, object.Symbol{Name: names[s.Number], Weak: s.Weak})
	}
	return module
}

// bytesFor is the size of the code that a link takes for one architecture.
func (c *code) bytesFor(target string) (bytes int64) {
	for arch, size := range c.bytes {
		if gpuimage.Suits(arch, target) {
			bytes += size
		}
	}
	return bytes
}

// linked is the size of the code that a link takes. With no architecture named, it takes all.
func (c *code) linked(archs []string) (bytes int64) {
	for _, arch := range archs {
		bytes += c.bytesFor(arch)
	}
	for _, size := range c.bytes {
		if len(archs) == 0 {
			bytes += size
		}
	}
	return bytes
}

// kernels lists those that other code can launch.
func (c *code) kernels() (names []string) {
	for _, f := range c.Functions {
		if f.Kernel && !f.Local {
			names = append(names, f.Name)
		}
	}
	return names
}

// mayHaveKernels is false for most sources that hold only host code: they get an image all the same.
func (c *code) mayHaveKernels() bool {
	return !c.readable || slices.ContainsFunc(c.Functions, func(f object.IRFunction) bool { return f.Kernel })
}

// fingerprint covers what a rebuild leaves as it was.
func (c *code) fingerprint() (sum uint64) {
	for _, f := range c.Functions {
		sum += stage.Mix(stage.NameHash(f.Name), uint64(f.Bytes))
	}
	for _, s := range c.Globals {
		sum += stage.NameHash(s.Name)
	}
	return sum
}
