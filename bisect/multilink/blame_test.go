package multilink_test

import (
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/multilink"
)

// In these tests the units are tiny, so that nothing in their weights says which of them makes a link slow.
const tinyWeight, slowSeconds, blameSeeds = 0.00018, 0.6, 10

// slowLinks is links that all have every unit, each timed once.
func slowLinks(units int) (*multilink.Problem, multilink.Evidence) {
	p := &multilink.Problem{Units: units, Classes: 1}
	var all []int32
	for u := range units {
		p.Parts = append(p.Parts, multilink.Part{Unit: u, Weight: tinyWeight})
		all = append(all, int32(u))
	}
	var e multilink.Evidence
	for j := range 8 {
		p.Links = append(p.Links, multilink.Link{Parts: all, Search: 0.002})
		e.Timings = append(e.Timings, multilink.Timing{Link: j, Seconds: slowSeconds * (1 + 0.05*float64(j%3-1))})
	}
	return p, e
}

func slowSample(link int, fractions []bisect.Estimate) multilink.Sample {
	sample := multilink.Sample{
		Link:    link,
		Seconds: bisect.Estimate{Value: slowSeconds, Low: 0.49, High: 0.74},
		Fixed:   bisect.Estimate{Value: 0.024, Low: 0.018, High: 0.033},
		Search:  bisect.Estimate{Value: 0.018, Low: -0.03, High: 0.13},
	}
	for u, fraction := range fractions {
		sample.Shares = append(sample.Shares, multilink.Share{Unit: u, Fraction: fraction})
	}
	return sample
}

// fractionsOf gives each unit's part of all links' time.
func fractionsOf(fit *multilink.Fit) (fractions []bisect.Estimate) {
	var total multilink.Draws
	for j := range fit.Links {
		total.Add(1, fit.Seconds(j))
	}
	for _, share := range fit.Shares(everyLink) {
		fractions = append(fractions, share.Over(total).Estimate())
	}
	return fractions
}

func TestTheFitKeepsTheBlameWhereTheSamplesPutIt(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds of sampling")
	}
	nearlyAll := bisect.Estimate{Value: 0.91, Low: 0.76, High: 1}
	half := bisect.Estimate{Value: 0.46, Low: 0.4, High: 0.52}
	little := bisect.Estimate{Value: 0.0025, High: 0.008}
	var none bisect.Estimate
	for name, fractions := range map[string][]bisect.Estimate{
		"one culprit":       {little, little, little, nearlyAll, little, little, little},
		"two culprits":      {little, half, little, little, half, little, little},
		"the rest has none": {none, none, nearlyAll},
	} {
		t.Run(name, func(t *testing.T) {
			p, e := slowLinks(len(fractions))
			e.Samples = []multilink.Sample{slowSample(0, fractions), slowSample(1, fractions)}
			for seed := range uint64(blameSeeds) {
				for u, got := range fractionsOf(multilink.Solve(p, e, seed)) {
					const near = 0.08
					if want := fractions[u].Value; got.Value < want-near || got.Value > want+near {
						t.Errorf("seed %d: unit %d is put at %.2f, and its samples say %.2f", seed, u, got.Value, want)
					}
				}
			}
		})
	}
}
