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

// One unit makes the link slow, and only in the company of all others. The link without it must not outvote the
// full ones.
func TestFullLinksThatAgreeAreNoOutliers(t *testing.T) {
	t.Parallel()
	const units = 150
	p := &Problem{Units: units, Scale: 100}
	p.Features = []Feature{{Name: "symbols", Values: slices.Repeat([]float64{1}, units), Rate: 0.03}}
	p.Features[0].Values[0] = 200
	var trials []Trial
	link := func(purpose Purpose, units []int, seconds float64) {
		trials = append(trials, Trial{Request: Request{Purpose: purpose, Units: units}})
		trials[len(trials)-1].Seconds = seconds
	}
	// Links this short are noisy.
	noise := []float64{1, 1.6, 0.6, 1.2, 0.8, 1.4, 0.7}
	for i, group := range slices.Collect(slices.Chunk(p.All()[1:], 5)) {
		link(Partition, group, 1.5*noise[i%len(noise)])
	}
	for i := range 3 {
		link(Control, []int{}, 1.3*noise[i])
		link(Repeat, []int{0}, 6.5)
		link(Growth, p.All()[1:46], 2*noise[i])
		link(Growth, p.All()[:46], 33)
		link(Growth, p.All()[1:78], 4)
	}
	link(Confirm, p.All()[1:], 7)
	link(Confirm, p.All(), 98)
	link(Full, p.All(), 101)
	link(Real, p.All(), 100)
	if got := answer(p, trials, 1, converge.fit).Seconds; got.Low < 55 || !got.Holds(100) {
		t.Errorf("three full links took 100 s, and the link is put at %.0f", got)
	}
}
