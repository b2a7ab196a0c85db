package multilink_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/multilink"
)

var builds = flag.Int("builds", 10, "how many builds the test of the intervals simulates")

// A build is simulated links whose true times are known. Its growth is n log n or a mix of linear and
// quadratic, and neither is the fitted power.
type build struct {
	multilink.Problem
	rng   *rand.Rand
	rates []float64
	// level and bend turn a link's load into seconds.
	level, bend float64
}

const (
	common, links = 40, 60
	fixed         = 0.05
)

// newBuild has common libraries, each in some of the links, and a library of its own in each link.
func newBuild(seed int) *build {
	b := &build{rng: rand.New(rand.NewPCG(uint64(seed), 1)), Problem: multilink.Problem{Units: common + links, Classes: 1}}
	b.level, b.bend = b.vary(0.6), 0.1*b.rng.Float64()
	for u := range b.Units {
		b.Parts = append(b.Parts, multilink.Part{Unit: u, Weight: 0.03 * b.vary(1)})
		b.rates = append(b.rates, b.vary(0.25))
	}
	for j := range links {
		l := multilink.Link{Parts: []int32{int32(common + j)}, Search: 0.02}
		for u, reach := int32(0), b.rng.Float64(); u < common; u++ {
			if b.rng.Float64() < reach {
				l.Parts = append(l.Parts, u)
			}
		}
		b.Links = append(b.Links, l)
	}
	return b
}

func (b *build) vary(spread float64) float64 { return math.Exp(spread * b.rng.NormFloat64()) }

func (b *build) share(link int, part int32) float64 {
	var load float64
	for _, p := range b.Links[link].Parts {
		load += b.rates[p] * b.Parts[p].Weight
	}
	return b.level * b.rates[part] * b.Parts[part].Weight * (1 + b.bend*math.Log1p(load))
}

func (b *build) seconds(link int) float64 {
	seconds := fixed + b.Links[link].Search
	for _, part := range b.Links[link].Parts {
		seconds += b.share(link, part)
	}
	return seconds
}

func (b *build) summed(part int32) (seconds float64) {
	for j, l := range b.Links {
		if slices.Contains(l.Parts, part) {
			seconds += b.share(j, part)
		}
	}
	return seconds
}

// estimate is of a true value, with an honest interval.
func (b *build) estimate(truth, spread float64) bisect.Estimate {
	value := truth * b.vary(spread)
	return bisect.Estimate{Value: value, Low: value * math.Exp(-2*spread), High: value * math.Exp(2*spread)}
}

// measure takes the largest link apart, and times 15 others in three stretches.
func (b *build) measure() (e multilink.Evidence) {
	var largest int
	for j, l := range b.Links {
		if len(l.Parts) > len(b.Links[largest].Parts) {
			largest = j
		}
	}
	whole := b.seconds(largest)
	sample := multilink.Sample{Link: largest, Seconds: b.estimate(whole, 0.08), Fixed: b.estimate(fixed, 0.1), Search: b.estimate(0.02, 0.5)}
	for _, part := range b.Links[largest].Parts {
		sample.Shares = append(sample.Shares, multilink.Share{Unit: int(part), Fraction: b.estimate(b.share(largest, part)/whole, 0.12)})
	}
	e.Samples = []multilink.Sample{sample}
	for stretch := range 3 {
		drift := b.vary(0.07)
		for j := 5 * stretch; j < 5*stretch+5; j++ {
			e.Timings = append(e.Timings, multilink.Timing{Link: j, Seconds: b.seconds(j) * drift * b.vary(0.12), Block: fmt.Sprint(stretch)})
		}
	}
	return e
}

// record is a build on a machine half as fast, on which a full house doubles a link again.
func (b *build) record() (records []multilink.Record) {
	for j := range b.Links {
		crowding := b.rng.Float64()
		records = append(records, multilink.Record{Link: j, Seconds: 2 * b.seconds(j) * math.Pow(2, crowding) * b.vary(0.15), Crowding: crowding})
	}
	return records
}

func everyLink(int) bool { return true }

