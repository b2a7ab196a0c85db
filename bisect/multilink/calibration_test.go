//go:build statistics

package multilink

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/internal/calibration"
)

// design has two classes, and five units of which the first link, the sample, holds three.
var design = &Problem{
	Units: 5, Classes: 2,
	Parts: []Part{{0, 0.3}, {1, 0.1}, {2, 0.2}, {3, 0.15}, {4, 0.1}},
	Links: []Link{
		{Class: 0, Parts: []int32{0, 1, 2}, Search: 0.03},
		{Class: 0, Parts: []int32{0, 3, 4}, Search: 0.05},
		{Class: 1, Parts: []int32{1, 3}, Search: 0.01},
		{Class: 1, Parts: []int32{2, 3, 4}, Search: 0.1},
	},
}

const sampledUnits = 3

// The timings and records of the design. Link 1 is timed twice, and block 1 is of an earlier run.
var (
	timedLinks = []struct{ link, block int }{{1, 0}, {1, 0}, {2, 0}, {3, 1}}
	crowdings  = []float64{0, 1, 0.5, 0.2}
)

// A truth is the model's parameters. It draws them, and evidence from them, by the laws that problem.go and prior.go
// state, without any of the sampler's code.
type truth struct {
	rng *rand.Rand

	level, fixed, search, growth, unsampled     float64
	misfit, noise, recordNoise, build, crowding float64
	classLevel, classFixed, slowness            [2]float64
	rates                                       [5]float64
	misfits                                     [4]float64
}

func (x *truth) normal(n normal) float64 { return n.mean + n.spread*x.rng.NormFloat64() }

func (x *truth) student(logSpread float64) float64 {
	return distuv.StudentsT{Sigma: math.Exp(logSpread), Nu: 4, Src: x.rng}.Rand()
}

// keeps is rejection sampling, for a factor exp(-z²/2) of the joint density that is no law of its own.
func (x *truth) keeps(z float64) bool { return x.rng.Float64() < math.Exp(-z*z/2) }

func drawTruth(rng *rand.Rand) *truth {
	x := &truth{rng: rng}
	x.level = x.normal(levelPrior)
	x.fixed = x.normal(fixedPrior)
	x.search = x.normal(searchPrior)
	x.growth = x.normal(growthPrior)
	x.unsampled = x.normal(unsampledPrior)
	x.misfit = x.normal(misfitPrior)
	x.noise = x.normal(noisePrior)
	x.recordNoise = x.normal(recordNoisePrior)
	x.build = x.normal(machinePrior)
	x.crowding = x.normal(crowdingPrior)
	x.slowness = [2]float64{x.normal(driftPrior), x.normal(machinePrior)}
	x.classLevel = [2]float64{x.normal(classPrior), x.normal(classPrior)}
	x.classFixed = [2]float64{x.normal(classPrior), x.normal(classPrior)}
	for u := range x.rates {
		x.rates[u] = x.normal(usualRate)
		if rng.Float64() < rareUnits {
			x.rates[u] = x.normal(rareRate)
		}
	}
	for j := range x.misfits {
		x.misfits[j] = math.Exp(x.misfit) * rng.NormFloat64()
	}
	return x
}

func (x *truth) load(link int) (load float64) {
	for _, u := range design.Links[link].Parts {
		rate := x.rates[u]
		if u >= sampledUnits {
			rate += x.unsampled
		}
		load += design.Parts[u].Weight * math.Exp(rate)
	}
	return load
}

// seconds gives a link's time, and two of its parts.
func (x *truth) seconds(link int) (total, fixed, search float64) {
	const typical = (0.6 + 0.55 + 0.25 + 0.45) / 4 // the mean of the links' weights
	l := design.Links[link]
	misfit := math.Exp(x.misfits[link])
	fixed = misfit * math.Exp(x.fixed+x.classFixed[l.Class])
	search = misfit * math.Exp(x.search) * l.Search
	work := misfit * math.Exp(x.level+x.classLevel[l.Class]) * typical * math.Pow(x.load(link)/typical, 1+x.growth)
	return fixed + search + work, fixed, search
}

