package nvlink

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// readingArchive is the part of a library's bytes that nvlink reads and takes nothing from.
const readingArchive = "reading the archive"

// Testables lists the sources of cost that a device link can do without.
func (Backend) Testables() []cause.Testable {
	return []cause.Testable{
		{Ablated: survey.AblateCloning, Source: survey.ClonedCalls},
		{Ablated: survey.AblateUnloaded, Source: readingArchive},
		{Ablated: survey.AblateLTO, Source: survey.IR},
	}
}

// ofCubin lists the features that rise with any cubin's size.
var ofCubin = []string{
	survey.Members, survey.Functions, survey.Symbols, survey.Relocations, survey.DeviceCode, survey.Bytes,
}

// Related gives the source under which another counts.
func (Backend) Related(d *survey.Description, lib survey.Library, source string) string {
	compiled := source == survey.IR || source == survey.LTOStart || source == survey.TracedSeconds
	switch {
	case source == survey.TracedSeconds && d.Total(lib, survey.AssembledPTX) > d.Total(lib, survey.IR):
		return survey.AssembledPTX
	case source == survey.Bytes && mostlyUnloaded(lib):
		return readingArchive
	case compiled && lib.Cloning != nil && lib.Cloning.Kernels > 0:
		// Its own functions are cloned into its own kernels too.
		return survey.ClonedCalls
	case compiled:
		return survey.IR
	case !slices.Contains(ofCubin, source):
		return source
	}
	// The bytes that a cubin mostly consists of name the cause.
	for _, other := range []string{survey.DeviceLines, survey.DeviceDebug, survey.DeviceData} {
		if d.Total(lib, other) > 2*d.Total(lib, survey.DeviceCode) {
			return other
		}
	}
	return survey.Kernels
}

func mostlyUnloaded(lib survey.Library) bool { return 2*lib.UnloadedBytes > lib.Bytes }

// Cause says why a library costs what it does.
func (Backend) Cause(d *survey.Description, lib survey.Library, f cause.Finding) cause.Cause {
	kind, text := describe(explain.Library{Library: lib, Description: d}, f)
	return cause.Cause{Kind: kind, Text: text, Tested: f.Tested}
}

func describe(l explain.Library, f cause.Finding) (kind, text string) {
	if (f.Source == survey.Kernels || f.Source == survey.SharedCopies) && l.IsMostlyCopies() {
		return l.CopiesCause("kernel and function templates")
	}
	switch f.Source {
	case survey.AssembledPTX:
		return cause.PTX, "no machine code for a target: " + l.Size(f.Source) + " of PTX is assembled in every link"
	case survey.InlinedCalls:
		const inlines = "LTO compiles device functions into their callers in another library"
		return cause.IR, inlines + explain.With(f.Partners)
	case survey.ClonedCalls:
		return cause.Clones, describeCloning(l.Cloning, f.Partners)
	case readingArchive:
		return cause.Size, fmt.Sprintf("reading the archive: %s, with device code in %d of its %s",
			show.Bytes(l.Bytes), len(l.Members), show.Count(l.Held, "member"))
	case survey.Kernels:
		return describeKernels(l)
	case survey.DeviceLines:
		return cause.Debug, l.Size(f.Source) + " of device line information and PTX text, from " + lineFlag(l)
	case survey.DeviceDebug:
		return cause.Debug, l.Size(f.Source) + " of device debug information, from -G"
	case survey.DeviceData:
		return cause.Size, l.Size(f.Source) + " of device variables' values"
	}
	return l.CommonCause(f)
}

func describeKernels(l explain.Library) (kind, text string) {
	if archs := len(l.Description.Archs); archs > 1 {
		return cause.Architectures, fmt.Sprintf("%s, linked for %d architectures", l.CodeCount(true), archs)
	}
	return cause.Kernels, l.CodeCount(true)
}

func describeCloning(c *survey.Cloning, partners []string) string {
	switch {
	case c == nil:
		const text = "LTO clones all virtual and address-taken functions into each kernel that uses any"
		return text + explain.With(partners)
	case c.Kernels > 0:
		const format = "LTO clones %s, virtual or address-taken, into each of its %s any"
		kernels := show.Count(c.Kernels, "kernel that uses|kernels that use")
		return fmt.Sprintf(format, show.Count(c.Functions, "function"), kernels)
	}
	return fmt.Sprintf("LTO clones %d of its functions into the kernels of %s", c.Lent, show.List(c.Into))
}

// lineFlag names the flag that gave a library's device code its line information.
func lineFlag(l explain.Library) string {
	if l.Total(survey.DeviceDebug) > 0 {
		return "-G"
	}
	return "-lineinfo"
}

// Unused says why the link takes nothing from a library.
func (Backend) Unused(lib survey.Library) string {
	if lib.LinkedDeviceBytes > 0 {
		return explain.NotRelocatable(lib)
	}
	return "no device code is taken from it"
}

// Phrases are what the reports say of a device link.
func (Backend) Phrases() cause.Phrases {
	return cause.Phrases{
		Search:        "reading inputs that are repeated, or that it takes no device code from.",
		LargestUnused: "The largest is %s (%s), which only the host link needs.",
		Symbols:       "kernels and device symbols",
		Leaving:       "being compiled without -rdc or device-linked alone",
		Loading:       "nvlink loads every member with relocatable device code, whether or not anything refers to it.",
	}
}
