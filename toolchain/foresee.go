package toolchain

import (
	"context"
	"os"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Guess pins a phase from its inputs alone, and runs nothing. That is good for a ranking, and not for trials.
func (w *Workbench) Guess(name string) (*Phase, error) {
	p, _, err := w.foresee(name, nil)
	return p, err
}

// Foresee pins a phase while its survey runs, from the inputs and some quick questions to the tools. It returns nil
// where trials of that could not stand for those of the survey.
func (w *Workbench) Foresee(ctx context.Context, name string) (*Phase, error) {
	dir, err := w.folder()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	asking := func(o *survey.Observation) stage.ProbeRunner { return w.probeRunner(ctx, dir, o) }
	p, mayHold, err := w.foresee(name, asking)
	if !mayHold {
		return nil, err
	}
	return p, err
}

func (w *Workbench) foresee(name string, asking func(*survey.Observation) stage.ProbeRunner) (*Phase, bool, error) {
	w.reading.Lock()
	defer w.reading.Unlock()
	s, err := w.stage(name)
	if err != nil {
		return nil, false, err
	}
	linker, err := w.reopen(s)
	if err != nil {
		return nil, false, err
	}
	o := &survey.Observation{}
	o.Measurement, _ = s.running.soFar()
	var runner *stage.ProbeRunner
	if asking != nil {
		runner = new(asking(o))
		runner.Passes = false
	}
	mayHold, err := linker.Foresee(o, runner)
	if err != nil || (runner != nil && !mayHold) {
		return nil, false, err
	}
	if runner != nil {
		s.foreseen = o
	}
	p, err := w.pin(s, linker, o, name+"-foreseen")
	if err != nil {
		return nil, false, err
	}
	p.demand = p.foreseenDemand()
	return p, mayHold, nil
}

// SoFar is the Observation of a guessed or foreseen phase, with what the survey has shown until now.
func (p *Phase) SoFar() *survey.Observation {
	o := *p.Observation
	o.Measurement, o.Timing = p.stage.running.soFar()
	return &o
}

// Carry gives the function that renumbers the trials of a foreseen phase for this one. It reports false for one that
// would not be the same link here.
func (p *Phase) Carry(foreseen *Phase) func(bisect.Trial) (bisect.Trial, bool) {
	then, now := foreseen.description, p.description
	isSameSetup := len(now.SetupChanges(then)) == 0 && slices.Equal(then.Kept, now.Kept) && then.Mode == now.Mode &&
		slices.Equal(repairsOf(foreseen.Observation), repairsOf(p.Observation))
	renumbered := then.Match(now)
	for old, u := range renumbered {
		// Equal libraries may have changed places, and the fingerprints leave some of what a trial does out.
		isSame := u >= 0 && then.Libraries[old].Path == now.Libraries[u].Path &&
			foreseen.pinned.Used[old].Unneeded == p.pinned.Used[u].Unneeded && !p.pinned.Used[u].HasDeadCode
		if !isSame {
			renumbered[old] = -1
		}
	}
	all := p.Problem().All()
	return func(t bisect.Trial) (bisect.Trial, bool) {
		// Running out of memory beside the survey says nothing of the trial.
		if t.Failure != "" && t.Failure != bisect.OutOfTime {
			return t, false
		}
		if t.Purpose == bisect.Real || t.Purpose == bisect.Variant {
			t.Units = all
			return t, true
		}
		t, holds := Renumber(t, renumbered)
		isAll := t.Purpose != bisect.Full || len(t.Units) == len(all)
		return t, holds && isAll && isSameSetup
	}
}

func repairsOf(o *survey.Observation) survey.Repairs {
	if o.Opened == nil {
		return nil
	}
	return o.Opened.Repairs
}

// Renumber gives a trial the numbers that a Match has found for its libraries. It reports whether all are there.
func Renumber(t bisect.Trial, to []int) (bisect.Trial, bool) {
	if t.Within != nil {
		t.Within = new(to[*t.Within])
		return t, *t.Within >= 0
	}
	renumber := func(units []int) []int {
		return append([]int{}, slices.Sorted(slices.Values(lists.Map(units, func(u int) int { return to[u] })))...)
	}
	t.Units = renumber(t.Units)
	if t.Added != nil {
		t.Added = renumber(t.Added)
	}
	return t, !slices.Contains(t.Units, -1)
}
