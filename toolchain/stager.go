package toolchain

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/units"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A stager has a back end write the files and commands of one phase's trials.
type stager struct {
	linker stage.Linker
	pinned *stage.Pinned
	// shared holds what several trials use, and prepared the scopes and repairs that it is ready for.
	shared   string
	prepared map[string]bool
	writable []text.Path
}

// subset is what a request links: what it asks for, and what that cannot link without. asked counts
// the picks of the first kind.
func (s *stager) subset(division units.Division, r bisect.Request) (subset stage.Subset, asked int, err error) {
	selected, err := division.Select(r)
	if err != nil {
		return subset, 0, err
	}
	subset = stage.Subset{Picks: s.picks(selected), Repairs: r.Repairs, Ablated: r.Ablated}
	if r.Within == nil {
		asked = len(subset.Picks)
		subset.Picks = s.pinned.Complete(subset.Picks)
		return subset, asked, nil
	}
	// Even the empty link within a unit has that unit's stubs.
	if len(subset.Picks) == 0 {
		subset.Picks = []stage.Pick{{Library: division[*r.Within].Members[0].Library}}
	}
	subset.Picks[0].Inside = true
	return subset, len(subset.Picks), nil
}

// picks sorts the members of some units by their libraries.
func (s *stager) picks(selected units.Division) (picks []stage.Pick) {
	places := map[int]int{}
	for _, unit := range selected {
		for _, ref := range unit.Members {
			if _, known := places[ref.Library]; !known {
				places[ref.Library] = len(picks)
				picks = append(picks, stage.Pick{Library: ref.Library})
			}
			pick := &picks[places[ref.Library]]
			pick.Members = append(pick.Members, s.pinned.Used[ref.Library].Loaded[ref.Member])
		}
	}
	return picks
}

// write stages one trial in dir, and in shared what other trials can use too.
func (s *stager) write(r bisect.Request, subset stage.Subset, dir, shared string) (stage.Staged, error) {
	// A trial that failed and the rehearsal are recorded as surveys too. One has a batch, and the other no units.
	isSurvey := r.Purpose == bisect.Survey && r.Batch == 0 && len(r.Units) > 0
	if r.Purpose == bisect.Real || isSurvey {
		return s.linker.StageReal(dir)
	}
	if r.Purpose == bisect.Wall {
		return s.linker.StageVariant(dir, shared, []stage.Remedy{{Without: s.leftOut(subset)}})
	}
	return s.linker.StageSubset(dir, shared, subset)
}

// leftOut lists the used libraries of which a subset has nothing.
func (s *stager) leftOut(subset stage.Subset) (libraries []int) {
	for u := range s.pinned.Used {
		if !slices.ContainsFunc(subset.Picks, func(pick stage.Pick) bool { return pick.Library == u }) {
			libraries = append(libraries, u)
		}
	}
	return libraries
}

// prepare makes what all trials of one scope and the same repairs use, unless it has been made.
func (s *stager) prepare(ctx context.Context, scope int, repairs survey.Repairs) error {
	key := fmt.Sprintf("%d %q", scope, repairs)
	if s.prepared[key] {
		return nil
	}
	s.prepared[key] = true
	if err := os.MkdirAll(s.shared, 0o755); err != nil {
		return err
	}
	preparation, err := s.linker.Prepare(s.shared, scope, repairs)
	if err != nil || len(preparation.Commands) == 0 {
		return err
	}
	r, err := proc.Run(ctx, proc.Job{Commands: preparation.Commands, Temp: text.Path(s.shared), Writable: s.writable})
	if err == nil && !r.OK() {
		return fault.Tool(preparation.Failure, r.Output, preparation.Remedy)
	}
	return err
}
