package whatif

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/output"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// An arm is one variant of the link.
type arm struct {
	name    string
	variant toolchain.Variant
	last    bisect.Measurement
	failed  bool
	// cold says that its next link only fills a cache.
	cold bool
	// verify is the outcome of the user's command, and output what that or the link printed when it failed.
	verify, output string
	// facts is nil until it has linked. difference is the worst of its checks against the unchanged link's.
	facts      *output.Facts
	difference *output.Check
}

// movesWork reports whether its saving is paid again each time the program starts.
func (a *arm) movesWork() bool {
	return slices.ContainsFunc(a.variant, func(r stage.Remedy) bool { return r.Price() == change.StartUp })
}

func (a *arm) join(of func(stage.Remedy) string) string {
	parts := lists.Where(lists.Map(a.variant, of), func(part string) bool { return part != "" })
	return strings.Join(parts, "; ")
}

// linked is told of each variant that has run.
type linked = func(variant int, m bisect.Measurement, outputs []string) error

// A phaseStudy is the arms of one phase. The first is the control: the unchanged link.
type phaseStudy struct {
	*Study
	phase       *toolchain.Phase
	description *survey.Description
	// link is the phase's Compare.
	link  func(ctx context.Context, variants []toolchain.Variant, done linked) error
	rng   *rand.Rand
	arms  []*arm
	times compare.Paired
	// begun counts the rounds that were asked for.
	begun  int
	ledger bisect.Ledger
	// allowed gives its part of the budget, in quiet seconds.
	allowed func() float64
}

func (p *phaseStudy) add(r stage.Remedy) {
	p.arms = append(p.arms, &arm{name: r.Name(), variant: toolchain.Variant{r}, cold: r.FillsCache()})
}

// offer adds remedies that the user did not ask for.
func (p *phaseStudy) offer(remedies []stage.Remedy) {
	for _, r := range remedies {
		if !p.Only {
			p.add(r)
		}
	}
}

// run times rounds until the budget is spent. When it stops does not depend on the ratios, so their intervals need
// no correction for optional stopping.
func (p *phaseStudy) run(ctx context.Context) error {
	// The best remedies are put together once this many rounds have ranked them.
	const rankingRounds = 2
	maxRounds := max(8, int(p.fullLinks()/4))
	for p.begun < maxRounds {
		if p.begun == rankingRounds {
			p.combine()
		}
		order := p.nextRound()
		if order == nil {
			break
		}
		if err := p.round(ctx, order); err != nil {
			return err
		}
		if err := p.verifyNew(ctx); err != nil {
			return err
		}
	}
	return nil
}

// likely is the expected time of an arm's next link.
func (p *phaseStudy) likely(arm int) float64 {
	if times := p.times.Times(arm); len(times) > 0 {
		return compare.Typical(times).Value
	}
	if arm != compare.Control {
		return p.unchanged()
	}
	return p.phase.Observation.QuietSeconds()
}

// nextRound is nil once the budget covers none.
func (p *phaseStudy) nextRound() []int {
	const overrun = 1.2
	var working []int
	for i, a := range p.arms {
		if i != compare.Control && !a.failed && !a.isBroken() {
			working = append(working, i)
		}
	}
	left := p.ledger.Left(p.allowed(), p.Budget.Deadline(p.Began), overrun)
	return p.times.NextRound(working, p.likely, left, p.rng)
}

func (p *phaseStudy) round(ctx context.Context, order []int) error {
	variants := lists.Map(order, func(arm int) toolchain.Variant { return p.arms[arm].variant })
	p.begun++
	return p.link(ctx, variants, func(i int, m bisect.Measurement, outputs []string) error {
		a := p.arms[order[i]]
		if m.Failure == "" && a.facts == nil {
			if err := p.inspect(a, outputs); err != nil {
				return err
			}
		}
		p.ledger.Add(m)
		p.Console.Progress(p.phase.Name+" link", p.ledger.QuietSeconds(), p.allowed())
		switch {
		case m.Failure == "" && a.cold:
			a.cold = false
		case m.Failure == "":
			a.last = m
			p.times.Add(p.begun, order[i], m)
		case m.Failure == bisect.OutOfTime:
		case order[i] == compare.Control:
			return &fault.Error{
				Tool: true, Cause: "the unchanged " + p.phase.Name + " link failed when it was run again",
				Output: m.Output, Remedy: "Check the machine's memory and --timeout.",
			}
		default:
			a.failed, a.output = true, failureOutput(m)
		}
		return nil
	})
}

func failureOutput(m bisect.Measurement) string {
	return strings.TrimSpace(m.Output + "\n(" + string(m.Failure) + ")")
}

// combine adds an arm with the best remedy of each family that saves and leaves the program as it is,
// and one that also takes those which change it. The user's own are left out: they may contradict the others.
func (p *phaseStudy) combine() {
	ratios := p.times.Ratios(len(p.arms))
	var order []int
	for i, a := range p.arms {
		saves := i != compare.Control && a.verdict(ratios[i]) == Saves
		if saves && !isUsersOwn(a.variant[0].ID) && (a.verify == "" || a.verify == Passed) {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(ratios[a].Value, ratios[b].Value) })
	changesProgram := func(i int) bool { return p.arms[i].changes() != "" }
	p.addTogether(slices.DeleteFunc(slices.Clone(order), changesProgram))
	p.addTogether(order)
}

func isUsersOwn(id change.ID) bool { return id == change.Without || id == change.UserFlags }

// addTogether adds the first of each family among some arms as one arm, unless it is there already.
func (p *phaseStudy) addTogether(arms []int) {
	together := &arm{}
	for _, i := range arms {
		r := p.arms[i].variant[0]
		if !slices.ContainsFunc(together.variant, func(o stage.Remedy) bool { return r.Excludes(o.Change) }) {
			together.variant = append(together.variant, r)
		}
	}
	names := lists.Map(together.variant, stage.Remedy.Name)
	together.cold = slices.ContainsFunc(together.variant, stage.Remedy.FillsCache)
	together.name = Together + strings.Join(names, " + ")
	if len(names) > 1 && !slices.ContainsFunc(p.arms, func(a *arm) bool { return a.name == together.name }) {
		p.arms = append(p.arms, together)
	}
}
