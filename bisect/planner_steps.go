package bisect

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

// The budgets, in full links, from which each kind of trial is worth its cost.
// Below them everything goes into the ranking.
const (
	wallFrom        = 4.0
	realFrom        = 5.5
	growthFrom      = 7.0
	causesFrom      = 7.0
	confirmFrom     = 8.0
	repartitionFrom = 10.0
	thoroughFrom    = 12.0
)

const (
	// notable is the share from which a unit is measured alone, and maxNotable how
	// many are. It lies below a culprit's share, so that none is missed by a little.
	notable, maxNotable = 0.012, 16
	// Nobody would change a member for less than notableMember of its library.
	notableMember = 0.08
	// No cost is wanted more exactly than to this part of the link.
	negligible = 0.002
	// A unit with this chance of being a culprit is measured as one.
	likelyCulprit = 0.2
	// At the reference budget a notable unit is repeated until its lone cost is known
	// to wantedPrecision, but at most maxRepeats times. Members, and libraries that are neither
	// large nor likely culprits, need only be ranked.
	wantedPrecision, maxRepeats, rankingRepeats = 0.10, 5.0, 2.0
)

// A step returns the batch that it wants next, as far as the budget covers that.
type step func() []Request

// steps lists the steps in the order of their worth. The package comment says what each is for.
func (v *view) steps() []step {
	switch {
	case v.within != nil && v.lean:
		return []step{v.baseline, v.partition, v.follow}
	case v.within != nil:
		return []step{v.baseline, v.partition, v.follow, v.measureOnce, v.refine}
	case v.lean:
		return []step{
			v.baseline, v.wallAlone, v.partition, v.realAfterFull, v.follow, v.shrinkFailure, v.measureOnce, v.predictedInteractions,
			v.wallPair, v.growth, v.settle, v.confirm, v.fullLink, v.realLink, v.searchInteraction, v.testCauses, v.members, v.recheck,
		}
	}
	return []step{
		v.baseline, v.anchors, v.realLink, v.wallAlone, v.partition, v.follow, v.shrinkFailure, v.measureOnce,
		v.fullLink, v.predictedInteractions, v.wallPair, v.growth, v.searchInteraction, v.testCauses,
		v.repartition, v.members, v.refine, v.confirm, v.recheck, v.sharpen,
	}
}

// next returns the first batch that is both wanted and affordable.
func (v *view) next() []Request {
	for _, step := range v.steps() {
		if batch := step(); len(batch) > 0 {
			return batch
		}
	}
	return nil
}

// isThorough reports whether the run has the budget, and the wish, for trials that only narrow intervals.
func (v *view) isThorough() bool { return v.budget >= thoroughFrom && !v.lean && !v.reused }

// baseline times the empty link, against which everything else is seen.
func (v *view) baseline() []Request {
	const least = 2
	var have int
	for _, t := range v.trials {
		if t.Purpose == Control && !t.Imported {
			have++
		}
	}
	// An empty link is of no use unless some of the libraries can be linked too.
	const minSubsets = 0.2
	return v.afford(slices.Repeat([]Request{v.control(true)}, max(least-have, 0)), minSubsets*v.full)
}

// realLink times the user's own command. A first time far above the survey's, which was traced and
// cold, is probably a stall; it would pass for search, so it gets a second.
func (v *view) realLink() []Request {
	const stalled = 1.5
	if v.problem.Broken || (v.budget < realFrom && !v.reused) {
		return nil
	}
	if v.lean && surveyIsSample(v.problem, v.trials) {
		return nil
	}
	first := slices.IndexFunc(v.trials, func(t Trial) bool { return t.Purpose == Real })
	if first >= 0 && (v.count(Real) > 1 || v.budget < confirmFrom || v.trials[first].Seconds < stalled*v.problem.Scale) {
		return nil
	}
	return v.afford([]Request{v.request(Real, v.problem.All())}, 0)
}

// realAfterFull times the real link as soon as any trial of all units has shown that the survey cannot stand
// for it. The link may be nearly all search, and then no unit is worth another trial.
func (v *view) realAfterFull() []Request {
	isWhole := func(t Trial) bool { return t.Timed() && len(t.Units) == v.problem.Units }
	if !slices.ContainsFunc(v.trials, isWhole) {
		return nil
	}
	return v.realLink()
}

