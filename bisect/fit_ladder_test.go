package bisect

import (
	"math"
	"testing"
)

// climbed has 64 units of a second each, linked one by one and then in subsets of 8 and 16 that grow by a power.
func climbed(power float64) (*Problem, []Trial) {
	const units, empty = 64, 0.1
	p := &Problem{Units: units, Scale: 100, Unfinished: true, Broken: true}
	p.Features = []Feature{{Name: "members", Values: make([]float64, units), Rate: 1, Drives: true}}
	timed := func(purpose Purpose, units []int) Trial {
		seconds := empty + math.Pow(float64(len(units)), power)
		return Trial{Request: Request{Purpose: purpose, Units: units}, Measurement: Measurement{Seconds: seconds}}
	}
	trials := []Trial{timed(Control, []int{}), timed(Growth, p.All()[:8]), timed(Growth, p.All()[20:36])}
	for u := range units {
		p.Features[0].Values[u] = 1
		trials = append(trials, timed(Partition, []int{u}))
	}
	return p, trials
}

func TestSubsetsFarSlowerThanTheirPartsAreGrowthAndNoStalls(t *testing.T) {
	t.Parallel()
	p, trials := climbed(2)
	a := answer(p, trials, 1, sketch.fit)
	if g := a.Growth; g == nil || g.Model != "power" || math.Abs(g.Exponent.Value-2) > 0.3 {
		t.Errorf("the growth is %+v, want a square", g)
	}
	if !a.Seconds.Holds(64*64) || a.Seconds.Low < 1000 {
		t.Errorf("the link is put at %.0f, want about 4096", a.Seconds)
	}
	if linear := steepLadder(climbed(1)); linear != nil {
		t.Errorf("a linear link has the exponent %.2f", linear.exponent)
	}
}
