package result

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
)

// describe puts a source of a library's cost into words.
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
		return CauseClones, e.cloning(u)
	case readingArchive:
		lib := d.Libraries[u]
		return CauseSize, fmt.Sprintf("reading the archive: %s, with device code in %d of its %s", show.Bytes(lib.Bytes), len(lib.Members), show.Count(lib.Held, "member"))
	case compressingDebug:
		return CauseDebug, "compressing its " + show.Bytes(int64(total(toolchain.Debug)+total(toolchain.Strings))) + " of debug information for the output"
	case bisect.FoundInteraction:
		return CauseInteraction, "cheap alone, slow together" + e.partners(u)
	case toolchain.Kernels:
		archs := max(len(d.Archs), 1)
		count, noun := total(toolchain.Kernels), "kernel"
		// A library of functions may have a kernel or two, which are not what it costs.
		if total(toolchain.Functions) > 10*count {
			count, noun = total(toolchain.Functions), "device function"
		}
		if count == 0 {
			count, noun = total(toolchain.Symbols), "device symbol"
		}
		text = show.Count(int(count)/archs, noun) + " in " + show.Count(len(d.Libraries[u].Members), "module")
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
		return CauseDebug, size(source) + " of device line information and PTX text, from " + lineFlag(d, d.Libraries[u])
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

// lineFlag names the flag that gave a library's device code its line information.
func lineFlag(d *toolchain.Description, lib toolchain.Library) string {
	if d.Total(lib, toolchain.DeviceDebug) > 0 {
		return "-G"
	}
	return "-lineinfo"
}

func (e Evidence) cloning(u int) string {
	switch c := e.Description.Libraries[u].Cloning; {
	case c == nil:
		return "LTO clones address-taken functions into each kernel that calls indirectly" + e.partners(u)
	case c.Kernels > 0:
		return fmt.Sprintf("LTO clones %s into each of its %s through pointers", show.Count(c.Functions, "function"), show.Count(c.Kernels, "kernel that calls|kernels that call"))
	default:
		return fmt.Sprintf("LTO clones %d of its functions into the kernels of %s", c.Lent, show.List(c.Into))
	}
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
