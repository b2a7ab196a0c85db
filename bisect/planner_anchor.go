package bisect

import (
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/internal/lists"
)

const (
	// Among fewer than minAnchors, one that is off cannot be told from the rest.
	minAnchors, maxAnchors = 3, 8
	// anchorCost is the part of a full link that the anchors may take.
	anchorCost = 0.5
	// A run that reuses trials spends up to reuseLinks full links on precision. Where more than usualChange
	// of the link has changed, that rises linearly to the reference budget.
	reuseLinks, usualChange = 3.9, 0.4
)

// reuseBudget is the budget, in full links, of a run that reuses trials.
func (v *view) reuseBudget() float64 {
	var known []int
	for _, t := range lists.Where(v.trials, isImported) {
		known = append(known, t.Units...)
	}
	changed := model.Sum(v.shares.Mean, v.problem.Without(known)) / v.full
	unusual := max(0, changed-usualChange) / (1 - usualChange)
	return min(v.budget, reuseLinks+(referenceBudget-reuseLinks)*unusual)
}

// imported reports whether an earlier run timed the unit alone.
func (v *view) imported(u int) bool {
	return slices.ContainsFunc(v.trials, func(t Trial) bool { return t.Imported && slices.Equal(t.Units, []int{u}) })
}

// anchors times again some sets that the earlier run timed: its costliest lone units,
// on which the answer rests, and a few groups. One that is off gets a second try.
func (v *view) anchors() []Request {
	var batch []Request
	if timed := readAnchors(v.trials); len(timed) > 0 {
		for _, a := range timed {
			if a.Off > 0 && a.Times == 1 {
				batch = append(batch, v.request(Anchor, a.Units))
			}
		}
		return v.withControls(v.afford(batch, 0))
	}
	var sets [][]int
	for _, u := range v.notables() {
		if v.imported(u) && len(sets) < maxAnchors/2 {
			sets = append(sets, []int{u})
		}
	}
	for _, i := range v.rng.Perm(len(v.trials)) {
		t := v.trials[i]
		chosen := slices.ContainsFunc(sets, func(s []int) bool { return slices.Equal(s, t.Units) })
		if t.Imported && t.Purpose == Partition && !chosen {
			sets = append(sets, t.Units)
		}
	}
	var cost float64
	for _, units := range sets[:min(len(sets), maxAnchors)] {
		r := v.request(Anchor, units)
		cost += r.Expect
		if cost < anchorCost*v.full || len(batch) < minAnchors {
			batch = append(batch, r)
		}
	}
	return v.withControls(v.afford(batch, 0))
}
