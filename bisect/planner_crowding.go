package bisect

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// The steps for links that slow each other.

// From this slowdown on, what a verdict rests on is timed with nothing beside it.
const largeSlowdown = 1.25

// avoidsCrowds is true where batches do not overlap, or where crowding has proved large.
func (v *view) avoidsCrowds() bool {
	return v.workers == 0 || (v.count(Crowding) > 0 && v.post.Slowdown().Value > largeSlowdown)
}

// measureCrowding times one small link alone, then beside as many of its like as there have been at once, and then
// alone again. An empty link would be cheaper, but need not suffer as one that works does.
func (v *view) measureCrowding() []Request {
	const loneLinks, minCrowdedLinks, crowdedFrom = 2, 4, 1.2
	// The link should take this part of a full one.
	const size, maxSize = 0.015, 0.06
	var most float64
	for _, t := range v.trials {
		most = max(most, t.concurrency())
	}
	if v.workers < 2 || most < crowdedFrom || v.count(Crowding) > 0 {
		return nil
	}
	var chosen Trial
	distance := func(t Trial) float64 { return math.Abs(math.Log(t.Seconds / v.full / size)) }
	for _, t := range v.trials {
		if t.Purpose == Partition && t.Timed() && t.Seconds < maxSize*v.full && distance(t) < distance(chosen) {
			chosen = t
		}
	}
	r := v.request(Crowding, chosen.Asked())
	crowded := slices.Repeat([]Request{r}, max(int(math.Round(most)), minCrowdedLinks))
	r.Alone = true
	lone := slices.Repeat([]Request{r}, loneLinks)
	if batch := slices.Concat(lone, crowded, lone); len(v.afford(batch, 0)) == len(batch) {
		return batch
	}
	return nil
}

// repeatAlone times a large link and each culprit once more, if crowding has proved large and none of their links has
// escaped it.
func (v *view) repeatAlone() []Request {
	const nearlyAlone = 1.2
	if v.workers == 0 || !v.avoidsCrowds() {
		return nil
	}
	measured := lists.Find(v.trials, func(t Trial) bool { return t.Purpose == Crowding }).Batch
	wantsRepeat := func(units []int) bool {
		return !slices.ContainsFunc(v.trials, func(t Trial) bool {
			isSettled := t.concurrency() < nearlyAlone || t.Batch > measured
			return t.AsBuilt() && !t.Imported && isSettled && slices.Equal(t.Asked(), units)
		})
	}
	var batch []Request
	for _, u := range lists.First(v.shares.Ranked(v.shares.Culprits()), maxSharpened) {
		if wantsRepeat([]int{u}) {
			batch = append(batch, v.request(Repeat, []int{u}))
		}
	}
	if !v.problem.Broken && wantsRepeat(v.problem.All()) {
		batch = append(batch, v.request(Real, v.problem.All()))
	}
	batch = v.withControls(v.afford(batch, v.reserve()))
	for i := range batch {
		batch[i].Alone = true
	}
	return batch
}
