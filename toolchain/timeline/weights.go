package timeline

import (
	"cmp"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Weighed is a link step with its place in the timeline.
type Weighed struct {
	link.Step
	// Wall is its part of the elapsed time: each moment is divided among the steps then running.
	Wall float64
	// Crowding is how many other steps ran beside it on average, as a part of the most that ever did.
	Crowding float64
}

// An event is a step's start, with a change of 1 to the steps running, or its end, with -1.
type event struct {
	at           float64
	step, change int
}

// events lists them in order of time. At one moment, the ends come first.
func (t *Timeline) events() []event {
	events := make([]event, 0, 2*len(t.Steps))
	for i, s := range t.Steps {
		events = append(events, event{s.Start, i, 1}, event{s.Start + s.Seconds, i, -1})
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(a.at, b.at), a.change-b.change) })
	return events
}

// Links weighs each link step.
func (t *Timeline) Links() (links []Weighed) {
	events := slices.DeleteFunc(t.events(), func(e event) bool { return t.Steps[e.step].Seconds <= 0 })
	// wall and othersRunning are integrals from the build's start, so a step's own is the difference of two.
	var now, wall, othersRunning float64
	running, maxRunning := 0, 2
	weighed := make([]Weighed, len(t.Steps))
	for _, e := range events {
		if running > 0 {
			wall += (e.at - now) / float64(running)
			othersRunning += (e.at - now) * float64(running-1)
		}
		weighed[e.step].Wall -= float64(e.change) * wall
		weighed[e.step].Crowding -= float64(e.change) * othersRunning
		now = e.at
		running += e.change
		maxRunning = max(maxRunning, running)
	}
	for i, s := range t.Steps {
		if s.IsLink() && s.Seconds > 0 {
			links = append(links, Weighed{s, weighed[i].Wall, weighed[i].Crowding / s.Seconds / float64(maxRunning-1)})
		}
	}
	return links
}

// weigh adds up the steps of each kind, and divides the elapsed time among the kinds.
func (t *Timeline) weigh(totals []Kind) {
	for _, s := range t.Steps {
		k := kindIndex(s.Kind)
		totals[k].Steps++
		totals[k].Summed += s.Seconds
	}
	running, all, now := make([]int, len(kinds)), 0, 0.0
	other := &totals[len(totals)-1]
	for _, e := range t.events() {
		if all <= 0 {
			other.Wall += e.at - now
		}
		for k := 0; all > 0 && k < len(running); k++ {
			totals[k].Wall += (e.at - now) * float64(running[k]) / float64(all)
		}
		running[kindIndex(t.Steps[e.step].Kind)] += e.change
		all += e.change
		now = e.at
	}
	other.Wall += max(t.Seconds-now, 0)
}
