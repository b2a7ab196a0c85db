package compare

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/linkbisect/linkbisect/bisect"
)

// Evidence is two independent estimates of what a change adds to a link.
type Evidence struct {
	// Parts comes from links of little but the change. It is precise, and misses what the change costs only in company.
	Parts bisect.Estimate
	// Full comes from full links. It misses nothing, and has the noise of all the link.
	Full bisect.Estimate
	// Hidden is the prior chance that the parts miss something. Link is the link's time, by which that is sized.
	Hidden, Link float64
	// Widening is what a sequential test multiplies their half-widths by at this analysis, and at least 1.
	Widening float64
}

const (
	// companyError is the relative standard error of the parts where nothing is hidden: a link is not quite additive.
	companyError = 0.1
	// A hidden cost is between a twentieth of the link and 30 links, and each size is less likely than the one before.
	smallestHidden, hiddenStep, hiddenSizes, hiddenDecay = 0.05, 2.5, 8, 0.6
	// savingOdds is how often company makes a change cheaper, for each time that it makes one dearer.
	savingOdds = 0.2
)

// A component is one normal distribution of a mixture.
type component struct{ weight, mean, deviation float64 }

// Reconcile gives the one estimate into which both enter: the posterior under a spike-and-slab prior on the hidden
// cost.
// Where the two agree it is nearly as precise as the parts, and where they do not it follows the full links. Its
// interval always reaches up to the full links' value, so no change passes against them.
func (e Evidence) Reconcile() bisect.Estimate {
	partsError, fullError := e.Parts.HalfWidth()/normalMargin, e.Full.HalfWidth()/normalMargin
	partsError = math.Hypot(partsError, companyError*e.Parts.Value)
	posterior := e.prior()
	logs := make([]float64, len(posterior))
	for i, c := range posterior {
		expected, variance := e.Parts.Value+c.mean, square(partsError)+square(c.deviation)
		total := variance + square(fullError)
		logs[i] = math.Log(c.weight) + distuv.Normal{Mu: expected, Sigma: math.Sqrt(total)}.LogProb(e.Full.Value)
		gain := variance / total
		posterior[i].mean = expected + gain*(e.Full.Value-expected)
		posterior[i].deviation = e.Widening * math.Sqrt(variance*(1-gain))
	}
	var mean float64
	for i := range posterior {
		posterior[i].weight = math.Exp(logs[i] - floats.LogSumExp(logs))
		mean += posterior[i].weight * posterior[i].mean
	}
	return bisect.Estimate{
		Value: mean,
		Low:   min(mixtureQuantile(posterior, bisect.Tail), mean),
		High:  max(mixtureQuantile(posterior, 1-bisect.Tail), mean, e.Full.Value),
	}
}

// prior is the distribution of the hidden cost.
func (e Evidence) prior() []component {
	const spikeWidth = 0.002
	scale := max(e.Link, math.Abs(e.Parts.Value))
	prior := []component{{weight: 1 - e.Hidden, deviation: spikeWidth * scale}}
	weight, size := e.Hidden*(1-hiddenDecay)/(1+savingOdds), smallestHidden*scale
	for range hiddenSizes {
		prior = append(prior, component{weight, size, size / 2}, component{savingOdds * weight, -size, size / 2})
		weight *= hiddenDecay
		size *= hiddenStep
	}
	return prior
}

// mixtureQuantile finds a quantile by bisection.
func mixtureQuantile(mixture []component, p float64) float64 {
	const steps, reach = 50, 10
	low, high := math.Inf(1), math.Inf(-1)
	for _, c := range mixture {
		low, high = min(low, c.mean-reach*c.deviation), max(high, c.mean+reach*c.deviation)
	}
	for range steps {
		middle, below := (low+high)/2, 0.0
		for _, c := range mixture {
			below += c.weight * distuv.Normal{Mu: c.mean, Sigma: c.deviation}.CDF(middle)
		}
		if below < p {
			low = middle
		} else {
			high = middle
		}
	}
	return (low + high) / 2
}
