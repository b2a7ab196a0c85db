package offload

import (
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const (
	listsFunctions = "'linkbisect why' lists its costliest and its largest functions"
	timesLevels    = "'linkbisect whatif' times partitions, fewer architectures and lower levels of optimisation"
)

// Advise gives the change that would address a cause in the device link.
func (b Backend) Advise(d, _ *survey.Description, q cause.Question) cause.Advice {
	s := explain.NewSubject(d, d, q)
	switch {
	case q.Kind == cause.IR && s.Inlining != nil && s.Inlining.Lent+s.Inlining.Taken > s.Total(survey.TracedSeconds):
		return adviseOnInlining(s)
	case q.Kind == cause.Interaction:
		return s.OrLeaving("Keep these libraries out of one device link.", explain.SlowPair)
	case q.Kind == cause.Templates:
		return s.OrLeaving(explain.InstantiateOnce, listsFunctions)
	case q.Kind == cause.Size && mostlyDropped(d, s.Library.Library):
		return s.OrLeaving("Split off the device functions that this program does not call: the driver loads every member.", listsFunctions)
	case q.Kind == cause.Size:
		return s.OrLeaving("Give the link fewer and smaller files.", explain.LoneTrial)
	case q.Kind == cause.Kernels:
		return s.OrLeaving("Instantiate less device code.", listsFunctions)
	case q.Kind == cause.IR:
		return b.adviseOnCompiling(s)
	}
	return s.OrLeaving(explain.ProfileAlone, explain.LoneTrial)
}

func adviseOnInlining(s explain.Subject) cause.Advice {
	if isOfRegions(s.Inlining) {
		const change = "A kernel may get a copy of every parallel region in the device link, so the cost grows as kernels times regions. " +
			"Link fewer of them together: split off those that this program does not run, or build these libraries as shared ones."
		return explain.Advice(change, explain.Snippet{}, explain.SlowPair)
	}
	lender := s.Name
	if s.Inlining.Taken > s.Inlining.Lent {
		lender = s.Inlining.From[0]
	}
	change := "Mark the large device functions of " + lender + " __attribute__((noinline)), so that each is compiled once. Kernels may run slower."
	return explain.Advice(change, explain.Snippet{}, "'linkbisect why' on "+lender+" lists its largest functions")
}

func (b Backend) adviseOnCompiling(s explain.Subject) cause.Advice {
	leaving, how, canLeave := s.Leaving()
	if canLeave {
		return explain.Advice("Have its device code compiled when it changes, and not in every link."+leaving, how, listsFunctions)
	}
	archs := s.Description.Archs
	change := "Simplify its costliest kernels, or instantiate fewer." + leaving
	if b != Clang {
		return explain.Advice(change, explain.Snippet{}, explain.LoneTrial)
	}
	if len(archs) > 1 && isHIP(s.Description.Mode) {
		change += " While developing, build for one architecture, such as " + archs[len(archs)-1] + "."
		how = s.Program.BuiltForHIP(archs[len(archs)-1])
	}
	return explain.Advice(change, how, timesLevels)
}

// AdvisePrelink has the libraries device-linked by themselves.
func (Backend) AdvisePrelink(d *survey.Description) cause.Prelink {
	lib := d.Libraries[0]
	change := "No device call crosses its border by name. Unless one does through a pointer, build it as a shared library: " +
		"its device link then runs once, and leaves those of its consumers."
	how := explain.OwnTarget(lib).SharedHIP()
	if len(d.Libraries) > 1 {
		var others []string
		for _, other := range d.Libraries[1:] {
			others = append(others, other.Name)
		}
		change = "Its device calls need " + show.List(others) + ". Put all their objects into one shared library, whose device link runs once."
	}
	if len(d.Libraries) > 1 || !isHIP(d.Mode) {
		how = explain.Snippet{}
	}
	return cause.Prelink{Kind: "device-link-once", Name: "device-link " + lib.Name + " once", Advice: explain.Advice(change, how, "")}
}
