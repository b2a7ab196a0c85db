package result

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
)

const (
	instantiateOnce = "Instantiate the common templates in one library, and declare them extern template in the others."
	slowPair        = "'linkbisect report RUN --trial N' writes the slow pair as a small link to profile"
)

func (p subject) forHost(kind string) Advice {
	const debugSizes = "readelf -S -t shows the inflated size of each debug section"
	compresses := slices.ContainsFunc(p.tests, func(t bisect.TestedCause) bool { return t.Lacking == toolchain.LackCompression && t.Explains() })
	switch {
	case kind == CauseIR:
		return advice("Compile it without LTO in builds that are relinked often.", p.own.withOptions("-fno-lto"), "'linkbisect whatif' times the other linkers and, under ThinLTO, a warm cache")
	case kind == CauseDebug && compresses:
		return advice("Do not compress the output's debug information in builds that are relinked often. The output grows.", p.program.linkedWith("--compress-debug-sections=none"), debugSizes)
	case kind == CauseDebug:
		return advice("Keep its debug information out of the link, in .dwo files beside the objects.", p.own.withOptions("-gsplit-dwarf"), debugSizes)
	case kind == CauseWholeArchive:
		change := "Load only the members that are needed: " + show.Count(forced(p.Library), "member is|members are") + " not. Name with -u any that registers itself, or that is only exported."
		return advice(change, p.own.loadedAsNeeded(p.program), hostTrace)
	case kind == CauseDeviceLink:
		return p.orLeaving("The device link pulls every module with relocatable device code into the program, used or not. Split off what the program needs.", deviceUsage)
	case kind == CauseSections && 2*float64(p.SplitSections) > p.total(toolchain.Sections):
		return advice("Compile it without -ffunction-sections and -fdata-sections. --gc-sections then drops less of it.", p.own.withOptions("-fno-function-sections", "-fno-data-sections"), hostTrace)
	case kind == CauseSections:
		return p.orShared("Emit fewer sections: each instance of a template or inline function has its own, unless it is declared extern template.", hostTrace)
	case kind == CauseSymbols && p.Description.Exports && p.Kind == toolchain.KindArchive:
		return advice("If nothing outside the output calls it, do not export its symbols.", p.unexported(), hostTrace)
	case kind == CauseSymbols:
		return p.orShared("Give it fewer symbols.", hostTrace)
	case kind == CauseStrings:
		return p.orShared("Shorten its strings, or load them at run time.", hostTrace)
	case kind == CauseTemplates:
		return advice(instantiateOnce, snippet{}, hostTrace)
	case kind == CauseRelocations:
		return p.orShared("Its relocations are applied again in every link.", hostTrace)
	case kind == CauseSize:
		return p.orShared("Load its data at run time.", hostTrace)
	case kind == CauseInteraction:
		return p.orShared("Keep these libraries out of one link, or out of one LTO unit.", slowPair)
	}
	return p.orShared("Profile the link of this library alone.", loneTrial)
}

func (p subject) unexported() snippet {
	file := p.Path[strings.LastIndexByte(p.Path, '/')+1:]
	if !targetName.MatchString(file) {
		return snippet{}
	}
	return p.program.linkedWith("--exclude-libs=" + file)
}

// orShared adds that the library can be linked once, as a shared library, where the link allows that.
func (p subject) orShared(change, next string) Advice {
	if p.Permanent || p.flag("-static", "-static-pie", "-r") != "" {
		return advice(change, snippet{}, next)
	}
	if _, _, free := p.leaving(); p.Prebuilt && (free || !p.inDeviceLink()) {
		return advice("It is not made by this build. Link its shared form, if it has one.", snippet{}, next)
	}
	how := p.own.madeShared(p.program)
	if p.WholeArchive {
		how = how.and(p.own.loadedAsNeeded(p.program))
	}
	if p.inDeviceLink() {
		text, leave, can := p.leaving()
		if !can || p.Device.Named(p.Name).Ties.Inside {
			return advice(change+text, leave, next)
		}
		how = leave.and(how)
	}
	return advice(change+" As a shared library it would be linked only when it changes.", how, next)
}

// inDeviceLink errs towards yes where the device link was not surveyed.
func (p subject) inDeviceLink() bool {
	if p.Device != nil {
		lib := p.Device.Named(p.Name)
		return lib != nil && len(lib.Members) > 0
	}
	linked := slices.ContainsFunc(p.Description.Libraries, func(l toolchain.Library) bool { return l.DeviceLink })
	return linked && p.total(toolchain.EmbeddedCode) > 0
}

func (p subject) forSharedLibrary() Advice {
	const next = "readelf -d lists the libraries that it needs"
	switch {
	case p.Unneeded && !p.Permanent:
		return advice("Nothing uses it: take it off the link.", snippet{}, next)
	case strings.HasPrefix(p.Description.Tool, "GNU ld"):
		return advice("Link with lld or mold, which read a shared library far sooner, and do not open those that it needs.", p.program.linkedWith("-fuse-ld=lld"), next)
	}
	return advice("The linker must read every symbol that it exports. Only a library that exports fewer is quicker.", snippet{}, next)
}

func (p subject) forDriversArchive() Advice {
	const next = "the link command with -v shows what the driver adds"
	flag := p.flag("-static", "-static-pie", "-static-"+strings.TrimSuffix(p.Name, ".a"))
	if flag == "" {
		return advice("The compiler driver adds it. Only another linker can make it quicker; 'linkbisect whatif' times those.", snippet{}, next)
	}
	pattern := strings.ReplaceAll(flag, "+", "[+]")
	return advice("The compiler driver adds it for "+flag+". Do without that flag in builds that are relinked often.", p.program.without(pattern, "LINK_OPTIONS", "CMAKE_EXE_LINKER_FLAGS"), next)
}
