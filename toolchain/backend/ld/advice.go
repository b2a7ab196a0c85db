package ld

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const (
	timePasses = "link with lld and -Wl,--time-trace to see which of its passes is slow"
	debugSizes = "readelf -S -t shows the inflated size of each debug section"
)

// A subject is a library of the host link that advice is wanted for.
type subject struct{ explain.Subject }

// Advise gives the change that would address a cause in the host link.
func (b Backend) Advise(d, device *survey.Description, q cause.Question) cause.Advice {
	s := subject{explain.NewSubject(d, device, q)}
	switch {
	case s.Kind == inventory.KindShared:
		return s.forSharedLibrary(b.Dialect.SharedAdvice)
	case s.AddedBy == inventory.ByDriver:
		return s.forDriversArchive()
	case s.DeviceLink:
		if device != nil && slices.ContainsFunc(device.Libraries, func(l survey.Library) bool { return l.OffloadBytes > 0 }) {
			const change = "It is the device link's output, which shrinks with fewer architectures or, for HIP, with --offload-compress."
			return explain.Advice(change, explain.Snippet{}, "'linkbisect size' shows what it holds")
		}
		const change = "It is the device link's output, which shrinks with fewer architectures or with compression. " +
			"'linkbisect whatif' times both."
		return explain.Advice(change, explain.Snippet{}, "cuobjdump -lelf lists what it holds")
	}
	return s.forCause(q)
}

func (s subject) forCause(q cause.Question) cause.Advice {
	switch q.Kind {
	case cause.IR:
		const next = "'linkbisect whatif' times the other linkers and, under ThinLTO, a warm cache"
		return explain.Advice("Compile it without LTO in builds that are relinked often.", s.Own.WithOptions("-fno-lto"), next)
	case cause.Debug:
		return s.forDebug(slices.Contains(q.Shown, survey.AblateCompression))
	case cause.WholeArchive:
		change := "Load only the members that are needed: " + show.Count(s.Forced(), "member is|members are") +
			" not. Name with -u any that registers itself, or that is only exported."
		return explain.Advice(change, s.Own.LoadedAsNeeded(s.Program), timePasses)
	case cause.DeviceLink:
		const change = "The device link pulls every module with relocatable device code into the program, used or not. " +
			"Split off what the program needs."
		return s.OrLeaving(change, explain.DeviceUsage)
	case cause.Sections:
		return s.forSections()
	case cause.Symbols:
		return s.forSymbols()
	case cause.Strings:
		return s.orShared("Shorten its strings, or load them at run time.", timePasses)
	case cause.Templates:
		return explain.Advice(explain.InstantiateOnce, explain.Snippet{}, timePasses)
	case cause.Relocations:
		return s.orShared("Its relocations are applied again in every link.", timePasses)
	case cause.Size:
		return s.orShared("Load its data at run time.", timePasses)
	case cause.Interaction:
		return s.orShared("Keep these libraries out of one link, or out of one LTO unit.", explain.SlowPair)
	}
	return s.orShared(explain.ProfileAlone, explain.LoneTrial)
}

func (s subject) forDebug(compressionCosts bool) cause.Advice {
	if compressionCosts {
		const change = "Do not compress the output's debug information in builds that are relinked often. The output grows."
		return explain.Advice(change, s.Program.LinkedWith("--compress-debug-sections=none"), debugSizes)
	}
	const change = "Keep its debug information out of the link, in .dwo files beside the objects."
	return explain.Advice(change, s.Own.WithOptions("-gsplit-dwarf"), debugSizes)
}

func (s subject) forSections() cause.Advice {
	if 2*float64(s.SplitSections) > s.Total(survey.Sections) {
		const change = "Compile it without -ffunction-sections and -fdata-sections. --gc-sections then drops less of it."
		return explain.Advice(change, s.Own.WithOptions("-fno-function-sections", "-fno-data-sections"), timePasses)
	}
	const change = "Emit fewer sections: each instance of a template or inline function has its own, unless it is declared extern template."
	return s.orShared(change, timePasses)
}

