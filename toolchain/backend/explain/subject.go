package explain

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// What more than one back end advises.
const (
	InstantiateOnce = "Instantiate the common templates in one source, and declare them extern template for the others."
	ProfileAlone    = "Profile the link of this library alone."

	DeviceUsage = "cuobjdump -res-usage lists each kernel of the archive"
	LoneTrial   = "'linkbisect why' names a trial that links it alone, to profile"
	SlowPair    = "'linkbisect report RUN --trial N' writes the slow pair as a small link to profile"
)

// A Subject is one library with all that its advice depends on.
type Subject struct {
	Library
	// Own is its target, and Program the link's.
	Own, Program change.Target
	// Device describes the link's device phase. It is nil if that has none.
	Device *survey.Description
}

// NewSubject finds the library that a question is about.
func NewSubject(d, device *survey.Description, q cause.Question) Subject {
	s := Subject{Library: Library{*d.Named(q.Library), d}, Program: change.NewTarget(q.Program), Device: device}
	// Where the build names its other archives, it does not make this one.
	othersNamed := slices.ContainsFunc(d.Libraries, func(l survey.Library) bool {
		return l.Target != "" && l.Kind == inventory.KindArchive
	})
	s.Prebuilt = s.Prebuilt || (othersNamed && s.Target == "")
	if s.Target == "" && s.Kind == inventory.KindObjects {
		s.Own, s.Prebuilt = s.Program, false
	} else {
		s.Own = change.LibraryTarget(s.Library.Library)
	}
	return s
}

// Change is one that addresses the library's cost. It is made to the library or to the program, as the table says.
func (s Subject) Change(id change.ID) change.Change {
	c := change.Change{ID: id, Target: s.Program, Program: s.Program, Libraries: []string{s.Name}}
	if c.IsToLibrary() {
		c.Target = s.Own
	}
	if s.Device != nil {
		c.Archs, c.HIP = s.Device.Archs, IsHIP(s.Device.Mode)
	}
	return c
}

// IsHIP reports whether a device link's mode is that of HIP's code.
func IsHIP(mode string) bool { return strings.HasPrefix(mode, gpuimage.HIP) }

// Leaving gives a sentence, after a space, on whether the library can leave the device link. If it can, how has the
// one change that does so. Both are empty where that is not known.
func (s Subject) Leaving() (text string, how []change.Change) {
	const stays = " It must stay in the device link: "
	lib := s.Device.Named(s.Name)
	if s.Permanent || lib == nil || lib.DeviceDeps == nil || lib.DeviceDeps.Unsure {
		return "", nil
	}
	leave := s.Change(change.NoRDC)
	switch deps := lib.DeviceDeps; {
	case len(deps.Users) > 0:
		return stays + "its device code is used by " + show.List(deps.Users) + ".", nil
	case len(deps.Uses) > 0:
		return stays + "it uses the device code of " + show.List(deps.Uses) + ".", nil
	case deps.Pointers:
		return stays + "calls through pointers may cross between it and other libraries.", nil
	case deps.Inside:
		leave = s.Change(change.DeviceLinkOnce)
	}
	return " " + leave.Text(), []change.Change{leave}
}

// OrLeaving adds to a hint whether the library could leave the device link instead.
func (s Subject) OrLeaving(hint, next string) change.Advice {
	text, how := s.Leaving()
	return change.Advice{Text: hint + text, Changes: how, Next: next}
}

// Prelinking gives a change for the first library of a description, and the names of those that must go with it.
// If there are any, the change has no form: their objects must be put together by hand.
func Prelinking(d *survey.Description, id change.ID) (c change.Change, others []string) {
	c = change.Change{ID: id, Libraries: []string{d.Libraries[0].Name}, Archs: d.Archs, HIP: IsHIP(d.Mode)}
	for _, other := range d.Libraries[1:] {
		others = append(others, other.Name)
	}
	if len(others) == 0 {
		c.Target = change.LibraryTarget(d.Libraries[0])
	}
	return c, others
}
