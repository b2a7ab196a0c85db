package result

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
)

// The kinds of cause.
const (
	CausePTX           = "ptx"
	CauseIR            = "lto-ir"
	CauseClones        = "indirect-calls"
	CauseInteraction   = "interaction"
	CauseKernels       = "kernels"
	CauseArchitectures = "architectures"
	CauseDebug         = "debug"
	CauseStrings       = "strings"
	CauseSections      = "sections"
	CauseSymbols       = "symbols"
	CauseRelocations   = "relocations"
	CauseSize          = "size"
	CauseTemplates     = "templates"
	CauseWholeArchive  = "whole-archive"
	CauseDeviceLink    = "device-link"
	CauseUnexplained   = "unexplained"
)

// A feature is given as the cause only if it accounts for this much of the share.
const explains = 0.2

// Every member has up to commentBytes of strings: the compiler's name, in .comment.
const commentBytes = 200

// related puts features that rise together under the one that names the cause, so that their
// parts of a share count as one.
func (e Evidence) related(u int, source string) string {
	total := func(feature string) float64 { return e.Description.Total(e.Description.Libraries[u], feature) }
	switch {
	case source == toolchain.Strings && total(toolchain.Inflated)+total(toolchain.Debug) > total(toolchain.Strings)/2:
		return toolchain.Debug // these strings are .debug_str
	case source == toolchain.Strings && total(source) < commentBytes*float64(len(e.Description.Libraries[u].Members)):
		return toolchain.Bytes
	case e.Name == toolchain.Device && slices.Contains([]string{toolchain.Members, toolchain.Functions, toolchain.Symbols, toolchain.Relocations, toolchain.DeviceCode, toolchain.Bytes}, source):
		// A cubin's bytes rise together, so those that it mostly consists of name the cause.
		for _, other := range []string{toolchain.DeviceLines, toolchain.DeviceDebug, toolchain.DeviceData} {
			if total(other) > 2*total(toolchain.DeviceCode) {
				return other
			}
		}
		return toolchain.Kernels
	case (source == toolchain.Bytes || source == toolchain.Members) && total(toolchain.EmbeddedCode) > total(toolchain.Bytes):
		return toolchain.EmbeddedCode
	case source == toolchain.Inflated:
		return toolchain.Debug
	case source == toolchain.LTOStart:
		return toolchain.IR
	}
	return source
}

func (e Evidence) cause(u int, members []Member) (kind, text string) {
	lib, share := e.Description.Libraries[u], e.Answer.Shares[u]
	total := func(feature string) float64 { return e.Description.Total(lib, feature) }
	if lib.Kind == toolchain.KindShared {
		return CauseSymbols, sharedCause(lib)
	}
	sources := map[string]float64{}
	for name, seconds := range share.Sources {
		sources[e.related(u, name)] += seconds
	}
	delete(sources, bisect.Unexplained)
	var top string
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if top == "" || sources[name] > sources[top] {
			top = name
		}
	}
	if sources[top] < explains*share.Seconds.Value || (top != toolchain.IR && e.oneMemberSurprises(u, top)) {
		// A feature that few libraries have gets its rate from them alone, so the fit cannot
		// tell it from a surprise. Code that is compiled in the link is never cheap, though.
		top = bisect.Unexplained
		for _, compiled := range []string{toolchain.AssembledPTX, toolchain.IR} {
			if total(compiled) > float64(lib.Bytes)/4 {
				top = compiled
			}
		}
	}
	kind, text = e.describe(u, top, members)
	if kind == CauseIR || kind == CauseUnexplained || e.Name != toolchain.Host {
		return kind, text
	}
	forced := slices.DeleteFunc(slices.Clone(lib.Members), func(m toolchain.Member) bool {
		return m.From == nil || !e.Description.Libraries[m.From.Library].DeviceLink
	})
	switch {
	case lib.DeviceLink:
		return CauseDeviceLink, show.Bytes(lib.Bytes) + " of linked device code and its registration"
	case lib.WholeArchive:
		return CauseWholeArchive, text + "; " + show.Count(len(lib.Members), "member") + " forced in by --whole-archive"
	case 10*len(forced) > 9*len(lib.Members):
		return CauseDeviceLink, text + "; " + show.Count(len(forced), "member") + " forced in by the device link"
	}
	return kind, text
}

func sharedCause(lib toolchain.Library) string {
	text := "a shared library: " + show.Count(int(lib.SharedSymbols), "symbol") + " to read"
	switch others := needs(lib); {
	case lib.Unneeded:
		return text + ", and none is used"
	case len(others) > 0:
		return text + ", with those of " + show.List(others)
	}
	return text
}

// oneMemberSurprises reports whether over a third of a share lies in a member whose features are
// ordinary, or that has little of the feature which the fit blames.
func (e Evidence) oneMemberSurprises(u int, blamed string) bool {
	share := e.Answer.Shares[u]
	for i, m := range share.Members {
		if 3*m.Seconds.Value <= share.Seconds.Value {
			continue
		}
		held := e.predictMembers(u, func(feature string) bool { return e.related(u, feature) == blamed })
		if e.predictMembers(u, everyFeature)[i] < explains*m.Alone.Value || held[i] < explains*floats.Sum(held) {
			return true
		}
	}
	return false
}

