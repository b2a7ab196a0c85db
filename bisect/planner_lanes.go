package bisect

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
)

const (
	// A lane begins with an empty link, as well as ending with one, if that is at most this much
	// of the full link.
	cheapControl = 0.02
	// The lanes' empty links may add this much to the cost of a batch.
	laneOverhead = 0.2
)

// controlsPerLane is how many empty links each lane of a cluster gets.
func (v *view) controlsPerLane() float64 {
	if v.fixed <= cheapControl*v.full {
		return 2
	}
	return 1
}

// inLanes deals a batch into up to so many lanes of a cluster. Each may land on a machine that no other trial has seen,
// so each gets empty links of its own, which tell the fit that machine's speed.
func (v *view) inLanes(batch []Request, lanes int) []Request {
	if v.lanes == 0 {
		return batch
	}
	controls := v.controlsPerLane()
	work := lists.Where(batch, func(r Request) bool { return r.Purpose != Control })
	if len(work) == 0 {
		return batch
	}
	lanes = max(1, min(lanes, len(work), int(laneOverhead*expectedSeconds(work)/(controls*v.fixed))))
	// These are read as ratios of one another, so they must share a machine.
	if confirms(work[0].Purpose) || work[0].Purpose == Anchor {
		lanes = 1
	}
	control := v.request(Control, nil)
	control.Within = work[0].Within
	batch = nil
	for lane, requests := range deal(work, lanes, func(r Request) float64 { return r.Expect }) {
		if controls == 2 {
			requests = slices.Insert(requests, 0, control)
		}
		// The closing control times the new machine too, if the lane is interrupted and goes on elsewhere.
		for _, r := range append(requests, control) {
			r.Lane = lane
			batch = append(batch, r)
		}
	}
	return batch
}

// joinLanes makes one batch of several, so that they wait in a cluster's queue only once.
func joinLanes(batches [][]Request) (joined []Request) {
	for _, batch := range batches {
		first := lanesOf(joined)
		for _, r := range batch {
			r.Lane += first
			joined = append(joined, r)
		}
	}
	return joined
}

// lanesOf counts the lanes of a batch.
func lanesOf(batch []Request) (lanes int) {
	for _, r := range batch {
		lanes = max(lanes, r.Lane+1)
	}
	return lanes
}
