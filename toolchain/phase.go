package toolchain

import (
	"path/filepath"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/units"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Phase is a surveyed stage, ready for trials. It implements bisect.Linker.
type Phase struct {
	Name        string
	Observation *survey.Observation

	workbench *Workbench
	stage     *openStage
	// description is what is saved of it, and units what its requests number.
	description *survey.Description
	units       units.Division
	stager      *stager
	demand      *demand
}

// Pin readies a phase from its survey. It runs nothing.
func (w *Workbench) Pin(name string, o *survey.Observation) (*Phase, error) {
	s, err := w.stage(name)
	if err != nil {
		return nil, err
	}
	linker, err := w.linkerToPin(s, o)
	if err != nil {
		return nil, err
	}
	pinned, err := linker.Pin(o)
	if err != nil {
		return nil, err
	}
	p := &Phase{Name: name, Observation: o, workbench: w, stage: s, demand: newDemand(o, pinned.Parallel)}
	p.stager = newStager(linker, pinned, filepath.Join(w.options.Scratch, name), w.guard.writable)
	p.description = p.Describe()
	p.units = units.Libraries(p.description)
	return p, nil
}

// Problem poses the phase to the experiment. Its units are the first libraries of Describe.
func (p *Phase) Problem() *bisect.Problem { return p.units.Problem(p.description, p.Observation) }

// Beside returns the phase in a form whose trials can be held against an earlier survey's. If that
// knew only the libraries which its command named, the others are here part of the fixed cost too.
func (p *Phase) Beside(earlier *survey.Description) (*Phase, error) {
	narrower, canNarrow := p.stager.linker.(stage.Narrower)
	if !canNarrow || earlier.EveryInput || !p.description.EveryInput {
		return p, nil
	}
	named, err := narrower.NamedOnly(p.Observation)
	if err != nil {
		return nil, err
	}
	return p.workbench.Pin(p.Name, named)
}
