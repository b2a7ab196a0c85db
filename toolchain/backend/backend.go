package backend

import (
	"context"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Backend is one linker.
type Backend interface {
	// Name is the linker's, as its probes give it. Phase is that of the stages which it can run.
	Name() string
	Phase() string
	Can() stage.Abilities
	// Claims reports whether some flags of the user's are sure to be meant for its stage.
	Claims(flags string) bool

	// Probe asks a command's tools whether they run this linker, and then what they say of themselves.
	Probe(ctx context.Context, q *stage.ProbeCache) (p survey.Probe, runsIt bool, err error)
	// Open reads a stage's inputs.
	Open(in stage.Inputs) (stage.Linker, error)
	// Forecaster begins the forecasts of a family of stages, with its first.
	Forecaster(in stage.Inputs) stage.Forecaster

	Explainer
}

// An Explainer puts a linker's costs into words. It needs only a saved survey.
type Explainer interface {
	// Testables lists the sources of cost that its tests can take away. Where one includes another, the
	// narrower comes first.
	Testables() []cause.Testable
	// Related gives the source under which another counts. Features that rise together have the same one,
	// so that their parts of a share add up.
	Related(d *survey.Description, lib survey.Library, source string) string
	// Cause says why a library costs what it does.
	Cause(d *survey.Description, lib survey.Library, f cause.Finding) cause.Cause
	// Advise gives the change that would address a cause, and only such as the link allows. earlier
	// describes the stage before this one, and is nil if there is none.
	Advise(d, earlier *survey.Description, q cause.Question) change.Advice
	// AdvisePrelink advises linking a description's libraries once for all their consumers. The first library is the
	// one that matters, and the others must go with it. The advice's first change names it.
	AdvisePrelink(d *survey.Description) change.Advice
	// Unused says why the link takes nothing from a library.
	Unused(lib survey.Library) string
	Phrases() cause.Phrases
}
