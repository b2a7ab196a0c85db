package result

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
)

// An Adviser gives advice for one phase of one link, and only such as that link allows.
type Adviser struct {
	// Program is the link's target.
	Program, Phase string
	Description    *toolchain.Description
	// Device describes the link's device phase, if it has one.
	Device *toolchain.Description
}

// A subject is one library with all that its advice depends on.
type subject struct {
	Adviser
	toolchain.Library
	own, program target
	tests        []bisect.TestedCause
}

const (
	hostTrace   = "link with lld and -Wl,--time-trace to see which of its passes is slow"
	deviceUsage = "cuobjdump -res-usage lists each kernel of the archive"
	loneTrial   = "'linkbisect why' names a trial that links it alone, to profile"
)

func advice(change string, s snippet, next string) Advice {
	s = s.placed()
	return Advice{Change: change, CMake: s.cmake, Bazel: s.bazel, Next: next}
}

// Advise returns the advice for a library's cause.
func (a Adviser) Advise(library, kind string, tests []bisect.TestedCause) *Advice {
	p := subject{Adviser: a, Library: *a.Description.Named(library), program: newTarget(a.Program), tests: tests}
	// Where the build names its other archives, it does not make this one.
	named := slices.ContainsFunc(a.Description.Libraries, func(l toolchain.Library) bool { return l.Target != "" && l.Kind == toolchain.KindArchive })
	p.Prebuilt = p.Prebuilt || (named && p.Target == "")
	if p.Target == "" && p.Kind == toolchain.KindObjects {
		p.own, p.Prebuilt = p.program, false
	} else if !p.Prebuilt {
		p.own = targetOf(p.Library)
	}
	switch {
	case p.Kind == toolchain.KindShared:
		return new(p.forSharedLibrary())
	case p.AddedBy == toolchain.ByDriver:
		return new(p.forDriversArchive())
	case p.DeviceLink:
		return new(advice("It is the device link's output, which shrinks with fewer architectures or with compression. 'linkbisect whatif' times both.", snippet{}, "cuobjdump -lelf lists what it holds"))
	case a.Phase == toolchain.Device:
		return new(p.forDevice(kind))
	}
	return new(p.forHost(kind))
}

func (p subject) total(feature string) float64 { return p.Description.Total(p.Library, feature) }

// flag returns the first of some flags that the link has, or "".
func (p subject) flag(names ...string) string {
	for _, flag := range p.Description.Flags {
		if name, _, _ := strings.Cut(flag, "="); slices.Contains(names, name) {
			return flag
		}
	}
	return ""
}

// leaving says whether the library can leave the device link, and how. The snippet is empty where it cannot.
func (p subject) leaving() (text string, how snippet, can bool) {
	lib := p.Device.Named(p.Name)
	switch {
	case p.Permanent:
		return "", snippet{}, false
	case lib == nil || lib.Ties == nil || lib.Ties.Unsure:
		return "", snippet{}, false
	case len(lib.Ties.Users) > 0:
		return " It must stay in the device link: its device code is used by " + show.List(lib.Ties.Users) + ".", snippet{}, false
	case len(lib.Ties.Uses) > 0:
		return " It must stay in the device link: it uses the device code of " + show.List(lib.Ties.Uses) + ".", snippet{}, false
	case lib.Ties.Pointers:
		return " It must stay in the device link: calls through pointers may cross between it and other libraries.", snippet{}, false
	case lib.Ties.Inside:
		return " No device call crosses its border, so it can be device-linked once, by itself.", p.own.withProperties("CUDA_RESOLVE_DEVICE_SYMBOLS ON", ""), true
	}
	return " None of its device code needs linking, so it can leave the device link.", p.own.withProperties("CUDA_SEPARABLE_COMPILATION OFF", p.own.inRule("rdc = False")), true
}

func (p subject) orLeaving(change, next string) Advice {
	text, how, _ := p.leaving()
	return advice(change+text, how, next)
}

func (p subject) forDevice(kind string) Advice {
	const ltoTimes = "nvlink's own times (-Xnvlink --time=FILE) separate the optimiser from ptxas"
	archs := p.Description.Archs
	switch {
	case kind == CausePTX:
		return advice("Compile it to machine code for "+show.List(archs)+".", p.own.builtFor(archs), "cuobjdump -lelf -lptx shows what the archive holds")
	case kind == CauseIR:
		return advice("Compile it without device LTO in builds that are relinked often.", p.own.withoutDeviceLTO(archs), ltoTimes)
	case kind == CauseClones:
		return advice("Call the functions directly, or compile this library without device LTO: one plain object makes the LTO partial, and ends the cloning. 'linkbisect whatif' times that.",
			p.own.withoutDeviceLTO(archs), ltoTimes)
	case kind == CauseArchitectures:
		last := archs[len(archs)-1:]
		return advice("While developing, link for one architecture, such as "+last[0]+".", p.program.builtFor(last), deviceUsage)
	case kind == CauseDebug:
		pattern := "-lineinfo|--generate-line-info|-G|--device-debug"
		return advice("Compile it without "+lineFlag(p.Description, p.Library)+" in builds that are relinked often.",
			p.own.without(pattern, "COMPILE_OPTIONS", "CMAKE_CUDA_FLAGS"), "cuobjdump -elf lists the sections of each cubin")
	case kind == CauseSize && 2*p.UnloadedBytes > p.Bytes:
		return advice("nvlink reads the whole archive to find its device code. Put the members that have some in an archive of their own, and give only that to the device link."+p.sharedForm(),
			snippet{}, "cuobjdump -lelf names the members that hold device code")
	case kind == CauseSize:
		return p.orLeaving("Copy its tables to the device at run time.", deviceUsage)
	case kind == CauseKernels:
		return p.orLeaving("Instantiate less device code.", deviceUsage)
	case kind == CauseTemplates:
		return p.orLeaving(instantiateOnce, deviceUsage)
	case kind == CauseInteraction:
		return p.orLeaving("Keep these libraries out of one device link, or out of one LTO unit.", slowPair)
	}
	return p.orLeaving("Profile the link of this library alone.", loneTrial)
}

// sharedForm suggests a vendor's shared library, which is device-linked already.
func (p subject) sharedForm() string {
	if _, _, can := p.leaving(); can {
		return " Or link its shared form, if it has one."
	}
	return ""
}
