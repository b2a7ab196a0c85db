package offload

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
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
	// content hashes its images, without paths.
	content uint64
}

// A codeMap has the members with device code.
type codeMap map[*inventory.Member]*code

// readCode gives an error only if the member cannot be opened. names is the inventory's.
func readCode(m *inventory.Member, names []string) (*code, error) {
	images, err := m.Images()
	if err != nil {
		return nil, err
	}
	c := &code{bytes: map[string]int64{}}
	for _, image := range images {
		c.bytes[image.Arch] += int64(len(image.Code))
		c.language = image.Language
		c.content += object.ContentOf(image.Code)
		if c.readable {
			continue
		}
		if module, err := image.Module(); err == nil {
			c.Module, c.readable = *module, true
		}
	}
	if len(images) == 0 {
		c.bytes[""], c.content = m.Offload, m.Content()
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
func (c *code) fingerprint() string {
	var sum uint64
	for _, f := range c.Functions {
		sum += stage.Mix(stage.NameHash(f.Name), uint64(f.Bytes))
	}
	for _, s := range c.Globals {
		sum += stage.NameHash(s.Name)
	}
	return stage.Fingerprint(sum)
}

// quantities is what is known of a member in one link. Counts are for one architecture, and bytes for all.
type quantities struct {
	archs, kernels, functions int64
	ir, dropped, machine      int64
	// read is its own size. unbundled is 1 for the first member of a file that the old driver unpacks.
	read, unbundled int64
}

// readRate is for each byte of a member, and unbundleRate for each file and architecture.
const readRate, unbundleRate = 5e-9, 0.02

// features holds rough costs, in seconds. They only centre the fit's priors.
var features = stage.Features[quantities]{
	{Name: survey.Members, Rate: 500e-6, Drives: true, Of: func(q quantities) int64 { return q.archs }},
	{Name: survey.Kernels, Rate: 2e-3, Drives: true, Of: func(q quantities) int64 { return q.archs * q.kernels }},
	{Name: survey.Functions, Rate: 100e-6, Of: func(q quantities) int64 { return q.archs * q.functions }},
	{Name: survey.IR, Rate: 4e-6, Drives: true, Of: func(q quantities) int64 { return q.ir }},
	{Name: survey.DroppedIR, Rate: 0.1e-6, Of: func(q quantities) int64 { return q.dropped }},
	{Name: survey.DeviceCode, Rate: 4e-9, Of: func(q quantities) int64 { return q.machine }},
	{Name: survey.Bytes, Rate: readRate, Of: func(q quantities) int64 { return q.read }},
	{Name: survey.Unbundled, Rate: unbundleRate, Of: func(q quantities) int64 { return q.archs * q.unbundled }},
}

// untracedPart of the time for compiling IR is in no function's span.
const untracedPart = 0.1

// besideTrace lists the features of a link whose trace has the functions' times. They explain only the rest.
func besideTrace() []survey.Feature {
	saved := features.Saved()
	for k, f := range saved {
		if f.Name == survey.IR || f.Name == survey.Kernels {
			saved[k].Rate *= untracedPart
		}
	}
	return saved
}

// facts describes a member. first says that it is the first of its file, and dropped is the bytes of its functions
// that nothing reaches, for one architecture.
func (c command) facts(m *inventory.Member, own *code, archs []string, first bool, dropped int64) survey.Member {
	q := quantities{archs: int64(max(len(archs), 1)), read: m.Size}
	q.kernels, q.functions = int64(len(own.kernels())), int64(len(own.Functions))
	if own.IsIR {
		q.dropped = q.archs * dropped
		q.ir = max(own.linked(archs)-q.dropped, 1)
	} else {
		q.machine = own.linked(archs)
	}
	if first && c.driver.Kind == bundler {
		q.unbundled = 1
	}
	return survey.Member{
		Values:      features.Values(q),
		Fingerprint: own.fingerprint(),
		Content:     stage.Fingerprint(own.content),
	}
}
