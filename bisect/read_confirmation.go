package bisect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// verdictErrors standard errors make a 95% interval under heavy-tailed noise.
const verdictErrors = 2.1

// confirms reports whether trials of a purpose test the prediction, which therefore must not see them.
func confirms(purpose Purpose) bool {
	return purpose == Confirm || purpose == Recheck || purpose == Wall
}

// A confirmingPair is two links that differ by the culprits.
type confirmingPair struct{ without, with Trial }

// removed lists the units that only the larger link asked for.
func (p confirmingPair) removed() []int { return difference(p.with.Asked(), p.without.Asked()) }

// pairsOf lists the complete pairs of a purpose that link the same units as the last, latest first.
func pairsOf(trials []Trial, purpose Purpose) []confirmingPair {
	trials = lists.Where(trials, func(t Trial) bool { return t.Purpose == purpose && t.Timed() && !t.Imported })
	var pairs []confirmingPair
	for i := len(trials) - 1; i > 0; i-- {
		pair := confirmingPair{trials[i-1], trials[i]}
		if len(pair.without.Asked()) > len(pair.with.Asked()) {
			pair.without, pair.with = pair.with, pair.without
		}
		together := pair.without.Batch == pair.with.Batch && pair.without.Host == pair.with.Host
		if together && (len(pairs) == 0 || slices.Equal(pair.without.Units, pairs[0].without.Units)) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// geometricMean is the geometric mean of some links' times. spread is its relative standard error.
func geometricMean(trials []Trial, spread float64) Estimate {
	var logMean float64
	for _, t := range trials {
		logMean += math.Log(t.Seconds) / float64(len(trials))
	}
	margin := verdictErrors * spread
	return Estimate{Value: math.Exp(logMean), Low: math.Exp(logMean - margin), High: math.Exp(logMean + margin)}
}

// confirmation is a hold-out test: it predicts the link without the culprits from all trials but the confirming ones,
// and compares the prediction with those. It also gives the diagnostics of the fit behind the prediction.
func confirmation(
	post *posterior, trials []Trial, culprits []int, seed uint64, fit fitter,
) (Confirmation, Sampling) {
	p := post.problem
	pairs := pairsOf(trials, Confirm)
	c := Confirmation{Verdict: Inconclusive, Pairs: len(pairs)}
	if len(pairs) == 0 {
		c.Predicted = post.Estimate(post.Time(p.Without(culprits)))
		return c, post.Sampling
	}
	var without, full []Trial
	for _, pair := range pairs {
		without = append(without, pair.without)
		full = append(full, pair.with)
	}
	spread := post.Noise() / math.Sqrt(float64(len(pairs)))
	c.Measured = new(geometricMean(without, spread))
	c.Full = new(geometricMean(full, spread))

	training := slices.DeleteFunc(evidence(trials), func(t Trial) bool { return confirms(t.Purpose) })
	blind := fit(p, training, seed)
	ratios := predictedRatios(blind, pairs[0])
	c.Predicted = Summarize(ratios).Times(c.Full.Value)
	c.Verdict = judge(pairs, ratios, post.PairSpread())

	small := pairsOf(trials, Recheck)
	if c.Verdict != Inconclusive || len(small) == 0 || !slices.Equal(small[0].removed(), pairs[0].removed()) {
		return c, blind.Sampling
	}
	ratios = predictedRatios(blind, small[0])
	c.Recheck = &SmallPair{
		Units: len(small[0].without.Asked()), With: small[0].with.Seconds, Without: small[0].without.Seconds,
		Predicted: Summarize(ratios).Times(small[0].with.Seconds),
	}
	// No small pair can vouch for a saving of which the full ones show nothing.
	if c.Measured.Value < c.Full.Value {
		c.Verdict = judge(small[:1], ratios, post.PairSpread())
	}
	return c, blind.Sampling
}

// predictedRatios gives a pair's shorter time over its longer, in each draw. The model predicts a ratio,
// since it cannot know the machine's speed during the pair.
func predictedRatios(blind *posterior, pair confirmingPair) []float64 {
	without, with := blind.Time(pair.without.Units), blind.Time(pair.with.Units)
	return blind.Each(func(d *model.Draw) float64 { return without(d) / with(d) })
}

// measuredSaving is the mean log of the pairs' longer time over their shorter, with the margin of its 95%
// interval. spread is that of one pair.
func measuredSaving(pairs []confirmingPair, spread float64) (saving, margin float64) {
	logRatios := make([]float64, len(pairs))
	for i, pair := range pairs {
		logRatios[i] = math.Log(pair.with.Seconds / pair.without.Seconds)
	}
	if len(pairs) > 1 {
		spread = math.Max(spread, stat.StdDev(logRatios, nil))
	}
	return stat.Mean(logRatios, nil), verdictErrors * spread / math.Sqrt(float64(len(pairs)))
}

// judge compares some pairs with their predicted ratios, by a z-test on the log scale.
func judge(pairs []confirmingPair, ratios []float64, spread float64) string {
	saving, margin := measuredSaving(pairs, spread)
	logs := make([]float64, len(ratios))
	for i, ratio := range ratios {
		logs[i] = -math.Log(ratio)
	}
	predicted, predictionError := stat.MeanStdDev(logs, nil)
	switch {
	case math.Abs(saving-predicted) > math.Hypot(margin, verdictErrors*predictionError):
		return Disagrees
	case saving > margin:
		// Agreement counts only when the pairs could tell the saving from none.
		return Agrees
	}
	return Inconclusive
}
