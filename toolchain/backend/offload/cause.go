package offload

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// unpacking is the part of a library's cost that does not follow its code.
const unpacking = "unpacking its files"

// Testables is empty: the trace shows the causes here.
func (Backend) Testables() []cause.Testable { return nil }

// Related gives the source under which another counts.
func (Backend) Related(d *survey.Description, lib survey.Library, source string) string {
	if mostlyDropped(d, lib) && slices.Contains([]string{survey.IR, survey.Functions, survey.Bytes}, source) {
		return survey.DroppedIR
	}
	switch source {
	case survey.Members, survey.Bytes, survey.Unbundled:
		return unpacking
	case survey.TracedSeconds, survey.LTOStart, survey.Kernels, survey.Functions, survey.IR, survey.DeviceCode:
		if d.Total(lib, survey.IR) > 0 {
			return survey.IR
		}
		return survey.Kernels
	}
	return source
}

// mostlyDropped reports whether so little of a library is compiled that its cost must be that of loading the rest.
func mostlyDropped(d *survey.Description, lib survey.Library) bool {
	const droppedPerCompiled = 10
	return d.Total(lib, survey.DroppedIR) > droppedPerCompiled*d.Total(lib, survey.IR)
}

// Cause says why a library costs what it does.
func (Backend) Cause(d *survey.Description, lib survey.Library, f cause.Finding) cause.Cause {
	l := explain.Library{Library: lib, Description: d}
	var c cause.Cause
	switch {
	case f.Source == survey.InlinedCalls && lib.Inlining != nil:
		return cause.Cause{Kind: cause.IR, Text: describeInlining(lib.Inlining), Traced: true}
	case f.Source == survey.IR:
		c.Kind, c.Text = cause.IR, describeCompiling(l)
	case f.Source == survey.Kernels:
		c.Kind, c.Text = cause.Kernels, l.CodeCount(false)
	case f.Source == survey.DroppedIR:
		size := l.Size(survey.DroppedIR)
		c.Kind, c.Text = cause.Size, "every link loads "+size+" of its device IR that no kernel reaches"
	case f.Source == unpacking:
		c.Kind, c.Text = cause.Size, "unpacking "+show.Count(len(l.Members), "module")+" of "+show.Bytes(l.Bytes)
	default:
		c.Kind, c.Text = l.CommonCause(f)
	}
	return c
}

func describeCompiling(l explain.Library) string {
	text := "every link compiles " + l.Size(survey.IR) + " of its device IR"
	if kernels := int(l.Total(survey.Kernels)) / max(len(l.Description.Archs), 1); kernels > 1 {
		text += ", with " + show.Count(kernels, "kernel")
	}
	if archs := len(l.Description.Archs); archs > 1 {
		text += ", for " + show.Count(archs, "architecture")
	}
	return text
}

// isOfRegions reports whether most of what crosses a library's border is parallel regions. OpenMP's runtime calls
// those through a pointer, and LTO turns that into a choice among all regions of the link.
func isOfRegions(in *survey.Inlining) bool { return 2*in.Regions > in.Lent+in.Taken }

func describeInlining(in *survey.Inlining) string {
	switch lends := in.Lent >= in.Taken; {
	case lends && isOfRegions(in):
		return "LTO copies its parallel regions into the kernels of " + show.List(in.Into)
	case isOfRegions(in):
		return "LTO copies the parallel regions of " + show.List(in.From) + " into its kernels"
	case lends:
		return "LTO inlines its functions into those of " + show.List(in.Into) + ", and compiles each copy"
	}
	return "LTO inlines functions of " + show.List(in.From) + " into its own, and compiles each copy"
}

// Unused says why the link takes nothing from a library.
func (Backend) Unused(lib survey.Library) string {
	switch {
	case lib.OffloadBytes > 0:
		return "the driver takes none of its device code"
	case lib.LinkedDeviceBytes > 0:
		return explain.NotRelocatable(lib)
	}
	return "it has no device code"
}

// Phrases are what the reports say of this device link.
func (b Backend) Phrases() cause.Phrases {
	phrases := cause.Phrases{
		Search:        "unpacking inputs that it takes no device code from.",
		LargestUnused: "The largest is %s (%s), which only the host link needs.",
		Symbols:       "kernels and device functions",
		Leaving:       "being compiled without -fgpu-rdc or device-linked alone",
	}
	if b == Clang {
		phrases.Loading = "The driver takes the device code of every member, whether or not anything refers to it."
	}
	return phrases
}
