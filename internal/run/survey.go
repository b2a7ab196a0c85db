package run

import (
	"context"

	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Surveyed is a link with each of its phases surveyed, for commands that keep no run.
type Surveyed struct {
	Bench  *toolchain.Workbench
	Phases []*toolchain.Phase
	// Facts is what a run would save of them.
	Facts *rundir.Survey
}

// Survey opens a link and runs each phase once. what names the link in progress lines.
func Survey(ctx context.Context, l *link.Link, options toolchain.Options, what string,
	c *console.Console) (*Surveyed, error) {
	options.Keep = options.Scratch
	bench, err := toolchain.Open(ctx, l, options)
	if err != nil {
		return nil, err
	}
	s := &Surveyed{Bench: bench, Facts: &rundir.Survey{Target: l.Target, Warnings: l.Notes}}
	for _, name := range bench.Phases() {
		if bench.WaitsFor(name) != "" {
			break
		}
		c.Log.Info().Msgf("Surveying the %s link of %s", name, what)
		phase, err := surveyPhase(ctx, bench, name)
		if err != nil {
			return nil, err
		}
		s.Phases = append(s.Phases, phase)
		s.Facts.Phases = append(s.Facts.Phases, factsOf(phase))
	}
	return s, nil
}

func surveyPhase(ctx context.Context, bench *toolchain.Workbench, name string) (*toolchain.Phase, error) {
	o, err := bench.Survey(ctx, name)
	if err != nil {
		return nil, err
	}
	return bench.Pin(name, o)
}

func factsOf(phase *toolchain.Phase) rundir.SurveyedPhase {
	return rundir.SurveyedPhase{Name: phase.Name, Observation: phase.Observation, Description: phase.Describe()}
}

// Phase returns the named phase, or nil.
func (s *Surveyed) Phase(name string) *toolchain.Phase {
	for _, p := range s.Phases {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// Final returns the phase that makes the program, or nil.
func (s *Surveyed) Final() *toolchain.Phase {
	for i, p := range s.Facts.Phases {
		if backend.Of(p.Description.Tool).Can().MakesProgram {
			return s.Phases[i]
		}
	}
	return nil
}
