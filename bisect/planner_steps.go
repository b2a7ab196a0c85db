package bisect

// To add a step:
//
//  1. Give its trials a Purpose in bisect/trial.go. The step must tell from the trials alone that it is done.
//  2. Write a method of view (planner_view.go). It returns nil once v.count(purpose) says that it is done, and
//     otherwise v.afford(requests, v.reserve()), with each request from v.request. planner_sizes.go has short
//     examples.
//  3. Give it a row in the table, at its priority, with its modes, what it must wait for, and the budget from which it
//     is worth its cost.
//  4. Run make golden, and look for your purpose in the difference of bisect/testdata/trials. All later batches change
//     too, since the planner's random choices depend on the trials before them. Then run make test-long, for the
//     intervals.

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
	// after is what must have ended before the step begins.
	after prerequisite
	// minBudget is the run's budget, in full links, from which the step is worth its cost.
	minBudget float64
}

// steps is the planner's table, in the order of priority. Whenever a batch has ended, the planner goes down it
// from the top, and starts the steps that want a trial and need not wait, until the workers have enough to do. The run
// ends when no step wants a trial. A step whose priority depends on the
// mode has a row at each place.
//
// To add a step, write a method of view that builds requests with v.request and returns v.afford(batch, reserve),
// and give it a row. The reserve is v.reserve() if the step must leave time for the confirmation, and otherwise 0.
// The method must tell from v.trials alone that it is done, usually by counting those of a Purpose of its own. It need
// not look at the pending batches: the planner starts none whose like is under way. The fit takes a new Purpose for an
// ordinary sample, unless Request.AsBuilt excludes it.
func (v *view) steps() []step {
	return []step{
		// Time the empty link, against which all else is seen.
		{v.baseline, always, anyTime, 0},
		// Time some of the earlier run's subsets again, to see whether its trials still hold.
		{v.anchors, reusing, afterBaseline, 0},
		// While the real link has not ended, time a few small groups for its scale. Work up from the members of a unit
		// that may be too slow to link.
		{v.pilot, always, afterBaseline, 0},
		{v.dominantMembers, fresh, afterBaseline, 0},
		// With workers to spare, start the longest links first.
		{v.fullAhead, fresh, afterBaseline, 7},
		{v.realAhead, fresh, afterBaseline, 7},
		{v.alternativesAhead, fresh, afterBaseline, 7},
		// Time the user's own command.
		{v.realLink, reusing, afterBaseline, 0},
		{v.realLink, thorough, afterBaseline, realFrom},
		// Time a Serial problem's link on the clock, early, where the budget will not cover wallPair.
		{v.wallOnce, libraries, afterAll, 4},
		// Link every unit once, in groups of equal predicted cost.
		{v.partition, always, afterBaseline, 0},
		// Time the user's own command at once, if a full link shows that it may be nearly all search.
		{v.realAfterFull, lean, afterSearch, realFrom},
		// Link ever larger subsets of a link that may not end, and try the changes under which it might.
		{v.climb, always, afterPartition, 0},
		{v.tryShortcuts, fresh, afterBaseline, 0},
		// Split each group that cost more than its features predict (adaptive group testing).
		{v.follow, always, afterSearch, 0},
		// Find the flags without which the link is much quicker, by halving.
		{v.tryFlags, libraries, afterSearch, realFrom},
		// Where the real link fails for its size, find the smallest set that does.
		{v.shrinkFailure, libraries, afterAll, 0},
		// Link each likely culprit alone, beyond the link that drew attention to it.
		{v.replicate, libraries | thoroughMembers, afterSearch, 0},
		// Link all units, which separates the linker's search from what the model cannot place.
		{v.fullLink, thorough, afterBaseline, 7},
		// Link together the units that the problem expects to interact.
		{v.predictedInteractions, libraries, afterSearch, 0},
		// Time a Serial problem's link on the clock, with and without the culprit whose removal saves most.
		{v.wallPair, libraries, afterAll, confirmFrom},
		// Link large random subsets, for the growth law.
		{v.growth, fresh, afterPartition, 7},
		// A lean run times either all units or the user's own command, and the other only if much is then unplaced.
		{v.largeLink, lean, afterSearch, 7},
		{v.realLink, lean, afterSearch, realFrom},
		// Link with and without the culprits, in a pair that the prediction has not seen: of full links where their
		// noise allows, and otherwise of small ones.
		{v.confirm, lean, afterSearch, confirmFrom},
		{v.recheck, lean, afterSearch, confirmFrom},
		// Repeat the lone links of the units that may or may not be culprits.
		{v.settle, lean, afterSearch, 0},
		// If much of the link is still unplaced, find the smallest set that is still slow.
		{v.searchInteraction, libraries, afterAll, 0},
		// Link each probable culprit without the things that may be why it is slow.
		{v.testCauses, libraries, afterSearch, 7},
		// Time the real link by a quicker linker, and without what many units have in common.
		{v.tryAlternatives, libraries, afterBaseline, realFrom},
		{v.tryAblations, libraries, afterSearch, 7},
		// Group the units afresh, in case noise hid a culprit.
		{v.repartition, thorough, afterSearch, 10},
		// Divide each culprit among its members, by this table in one of the members' modes.
		{v.members, libraries, afterSearch, confirmFrom},
		// Time a small link alone and beside its like. If they slow each other much, repeat the decisive ones alone.
		{v.measureCrowding, libraries, afterAll, 4},
		{v.repeatAlone, libraries, afterAll, 7},
		// Repeat the lone links whose cost is still imprecise.
		{v.refine, thorough | reusing | thoroughMembers, afterSearch, 0},
		// A thorough run confirms late, when its list of culprits is final.
		{v.confirm, thorough, afterAll, confirmFrom},
		// Where the confirming pairs cannot tell the saving from none, repeat one in a small link.
		{v.recheck, thorough, afterAll, 0},
		// While a culprit's fraction is imprecise, time the largest units beside the real link.
		{v.sharpen, thorough, afterAll, thoroughFrom},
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

// wantsPrecision reports whether the run has the budget, and the wish, for trials that only narrow intervals.
func (v *view) wantsPrecision() bool { return v.mode() == thorough && v.budget >= thoroughFrom }