func TestIntervalsHoldOverBuilds(t *testing.T) {
	held, of := map[string]int{}, map[string]int{}
	note := func(claim string, d multilink.Draws, truth float64) {
		if of[claim]++; d.Estimate().Holds(truth) {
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

func TestARecordAndATimingShowACostThatOnlyOneLinkHas(t *testing.T) {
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
		if suggested := multilink.Solve(&b.Problem, e, 1).FromRecord(e.Records[link]); suggested < b.seconds(link)/2 {
			t.Errorf("seed %d: the record suggests %.2f s of %.2f s", seed, suggested, b.seconds(link))
		}
		e.Timings = append(e.Timings, multilink.Timing{Link: link, Seconds: b.seconds(link) * b.vary(0.1), Block: "0"})
		got := multilink.Solve(&b.Problem, e, 1).Seconds(link).Mean()
		if want := b.seconds(link); got < want/2 || got > 2*want {
			t.Errorf("seed %d: the link is put at %.2f s, and takes %.2f s", seed, got, want)
		}
	}
}

func TestAClassIsFittedByItself(t *testing.T) {
	b := newBuild(1)
	e := b.measure()
	b.Classes = 2
	const slower = 2
	for j := 40; j < links; j++ {
		b.Links[j].Class = 1
	}
	b.Links[e.Samples[0].Link].Class = 0
	for j := 40; j < 48; j++ {
		e.Timings = append(e.Timings, multilink.Timing{Link: j, Seconds: slower * b.seconds(j) * b.vary(0.1), Block: fmt.Sprint(j % 3)})
	}
	fit := multilink.Solve(&b.Problem, e, 1)
	var got, want [2]float64
	for j := 20; j < links; j++ {
		class := b.Links[j].Class
		got[class] += fit.Seconds(j).Mean()
		want[class] += b.seconds(j) * math.Pow(slower, float64(class))
	}
	for class := range got {
		if math.Abs(got[class]/want[class]-1) > 0.2 {
			t.Errorf("class %d is put at %.1f s, and takes %.1f s", class, got[class], want[class])
		}
	}
}

func TestFeaturesAreReweighedPastACulprit(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var units []multilink.Described
	for u := range 40 {
		features := []float64{rng.ExpFloat64(), rng.ExpFloat64()}
		fraction := (features[0] + 5*features[1]) / 300
		if u == 0 {
			fraction *= 50
		}
		units = append(units, multilink.Described{Features: features, Fraction: bisect.Estimate{Value: fraction, Low: 0.8 * fraction, High: 1.2 * fraction}})
	}
	if factors := multilink.Reweigh([][]multilink.Described{units}, 2); factors[1]/factors[0] < 3 || factors[1]/factors[0] > 7 {
		t.Errorf("the factors are %.2f, and should be as 1 to 5", factors)
	}
}

// The first link has a tiny library of its own with a hidden cost, which its rate's prior all but rules out.
func TestTwoSlowTimingsOfALinkAreNoStalls(t *testing.T) {
	const links, usual, slow = 12, 0.17, 0.62
	p := &multilink.Problem{Units: 2, Classes: 1, Parts: []multilink.Part{{Unit: 0, Weight: 0.15}, {Unit: 1, Weight: 1e-5}}}
	var e multilink.Evidence
	for j := range links {
		p.Links = append(p.Links, multilink.Link{Parts: []int32{0}})
		e.Timings = append(e.Timings, multilink.Timing{Link: j, Seconds: usual * (1 + 0.05*float64(j%3-1))})
	}
	p.Links[0].Parts, e.Timings[0].Seconds = []int32{0, 1}, slow
	for _, again := range []float64{slow, usual} {
		twice := multilink.Evidence{Timings: append([]multilink.Timing{{Link: 0, Seconds: again}}, e.Timings...)}
		for seed := range uint64(5) {
			if got := multilink.Solve(p, twice, seed).Seconds(0).Estimate(); got.Value < 0.7*again || got.Value > 1.3*again {
				t.Errorf("after %g s and %g s, with seed %d, the link is fitted at %+v", slow, again, seed, got)
			}
		}
	}
}
