package bisect

import "testing"

func TestASmallPairDecidesOnlyWhatTheFullPairAllows(t *testing.T) {
	// The first unit takes 2 seconds, and each of ten others 1. An empty link takes 0.1.
	p := &Problem{Units: 11, Scale: 12.1}
	p.Features = []Feature{{Name: "size", Rate: 1, Values: []float64{2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}}}
	trial := func(purpose Purpose, batch int, seconds float64, units ...int) Trial {
		r := Request{Purpose: purpose, Batch: batch, Units: units}
		return Trial{Request: r, Measurement: Measurement{Seconds: seconds}}
	}
	var known []Trial
	for _, noise := range []float64{0.88, 1, 1.12} {
		known = append(known, trial(Control, 1, 0.1*noise), trial(Full, 1, 12.1*noise, p.All()...))
		for u, seconds := range p.Features[0].Values {
			known = append(known, trial(Partition, 1, (0.1+seconds)*noise, u))
		}
	}
	for name, c := range map[string]struct {
		fullWithout, smallWithout float64
		want                      string
	}{
		"both as predicted":            {10.1, 2.1, Agrees},
		"the small pair saves nothing": {10.1, 4.1, Disagrees},
		"the full pair saves nothing":  {12.3, 2.1, Inconclusive},
	} {
		trials := append(known[:len(known):len(known)],
			trial(Confirm, 2, c.fullWithout, p.Without([]int{0})...), trial(Confirm, 2, 12.1, p.All()...),
			trial(Recheck, 3, c.smallWithout, 1, 2), trial(Recheck, 3, 4.1, 0, 1, 2))
		got, _ := confirmation(fitUnits(p, trials, trials, 1, sketch.fit), trials, []int{0}, sketch.fit)
		if got.Verdict != c.want || got.Recheck == nil || !got.Recheck.Predicted.Holds(2.1) {
			t.Errorf("%s: %s with %+v, want %s", name, got.Verdict, got.Recheck, c.want)
		}
	}
}
