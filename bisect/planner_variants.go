package bisect

import (
	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// canVary reports whether the real link's time is known well enough to compare a variant with it. That of a Serial
// problem is work, and a variant's would be on the clock.
func (v *view) canVary() bool {
	isKnown := v.count(Real) > 0 || v.surveyWillDo()
	return isKnown && v.hasVariants()
}

// willVary is canVary once the large links under way have ended.
func (v *view) willVary() bool {
	isComing := v.isPending(Real) || v.isPending(Full) || (v.hasSpareWorkers() && v.hasLargeLink())
	return v.canVary() || (v.workers > 1 && isComing && v.hasVariants())
}

func (v *view) hasVariants() bool { return !v.problem.Broken && !v.problem.Serial && !v.isSurveying }

// variantReserve is 0 in a run that reuses trials: it stays cheap by those, and an earlier run's variants say nothing
// of a link that has changed.
func (v *view) variantReserve() float64 {
	if v.reused {
		return 0
	}
	return v.reserve()
}

// variant asks for the real link under some changes, which are expected to leave a part of its time.
func (v *view) variant(changes []string, part float64) []Request {
	r := v.request(Variant, v.problem.All())
	r.Changes, r.Expect, r.Size = changes, part*v.full, 1
	return []Request{r}
}

// wantsTry holds for changes that have not been timed, or only once and with a large saving that is not firm. found is
// what is known of them, or nil.
func (v *view) wantsTry(changes []string, found *VariantTime) bool {
	tries := len(variantTries(v.trials, changes))
	isOpen := found != nil && !found.Saves && found.Saving.Value > minSaving*v.full
	return tries == 0 || isOpen && tries < maxTries
}

// tryAlternatives goes through them until one makes the same output.
func (v *view) tryAlternatives() []Request {
	const maxTried, likelyPart = 2, 0.5
	if !v.willVary() {
		return nil
	}
	for _, name := range lists.First(v.problem.Variants.Alternatives, maxTried) {
		changes := []string{name}
		found := readVariant(v.post, v.trials, changes)
		if v.wantsTry(changes, found) {
			return v.afford(v.variant(changes, likelyPart), v.variantReserve())
		}
		if found != nil && found.Differs == "" {
			break
		}
	}
	return nil
}

// tryAblations links all units without each thing that many of them have. Where culprits take most of the link, their
// own tests say as much.
func (v *view) tryAblations() []Request {
	const mostOfLink, likelyPart = 0.7, 0.5
	if !v.willVary() || v.shares.Sum(v.shares.Culprits()...).Value > mostOfLink*v.full {
		return nil
	}
	for _, name := range v.problem.Variants.Ablations {
		if changes := []string{name}; len(variantTries(v.trials, changes)) == 0 {
			return v.afford(v.variant(changes, likelyPart), v.variantReserve())
		}
	}
	return nil
}

// tryFlags looks for flags that make the link slow. Where much of it is no unit's, the real link does without them at
// once. Otherwise they can only cost for what the units bring, which a small link shows too.
func (v *view) tryFlags() []Request {
	flags := v.problem.Variants.Flags
	if len(flags) == 0 || v.problem.Serial || v.isSurveying {
		return nil
	}
	if !v.willVary() {
		return v.realIfUnexplained()
	}
	// A full link is dear, so the rest must probably be large, or the small link much quicker: beyond its noise.
	const probably, quicker = 0.75, 0.75
	// The survey must show that rest too, or else the real link may only have stalled.
	hasLargeRest := func(d *model.Draw) bool {
		ofUnits := d.Seconds() - d.Fixed - d.Search - d.Gap
		return ofUnits < (1-largeRest)*min(d.Seconds(), v.problem.Scale)
	}
	if v.post.Chance(hasLargeRest) > probably {
		return v.afford(v.halveFlags(flags, nil), -v.margin)
	}
	screens := lists.Where(Level(v.trials), func(t Trial) bool { return t.Ablated == AllFlags })
	switch {
	case len(variantTries(v.trials, flags)) > 0:
	case len(screens) == 0:
		return v.afford(v.screenFlags(), v.variantReserve())
	case screens[0].Failure == "" && screens[0].Seconds > quicker*v.post.MeanTime(screens[0].Units):
		return nil
	}
	return v.afford(v.halveFlags(flags, nil), v.variantReserve())
}

// realIfUnexplained times the real link before more is spent on the units, if those are a small part of the survey.
func (v *view) realIfUnexplained() []Request {
	const smallPart = 0.5
	if v.post.Mean(v.post.Additive(v.problem.All())) > smallPart*v.problem.Scale {
		return nil
	}
	return v.realLink()
}

// screenFlags asks for the costliest units, without the flags.
func (v *view) screenFlags() []Request {
	const partOfLink = 0.2
	ranked := v.shares.Ranked(v.problem.All())
	var count int
	for seconds := 0.0; seconds < partOfLink*v.full && count < len(ranked); count++ {
		seconds += v.shares.Mean[ranked[count]]
	}
	r := v.request(Cause, ranked[:count])
	r.Ablated = AllFlags
	return []Request{r}
}

// halveFlags gives the next link in the search among some flags. It splits a set that saves or that the link cannot do
// without, and leaves the second half alone if the first accounts for the saving.
func (v *view) halveFlags(flags []string, parent *VariantTime) []Request {
	all := readFlags(v.post, v.trials, flags, parent)
	if v.wantsTry(flags, all) {
		return v.variant(flags, 1)
	}
	if len(flags) == 1 || all != nil && !all.Saves {
		return nil
	}
	first, second := halves(flags)
	if batch := v.halveFlags(first, all); batch != nil {
		return batch
	}
	if all != nil && flagsExplain(costlyFlags(v.post, v.trials, first, all), all.Saving.Value) {
		return nil
	}
	return v.halveFlags(second, all)
}

// isOfFlags reports whether flags have been found that cost most of so many seconds.
func (v *view) isOfFlags(seconds float64) bool {
	return flagsExplain(costlyFlags(v.post, v.trials, v.problem.Variants.Flags, nil), seconds)
}
