package measure

import (
	"context"

	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain"
)

// A Surveyed is a link with each of its phases surveyed, for commands that keep no run.
type Surveyed struct {
	Bench  *toolchain.Workbench
	Phases []*toolchain.Phase
}

// Survey opens a link and runs each phase once. what names the link in progress lines.
func Survey(ctx context.Context, l *toolchain.Link, options toolchain.Options, what string, c *console.Console) (*Surveyed, error) {
	options.Keep = options.Scratch
	bench, err := toolchain.Open(ctx, l, options)
	if err != nil {
		return nil, err
	}
	s := &Surveyed{Bench: bench}
	for _, name := range bench.Phases() {
		if name == toolchain.Host && bench.Blocked() {
			break
		}
		c.Log.Info().Msgf("Surveying the %s link of %s", name, what)
		o, err := bench.Survey(ctx, name)
		if err != nil {
			return nil, err
		}
		phase, err := bench.Pin(name, o)
		if err != nil {
			return nil, err
		}
		s.Phases = append(s.Phases, phase)
	}
	return s, nil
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

// Seconds is the time that the surveys took: about one link of every phase.
func (s *Surveyed) Seconds() (seconds float64) {
	for _, p := range s.Phases {
		seconds += p.Observation.Seconds
	}
	return seconds
}

// Adviser advises on one of the link's phases.
func (s *Surveyed) Adviser(phase string, d *toolchain.Description) result.Adviser {
	adviser := result.Adviser{Program: s.Bench.Link.Target, Phase: phase, Description: d}
	if device := s.Phase(toolchain.Device); device != nil {
		adviser.Device = device.Describe()
	}
	return adviser
}
