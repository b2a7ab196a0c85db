package bisect

// A mode is a set of the ways in which the planner works. It is in exactly one of them at any moment.
type mode uint8

const (
	// lean wants only the trials that a verdict needs. An UntilFirm run starts so. Whenever no lean step wants a
	// trial and the verdict is not firm (see isFirm), it takes one thorough batch.
	lean mode = 1 << iota
	// thorough also spends the budget on narrower intervals.
	thorough
	// reusing is the mode of any run in which an earlier run's trials stand in for most of its own.
	reusing
	// These two divide one culprit among its members. The three above work on libraries.
	leanMembers
	thoroughMembers

	fresh     = lean | thorough
	libraries = fresh | reusing
	always    = libraries | leanMembers | thoroughMembers
)

// The budgets of the table that other decisions depend on too.
const realFrom, confirmFrom, thoroughFrom = 5.5, 8.0, 12.0

// A step is one kind of batch.
type step struct {
	// batch returns the trials that the step still wants, as far as the budget covers them.
	batch func() []Request
	modes mode
	// minBudget is the run's budget, in full links, from which the step is worth its cost.
	minBudget float64
}

// steps is the planner's table, in the order of priority. Before each batch the planner goes down it from the top,
// and takes the first step that wants a trial. The run ends when none does. A step whose priority depends on the
// mode has a row at each place.
//
// To add a step, write a method of view that builds requests with v.request and returns v.afford(batch, reserve),
// and give it a row. The reserve is v.reserve() if the step must leave time for the confirmation, and otherwise 0.
// The method must tell from v.trials alone that it is done, usually by counting those of a Purpose of its own. The
// fit takes a new Purpose for an ordinary sample, unless Trial.AsBuilt excludes it.
func (v *view) steps() []step {
	return []step{
		// Time the empty link, against which all else is seen.
		{v.baseline, always, 0},
		// Time some of the earlier run's subsets again, to see whether its trials still hold.
		{v.anchors, reusing, 0},
		// Time the user's own command.
		{v.realLink, reusing, 0},
		{v.realLink, thorough, realFrom},
		// Time a Serial problem's link on the clock, early, where the budget will not cover wallPair.
		{v.wallOnce, libraries, 4},
		// Link every unit once, in groups of equal predicted cost.
		{v.partition, always, 0},
		// Time the user's own command at once, if a full link shows that it may be nearly all search.
		{v.realAfterFull, lean, realFrom},
		// Split each group that cost more than its features predict (adaptive group testing).
		{v.follow, always, 0},
		// Find the flags without which the link is much quicker, by halving.
		{v.tryFlags, libraries, realFrom},
		// Where the real link fails for its size, find the smallest set that does.
		{v.shrinkFailure, libraries, 0},
		// Link each likely culprit alone, beyond the link that drew attention to it.
		{v.replicate, libraries | thoroughMembers, 0},
		// Link all units, which separates the linker's search from what the model cannot place.
		{v.fullLink, thorough, 7},
		// Link together the units that the problem expects to interact.
		{v.predictedInteractions, libraries, 0},
		// Time a Serial problem's link on the clock, with and without the culprit whose removal saves most.
		{v.wallPair, libraries, confirmFrom},
		// Link large random subsets, for the growth law.
		{v.growth, fresh, 7},
		// Repeat the lone links of the units that may or may not be culprits.
		{v.settle, lean, 0},
		// Link all units with and without the culprits, in pairs that the prediction has not seen. A lean run does
		// so early, since its pair often makes the next two steps needless.
		{v.confirm, lean, confirmFrom},
		{v.fullLink, lean, 7},
		{v.realLink, lean, realFrom},
		// If much of the link is still unplaced, find the smallest set that is still slow.
		{v.searchInteraction, libraries, 0},
		// Link each probable culprit without the things that may be why it is slow.
		{v.testCauses, libraries, 7},
		// Time the real link by a quicker linker, and without what many units have in common.
		{v.tryAlternatives, libraries, realFrom},
		{v.tryAblations, libraries, 7},
		// Group the units afresh, in case noise hid a culprit.
		{v.repartition, thorough, 10},
		// Divide each culprit among its members, by this table in one of the members' modes.
		{v.members, libraries, confirmFrom},
		// Repeat the lone links whose cost is still imprecise.
		{v.refine, thorough | reusing | thoroughMembers, 0},
		// A thorough run confirms late, when its list of culprits is final.
		{v.confirm, thorough, confirmFrom},
		// Where the confirming pairs cannot tell the saving from none, repeat one in a small link.
		{v.recheck, fresh, 0},
		// While a culprit's fraction is imprecise, time the largest units beside the real link.
		{v.sharpen, thorough, thoroughFrom},
	}
}

func (v *view) mode() mode {
	switch {
	case v.within != nil && v.lean:
		return leanMembers
	case v.within != nil:
		return thoroughMembers
	case v.reused:
		return reusing
	case v.lean:
		return lean
	}
	return thorough
}

// next returns the first batch that is both wanted and affordable.
func (v *view) next() []Request {
	for _, s := range v.steps() {
		if s.modes&v.mode() == 0 || v.budget < s.minBudget {
			continue
		}
		if batch := s.batch(); len(batch) > 0 {
			return batch
		}
	}
	// A step that this budget is too small for may want trials, which a larger one would then run.
	for _, s := range v.steps() {
		if s.modes&v.mode() != 0 && v.budget < s.minBudget && v.budget < confirmFrom && len(s.batch()) > 0 {
			v.outOfBudget = true
		}
	}
	return nil
}

// wantsPrecision reports whether the run has the budget, and the wish, for trials that only narrow intervals.
func (v *view) wantsPrecision() bool { return v.mode() == thorough && v.budget >= thoroughFrom }
