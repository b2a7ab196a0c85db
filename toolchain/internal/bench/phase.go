package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/host"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
	"github.com/linkbisect/linkbisect/toolchain/internal/proc"
)

// A Phase is a surveyed phase, ready for trials. It implements bisect.Linker.
type Phase struct {
	Name        string
	Observation *phase.Observation

	bench  *Workbench
	linker phase.Linker
	pinned *phase.Pinned
	// shared holds what several trials use, and prepared the scopes and repairs that it is ready for.
	shared   string
	prepared map[string]bool
	// peak and cores are the most that any link of the phase has used.
	peak  int64
	cores float64
}

// Pin readies a phase from its survey. It runs nothing.
func (w *Workbench) Pin(name string, o *phase.Observation) (*Phase, error) {
	linker, err := w.linker(name)
	if err != nil {
		return nil, err
	}
	pinned, err := linker.Pin(o)
	if err != nil {
		return nil, err
	}
	return &Phase{
		Name: name, Observation: o, bench: w, linker: linker, pinned: pinned, peak: o.PeakBytes, cores: o.CPUSeconds / o.QuietSeconds(),
		shared: filepath.Join(w.options.Scratch, name), prepared: map[string]bool{},
	}, nil
}

// SurveySpent is what the phase's survey took, with its questions to the tools.
func (p *Phase) SurveySpent() bisect.Spent {
	spent := bisect.Spent{Trials: 1 + len(p.Observation.Asked), Seconds: p.Observation.Seconds}
	for _, asked := range p.Observation.Asked {
		spent.Seconds += asked.Seconds
	}
	return spent
}

// SurveyQuietSeconds is the time of the same links, had a core always been free for them.
func (p *Phase) SurveyQuietSeconds() float64 {
	seconds := p.Observation.QuietSeconds()
	for _, asked := range p.Observation.Asked {
		seconds += asked.QuietSeconds()
	}
	return seconds
}

// Beside returns the phase in a form whose trials can be held against an earlier survey's. If that
// knew only the libraries which its command named, the others are here part of the fixed cost too.
func (p *Phase) Beside(earlier *Description) (*Phase, error) {
	linker, isHost := p.linker.(*host.Link)
	if !isHost || earlier.EveryInput {
		return p, nil
	}
	named, err := linker.NamedOnly(p.Observation)
	if err != nil {
		return nil, err
	}
	return p.bench.Pin(p.Name, named)
}

// The members of a library with more than mostTakenApart stay modelled: the fit's work grows with their number.
const mostTakenApart = 5000

// Problem poses the phase to the experiment. Its units are the first libraries of Describe.
func (p *Phase) Problem() *bisect.Problem {
	units := p.pinned.Units
	problem := p.problemOf(len(units), func(u, k int) (sum float64) {
		for _, facts := range units[u].Facts {
			sum += facts.Values[k]
		}
		return sum
	})
	problem.Terms, problem.Drags = p.pinned.Terms, make([][]bisect.Part, len(units))
	for u, drags := range p.pinned.Drags {
		for _, d := range drags {
			problem.Drags[u] = append(problem.Drags[u], bisect.Part{Unit: d.Library, Fraction: d.Fraction})
		}
	}
	for u, unit := range units {
		if unit.AddedBy == inventory.ByDriver && unit.Kind() == inventory.KindShared {
			problem.Background = append(problem.Background, u)
		}
	}
	problem.Suspects, problem.Tests = p.pinned.Suspects, p.pinned.Tests
	problem.Scale, problem.Broken = p.Observation.QuietSeconds(), p.Observation.Failure != ""
	problem.Inside = func(u int) *bisect.Problem {
		if len(units[u].Loaded) < 2 || len(units[u].Loaded) > mostTakenApart || !p.linker.Divisible(u) {
			return nil
		}
		return p.problemOf(len(units[u].Loaded), func(m, k int) float64 { return units[u].Facts[m].Values[k] })
	}
	return problem
}

// Rates is a first guess of the seconds that one of each feature of Describe costs.
func (p *Phase) Rates() []float64 {
	rates := make([]float64, len(p.pinned.Features))
	for k, f := range p.pinned.Features {
		rates[k] = f.Rate
	}
	return rates
}

