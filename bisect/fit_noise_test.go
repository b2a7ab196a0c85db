package bisect

import (
	"slices"
	"testing"
)

// Each large subset is slow for a pair of units. One unit of it would explain that too, were its own link a fluke.
func TestAQuickLinkIsNoOutlier(t *testing.T) {
	t.Parallel()
	const units = 20
	p := &Problem{Units: units, Scale: 100}
	p.Features = []Feature{{Name: "sections", Values: slices.Repeat([]float64{1}, units), Rate: 1}}
	var trials []Trial
	link := func(purpose Purpose, units []int) {
		seconds := 1 + float64(len(units))
		if slices.Contains(units, 0) && slices.Contains(units, 1) {
			seconds += 79
		}
		trials = append(trials, Trial{Request: Request{Purpose: purpose, Units: units}})
		trials[len(trials)-1].Seconds = seconds
	}
	link(Control, []int{})
	for u := range units {
		link(Partition, []int{u})
	}
	link(Growth, p.All()[:8])
	link(Growth, p.All()[:12])
	link(Full, p.All())
	for u, share := range answer(p, trials, 1, converge.fit).Shares {
		if share.Alone.Value > 5 {
			t.Errorf("unit %d adds 1 s to an empty link, and is put at %.0f", u, share.Alone)
		}
	}
}