// drawSample gives each figure an interval of no width, so that its spread is the least allowed. The offset's
// prior is flat, so its true value may as well be 0.
func (x *truth) drawSample() (Sample, bool) {
	exactly := func(value float64) bisect.Estimate { return bisect.Estimate{Value: value, Low: value, High: value} }
	total, fixed, search := x.seconds(0)
	seconds := total * math.Exp(x.normal(normal{0, minSecondsSpread}))
	sample := Sample{
		Seconds: exactly(seconds),
		Fixed:   exactly(seconds * x.normal(normal{fixed / total, minPartSpread})),
		Search:  exactly(seconds * x.normal(normal{search / total, minPartSpread})),
	}
	var sum float64
	for u := range sampledUnits {
		fraction := design.Parts[u].Weight * math.Exp(x.normal(normal{x.rates[u], minShareSpread}))
		sample.Shares = append(sample.Shares, Share{Unit: u, Fraction: exactly(fraction)})
		sum += fraction
	}
	return sample, x.keeps(math.Log(sum/x.load(0)) / anchorSpread)
}

func (x *truth) drawEvidence() (e Evidence, kept bool) {
	var excesses []float64
	for _, t := range timedLinks {
		seconds, _, _ := x.seconds(t.link)
		excess := x.student(x.noise)
		excesses = append(excesses, excess)
		seconds *= math.Exp(x.slowness[t.block] + excess)
		timing := Timing{Link: t.link, Seconds: seconds, Block: fmt.Sprint(t.block), Earlier: t.block == 1}
		e.Timings = append(e.Timings, timing)
	}
	for j, crowding := range crowdings {
		seconds, _, _ := x.seconds(j)
		seconds *= math.Exp(x.build + x.crowding*crowding + x.student(x.recordNoise))
		e.Records = append(e.Records, Record{Link: j, Seconds: seconds, Crowding: crowding})
	}
	sample, kept := x.drawSample()
	e.Samples = []Sample{sample}
	bothStalled := max(min(excesses[0], excesses[1])-freeExcess, 0) / excessSpread
	return e, kept && x.keeps(bothStalled)
}

// simulate returns a chain that stands at the truth behind its evidence.
func simulate(rng *rand.Rand) (*chain, bool) {
	x := drawTruth(rng)
	e, kept := x.drawEvidence()
	c := newChain(design, e, rng)
	c.level, c.fixed, c.search, c.growth, c.unsampled = x.level, x.fixed, x.search, x.growth, x.unsampled
	c.misfit, c.noise, c.recordNoise, c.build, c.crowding = x.misfit, x.noise, x.recordNoise, x.build, x.crowding
	for i := range 2 {
		c.classes[i].level = x.classLevel[i]
		c.classes[i].fixed = x.classFixed[i]
		c.blocks[i].slowness = x.slowness[i]
	}
	for u, rate := range x.rates {
		c.units[u].rate = rate
	}
	for j, misfit := range x.misfits {
		c.byLink[j].misfit = misfit
	}
	c.samples[0].offset = 0
	c.refresh()
	return c, kept
}

func TestStatisticsTheMovesAreCalibrated(t *testing.T) {
	calibration.Check(t, 100, simulate, map[string]func(*chain) float64{
		"level":           func(c *chain) float64 { return c.level },
		"fixed":           func(c *chain) float64 { return c.fixed },
		"search":          func(c *chain) float64 { return c.search },
		"growth":          func(c *chain) float64 { return c.growth },
		"unsampled":       func(c *chain) float64 { return c.unsampled },
		"misfit's spread": func(c *chain) float64 { return c.misfit },
		"misfit":          func(c *chain) float64 { return c.byLink[1].misfit },
		"noise":           func(c *chain) float64 { return c.noise },
		"record noise":    func(c *chain) float64 { return c.recordNoise },
		"build":           func(c *chain) float64 { return c.build },
		"crowding":        func(c *chain) float64 { return c.crowding },
		"class level":     func(c *chain) float64 { return c.classes[1].level },
		"class fixed":     func(c *chain) float64 { return c.classes[1].fixed },
		"drift":           func(c *chain) float64 { return c.blocks[0].slowness },
		"earlier machine": func(c *chain) float64 { return c.blocks[1].slowness },
		"sampled rate":    func(c *chain) float64 { return c.units[0].rate },
		"unsampled rate":  func(c *chain) float64 { return c.units[4].rate },
		"two rates":       func(c *chain) float64 { return math.Abs(c.units[3].rate - c.units[4].rate) },
		"offset":          func(c *chain) float64 { return c.samples[0].offset },
	})
}