// fullLink links every unit pinned, which separates the search from what the model
// cannot place.
func (v *view) fullLink() []Request {
	if v.problem.Broken || v.reused || v.budget < growthFrom || v.linkedAll() {
		return nil
	}
	return v.afford([]Request{v.request(Full, v.problem.All())}, 0)
}

// linkedAll reports whether all units were linked pinned, for the model or as half of a confirming pair.
func (v *view) linkedAll() bool {
	return v.count(Full) > 0 || v.tried(Confirm, v.problem.All()) > 0
}

// notables lists the units worth measuring alone, largest first.
func (v *view) notables() []int {
	units := v.shares.Ranked(v.problem.All())
	units = units[:min(len(units), maxNotable)]
	return slices.DeleteFunc(units, func(u int) bool { return v.shares.Mean[u] < notable*v.full || v.failsAlone(u) })
}

func (v *view) failsAlone(u int) bool {
	return slices.ContainsFunc(v.trials, func(t Trial) bool {
		return t.Failure != "" && t.Ablated == "" && slices.Equal(t.Asked(), []int{u})
	})
}

// measureOnce gives each likely culprit one lone link beyond the one that drew attention to it. A
// thorough run gives it another, since two links that agree by chance would make its share look sharp.
func (v *view) measureOnce() []Request {
	wanted := 2
	if v.within == nil && v.isThorough() {
		wanted++
	}
	var batch []Request
	for _, u := range v.notables() {
		if v.shares.Culprit[u] > likelyCulprit && v.alone[u] < wanted {
			batch = append(batch, v.request(Repeat, []int{u}))
		}
	}
	return v.mix(v.afford(batch, 0))
}

// refine repeats the lone links of the units whose cost is still vague. A larger
// budget asks for more.
func (v *view) refine() []Request {
	ambition := math.Max(v.budget/referenceBudget, 0.5)
	type want struct {
		request Request
		worth   float64
	}
	var wants []want
	for rank, u := range v.notables() {
		if v.within != nil && v.shares.Mean[u] < notableMember*v.full {
			continue
		}
		repeats := rankingRepeats * ambition
		if v.within == nil && (rank < maxSharpened || v.shares.Culprit[u] > likelyCulprit) {
			repeats = maxRepeats * ambition
		}
		cost := v.post.Estimate(func(d *model.Draw) float64 { return float64(d.Cost[u]) })
		vague := cost.HalfWidth() > math.Max(wantedPrecision*v.shares.Mean[u], negligible*v.full)/math.Sqrt(ambition)
		if v.reused {
			vague = vague && !v.imported(u)
		}
		if v.alone[u] == 0 || (vague && float64(v.alone[u]) < repeats) {
			r := v.request(Repeat, []int{u})
			wants = append(wants, want{r, cost.HalfWidth() / r.Expect / float64(1+v.alone[u])})
		}
	}
	slices.SortStableFunc(wants, func(a, b want) int { return descending(a.worth, b.worth) })
	var batch []Request
	for _, w := range wants {
		batch = append(batch, w.request)
	}
	return v.mix(v.afford(batch, v.reserve()))
}

// growth links random subsets between the small ones and the whole: first nested
// ones without the culprits, then, while the exponent is vague, ones with them.
func (v *view) growth() []Request {
	// A subset is linked for every linksForSubset of the budget, at most.
	const minUnits, linksForSubset, sharpExponent = 6, 4, 0.12
	have := v.count(Growth)
	if v.budget < growthFrom || v.problem.Units < minUnits || v.reused || float64(have) >= v.budget/linksForSubset {
		return nil
	}
	if have > 0 && (v.lean || v.post.Exponent().HalfWidth() < sharpExponent) {
		return nil
	}
	culprits := v.shares.Culprits()
	rest := v.shuffled(v.problem.Without(culprits))
	part := func(fraction float64) []int { return rest[:int(math.Ceil(fraction*float64(len(rest))))] }
	batch := []Request{v.request(Growth, part(0.5)), v.request(Growth, part(0.25))}
	if isOddPair(have) {
		batch[0] = v.request(Growth, slices.Concat(part(0.4), culprits))
		batch[1] = v.request(Growth, part(0.6))
	}
	return v.mix(v.afford(batch, v.reserve()))
}