func (p *Phase) problemOf(units int, value func(unit, feature int) float64) *bisect.Problem {
	problem := &bisect.Problem{Units: units}
	for k, f := range p.pinned.Features {
		values := make([]float64, units)
		for u := range values {
			values[u] = value(u, k)
		}
		if slices.ContainsFunc(values, func(v float64) bool { return v > 0 }) {
			problem.Features = append(problem.Features, bisect.Feature{Name: f.Name, Values: values, Rate: f.Rate, Drives: f.Drives})
		}
	}
	return problem
}

// subset is what a request links: what it asks for, and what that cannot link without.
func (p *Phase) subset(r bisect.Request) (phase.Subset, error) {
	picks, err := p.picks(r)
	if err == nil && r.Within == nil {
		picks = p.linker.Complete(picks)
	}
	return phase.Subset{Picks: picks, Repairs: r.Repairs, Lacking: r.Lacking}, err
}

func (p *Phase) picks(r bisect.Request) ([]phase.Pick, error) {
	units := p.pinned.Units
	outside := func(indexes []int, n int) bool {
		return slices.ContainsFunc(indexes, func(i int) bool { return i < 0 || i >= n })
	}
	if r.Within == nil && !outside(r.Units, len(units)) {
		picks := make([]phase.Pick, len(r.Units))
		for i, u := range r.Units {
			picks[i] = phase.Pick{Unit: u, Members: units[u].Loaded}
			if only, narrowed := r.Only[u]; narrowed {
				picks[i].Members = nil
				for _, m := range only {
					picks[i].Members = append(picks[i].Members, units[u].Loaded[m])
				}
			}
		}
		return picks, nil
	}
	if r.Within == nil || outside([]int{*r.Within}, len(units)) || outside(r.Units, len(units[*r.Within].Loaded)) {
		return nil, errors.New("the trial names a library or member that the link does not have")
	}
	pick := phase.Pick{Unit: *r.Within, Inside: true}
	for _, m := range r.Units {
		pick.Members = append(pick.Members, units[*r.Within].Loaded[m])
	}
	return []phase.Pick{pick}, nil
}

func (p *Phase) stage(r bisect.Request, subset phase.Subset, dir, shared string) (phase.Staged, error) {
	// A trial that failed and the rehearsal are recorded as surveys too. One has a batch, and the other no units.
	if r.Purpose == bisect.Real || (r.Purpose == bisect.Survey && r.Batch == 0 && len(r.Units) > 0) {
		return p.linker.Real(dir)
	}
	return p.linker.Stage(dir, shared, subset)
}

func (p *Phase) prepare(ctx context.Context, scope int, repairs phase.Repairs) error {
	key := fmt.Sprintf("%d %q", scope, repairs)
	if p.prepared[key] {
		return nil
	}
	p.prepared[key] = true
	if err := os.MkdirAll(p.shared, 0o755); err != nil {
		return err
	}
	commands, err := p.linker.Prepare(p.shared, scope, repairs)
	if err != nil || len(commands) == 0 {
		return err
	}
	r, err := proc.Run(ctx, proc.Job{Commands: commands, Temp: text.Path(p.shared), Writable: p.bench.guard.writable})
	if err == nil && !r.OK() {
		return fault.Tool("the stubs for device subsets do not compile", r.Words, "Check that this nvcc can compile a .cu file here, with the build's host compiler.")
	}
	return err
}

// A link of the phase that takes hungTimes as long as the survey, and hungAfter more, has hung.
const hungTimes, hungAfter = 20, 10 * time.Minute

func (p *Phase) job(staged phase.Staged, dir string) proc.Job {
	return limited(p.bench.job(staged, dir), p.Observation)
}

// limited never waits for good, even with no timeout given: a weekly job has nobody watching.
func limited(job proc.Job, survey *phase.Observation) proc.Job {
	if job.Timeout == 0 {
		job.Timeout = hungAfter + time.Duration(hungTimes*survey.Seconds*float64(time.Second))
	}
	return job
}