func (e Evidence) describe(u int, source string, members []Member) (kind, text string) {
	d := e.Description
	total := func(feature string) float64 { return d.Total(d.Libraries[u], feature) }
	size := func(feature string) string { return show.Bytes(int64(total(feature))) }
	switch source {
	case toolchain.AssembledPTX:
		return CausePTX, "no machine code for a target: " + size(source) + " of PTX is assembled in every link"
	case toolchain.IR:
		return CauseIR, size(source) + " of LTO IR is compiled in every link"
	case toolchain.InlinedCalls:
		return CauseIR, "LTO compiles device functions into their callers in another library" + e.partners(u)
	case toolchain.ClonedCalls:
		return CauseClones, "LTO clones address-taken functions into each kernel that calls indirectly" + e.partners(u)
	case bisect.FoundInteraction:
		return CauseInteraction, "cheap alone, slow together" + e.partners(u)
	case toolchain.Kernels:
		archs := max(len(d.Archs), 1)
		text = show.Count(int(total(source))/archs, "kernel") + " in " + show.Count(len(d.Libraries[u].Members), "module")
		if archs > 1 {
			return CauseArchitectures, fmt.Sprintf("%s, linked for %d architectures", text, archs)
		}
		return CauseKernels, text
	case toolchain.Debug:
		if total(toolchain.Inflated) > 0 {
			return CauseDebug, "compressed debug information that inflates to " + size(toolchain.Inflated)
		}
		return CauseDebug, show.Bytes(int64(total(source)+total(toolchain.Strings))) + " of debug information"
	case toolchain.DeviceLines:
		return CauseDebug, size(source) + " of device line information and PTX text, from -lineinfo or -G"
	case toolchain.DeviceDebug:
		return CauseDebug, size(source) + " of device debug information, from -G"
	case toolchain.DeviceData:
		return CauseSize, size(source) + " of device variables' values"
	case toolchain.EmbeddedCode:
		return CauseSize, size(source) + " of device code, which the host link copies"
	case toolchain.Strings:
		return CauseStrings, size(source) + " of strings to merge"
	case toolchain.Sections:
		return CauseSections, show.Count(int(total(source)), "section")
	case toolchain.Symbols:
		// With a section for each symbol, the fit cannot tell which of the two costs.
		if total(toolchain.Sections) > total(source)/3 {
			return CauseSections, show.Count(int(total(toolchain.Sections)), "section") + " and " + show.Count(int(total(source)), "symbol")
		}
		return CauseSymbols, show.Count(int(total(source)), "symbol")
	case toolchain.Relocations:
		return CauseRelocations, show.Count(int(total(source)), "relocation")
	case toolchain.SharedCopies:
		return CauseTemplates, "templates that other libraries hold too"
	case toolchain.Bytes, toolchain.Members:
		return CauseSize, size(toolchain.Bytes) + " of code and data in " + show.Count(len(d.Libraries[u].Members), "member")
	}
	text = "far slower than its sizes and counts predict"
	if len(members) > 1 && members[0].Basis == Measured && 2*members[0].Seconds.Value > e.Answer.Shares[u].Seconds.Value {
		text += "; the cost is in " + members[0].Name
	}
	return CauseUnexplained, text
}

func (e Evidence) partners(u int) string {
	var others []int
	for _, i := range e.Answer.Interactions {
		if slices.Contains(i.Units, u) {
			others = append(others, slices.DeleteFunc(slices.Clone(i.Units), func(o int) bool { return o == u || slices.Contains(others, o) })...)
		}
	}
	if len(others) == 0 {
		return ""
	}
	return ", with " + show.List(e.names(others))
}

// Guess gives a library's cause from its features alone, where no fit has been made. inCompany
// says that it was found to be slow only with other libraries.
func Guess(phase string, d *toolchain.Description, problem *bisect.Problem, u int, inCompany bool) (kind, text string) {
	e := Evidence{Name: phase, Description: d, Problem: problem, Answer: &bisect.Answer{Shares: make([]bisect.Share, problem.Units)}}
	sources := map[string]float64{}
	for _, f := range problem.Features {
		sources[f.Name] = f.Rate * f.Values[u]
	}
	if inCompany {
		sources[bisect.FoundInteraction] = math.MaxFloat32
	}
	for _, term := range problem.Terms {
		for _, g := range term.Groups {
			if term.Name == toolchain.ClonedCalls && slices.Contains(g.Units, u) {
				sources[term.Name] = math.MaxFloat64
				e.Answer.Interactions = append(e.Answer.Interactions, bisect.Interaction{Units: g.Units})
			}
		}
	}
	e.Answer.Shares[u].Sources = sources
	return e.cause(u, nil)
}
