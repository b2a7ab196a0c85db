package fix

import (
	"context"
	"os"
	"slices"

	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Diagnosis is what one traced link shows: which changes apply, and where its time is likely to go.
type Diagnosis struct {
	// Digest changes with any byte of the link's commands and inputs.
	Digest string
	Phases []Phase
	// Surveyed is the seconds that its links took.
	Surveyed float64
	// Unused is known only of a whole build.
	Unused []change.Unused
}

// identity is the same wherever the same inputs are linked in the same way.
func (d *Diagnosis) identity() (words []string) {
	for _, p := range d.Phases {
		words = append(append(words, p.Tool), p.Flags...)
		for _, lib := range p.Libraries {
			words = append(words, lists.Map(lib.Members, func(m survey.Member) string { return m.Content })...)
		}
	}
	return words
}

// A relink has two steps that can be timed apart: the command that makes the program, and all before it.
const prelink, final = "prelink", "final"

var bothSteps = []string{prelink, final}

// stepOf gives the step whose phase a linker runs.
func stepOf(tool string) string {
	if backend.Of(tool).Can().MakesProgram {
		return final
	}
	return prelink
}

// A Phase is the device link or the host link.
type Phase struct {
	Name    string
	Seconds float64
	*survey.Description
	// Remedies lists the changes to its flags that apply.
	Remedies []change.Change
	// Shares has each library's part of this phase by its name, where an earlier run or a whole build's forecast tells.
	Shares map[string]float64
	// Idle is the part of a whole build's that goes on searching unused archives.
	Idle float64
}

// A surveyor runs traced links.
type surveyor struct {
	scratch string
	console *console.Console
}

func (by surveyor) diagnose(ctx context.Context, l *link.Link) (*Diagnosis, error) {
	folder, err := os.MkdirTemp(by.scratch, "survey-")
	if err != nil {
		return nil, err
	}
	s, err := run.Survey(ctx, l, toolchain.Options{Scratch: folder, Executor: toolchain.Pool{}}, l.Target, by.console)
	if err != nil {
		return nil, err
	}
	d := &Diagnosis{Digest: s.Bench.Digest}
	for i, p := range s.Facts.Phases {
		remedies := lists.Map(s.Phases[i].Remedies(), func(r stage.Remedy) change.Change { return r.Change })
		d.Phases = append(d.Phases, Phase{
			Name: p.Name, Seconds: p.Observation.QuietSeconds(), Description: p.Description, Remedies: remedies,
		})
		d.Surveyed += p.Observation.QuietSeconds()
	}
	return d, nil
}

// adopt takes the libraries' parts from a run.
func (d *Diagnosis) adopt(r *result.Result) {
	for i, p := range d.Phases {
		if then := r.Phase(p.Name); then != nil {
			d.Phases[i].Shares = map[string]float64{}
			for _, lib := range then.Libraries {
				d.Phases[i].Shares[lib.Name] = lib.Seconds.Value / then.Seconds.Value
			}
		}
	}
}

// phase is zero if the link has none in that step.
func (d *Diagnosis) phase(step string) Phase {
	if p := lists.Find(d.Phases, func(p Phase) bool { return stepOf(p.Tool) == step }); p != nil {
		return *p
	}
	return Phase{Description: &survey.Description{}}
}

func (p Phase) loaded() []survey.Library { return p.Libraries[:p.Used()] }

// weight is the seconds that the model gives to some features of a library, or to all if none is named.
func (p Phase) weight(lib survey.Library, features ...string) float64 {
	rates := lists.Where(p.Rates, func(f survey.Feature) bool {
		return len(features) == 0 || slices.Contains(features, f.Name)
	})
	return lists.Sum(lib.Members, func(m survey.Member) float64 { return p.Weigh(m, rates) })
}

// shares gives, by name, the part of the phase that goes on some features of each library, or on all of it. A library's
// own part is measured where an earlier run has it, and else modelled.
func (p Phase) shares(features ...string) map[string]float64 {
	total := lists.Sum(p.loaded(), func(lib survey.Library) float64 { return p.weight(lib) })
	shares := map[string]float64{}
	for _, lib := range p.loaded() {
		weight := p.weight(lib)
		if weight == 0 {
			continue
		}
		part, isMeasured := p.Shares[lib.Name]
		if !isMeasured {
			part = weight / total
		}
		shares[lib.Name] = part * p.weight(lib, features...) / weight
	}
	return shares
}
