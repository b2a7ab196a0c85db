package ld

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/change"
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
func (b Backend) Advise(d, device *survey.Description, q cause.Question) change.Advice {
	s := subject{explain.NewSubject(d, device, q)}
	switch {
	case s.Kind == inventory.KindShared:
		return s.forSharedLibrary(b.Dialect.SharedAdvice)
	case s.AddedBy == inventory.ByDriver:
		return s.forDriversArchive()
	case s.DeviceLink:
		return s.forDeviceLinkOutput()
	}
	return s.forCause(q)
}

func (s subject) forCause(q cause.Question) change.Advice {
	switch q.Kind {
	case cause.IR:
		const next = "'linkbisect whatif' times the other linkers and, under ThinLTO, a warm cache"
		advice := s.Change(change.NoLTO).Advice(next)
		if q.ForAll && s.FullLTO {
			advice.Changes = slices.Insert(advice.Changes, 0, s.Change(change.ThinLTO))
		} else if s.FullLTO {
			advice.Text += " Or compile it with -flto=thin, whose modules the link can keep in a cache."
		}
		return advice
	case cause.Debug:
		if slices.Contains(q.Shown, survey.AblateCompression) {
			return s.Change(change.NoDebugCompression).Advice(debugSizes)
		}
		return s.Change(change.SplitDebug).Advice(debugSizes)
	case cause.WholeArchive:
		forced := show.Count(s.Forced(), "member is|members are")
		return s.loadAsNeeded().With(forced).Advice(timePasses)
	case cause.DeviceLink:
		const hint = "The device link pulls every module with relocatable device code into the program, used or not. " +
			"Split off what the program needs."
		return s.OrLeaving(hint, explain.DeviceUsage)
	case cause.Sections:
		return s.forSections()
	case cause.Symbols:
		return s.forSymbols()
	case cause.Strings:
		return s.orShared("Shorten its strings, or load them at run time.", timePasses)
	case cause.Templates:
		return change.Hint(explain.InstantiateOnce, timePasses)
	case cause.Relocations:
		return s.orShared("Its relocations are applied again in every link.", timePasses)
	case cause.Size:
		return s.orShared("Load its data at run time.", timePasses)
	case cause.Interaction:
		return s.orShared("Keep these libraries out of one link, or out of one LTO unit.", explain.SlowPair)
	}
	return s.orShared(explain.ProfileAlone, explain.LoneTrial)
}

// loadAsNeeded has the flags that load the library whole. CMake's own feature pushes the linker's state around them.
func (s subject) loadAsNeeded() change.Change {
	c := s.Change(change.NoWholeArchive)
	c.Flags = s.flag("-push-state")
	return c
}

func (s subject) forDeviceLinkOutput() change.Advice {
	const shrinks = "It is the device link's output, which shrinks with fewer architectures or"
	hasOffloadCode := func(l survey.Library) bool { return l.OffloadBytes > 0 }
	if s.Device != nil && slices.ContainsFunc(s.Device.Libraries, hasOffloadCode) {
		return change.Hint(shrinks+", for HIP, with --offload-compress.", "'linkbisect size' shows what it holds")
	}
	const next = "cuobjdump -lelf lists what it holds"
	return change.Hint(shrinks+" with compression. 'linkbisect whatif' times both.", next)
}

func (s subject) forSections() change.Advice {
	// A function's section may bring others, such as that of its patchable entry.
	const minPart = 0.3
	if float64(s.SplitSections) > minPart*s.Total(survey.Sections) {
		return s.Change(change.NoFunctionSections).Advice(timePasses)
	}
	const hint = "Emit fewer sections: each instance of a template or inline function has its own, " +
		"unless it is declared extern template."
	return s.orShared(hint, timePasses)
}

func (s subject) forSymbols() change.Advice {
	if !s.Description.Exports || s.Kind != inventory.KindArchive {
		return s.orShared("Give it fewer symbols.", timePasses)
	}
	return s.Change(change.ExcludeLibs).With(filepath.Base(s.Path)).Advice(timePasses)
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
func (s subject) orShared(hint, next string) change.Advice {
	if s.Permanent || s.flag("-static", "-static-pie", "-r") != "" {
		return change.Hint(hint, next)
	}
	_, leave := s.Leaving()
	if s.Prebuilt && (leave != nil || !s.inDeviceLink()) {
		return change.Hint("It is not made by this build. Link its shared form, if it has one.", next)
	}
	var changes []change.Change
	if s.inDeviceLink() {
		// A shared library would keep relocatable device code to itself.
		if leave == nil || leave[0].ID != change.NoRDC {
			return s.OrLeaving(hint, next)
		}
		changes = leave
	}
	shared := s.Change(change.MakeShared)
	changes = append(changes, shared)
	if s.WholeArchive {
		changes = append(changes, s.loadAsNeeded())
	}
	return change.Advice{Text: hint + " " + shared.Text(), Changes: changes, Next: next}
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

func (s subject) forSharedLibrary(linkersOwn *SharedAdvice) change.Advice {
	const next = "readelf -d lists the libraries that it needs"
	switch {
	case s.Unneeded && !s.Permanent:
		return change.Hint("Nothing uses it: take it off the link.", next)
	case linkersOwn != nil:
		c := linkersOwn.Change
		c.Target = s.Program
		return change.Advice{Text: linkersOwn.Text, Changes: []change.Change{c}, Next: next}
	}
	const hint = "The linker must read every symbol that it exports. Only a library that exports fewer is quicker."
	return change.Hint(hint, next)
}

func (s subject) forDriversArchive() change.Advice {
	const next = "the link command with -v shows what the driver adds"
	if flag := s.flag("-static", "-static-pie", "-static-"+strings.TrimSuffix(s.Name, ".a")); flag != "" {
		return s.Change(change.DropDriverFlag).With(flag).Advice(next)
	}
	const hint = "The compiler driver adds it. Only another linker can make it quicker; " +
		"'linkbisect whatif' times those."
	return change.Hint(hint, next)
}

// AdvisePrelink has an archive become a shared library.
func (Backend) AdvisePrelink(d *survey.Description) change.Advice {
	shared, _ := explain.Prelinking(d, change.MakeShared)
	text := "Build it as a shared library, in builds that are relinked often."
	if d.Libraries[0].Prebuilt {
		text = "Link its shared form, if it has one."
	}
	return change.Advice{Text: text + " Each program then needs it at run time.", Changes: []change.Change{shared}}
}
