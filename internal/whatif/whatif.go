// Package whatif times the real link under remedies, in rounds with the unchanged link.
package whatif

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/naming"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Study is one whatif command.
type Study struct {
	Link   *run.Surveyed
	Budget run.Budget
	Began  time.Time
	Seed   uint64
	// Without and Try add the user's own remedies. With Only, no others are timed.
	Without, Try []string
	Only         bool
	// Verify is a shell command in which {} stands for a relinked program; Dir is where it runs.
	Verify, Dir string
	Console     *console.Console

	// expected is what Verify printed for the unchanged program.
	expected []byte
	// lastVerified is the last phase whose remedies it can check.
	lastVerified *trialRun
}

// Do times every phase's remedies. With an error it may still return the findings so far.
func (s *Study) Do(ctx context.Context) (*Findings, error) {
	defer s.Console.Done()
	if err := s.canVerify(); err != nil {
		return nil, err
	}
	runs, err := s.plan()
	if err != nil {
		return nil, err
	}
	f := &Findings{
		Format: 1, Target: s.Link.Bench.Link.Target, Warnings: append([]string{}, s.Link.Bench.Link.Notes...),
		Remedies: []Remedy{}, Advice: []Advice{},
	}
	if i := slices.IndexFunc(runs, (*trialRun).fails); i >= 0 {
		return s.rescue(ctx, runs[:i+1], f)
	}
	for _, t := range runs {
		t.offer(t.phase.Remedies())
	}
	if err := s.verifyUnchanged(ctx, runs, f); err != nil {
		return nil, err
	}
	s.Console.Log.Info().Msgf("The trials will take up to %s; Ctrl-C gives the answer so far",
		show.Seconds((s.Budget.FullLinks(s.Link.Facts.Seconds())-1)*s.Link.Facts.Seconds()))
	err = s.runAll(ctx, runs)
	for _, t := range runs {
		phase, remedies := t.findings()
		f.Phases, f.Remedies = append(f.Phases, phase), append(f.Remedies, remedies...)
		f.Advice = append(f.Advice, advise(t.phase.Name, diagnose.NewAdviser(f.Target, s.Link.Facts, t.phase.Name))...)
		if parallel := t.description.Parallel; parallel != nil && len(t.arms[0].times) == 0 {
			f.Warnings = append(f.Warnings, fmt.Sprintf("The %s link was only surveyed, so its time is of work: the build runs it in %s, side by side.",
				t.phase.Name, parallel.How))
		}
		if slices.ContainsFunc(remedies, func(r Remedy) bool { return r.Verdict != Fails && r.Links < fewLinks }) && err == nil {
			f.Warnings = append(f.Warnings, fmt.Sprintf("The budget covers few links of each remedy for the %s link. "+
				"--budget %dx would give each three.", t.phase.Name, enoughBudget(runs)))
		}
	}
	rank(f.Remedies)
	f.Warnings = append(f.Warnings, s.Link.Bench.Writes()...)
	f.Complete = err == nil
	return f, err
}

// plan gives each phase the user's own remedies.
func (s *Study) plan() ([]*trialRun, error) {
	var runs []*trialRun
	for i, phase := range s.Link.Phases {
		t := &trialRun{Study: s, phase: phase, description: s.Link.Facts.Phases[i].Description, arms: []*arm{{}}}
		t.rng = rand.New(rand.NewPCG(s.Seed, uint64(i)))
		t.ledger.Add(phase.Observation.Links()...)
		runs = append(runs, t)
	}
	for _, typed := range s.Without {
		name, err := naming.Resolve(typed, s.Link.Facts.Descriptions()...)
		if err != nil {
			return nil, err
		}
		var used bool
		for _, t := range runs {
			u := slices.IndexFunc(t.description.Libraries[:t.description.Used()], func(l survey.Library) bool { return l.Name == name })
			if u >= 0 {
				t.add(t.phase.Without(u))
				used = true
			}
		}
		if !used {
			return nil, &fault.Error{
				Cause:  "nothing is taken from " + name,
				Remedy: "The remedy 'unused archives removed' times the link without it.",
			}
		}
	}
	for _, flags := range s.Try {
		t := runFor(runs, flags)
		t.add(t.phase.Try(flags))
	}
	return runs, nil
}

// runFor chooses the phase whose back end claims some flags, or else the last.
func runFor(runs []*trialRun, flags string) *trialRun {
	for _, t := range runs {
		if backend.Of(t.description.Tool).Claims(flags) {
			return t
		}
	}
	return runs[len(runs)-1]
}

// An arm is one variant with its times.
type arm struct {
	name    string
	variant toolchain.Variant
	times   []float64
	last    bisect.Measurement
	failed  bool
	// cold says that its next link only fills a cache.
	cold   bool
	verify string
	words  string
}

