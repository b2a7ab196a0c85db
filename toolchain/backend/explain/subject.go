package explain

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// What more than one back end advises.
const (
	InstantiateOnce = "Instantiate the common templates in one library, and declare them extern template in the others."
	ProfileAlone    = "Profile the link of this library alone."

	DeviceUsage = "cuobjdump -res-usage lists each kernel of the archive"
	LoneTrial   = "'linkbisect why' names a trial that links it alone, to profile"
	SlowPair    = "'linkbisect report RUN --trial N' writes the slow pair as a small link to profile"
)

// A Subject is one library with all that its advice depends on.
type Subject struct {
	Library
	// Own is its target, and Program the link's.
	Own, Program Target
	// Device describes the link's device phase. It is nil if that has none.
	Device *survey.Description
}

// NewSubject finds the library that a question is about.
func NewSubject(d, device *survey.Description, q cause.Question) Subject {
	s := Subject{Library: Library{*d.Named(q.Library), d}, Program: newTarget(q.Program), Device: device}
	// Where the build names its other archives, it does not make this one.
	othersNamed := slices.ContainsFunc(d.Libraries, func(l survey.Library) bool {
		return l.Target != "" && l.Kind == inventory.KindArchive
	})
	s.Prebuilt = s.Prebuilt || (othersNamed && s.Target == "")
	if s.Target == "" && s.Kind == inventory.KindObjects {
		s.Own, s.Prebuilt = s.Program, false
	} else if !s.Prebuilt {
		s.Own = targetOf(s.Library.Library)
	}
	return s
}

// Advice joins a change, the lines that make it, and a tool to look further with.
func Advice(change string, how Snippet, next string) cause.Advice {
	how = how.placed()
	return cause.Advice{Change: change, CMake: how.cmake, Bazel: how.bazel, Next: next}
}

// Leaving says whether the library can leave the device link, and how. The snippet is empty where it cannot.
func (s Subject) Leaving() (text string, how Snippet, can bool) {
	const stays = " It must stay in the device link: "
	lib := s.Device.Named(s.Name)
	switch {
	case s.Permanent, lib == nil || lib.DeviceDeps == nil || lib.DeviceDeps.Unsure:
		return "", Snippet{}, false
	case len(lib.DeviceDeps.Users) > 0:
		return stays + "its device code is used by " + show.List(lib.DeviceDeps.Users) + ".", Snippet{}, false
	case len(lib.DeviceDeps.Uses) > 0:
		return stays + "it uses the device code of " + show.List(lib.DeviceDeps.Uses) + ".", Snippet{}, false
	case lib.DeviceDeps.Pointers:
		return stays + "calls through pointers may cross between it and other libraries.", Snippet{}, false
	case isHIP(s.Device) && lib.DeviceDeps.Inside:
		return " No device call crosses its border, so as a shared library it would be device-linked once, by itself.", s.Own.SharedHIP(), true
	case isHIP(s.Device):
		return " None of its device code needs linking, so it can be compiled without -fgpu-rdc.", s.Own.withoutHIPRDC(), true
	case lib.DeviceDeps.Inside:
		how = s.Own.DeviceLinkedAlone()
		return " No device call crosses its border, so it can be device-linked once, by itself.", how, true
	}
	how = s.Own.withProperties("CUDA_SEPARABLE_COMPILATION OFF", s.Own.inRule("rdc = False"))
	return " None of its device code needs linking, so it can leave the device link.", how, true
}

// OrLeaving adds to a change whether the library could leave the device link instead.
func (s Subject) OrLeaving(change, next string) cause.Advice {
	text, how, _ := s.Leaving()
	return Advice(change+text, how, next)
}
