package offload

import (
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const (
	listsFunctions = "'linkbisect why' lists its costliest and its largest functions"
	timesLevels    = "'linkbisect whatif' times partitions, fewer architectures and lower levels of optimisation"
)

// Advise gives the change that would address a cause in the device link.
func (b Backend) Advise(d, _ *survey.Description, q cause.Question) change.Advice {
	s := explain.NewSubject(d, d, q)
	switch {
	case q.Kind == cause.IR && s.Inlining != nil && s.Inlining.Lent+s.Inlining.Taken > s.Total(survey.TracedSeconds):
		return adviseOnInlining(s)
	case q.Kind == cause.Interaction:
		return s.OrLeaving("Keep these libraries out of one device link.", explain.SlowPair)
	case q.Kind == cause.Templates:
		return s.OrLeaving(explain.InstantiateOnce, listsFunctions)
	case q.Kind == cause.Size && mostlyDropped(d, s.Library.Library):
		const hint = "Split off the device functions that this program does not call: the driver loads every member."
		return s.OrLeaving(hint, listsFunctions)
	case q.Kind == cause.Size:
		return s.OrLeaving("Give the link fewer and smaller files.", explain.LoneTrial)
	case q.Kind == cause.Kernels:
		return s.OrLeaving("Instantiate less device code.", listsFunctions)
	case q.Kind == cause.IR:
		return b.adviseOnCompiling(s)
	}
	return s.OrLeaving(explain.ProfileAlone, explain.LoneTrial)
}

func adviseOnInlining(s explain.Subject) change.Advice {
	if isOfRegions(s.Inlining) {
		const hint = "A kernel may get a copy of every parallel region in the device link, " +
			"so the cost grows as kernels times regions. Link fewer of them together: " +
			"split off those that this program does not run, or build these libraries as shared ones."
		return change.Hint(hint, explain.SlowPair)
	}
	lender := s.Name
	if s.Inlining.Taken > s.Inlining.Lent {
		lender = s.Inlining.From[0]
	}
	hint := "Mark the large device functions of " + lender +
		" __attribute__((noinline)), so that each is compiled once. Kernels may run slower."
	return change.Hint(hint, "'linkbisect why' on "+lender+" lists its largest functions")
}

func (b Backend) adviseOnCompiling(s explain.Subject) change.Advice {
	mustStay, leave := s.Leaving()
	if leave != nil {
		return s.OrLeaving("Have its device code compiled when it changes, and not in every link.", listsFunctions)
	}
	hint := "Simplify its costliest kernels, or instantiate fewer." + mustStay
	if b != Clang {
		return change.Hint(hint, explain.LoneTrial)
	}
	archs := s.Description.Archs
	if len(archs) < 2 || !explain.IsHIP(s.Description.Mode) {
		return change.Hint(hint, timesLevels)
	}
	one := change.Change{ID: change.OneArchitecture, Target: s.Program, Archs: archs[len(archs)-1:], HIP: true}
	return change.Advice{Text: hint + " " + one.Text(), Changes: []change.Change{one}, Next: timesLevels}
}

// AdvisePrelink has the libraries device-linked by themselves.
func (Backend) AdvisePrelink(d *survey.Description) change.Advice {
	once, others := explain.Prelinking(d, change.DeviceLinkOnce)
	if !once.HIP {
		once.Target = change.Target{} // the forms are for CUDA and HIP only
	}
	advice := once.Advice("")
	advice.Text = "No device call crosses its border by name. Unless one does through a pointer, " +
		"build it as a shared library: its device link then runs once, and leaves those of its consumers."
	if len(others) > 0 {
		advice.Text = "Its device calls need " + show.List(others) + ". " +
			"Put all their objects into one shared library, whose device link runs once."
	}
	return advice
}
