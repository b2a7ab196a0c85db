package bisect

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// The steps that link by size: no unit, all of them, or a random fraction.

// baseline times the empty link twice.
func (v *view) baseline() []Request {
	// An empty link is of no use unless minLeft of a full link remains for the libraries.
	const wanted, minLeft = 2, 0.2
	have := len(lists.Where(v.trials, func(t Trial) bool { return t.Purpose == Control && !t.Imported }))
	batch := slices.Repeat([]Request{v.control(true)}, max(wanted-have, 0))
	if v.problem.Unfinished && v.secondsLeft > 0 {
		// Nothing is known yet of what any link takes.
		return batch
	}
	return v.afford(batch, minLeft*v.full)
}

// realLink times the user's own command. A first time far above the survey's, which was traced and
// cold, is probably a stall; it would pass for search, so it gets a second.
func (v *view) realLink() []Request {
	const stalled = 1.5
	mayBeNeedless := v.surveyWillDo() || v.isPending(Full) || v.isPending(Confirm)
	if v.problem.Broken || v.isSurveying || (v.lean && mayBeNeedless) {
		return nil
	}
	first := slices.IndexFunc(v.trials, func(t Trial) bool { return t.Purpose == Real })
	suspect := v.count(Real) == 1 && v.trials[first].Seconds >= stalled*v.problem.Scale
	if first >= 0 && (!suspect || v.budget < confirmFrom) {
		return nil
	}
	var reserve float64
	if first < 0 {
		reserve = -v.margin
	}
	return v.afford([]Request{v.request(Real, v.problem.All())}, reserve)
}

// surveyWillDo reports whether a trial of all units lies within the noise of the survey. The search is then small.
func (v *view) surveyWillDo() bool {
	// A survey that is quicker than such a trial shows no search at all, so that side has more room.
	const slower, quicker = 1.3, 2
	ratio := surveyRatio(v.problem, v.trials)
	if ratio == 0 {
		return false
	}
	errors := math.Log(ratio) / v.post.FarPairSpread()
	return surveyIsSample(v.problem, v.trials) || (-quicker < errors && errors < slower)
}

// realAfterFull times the real link as soon as any trial of all units has shown that the survey cannot stand
// for it. The link may be nearly all search, and then no unit is worth another trial.
func (v *view) realAfterFull() []Request {
	if !slices.ContainsFunc(v.trials, v.problem.isFullLink) {
		return nil
	}
	return v.realLink()
}

// fullLink links all units, unless that has been done.
func (v *view) fullLink() []Request {
	if !v.canRunLargeLinks() || v.linkedAll() {
		return nil
	}
	return v.afford([]Request{v.request(Full, v.problem.All())}, 0)
}

// largeLink links all units where that can stand for the real link too, since the survey took about as long as the
// units do, or where a confirming pair needs it. Otherwise the real link goes first, and all units are linked only if
// it then is not what they add up to.
func (v *view) largeLink() []Request {
	const near, maxChance = 1.3, 0.3
	if v.lanes > 0 && v.pairsLeft() > 0 {
		return nil
	}
	additive := v.post.Mean(v.post.Additive(v.problem.All()))
	if !v.knowsScale() {
		return nil
	}
	if v.isSurveying || v.pairsLeft() > 0 {
		return v.fullLink()
	}
	if v.count(Real) == 0 {
		if v.isPending(Real) || v.hasLargeLink() || v.problem.Scale > near*additive {
			return nil
		}
		return v.fullLink()
	}
	isUnplaced := v.post.Chance(func(d *model.Draw) bool { return d.Search+d.Gap > largeRest*d.Seconds() }) > maxChance
	if v.isPending(Growth) || (!isUnplaced && additive < near*v.full) {
		return nil
	}
	return v.fullLink()
}

// hasLargeLink reports whether all units have been linked in any way, or are being.
func (v *view) hasLargeLink() bool {
	return v.isPending(Full) || v.isPending(Real) || slices.ContainsFunc(v.trials, v.problem.isFullLink)
}

// awaitsLargeLink reports whether the survey or a link of all units is under way.
func (v *view) awaitsLargeLink() bool { return v.isSurveying || v.isPending(Full) || v.isPending(Real) }

// linkedAll reports whether all units were linked pinned, for the model or as half of a confirming pair.
func (v *view) linkedAll() bool {
	return v.count(Full) > 0 || v.tried(Confirm, v.problem.All())
}

// growth links random subsets of middling size: first nested ones without the culprits, then, while the exponent is
// imprecise, ones with them.
func (v *view) growth() []Request {
	// A subset is linked for every linksForSubset of the budget, at most.
	const linksForSubset, sharpExponent, vagueExponent = 4, 0.12, 0.2
	have := v.count(Growth)
	// One more than that tells growth from a cost that only the full link has.
	isExtra := float64(have) >= v.budget/linksForSubset
	if v.climbs() || !v.knowsScale() || v.problem.Units < minForGrowth {
		return nil
	}
	if isExtra && (!v.wantsPrecision() || have%2 == 1 || v.post.Exponent().HalfWidth() < vagueExponent) {
		return nil
	}
	if have > 0 && (v.lean || v.post.Exponent().HalfWidth() < sharpExponent) {
		return nil
	}
	culprits := v.shares.Culprits()
	rest := v.shuffled(v.problem.Without(slices.Concat(culprits, v.beingFollowed())))
	part := func(fraction float64) []int { return rest[:int(math.Ceil(fraction*float64(len(rest))))] }
	batch := []Request{v.request(Growth, part(0.5)), v.request(Growth, part(0.25))}
	if isOddPair(have) {
		batch[0] = v.request(Growth, slices.Concat(part(0.4), culprits))
		batch[1] = v.request(Growth, part(0.6))
	}
	if isExtra {
		batch = []Request{v.request(Growth, part(0.8))}
	}
	// A lean run has its small pair in place of the smaller subset.
	if v.lean && len(culprits) > 0 {
		batch = batch[:1]
	}
	return v.withControls(v.afford(batch, v.reserve()))
}

// beingFollowed lists the units among which a culprit is being sought, unless they are many.
func (v *view) beingFollowed() (units []int) {
	const maxPart = 0.25
	for _, r := range slices.Concat(v.pending...) {
		if r.Purpose == Follow && v.isOwn(r) {
			units = append(units, r.Units...)
		}
	}
	if float64(len(units)) > maxPart*float64(v.problem.Units) {
		return nil
	}
	return units
}
