package bisect

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/internal/lists"
)

const (
	// A budget is counted in a low estimate of the full link, and a batch is assumed
	// to overrun, so that the final count, made with the best estimate, stays inside.
	fullLinkQuantile, overrun = 0.2, 1.25
	// Where the real link is never timed, that low estimate is at least this part of the mean.
	untimedMargin = 0.85
	// referenceBudget is the budget for which the targets of precision are set.
	referenceBudget = 15.0
)

// fitted is the costly part of a view, which holds until its problem has a new trial.
type fitted struct {
	problem *Problem
	post    *posterior
	shares  *shareTable
	// memberViews holds the last view within each culprit, so that its fit is reused too.
	memberViews map[int]*view
}

// A view is all that the planner knows at one moment.
type view struct {
	fitted
	// history is every trial of the phase, and trials those of this problem.
	history, trials []Trial
	within          *int
	rng             *rand.Rand
	seed            uint64
	// budget is in full links. full and fixed are the seconds of a full link and of an empty one.
	budget, full, fixed float64
	left                Allowance
	// margin is how many more seconds the budget has in the best estimate of a full link than in the low one. Only a
	// link that decides what most of the time is may use it.
	margin float64
	// reused says that an earlier run's trials stand in for most of this one's.
	reused bool
	// lean says that only the trials which a verdict needs are wanted.
	lean bool
	// alone counts, for each unit, the trials that asked for it alone.
	alone []int
	// outOfBudget is set once a wanted trial has not fitted the budget.
	outOfBudget bool
}

// newView fits the trials of a problem: the phase's own, or those within one unit. before, unless
// nil, is the last view of the same problem, whose fit still holds if none of its trials is new.
func newView(
	p *Problem, history []Trial, within *int, budget float64, deadline time.Time, seed uint64, before *view,
) *view {
	own := scope(history, within)
	v := &view{history: history, trials: trusted(own), within: within, budget: budget, seed: seed}
	if before != nil && len(own) == len(scope(before.history, within)) {
		v.fitted = before.fitted
	} else {
		v.problem = withInteractions(p, v.trials)
		v.post = sketch(v.problem, evidence(v.trials), seed+uint64(len(own)))
		v.shares = v.post.Shares()
		v.memberViews = map[int]*view{}
	}
	v.rng = rand.New(rand.NewPCG(seed, uint64(len(history))))
	v.reused = slices.ContainsFunc(v.trials, isImported)
	v.alone = make([]int, p.Units)
	for _, t := range v.trials {
		if asked := t.Asked(); len(asked) == 1 && t.AsBuilt() {
			v.alone[asked[0]]++
		}
	}
	seconds := v.post.Each((*model.Draw).Seconds)
	slices.Sort(seconds)
	v.full = stat.Mean(seconds, nil)
	v.fixed = v.post.Mean(func(d *model.Draw) float64 { return d.Fixed })
	counted := v.trials
	if within == nil {
		counted = history
	}
	fullLink := stat.Quantile(fullLinkQuantile, stat.Empirical, seconds, nil)
	if budget < realFrom {
		// The interval stays wide, since the real link is never timed, but it hardly moves either.
		fullLink = math.Max(fullLink, untimedMargin*v.full)
	}
	if p.Broken {
		fullLink = brokenLink(p, v.full)
	}
	v.left = ledgerOf(counted).Left(budget*fullLink, deadline, overrun)
	atBest := ledgerOf(counted).Left(budget*math.Min(v.full, p.Scale), deadline, overrun)
	v.margin = math.Max(atBest.seconds-v.left.seconds, 0)
	return v
}

// scope selects the trials within one unit, or those of undivided units, with their quiet times.
func scope(history []Trial, within *int) []Trial {
	return subtractWait(lists.Where(history, func(t Trial) bool {
		return (t.Within == nil) == (within == nil) && (within == nil || *t.Within == *within)
	}))
}

// count is the number of trials with a purpose, failed and imported ones too.
func (v *view) count(purpose Purpose) int {
	return len(lists.Where(v.trials, func(t Trial) bool { return t.Purpose == purpose }))
}

// tried reports whether a trial with a purpose asked for exactly these units.
func (v *view) tried(purpose Purpose, units []int) bool {
	matches := func(t Trial) bool { return t.Purpose == purpose && slices.Equal(t.Asked(), units) }
	return slices.ContainsFunc(v.trials, matches)
}

func (v *view) request(purpose Purpose, units []int) Request {
	units = append([]int{}, units...)
	slices.Sort(units)
	expect := v.post.MeanTime(units)
	if purpose == Real {
		expect = v.full
	}
	r := Request{Purpose: purpose, Units: units, Within: v.within, Expect: expect, Size: math.Min(1, expect/v.full)}
	// What the verdict rests on is timed with nothing beside it.
	culpritByItself := purpose == Repeat && v.shares.Culprit[units[0]] > likelyCulprit
	decisive := len(units) == v.problem.Units || confirms(purpose) || purpose == Cause || culpritByItself
	r.Alone = decisive && v.within == nil
	return r
}

// control is an empty link. One that runs alone, among those that do not, shows how links slow each other.
func (v *view) control(alone bool) Request {
	r := v.request(Control, nil)
	r.Alone = alone
	return r
}

// afford keeps the leading requests that fit the budget less a reserve in seconds.
func (v *view) afford(batch []Request, reserve float64) []Request {
	left := v.left
	left.seconds -= reserve
	for i, r := range batch {
		if !left.Take(r.Expect) {
			v.outOfBudget = true
			return batch[:i]
		}
	}
	return batch
}

// withControls shuffles a batch and spreads empty links through it, which tell the fit how
// fast the machine was meanwhile. The links that run alone go first, so that the others are not held up.
func (v *view) withControls(batch []Request) []Request {
	if len(batch) == 0 {
		return nil
	}
	// The empty links may take controlPart of the batch, and minControls of a full link beyond that.
	const controlPart, minControls, trialsPerControl = 0.08, 0.01, 8
	cost := expectedSeconds(batch)
	affordable := math.Min(controlPart*cost+minControls*v.full, v.left.seconds-cost*overrun) / v.fixed
	controls := int(math.Max(0, math.Min(affordable, float64(2+len(batch)/trialsPerControl))))
	for i := range controls {
		batch = append(batch, v.control(i == 0))
	}
	v.rng.Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
	alone := lists.Where(batch, func(r Request) bool { return r.Alone })
	return append(alone, lists.Where(batch, func(r Request) bool { return !r.Alone })...)
}

func expectedSeconds(batch []Request) (sum float64) {
	for _, r := range batch {
		sum += r.Expect
	}
	return sum
}

func (v *view) shuffled(units []int) []int {
	units = slices.Clone(units)
	v.rng.Shuffle(len(units), func(i, j int) { units[i], units[j] = units[j], units[i] })
	return units
}
