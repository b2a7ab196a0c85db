package bisect

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// Which steps run side by side.

// A prerequisite is what a step waits for. Each includes those before it.
type prerequisite int

const (
	anyTime prerequisite = iota
	afterBaseline
	afterPartition
	// afterSearch waits until it is known who the culprits are likely to be.
	afterSearch
	// afterAll waits for an idle machine.
	afterAll
)

// maxPending is one batch for each worker, and one more that keeps them busy while the planner thinks.
func (s situation) maxPending() int {
	if s.lanes > 0 {
		return s.lanes
	}
	return s.freeWorkers() + 1
}

func (s situation) freeWorkers() int {
	if s.isSurveying {
		return s.workers - 1
	}
	return s.workers
}

// hasSpareWorkers reports whether a further full link costs no time on the clock.
func (s situation) hasSpareWorkers() bool { return s.workers >= 4 }

// plan gives the batches that are wanted and affordable, and need not wait, until so many are pending.
func (v *view) plan(maxPending int) (batches [][]Request) {
	v.pending = slices.Clone(v.pending)
	for len(v.pending) < maxPending && (v.lanes == 0 || lanesOf(joinLanes(batches)) < v.lanes) {
		if v.lanes > 0 {
			v.left.Take(v.controlsPerLane() * v.fixed)
		}
		batch := v.inLanes(v.next(), v.lanes-lanesOf(joinLanes(batches)))
		if len(batch) == 0 {
			break
		}
		batches = append(batches, batch)
		v.pending = append(v.pending, batch)
		v.left.Take(expectedSeconds(batch))
	}
	if v.lanes > 0 && len(batches) > 0 {
		return [][]Request{joinLanes(batches)}
	}
	return batches
}

// next returns the first batch that can begin.
func (v *view) next() []Request {
	for _, s := range v.steps() {
		if s.modes&v.mode() == 0 || v.budget < s.minBudget || s.after > v.met() {
			continue
		}
		batch := v.leaving(v.searchReserve(s), s.batch)
		if len(batch) > 0 && !slices.ContainsFunc(v.pending, func(b []Request) bool { return areAlike(b, batch) }) {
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

// searchReserve is the seconds that a step must leave while the search for culprits is under way, and may want more.
func (v *view) searchReserve(s step) float64 {
	const fullLinks = 2
	if v.met() >= afterSearch || s.minBudget == 0 {
		return 0
	}
	return fullLinks * v.full
}

// leaving asks for a batch with so many seconds of the budget set aside.
func (v *view) leaving(reserve float64, ask func() []Request) []Request {
	v.left.seconds -= reserve
	defer func() { v.left.seconds += reserve }()
	return ask()
}

// met is the last prerequisite that holds.
func (v *view) met() prerequisite {
	isBaseline := func(batch []Request) bool { return v.isOwn(lead(batch)) && lead(batch).Purpose == Control }
	switch {
	case slices.ContainsFunc(v.pending, isBaseline) || v.isPending(Anchor) || v.isPending(Hunt):
		return anyTime
	case v.isPending(Partition) || len(v.heldBack()) > 0:
		return afterBaseline
	case v.isPending(Follow):
		return afterPartition
	case len(v.pending) > 0 || v.isSurveying:
		return afterSearch
	}
	return afterAll
}

// isPending reports whether a link of this problem, with a purpose, is under way.
func (v *view) isPending(purpose Purpose) bool {
	return slices.ContainsFunc(v.pending, func(batch []Request) bool {
		return slices.ContainsFunc(batch, func(r Request) bool { return v.isOwn(r) && r.Purpose == purpose })
	})
}

func (v *view) isOwn(r Request) bool { return isSameScope(r.Within, v.within) }

func isSameScope(a, b *int) bool { return (a == nil) == (b == nil) && (a == nil || *a == *b) }

// lead is a batch's first request that is no control, or else its first.
func lead(batch []Request) Request {
	if r := lists.Find(batch, func(r Request) bool { return r.Purpose != Control }); r != nil {
		return *r
	}
	return batch[0]
}

// areAlike reports whether a new batch may only be asking again for a pending one, whose trials the steps cannot see.
func areAlike(pending, batch []Request) bool {
	a, b := lead(pending), lead(batch)
	isSameTest := (a.Ablated == AllFlags) == (b.Ablated == AllFlags) && slices.Equal(a.Changes, b.Changes)
	return a.Purpose == b.Purpose && isSameScope(a.Within, b.Within) && isSameTest
}

// fullAhead links all units before it is known that the verdict needs that. Left to the end, that link would keep the
// other workers waiting. With few of them it follows the survey, since the first answer needs the one that is free.
func (v *view) fullAhead() []Request {
	hasWorker := v.hasSpareWorkers() || (v.workers > 1 && !v.isSurveying)
	if !hasWorker || !v.canRunLargeLinks() {
		return nil
	}
	return v.ahead(v.fullLink)
}

// ahead asks for a link that the budget need not cover, unless it also covers the steps that it overtakes.
func (v *view) ahead(ask func() []Request) []Request {
	const fullLinks = 4
	early := *v
	early.left.seconds -= fullLinks * min(v.full, v.problem.Scale)
	return early.afford(ask(), 0)
}

// realAhead does the same for the user's own command.
func (v *view) realAhead() []Request {
	const minWorkers = 6
	if v.workers < minWorkers || !v.canRunLargeLinks() || v.count(Real) > 0 || v.linkedAll() {
		return nil
	}
	return v.ahead(func() []Request { return []Request{v.request(Real, v.problem.All())} })
}

// alternativesAhead does the same for the first of those.
func (v *view) alternativesAhead() []Request {
	if !v.hasSpareWorkers() {
		return nil
	}
	return v.ahead(v.tryAlternatives)
}
