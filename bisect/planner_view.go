package bisect

import (
	"math"
	"math/rand/v2"
	"slices"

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

// A situation is what the planner is told at one moment.
type situation struct {
	// history is every trial of the phase whose batch has ended, and pending the batches that have not.
	history []Trial
	pending [][]Request
	// budget is in full links. secondsLeft is infinite without a deadline.
	budget, secondsLeft float64
	seed                uint64
	workers, lanes      int
	// isSurveying says that the problem is a forecast, and that the survey has one of the workers.
	isSurveying bool
	// fit makes a sketch, and finalFit is for the few decisions that a sketch must not make.
	fit, finalFit fitter
}

func (s situation) hasDeadline() bool { return !math.IsInf(s.secondsLeft, 1) }

// A view is all that the planner knows of one problem.
type view struct {
	situation
	problem *Problem
	post    *posterior
	shares  *shareTable
	// trials are those of the history that are of this problem.
	trials []Trial
	within *int
	rng    *rand.Rand
	// full and fixed are the seconds of a full link and of an empty one.
	full, fixed float64
	left        Allowance
	// longest is the seconds that one more link may take, and still end before the deadline.
	longest float64
	// margin is how many more seconds the budget has in the best estimate of a full link than in the low one. Only a
	// link that decides what most of the time is may use it.
	margin float64
	// reused says that an earlier run's trials stand in for most of this one's.
	reused bool
	// lean says that only the trials which a verdict needs are wanted.
	lean bool
	// forVerdict says that the thorough steps are asked only because that is still open.
	forVerdict bool
	// alone counts, for each unit, the trials that asked for it alone.
	alone []int
	// outOfBudget is set once a wanted trial has not fitted the budget.
	outOfBudget bool
}

// newView fits the trials of a problem: the phase's own, or those within one unit.
func newView(p *Problem, within *int, now situation) *view {
	v := &view{situation: now, trials: trusted(scope(now.history, within)), within: within}
	if within == nil {
		v.post = fitUnits(p, now.history, v.trials, now.seed, now.fit)
	} else {
		v.post = now.fit(fittingOf(p, v.trials, nil, now.seed))
	}
	v.problem, v.shares = v.post.problem, v.post.Shares()
	v.rng = rand.New(rand.NewPCG(now.seed, uint64(len(now.history))))
	v.reused = slices.ContainsFunc(v.trials, isImported)
	v.alone = make([]int, p.Units)
	for _, t := range v.trials {
		if asked := t.Asked(); len(asked) == 1 && t.AsBuilt() && t.Purpose != Crowding {
			v.alone[asked[0]]++
		}
	}
	v.full = v.post.Mean((*model.Draw).Seconds)
	v.fixed = v.post.Mean(func(d *model.Draw) float64 { return d.Fixed })
	v.setAllowance()
	return v
}

// setAllowance works out what is left of the budget and of the time, once the pending batches have ended.
func (v *view) setAllowance() {
	p := v.problem
	seconds := slices.Sorted(slices.Values(v.post.Each((*model.Draw).Seconds)))
	fullLink := stat.Quantile(fullLinkQuantile, stat.Empirical, seconds, nil)
	if v.budget < realFrom {
		// The interval stays wide, since the real link is never timed, but it hardly moves either.
		fullLink = math.Max(fullLink, untimedMargin*v.full)
	} else if v.awaitsLargeLink() {
		fullLink = math.Max(fullLink, untimedMargin*p.Scale)
	}
	if p.Broken && !p.Unfinished {
		fullLink = brokenLink(p, v.full)
	}
	ledger, pending := ledgerOf(v.trials), 0.0
	if v.within == nil {
		ledger, pending = ledgerOf(v.history), expectedSeconds(slices.Concat(v.pending...))
	}
	workers, onClock := float64(max(v.workers, 1)), v.secondsLeft*(1-ledger.waitedPart())
	leftOf := func(fullLink float64) float64 {
		budget := v.budget*fullLink - ledger.QuietSeconds()
		if v.isSurveying && v.within == nil {
			budget -= v.full
		}
		return min(budget, onClock*workers) - pending
	}
	v.left = Allowance{seconds: leftOf(fullLink), overrun: overrun}
	if v.workers > 1 && slices.ContainsFunc(v.trials, crowded) {
		v.left.overrun *= v.post.Slowdown().Value
	}
	v.margin = math.Max(leftOf(math.Min(v.full, p.Scale))-v.left.seconds, 0)
	v.longest = onClock
	// A pending link delays the next one only where no worker is free.
	if len(slices.Concat(v.pending...)) >= v.freeWorkers() {
		v.longest -= pending / workers
	}
}

// scope selects the trials within one unit, or those of undivided units, with their quiet times.
func scope(history []Trial, within *int) []Trial {
	return subtractWait(lists.Where(history, func(t Trial) bool {
		return isSameScope(t.Within, within)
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
	culpritByItself := purpose == Repeat && v.shares.Culprit[units[0]] > likelyCulprit
	decisive := len(units) == v.problem.Units || confirms(purpose) || purpose == Cause || culpritByItself
	r.Alone = decisive && v.within == nil && v.avoidsCrowds()
	return r
}

// control is an empty link. One that runs alone, among those that do not, shows how links slow each other. But where
// batches overlap, it would hold all of them up.
func (v *view) control(alone bool) Request {
	r := v.request(Control, nil)
	r.Alone = alone && (v.workers == 0 || (len(v.pending) == 0 && !v.isSurveying))
	return r
}

// afford keeps the leading requests that fit the budget less a reserve in seconds, but for those that would end after
// the deadline.
func (v *view) afford(batch []Request, reserve float64) (kept []Request) {
	left := v.left
	left.seconds -= reserve
	for _, r := range batch {
		if r.Expect*overrun > v.longest {
			v.outOfBudget = true
			continue
		}
		if !left.Take(r.Expect) {
			v.outOfBudget = true
			break
		}
		kept = append(kept, r)
	}
	return kept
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
		batch = append(batch, v.control(i == 0 && v.workers == 0))
	}
	v.rng.Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
	alone := lists.Where(batch, func(r Request) bool { return r.Alone })
	others := lists.Where(batch, func(r Request) bool { return !r.Alone })
	// A long link that began last would keep the other workers waiting.
	const timesMean = 3
	isLong := func(r Request) bool { return v.workers > 1 && r.Expect > timesMean*cost/float64(len(batch)) }
	return slices.Concat(alone, lists.Where(others, isLong), slices.DeleteFunc(slices.Clone(others), isLong))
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
