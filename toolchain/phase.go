package toolchain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/units"
	"github.com/linkbisect/linkbisect/toolchain/proc"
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
	demand      *demand

	linker stage.Linker
	pinned *stage.Pinned
	// shared holds what several trials use. prepared readies it, once for each scope and repairs.
	shared    string
	prepared  map[string]func() error
	preparing sync.Mutex
	// variants is by the folder that they share. varying guards it.
	variants map[string][]stage.Variant
	varying  sync.Mutex
}

// Pin readies a phase from its survey. It runs nothing.
func (w *Workbench) Pin(name string, o *survey.Observation) (*Phase, error) {
	w.reading.Lock()
	defer w.reading.Unlock()
	s, err := w.stage(name)
	if err != nil {
		return nil, err
	}
	linker, err := w.linkerToPin(s, o)
	if err != nil {
		return nil, err
	}
	return w.pin(s, linker, o, name)
}

// pin keeps what the trials share in a folder of the given name.
func (w *Workbench) pin(s *openStage, linker stage.Linker, o *survey.Observation, folder string) (*Phase, error) {
	pinned, err := linker.Pin(o)
	if err != nil {
		return nil, err
	}
	p := &Phase{
		Name: s.Phase, Observation: o, workbench: w, stage: s, demand: newDemand(o, pinned.Parallel),
		linker: linker, pinned: pinned, shared: filepath.Join(w.options.Scratch, folder),
		prepared: map[string]func() error{}, variants: map[string][]stage.Variant{},
	}
	p.description = p.describe()
	p.units = units.Libraries(p.description)
	return p, nil
}

// Problem poses the phase to the experiment. Its units are the first libraries of Describe.
func (p *Phase) Problem() *bisect.Problem { return p.units.Problem(p.description, p.Observation) }

// Workers is how many of its links can run at once, or 0 where its batches must not overlap.
func (p *Phase) Workers() int { return p.workbench.workers(p.demand.wholeCores()) }

// subset is what a request links: what it asks for, and what that cannot link without. asked counts
// the picks of the first kind.
func (p *Phase) subset(r bisect.Request) (subset stage.Subset, asked int, err error) {
	selected, err := p.units.Select(r)
	if err != nil {
		return subset, 0, err
	}
	subset = stage.Subset{Picks: p.picks(selected), Repairs: r.Repairs, Ablated: r.Ablated}
	if r.Within == nil {
		asked = len(subset.Picks)
		subset.Picks = p.pinned.Complete(subset.Picks)
		return subset, asked, nil
	}
	// Even the empty link within a unit has that unit's stubs.
	if len(subset.Picks) == 0 {
		subset.Picks = []stage.Pick{{Library: p.units[*r.Within].Members[0].Library}}
	}
	subset.Picks[0].Inside = true
	return subset, len(subset.Picks), nil
}

// picks sorts the members of some units by their libraries.
func (p *Phase) picks(selected units.Division) (picks []stage.Pick) {
	places := map[int]int{}
	for _, unit := range selected {
		for _, ref := range unit.Members {
			if _, known := places[ref.Library]; !known {
				places[ref.Library] = len(picks)
				picks = append(picks, stage.Pick{Library: ref.Library})
			}
			pick := &picks[places[ref.Library]]
			pick.Members = append(pick.Members, p.pinned.Used[ref.Library].Loaded[ref.Member])
		}
	}
	return picks
}

// write stages one trial in dir, and in shared what other trials can use too.
func (p *Phase) write(r bisect.Request, subset stage.Subset, dir, shared string) (stage.Staged, error) {
	if r.Changes != nil {
		return p.stageChanges(r.Changes, dir, shared)
	}
	// A failed trial and a rehearsal have the purpose Survey too. The first has a batch, and the second no units.
	isSurvey := r.Purpose == bisect.Survey && r.Batch == 0 && len(r.Units) > 0
	if r.Purpose == bisect.Real || isSurvey {
		return p.linker.StageReal(dir)
	}
	if r.Purpose == bisect.Wall {
		return p.linker.StageVariant(dir, shared, []stage.Remedy{{Without: p.leftOut(subset)}})
	}
	return p.linker.StageSubset(dir, shared, subset)
}

// leftOut lists the used libraries of which a subset has nothing.
func (p *Phase) leftOut(subset stage.Subset) (libraries []int) {
	for u := range p.pinned.Used {
		if !slices.ContainsFunc(subset.Picks, func(pick stage.Pick) bool { return pick.Library == u }) {
			libraries = append(libraries, u)
		}
	}
	return libraries
}

// prepare makes what all trials of one scope and the same repairs use, unless it has been made.
func (p *Phase) prepare(ctx context.Context, scope int, repairs survey.Repairs) error {
	key := fmt.Sprintf("%d %q", scope, repairs)
	p.preparing.Lock()
	if p.prepared[key] == nil {
		p.prepared[key] = sync.OnceValue(func() error { return p.makeShared(ctx, scope, repairs) })
	}
	prepare := p.prepared[key]
	p.preparing.Unlock()
	return prepare()
}

func (p *Phase) makeShared(ctx context.Context, scope int, repairs survey.Repairs) error {
	if err := os.MkdirAll(p.shared, 0o755); err != nil {
		return err
	}
	p.workbench.reading.RLock()
	preparation, err := p.linker.Prepare(p.shared, scope, repairs)
	p.workbench.reading.RUnlock()
	if err != nil || len(preparation.Commands) == 0 {
		return err
	}
	job := proc.Job{Commands: preparation.Commands, Temp: text.Path(p.shared), Writable: p.workbench.guard.writable}
	r, err := proc.Run(ctx, job)
	if err == nil && !r.OK() {
		return fault.Tool(preparation.Failure, r.Output, preparation.Remedy)
	}
	return err
}