// movesWork reports whether its saving is paid again each time the program starts.
func (a *arm) movesWork() bool {
	return slices.ContainsFunc(a.variant, func(r stage.Remedy) bool { return r.Price() == change.StartUp })
}

func (a *arm) join(of func(stage.Remedy) string) string {
	var parts []string
	for _, r := range a.variant {
		if part := of(r); part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, "; ")
}

func (a *arm) how() string    { return a.join(stage.Remedy.How) }
func (a *arm) caveat() string { return a.join(stage.Remedy.Caveat) }

// A trialRun is the arms of one phase. Arm 0 is the unchanged link.
type trialRun struct {
	*Study
	phase       *toolchain.Phase
	description *survey.Description
	rng         *rand.Rand
	arms        []*arm
	rounds      []compare.Round
	// begun counts the rounds that were asked for.
	begun  int
	ledger bisect.Ledger
	// allowed gives its part of the budget, in quiet seconds.
	allowed func() float64
}

func (t *trialRun) add(r stage.Remedy) {
	t.arms = append(t.arms, &arm{name: r.Name(), variant: toolchain.Variant{r}, cold: r.FillsCache()})
}

// offer adds remedies that the user did not ask for.
func (t *trialRun) offer(remedies []stage.Remedy) {
	for _, r := range remedies {
		if !t.Only {
			t.add(r)
		}
	}
}

// run times rounds until the budget is spent. It never stops for how the times look, which
// keeps the intervals valid.
func (t *trialRun) run(ctx context.Context) error {
	// The best remedies are put together once this many rounds have ranked them.
	const rankingRounds = 2
	maxRounds := max(8, int(t.Budget.FullLinks(t.Link.Facts.Seconds())/4))
	for len(t.arms) > 1 && t.begun < maxRounds {
		if t.begun == rankingRounds {
			t.combine()
		}
		order := t.nextRound()
		if order == nil {
			break
		}
		if err := t.round(ctx, order); err != nil {
			return err
		}
		if err := t.verifyNew(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *trialRun) likely(a *arm) float64 {
	if len(a.times) > 0 {
		return compare.Typical(a.times).Value
	} else if a != t.arms[0] {
		return t.likely(t.arms[0])
	}
	return t.phase.Observation.QuietSeconds()
}

// nextRound returns the arms that fit the budget, least timed first, shuffled with the
// unchanged link; or nil.
func (t *trialRun) nextRound() []int {
	const overrun, armsPerControl = 1.2, 5
	left := t.ledger.Left(t.allowed(), t.Budget.Deadline(t.Began), overrun)
	var waiting []int
	for i, a := range t.arms {
		if i > 0 && !a.failed {
			waiting = append(waiting, i)
		}
	}
	slices.SortStableFunc(waiting, func(a, b int) int { return len(t.arms[a].times) - len(t.arms[b].times) })
	var order []int
	for n, i := range waiting {
		more := []int{i}
		if n%armsPerControl == 0 {
			more = append(more, 0)
		}
		var cost float64
		for _, m := range more {
			cost += t.likely(t.arms[m])
		}
		if !left.Take(cost) {
			break
		}
		order = append(order, more...)
	}
	t.rng.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	return order
}

func (t *trialRun) round(ctx context.Context, order []int) error {
	variants := make([]toolchain.Variant, len(order))
	for i, a := range order {
		variants[i] = t.arms[a].variant
	}
	t.begun++
	// A round that goes on elsewhere, after its node has failed, counts as two.
	rounds := map[string]compare.Round{}
	return t.phase.Compare(ctx, variants, func(i int, m bisect.Measurement) error {
		a := t.arms[order[i]]
		t.ledger.Add(m)
		t.Console.Progress(t.phase.Name+" link", t.ledger.QuietSeconds(), t.allowed())
		switch {
		case m.Failure == "" && a.cold:
			a.cold = false
		case m.Failure == "":
			round := rounds[m.Host]
			if round == nil {
				round = compare.Round{}
				rounds[m.Host], t.rounds = round, append(t.rounds, round)
			}
			a.times, a.last, round[order[i]] = append(a.times, m.QuietSeconds()), m, append(round[order[i]], m.QuietSeconds())
		case order[i] == 0:
			return &fault.Error{
				Tool: true, Cause: "the unchanged " + t.phase.Name + " link failed when it was run again", Output: m.Output,
				Remedy: "Check the machine's memory and --timeout.",
			}
		default:
			a.failed, a.words = true, failureWords(m)
		}
		return nil
	})
}

func failureWords(m bisect.Measurement) string {
	return strings.TrimSpace(m.Output + "\n(" + string(m.Failure) + ")")
}
