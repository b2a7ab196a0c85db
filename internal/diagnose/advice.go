package diagnose

import (
	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// An Adviser gives advice for one phase of one link.
type Adviser struct {
	// Program is the link's target.
	Program string
	// Earlier describes the phase before this one, if there is one.
	Description, Earlier *survey.Description
}

// NewAdviser advises on one phase of a survey, which must have it.
func NewAdviser(program string, s *rundir.Survey, phase string) Adviser {
	return Adviser{Program: program, Description: s.Phase(phase).Description, Earlier: s.Before(phase)}
}

// Advise returns the advice for a library's cause.
func (a Adviser) Advise(library, kind string, tests []bisect.TestedCause) *result.Advice {
	q := cause.Question{Program: a.Program, Library: library, Kind: kind}
	for _, test := range tests {
		if test.Explains() {
			q.Shown = append(q.Shown, test.Ablated)
		}
	}
	advice := backend.Of(a.Description.Tool).Advise(a.Description, a.Earlier, q)
	return new(result.NewAdvice(advice))
}
