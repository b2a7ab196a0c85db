// Package explain is what the back ends share in putting causes and advice into words.
package explain

import (
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Library is one library of a surveyed phase.
type Library struct {
	survey.Library
	Description *survey.Description
}

// Total sums one feature over its loaded members.
func (l Library) Total(feature string) float64 { return l.Description.Total(l.Library, feature) }

// Size writes the sum of some features that count bytes.
func (l Library) Size(features ...string) string {
	var bytes float64
	for _, feature := range features {
		bytes += l.Total(feature)
	}
	return show.Bytes(int64(bytes))
}

// Count writes a feature's sum with a noun.
func (l Library) Count(feature, noun string) string { return show.Count(int(l.Total(feature)), noun) }

// CodeCount writes its kernels for one architecture, or its device functions if it has far more of those. If it has
// neither, it counts the device symbols, provided that orSymbols is set.
func (l Library) CodeCount(orSymbols bool) string {
	// A library of functions may have a kernel or two, which are not what it costs.
	const functionsPerKernel = 10
	count, noun := l.Total(survey.Kernels), "kernel"
	if l.Total(survey.Functions) > functionsPerKernel*count {
		count, noun = l.Total(survey.Functions), "device function"
	}
	if count == 0 && orSymbols {
		count, noun = l.Total(survey.Symbols), "device symbol"
	}
	return show.Count(int(count)/max(len(l.Description.Archs), 1), noun) + " in " + show.Count(len(l.Members), "module")
}

// IsMostlyCopies reports whether its cost follows the definitions that the linker discards.
func (l Library) IsMostlyCopies() bool {
	const minPart = 0.4
	return l.CopiedPart > minPart
}

// CopiesCause counts those. noun says what they are.
func (l Library) CopiesCause(noun string) (kind, text string) {
	return cause.Templates, show.Count(l.Copies, "copy|copies") + " of " + noun + ", which the linker discards"
}

// NotRelocatable says why a device link takes nothing from a library whose device code is linked already.
func NotRelocatable(lib survey.Library) string {
	size := show.Bytes(lib.LinkedDeviceBytes)
	return "its " + size + " of device code is not relocatable, so it is in no device link"
}

// With ends a cause with the libraries that have a part in it.
func With(partners []string) string {
	if len(partners) == 0 {
		return ""
	}
	return ", with " + show.List(partners)
}

// CommonCause puts into words a source for which a back end has no wording of its own.
func (l Library) CommonCause(f cause.Finding) (kind, text string) {
	switch {
	case f.Source == survey.IR:
		return cause.IR, l.Size(survey.IR) + " of LTO IR is compiled in every link"
	case f.Source == survey.SharedCopies:
		return cause.Templates, "templates that other libraries hold too"
	case f.Source == bisect.FoundInteraction:
		return cause.Interaction, "cheap alone, slow together" + With(f.Partners)
	case slices.Contains(l.Description.Features, f.Source):
		return cause.Size, humanize.Comma(int64(l.Total(f.Source))) + " " + f.Source
	}
	text = "far slower than its sizes and counts predict"
	if f.CostlyMember != "" {
		text += "; the cost is in " + f.CostlyMember
	}
	return cause.Unexplained, text
}