func (s subject) forSymbols() cause.Advice {
	if !s.Description.Exports || s.Kind != inventory.KindArchive {
		return s.orShared("Give it fewer symbols.", timePasses)
	}
	const change = "If nothing outside the output calls it, do not export its symbols."
	return explain.Advice(change, s.Program.NotExporting(s.Path), timePasses)
}

// flag returns the first of some flags that the link has, or "".
func (s subject) flag(names ...string) string {
	for _, flag := range s.Description.Flags {
		if name, _, _ := strings.Cut(flag, "="); slices.Contains(names, name) {
			return flag
		}
	}
	return ""
}

// orShared adds that the library can be linked once, as a shared library, where the link allows that.
func (s subject) orShared(change, next string) cause.Advice {
	if s.Permanent || s.flag("-static", "-static-pie", "-r") != "" {
		return explain.Advice(change, explain.Snippet{}, next)
	}
	text, leave, canLeave := s.Leaving()
	if s.Prebuilt && (canLeave || !s.inDeviceLink()) {
		return explain.Advice("It is not made by this build. Link its shared form, if it has one.", explain.Snippet{}, next)
	}
	how := s.Own.MadeShared(s.Program)
	if s.WholeArchive {
		how = how.And(s.Own.LoadedAsNeeded(s.Program))
	}
	if s.inDeviceLink() {
		if !canLeave || s.Device.Named(s.Name).DeviceDeps.Inside {
			return explain.Advice(change+text, leave, next)
		}
		how = leave.And(how)
	}
	return explain.Advice(change+" As a shared library it would be linked only when it changes.", how, next)
}

// inDeviceLink errs towards yes where the device link was not surveyed.
func (s subject) inDeviceLink() bool {
	if s.Device != nil {
		lib := s.Device.Named(s.Name)
		return lib != nil && len(lib.Members) > 0
	}
	linked := slices.ContainsFunc(s.Description.Libraries, func(l survey.Library) bool { return l.DeviceLink })
	return linked && s.Total(survey.EmbeddedCode) > 0
}

func (s subject) forSharedLibrary(linkersOwn *Change) cause.Advice {
	const next = "readelf -d lists the libraries that it needs"
	switch {
	case s.Unneeded && !s.Permanent:
		return explain.Advice("Nothing uses it: take it off the link.", explain.Snippet{}, next)
	case linkersOwn != nil:
		return explain.Advice(linkersOwn.Text, s.Program.LinkedWith(linkersOwn.Option), next)
	}
	const change = "The linker must read every symbol that it exports. Only a library that exports fewer is quicker."
	return explain.Advice(change, explain.Snippet{}, next)
}

func (s subject) forDriversArchive() cause.Advice {
	const next = "the link command with -v shows what the driver adds"
	flag := s.flag("-static", "-static-pie", "-static-"+strings.TrimSuffix(s.Name, ".a"))
	if flag == "" {
		const change = "The compiler driver adds it. Only another linker can make it quicker; 'linkbisect whatif' times those."
		return explain.Advice(change, explain.Snippet{}, next)
	}
	change := "The compiler driver adds it for " + flag + ". Do without that flag in builds that are relinked often."
	pattern := strings.ReplaceAll(flag, "+", "[+]")
	return explain.Advice(change, s.Program.Without(pattern, "LINK_OPTIONS", "CMAKE_EXE_LINKER_FLAGS"), next)
}

// AdvisePrelink has an archive become a shared library.
func (Backend) AdvisePrelink(d *survey.Description) cause.Prelink {
	lib := d.Libraries[0]
	change := "Build it as a shared library, in builds that are relinked often. Each program then needs it at run time."
	if lib.Prebuilt {
		change = "Link its shared form, if it has one. Each program then needs it at run time."
	}
	advice := explain.Advice(change, explain.OwnTarget(lib).SharedForAll(), "")
	return cause.Prelink{Kind: "make-shared", Name: "make " + lib.Name + " shared", Advice: advice}
}
