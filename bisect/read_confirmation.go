package bisect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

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

// spread is that of the log ratio of the two times.
func (p confirmingPair) spread(post *posterior) float64 {
	spread := post.FarPairSpread()
	if p.with.Batch == p.without.Batch {
		spread = post.PairSpread()
	}
	return math.Hypot(spread, post.CrowdingSpread(p.with.concurrency(), p.without.concurrency()))
}

// pairsOf lists the complete pairs of a purpose that link the same units as the last, latest first. Their times are as
// they would have been alone. A link without the culprits that has a batch to itself pairs with the first Full one.
func pairsOf(post *posterior, trials []Trial, purpose Purpose) (pairs []confirmingPair) {
	own := func(purpose Purpose) []Trial {
		isOne := func(t Trial) bool { return t.Purpose == purpose && t.Timed() && !t.Imported }
		return post.Uncrowded(lists.Where(trials, isOne))
	}
	halves, spare := own(purpose), lists.First(own(Full), 1)
	for _, without := range slices.Backward(halves) {
		isLarger := func(t Trial) bool { return t.Host == without.Host && len(t.Asked()) > len(without.Asked()) }
		with := lists.Find(halves, func(t Trial) bool { return t.Batch == without.Batch && isLarger(t) })
		if with == nil && purpose == Confirm && len(spare) > 0 && isLarger(spare[0]) {
			with, spare = &spare[0], nil
		}
		if with != nil && (len(pairs) == 0 || slices.Equal(without.Units, pairs[0].without.Units)) {
			pairs = append(pairs, confirmingPair{without, *with})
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
func confirmation(post *posterior, trials []Trial, culprits []int, fit fitter) (Confirmation, Sampling) {
	p := post.problem
	pairs, small := pairsOf(post, trials, Confirm), pairsOf(post, trials, Recheck)
	c := Confirmation{Verdict: Inconclusive, Pairs: len(pairs)}
	c.Predicted = post.Estimate(post.Time(p.Without(culprits)))
	if len(pairs) == 0 && len(small) == 0 {
		return c, post.Sampling
	}
	blind := blindFit(post, trials, slices.Concat(pairs, small), fit)
	if len(pairs) > 0 {
		spread := post.Noise() / math.Sqrt(float64(len(pairs)))
		c.Measured = new(geometricMean(lists.Map(pairs, func(p confirmingPair) Trial { return p.without }), spread))
		c.Full = new(geometricMean(lists.Map(pairs, func(p confirmingPair) Trial { return p.with }), spread))
		// The model predicts a ratio, since it cannot know the machine's speed during the pair.
		ratios := blind.Ratios(pairs[0].without.Units, pairs[0].with.Units)
		c.Predicted = Summarize(ratios).Times(c.Full.Value)
		c.Verdict = judge(post, pairs, ratios)
	}
	if c.Verdict != Inconclusive || len(small) == 0 {
		return c, blind.Sampling
	}
	ratios := blind.Ratios(small[0].without.Units, small[0].with.Units)
	with := geometricMean(lists.Map(small, func(p confirmingPair) Trial { return p.with }), 0).Value
	without := geometricMean(lists.Map(small, func(p confirmingPair) Trial { return p.without }), 0).Value
	c.Recheck = &SmallPair{
		Units: len(small[0].without.Asked()), With: with, Without: without, Predicted: Summarize(ratios).Times(with),
	}
	// No small pair can vouch for a saving of which the full ones show nothing.
	if c.Measured == nil || c.Measured.Value < c.Full.Value {
		c.Verdict = judge(post, small, ratios)
	}
	return c, blind.Sampling
}

// blindFit has seen no link of any pair.
func blindFit(post *posterior, trials []Trial, pairs []confirmingPair, fit fitter) *posterior {
	isHeldOut := func(t Trial) bool {
		isItsHalf := func(p confirmingPair) bool { return p.with.Batch == t.Batch && p.with.Purpose == t.Purpose }
		return confirms(t.Purpose) || (!t.Imported && slices.ContainsFunc(pairs, isItsHalf))
	}
	training := fittingOf(post.problem, slices.DeleteFunc(evidence(trials), isHeldOut), nil, post.seed)
	training.watch = [][]int{pairs[0].without.Units, pairs[0].with.Units}
	return fit(training)
}

// measuredSaving is the mean log of the pairs' longer time over their shorter, with the margin of its 95%
// interval.
func measuredSaving(post *posterior, pairs []confirmingPair) (saving, margin float64) {
	var spread float64
	logRatios := make([]float64, len(pairs))
	for i, pair := range pairs {
		logRatios[i] = math.Log(pair.with.Seconds / pair.without.Seconds)
		spread = math.Max(spread, pair.spread(post))
	}
	if len(pairs) > 1 {
		spread = math.Max(spread, stat.StdDev(logRatios, nil))
	}
	return stat.Mean(logRatios, nil), verdictErrors * spread / math.Sqrt(float64(len(pairs)))
}

// judge compares some pairs with their predicted ratios, by a z-test on the log scale.
func judge(post *posterior, pairs []confirmingPair, ratios []float64) string {
	saving, margin := measuredSaving(post, pairs)
	logs := make([]float64, len(ratios))
	for i, ratio := range ratios {
		logs[i] = -math.Log(ratio)
	}
	predicted, predictionError := stat.MeanStdDev(logs, nil)
	// In a small pair, a miss by this part of the logarithm is one of a tenth of the saving.
	const tolerance = 0.2
	switch {
	case math.Abs(saving-predicted) > max(math.Hypot(margin, verdictErrors*predictionError), tolerance*predicted):
		return Disagrees
	case saving > margin:
		// Agreement counts only when the pairs could tell the saving from none.
		return Agrees
	}
	return Inconclusive
}
