//go:build statistics

package multilink_test

import (
	"flag"
	"math"
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/bisect/multilink"
)

var builds = flag.Int("builds", 10, "how many builds the test of the intervals simulates")

func (b *build) summed(part int32) (seconds float64) {
	for j, l := range b.Links {
		if slices.Contains(l.Parts, part) {
			seconds += b.share(j, part)
		}
	}
	return seconds
}

// record is a build on a machine half as fast, on which the most steps at once double a link again.
func (b *build) record() (records []multilink.Record) {
	for j := range b.Links {
		crowding := b.rng.Float64()
		seconds := 2 * b.seconds(j) * math.Pow(2, crowding) * b.vary(0.15)
		records = append(records, multilink.Record{Link: j, Seconds: seconds, Crowding: crowding})
	}
	return records
}

func TestStatisticsIntervalsHoldOverBuilds(t *testing.T) {
	held, of := map[string]int{}, map[string]int{}
	note := func(claim string, d multilink.Draws, truth float64) {
		of[claim]++
		if d.Estimate().Holds(truth) {
			held[claim]++
		}
	}
	var errs []float64
	for seed := range *builds {
		b := newBuild(seed)
		b.rates[0] = 20 // no feature predicts it
		e := b.measure()
		if seed%2 == 1 {
			e.Records = b.record()
		}
		fit := multilink.Solve(&b.Problem, e, 1)
		var total multilink.Draws
		var truth float64
		for j := range b.Links {
			note("links", fit.Seconds(j), b.seconds(j))
			errs = append(errs, math.Abs(fit.Seconds(j).Mean()/b.seconds(j)-1))
			total.Add(1, fit.Seconds(j))
			truth += b.seconds(j)
		}
		note("totals", total, truth)
		for u, share := range fit.Shares(everyLink)[:common] {
			note("libraries", share, b.summed(int32(u)))
		}
	}
	for claim, count := range of {
		t.Logf("%s: %d of %d", claim, held[claim], count)
		if wanted := 0.85; float64(held[claim]) < wanted*float64(count) {
			t.Errorf("the intervals of only %d of %d %s hold", held[claim], count, claim)
		}
	}
	slices.Sort(errs)
	if median := errs[len(errs)/2]; median > 0.1 {
		t.Errorf("the median link is %.0f%% off", 100*median)
	}
}

func TestStatisticsARecordAndATimingShowACostThatOnlyOneLinkHas(t *testing.T) {
	for seed := range *builds {
		b := newBuild(seed)
		e := b.measure()
		const link = links - 1
		if e.Samples[0].Link == link {
			continue
		}
		b.rates[common+link] = 6 * b.seconds(link) / b.level / b.Parts[common+link].Weight
		e.Records = b.record()
		// The build may have stalled, so the record alone only points at the link.
		suggested := multilink.Solve(&b.Problem, e, 1).FromRecord(e.Records[link])
		if suggested < b.seconds(link)/2 {
			t.Errorf("seed %d: the record suggests %.2f s of %.2f s", seed, suggested, b.seconds(link))
		}
		e.Timings = append(e.Timings, b.timing(link, 1, 0.1, 0))
		got := multilink.Solve(&b.Problem, e, 1).Seconds(link).Mean()
		if want := b.seconds(link); got < want/2 || got > 2*want {
			t.Errorf("seed %d: the link is put at %.2f s, and takes %.2f s", seed, got, want)
		}
	}
}

// The first link has a tiny library of its own with a hidden cost, which its rate's prior all but rules out.
func TestStatisticsTwoSlowTimingsOfALinkAreNoStalls(t *testing.T) {
	const links, usual, slow = 12, 0.17, 0.62
	parts := []multilink.Part{{Unit: 0, Weight: 0.15}, {Unit: 1, Weight: 1e-5}}
	p := &multilink.Problem{Units: 2, Classes: 1, Parts: parts}
	var e multilink.Evidence
	for j := range links {
		p.Links = append(p.Links, multilink.Link{Parts: []int32{0}})
		e.Timings = append(e.Timings, multilink.Timing{Link: j, Seconds: usual * (1 + 0.05*float64(j%3-1))})
	}
	p.Links[0].Parts, e.Timings[0].Seconds = []int32{0, 1}, slow
	for _, again := range []float64{slow, usual} {
		twice := multilink.Evidence{Timings: append([]multilink.Timing{{Link: 0, Seconds: again}}, e.Timings...)}
		for seed := range uint64(5) {
			got := multilink.Solve(p, twice, seed).Seconds(0).Estimate()
			if got.Value < 0.7*again || got.Value > 1.3*again {
				t.Errorf("after %g s and %g s, with seed %d, the link is fitted at %+v", slow, again, seed, got)
			}
		}
	}
}

func TestStatisticsTimingsAloneBlameNeitherOfTwoUnitsThatAlwaysComeTogether(t *testing.T) {
	const usual, suspect, other = 0, 1, 2
	p, e := slowLinks(3)
	p.Parts[usual].Weight, p.Parts[suspect].Weight, p.Parts[other].Weight = 0.1, 0.005, 0.005
	for j := 4; j < len(p.Links); j++ {
		p.Links[j].Parts = []int32{usual}
		e.Timings[j].Seconds /= 4
	}
	e.Timings = append(e.Timings, e.Timings[:4]...)
	for seed := range uint64(blameSeeds) {
		fractions := fractionsOf(multilink.Solve(p, e, seed))
		// The two together have 60% of the time.
		for _, u := range []int{suspect, other} {
			if got := fractions[u]; got.Low > 0.1 || got.High < 0.45 {
				t.Errorf("seed %d: unit %d is put at %.2f, and may have all of the cost or none", seed, u, got)
			}
		}
	}
}
