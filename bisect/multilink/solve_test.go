package multilink_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/multilink"
)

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
	b := &build{rng: rand.New(rand.NewPCG(uint64(seed), 1))}
	b.Problem = multilink.Problem{Units: common + links, Classes: 1}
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

// estimate is of a true value, with an honest interval.
func (b *build) estimate(truth, spread float64) bisect.Estimate {
	value := truth * b.vary(spread)
	return bisect.Estimate{Value: value, Low: value * math.Exp(-2*spread), High: value * math.Exp(2*spread)}
}

func (b *build) timing(link int, slowness, noise float64, block int) multilink.Timing {
	return multilink.Timing{Link: link, Seconds: b.seconds(link) * slowness * b.vary(noise), Block: fmt.Sprint(block)}
}

// measure takes the largest link apart, and times 15 others in three time blocks.
func (b *build) measure() (e multilink.Evidence) {
	var largest int
	for j, l := range b.Links {
		if len(l.Parts) > len(b.Links[largest].Parts) {
			largest = j
		}
	}
	total := b.seconds(largest)
	sample := multilink.Sample{
		Link: largest, Seconds: b.estimate(total, 0.08), Fixed: b.estimate(fixed, 0.1), Search: b.estimate(0.02, 0.5),
	}
	for _, part := range b.Links[largest].Parts {
		fraction := b.estimate(b.share(largest, part)/total, 0.12)
		sample.Shares = append(sample.Shares, multilink.Share{Unit: int(part), Fraction: fraction})
	}
	e.Samples = []multilink.Sample{sample}
	for block := range 3 {
		drift := b.vary(0.07)
		for j := 5 * block; j < 5*block+5; j++ {
			e.Timings = append(e.Timings, b.timing(j, drift, 0.12, block))
		}
	}
	return e
}

func everyLink(int) bool { return true }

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
		e.Timings = append(e.Timings, b.timing(j, slower, 0.1, j%3))
	}
	fit := multilink.Solve(&b.Problem, e, 1)
	if fit.Sampling.Effective == 0 || !fit.Sampling.Settled() {
		t.Errorf("the diagnostics are %+v", fit.Sampling)
	}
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
		estimate := bisect.Estimate{Value: 1, Low: 0.8, High: 1.2}.Times(fraction)
		units = append(units, multilink.Described{Features: features, Fraction: estimate})
	}
	factors := multilink.Reweigh([][]multilink.Described{units}, 2)
	if ratio := factors[1] / factors[0]; ratio < 3 || ratio > 7 {
		t.Errorf("the factors are %.2f, and should be as 1 to 5", factors)
	}
}

func TestASketchAgreesWithTheFullFit(t *testing.T) {
	b := newBuild(2)
	e := b.measure()
	sketch, full := multilink.Sketch(&b.Problem, e, 1), multilink.Solve(&b.Problem, e, 1)
	for j := range b.Links {
		if got, want := sketch.Seconds(j).Mean(), full.Seconds(j).Estimate(); !want.Holds(got) {
			t.Errorf("link %d is sketched at %.2f s, and fitted at %.2f", j, got, want)
		}
	}
}
