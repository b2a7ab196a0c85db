package ld

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// compressingDebug is the part of the debug information's cost that goes on compressing the output's.
const compressingDebug = "compressing debug information"

// Every member has up to commentBytes of strings: the compiler's name, in .comment.
const commentBytes = 200

// Testables lists the sources of cost that a host link can do without.
func (Backend) Testables() []cause.Testable {
	return []cause.Testable{
		{Ablated: survey.AblateCompression, Source: compressingDebug},
		{Ablated: survey.AblateDebug, Source: survey.Debug},
		{Ablated: survey.AblateLTO, Source: survey.IR},
	}
}

// Related gives the source under which another counts.
func (Backend) Related(d *survey.Description, lib survey.Library, source string) string {
	total := func(feature string) float64 { return d.Total(lib, feature) }
	switch {
	case source == survey.Strings && total(survey.Inflated)+total(survey.Debug) > total(survey.Strings)/2:
		return survey.Debug // these strings are .debug_str
	case source == survey.Strings && total(source) < commentBytes*float64(len(lib.Members)):
		return survey.Bytes
	case (source == survey.Bytes || source == survey.Members) && total(survey.EmbeddedCode) > total(survey.Bytes):
		return survey.EmbeddedCode
	case source == survey.Relocations && total(survey.Debug) > 2*total(survey.Bytes) &&
		total(source) < total(survey.Debug):
		return survey.Debug // most relocations are then in the debug sections
	case source == survey.Inflated:
		return survey.Debug
	case source == survey.LTOStart || source == survey.TracedSeconds:
		return survey.IR
	}
	return source
}

// Cause says why a library costs what it does. If it is mostly forced in, that is the cause.
func (Backend) Cause(d *survey.Description, lib survey.Library, f cause.Finding) cause.Cause {
	if lib.Kind == inventory.KindShared {
		return cause.Cause{Kind: cause.Symbols, Text: describeShared(lib)}
	}
	c := cause.Cause{Tested: f.Tested}
	c.Kind, c.Text = describe(explain.Library{Library: lib, Description: d}, f)
	switch {
	case c.Kind == cause.IR || c.Kind == cause.Unexplained:
		return c
	case lib.DeviceLink:
		text := show.Bytes(lib.Bytes) + " of linked device code and its registration"
		return cause.Cause{Kind: cause.DeviceLink, Text: text}
	// A partial link's output is its members, so none of them is needless.
	case !f.MostlyForced || slices.Contains(d.Flags, "-r") || slices.Contains(d.Flags, "-relocatable"):
		return c
	}
	kind, by := cause.DeviceLink, "the device link"
	if lib.WholeArchive {
		kind, by = cause.WholeArchive, "--whole-archive"
	}
	c.Text += "; " + show.Count(lib.Forced(), "member") + " forced in by " + by
	if !c.Tested {
		c.Kind = kind
	}
	return c
}

// ofSections lists the sources that rise with the number of a library's sections.
var ofSections = []string{
	survey.Sections, survey.Symbols, survey.Relocations, survey.Bytes, survey.Members, survey.SharedCopies,
}

func describe(l explain.Library, f cause.Finding) (kind, text string) {
	if slices.Contains(ofSections, f.Source) && l.IsMostlyCopies() {
		return l.CopiesCause("templates' functions")
	}
	switch f.Source {
	case compressingDebug:
		size := l.Size(survey.Debug, survey.Strings)
		return cause.Debug, "compressing its " + size + " of debug information for the output"
	case survey.Debug:
		if l.Total(survey.Inflated) > 0 {
			return cause.Debug, "compressed debug information that inflates to " + l.Size(survey.Inflated)
		}
		return cause.Debug, l.Size(survey.Debug, survey.Strings) + " of debug information"
	case survey.EmbeddedCode:
		return cause.Size, l.Size(f.Source) + " of device code, which the host link copies"
	case survey.Strings:
		return cause.Strings, l.Size(f.Source) + " of strings to merge"
	case survey.Sections:
		return cause.Sections, l.Count(f.Source, "section")
	case survey.Symbols:
		// With a section for each symbol, the fit cannot tell which of the two costs.
		if l.Total(survey.Sections) > l.Total(survey.Symbols)/3 {
			return cause.Sections, l.Count(survey.Sections, "section") + " and " + l.Count(f.Source, "symbol")
		}
		return cause.Symbols, l.Count(f.Source, "symbol")
	case survey.Relocations:
		return cause.Relocations, l.Count(f.Source, "relocation")
	case survey.Bytes, survey.Members:
		return cause.Size, l.Size(survey.Bytes) + " of code and data in " + show.Count(len(l.Members), "member")
	}
	return l.CommonCause(f)
}

func describeShared(lib survey.Library) string {
	text := "a shared library: " + show.Count(int(lib.SharedSymbols), "symbol") + " to read"
	switch others := lib.Needs(); {
	case lib.Unneeded:
		return text + ", and none is used"
	case len(others) > 0:
		return text + ", with those of " + show.List(others)
	}
	return text
}

// Unused says why the link takes nothing from a library.
func (Backend) Unused(survey.Library) string { return "nothing refers to it" }

// Phrases are what the reports say of a host link.
func (Backend) Phrases() cause.Phrases {
	return cause.Phrases{
		Search: "searching archives that are repeated, grouped or mostly unused. " +
			"'linkbisect whatif' times the link without repeats and unused archives.",
		Symbols: "host symbols",
	}
}
