package plan

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/linkbisect/linkbisect/bisect/internal/fit"
	"github.com/linkbisect/linkbisect/bisect/internal/study"
)

const (
	// A confirming pair is run for every linksForPair of the budget, and the real link timed for every
	// linksForReal, but at least twice.
	linksForPair, linksForReal = 7, 10
	// The time that is kept back for the pairs allows for the estimate of a full link to rise by this factor.
	reserveMargin = 1.05
	// A first pair may use this part of the budget beyond what is left.
	firstPairCredit = 0.05
)

// pairsWanted is the number of confirming pairs that the budget should cover.
func (v *view) pairsWanted() int {
	if v.budget < confirmFrom || v.problem.Broken || v.reused || v.within != nil || len(v.shares.Culprits()) == 0 {
		return 0
	}
	// One pair is enough for a saving that is twice its margin.
	spread := v.post.PairSpread()
	without := v.post.Estimate(v.post.Time(v.problem.Without(v.shares.Culprits()))).Value
	if math.Log(v.full/without) > 2*verdictErrors*spread {
		return max(1, int(v.budget/referenceBudget))
	}
	return max(1, int(v.budget/linksForPair))
}

// secondReal says whether the real link should be timed once more, at the end.
func (v *view) secondReal() bool {
	return v.within == nil && !v.problem.Broken && !v.reused && v.budget >= thoroughFrom &&
		float64(v.count(study.Real)) < math.Max(2, v.budget/linksForReal)
}

// pair is the link without the culprits and the whole one. Their order alternates,
// so that a steady drift favours neither.
func (v *view) pair() []study.Request {
	without := v.problem.Without(v.shares.Culprits())
	// A library near the threshold may come and go between fits; the pairs of one
	// run must all leave out the same ones.
	if pairs := confirmingPairs(v.problem, v.trials); len(pairs) > 0 && !v.outdated(pairs[0].without.Asked()) {
		without = pairs[0].without.Asked()
	}
	pair := []study.Request{v.request(study.Confirm, without), v.request(study.Confirm, v.problem.All())}
	if isOddPair(v.count(study.Confirm)) {
		slices.Reverse(pair)
	}
	return pair
}

// isOddPair reports whether the pair of trials that follows so many is the second, the fourth, and so on.
func isOddPair(before int) bool { return before/2%2 == 1 }

// outdated reports whether a culprit that matters is among the units.
func (v *view) outdated(units []int) bool {
	const matters = 3 * fit.CulpritShare
	return slices.ContainsFunc(v.shares.Culprits(), func(u int) bool {
		return v.shares.Mean[u] > matters*v.full && slices.Contains(units, u)
	})
}

func (v *view) pairsLeft() int {
	pairs := confirmingPairs(v.problem, v.trials)
	if len(pairs) > 0 && v.outdated(pairs[0].without.Asked()) {
		pairs = nil
	}
	// Pairs that failed to link count too, or they would be asked for without end.
	return min(v.pairsWanted()-len(pairs), 2*v.pairsWanted()-v.count(study.Confirm)/2)
}

// reserve is the time, in seconds, that is not for sharpening the answer: what the closing trials
// will need, and what a run with a prior leaves unspent.
func (v *view) reserve() float64 {
	var seconds float64
	if left := v.pairsLeft(); left > 0 {
		pair := v.pair()
		seconds = (float64(left) + overrun - 1) * (pair[0].Expect + pair[1].Expect) * reserveMargin
	}
	if v.secondReal() {
		seconds += v.full * overrun
	}
	if v.reused {
		seconds = math.Max(seconds, (v.budget-v.reuseBudget())*v.full)
	}
	return seconds
}

// confirm runs the confirming pairs, and then the real link once more.
func (v *view) confirm() []study.Request {
	if v.pairsLeft() > 0 {
		// The estimate of a full link has moved since the reserve was set aside. A first pair
		// may use some of the budget's margin, or it would often be lost for a few percent.
		var credit float64
		if v.count(study.Confirm) == 0 {
			credit = firstPairCredit * v.budget * v.full
		}
		if pair := v.afford(v.pair(), -credit); len(pair) == 2 {
			return pair
		}
	}
	if v.secondReal() {
		return v.afford([]study.Request{v.request(study.Real, v.problem.All())}, 0)
	}
	return nil
}

type confirmingPair struct{ without, whole study.Trial }

// confirmingPairs lists the complete pairs that leave out the same units as the last.
func confirmingPairs(p *study.Problem, trials []study.Trial) []confirmingPair {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t study.Trial) bool {
		return t.Purpose != study.Confirm || !t.Timed() || t.Imported
	})
	var pairs []confirmingPair
	for i := len(trials) - 1; i > 0; i-- {
		pair := confirmingPair{trials[i-1], trials[i]}
		if len(pair.without.Asked()) == p.Units {
			pair.without, pair.whole = pair.whole, pair.without
		}
		together := pair.without.Batch == pair.whole.Batch && pair.without.Host == pair.whole.Host
		if together && (len(pairs) == 0 || slices.Equal(pair.without.Units, pairs[0].without.Units)) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// verdictErrors standard errors make a 95% interval under heavy-tailed noise.
const verdictErrors = 2.1

// timeOf is the geometric mean of some links' times. spread is its relative standard error.
func timeOf(trials []study.Trial, spread float64) study.Estimate {
	var logMean float64
	for _, t := range trials {
		logMean += math.Log(t.Seconds) / float64(len(trials))
	}
	margin := verdictErrors * spread
	return study.Estimate{Value: math.Exp(logMean), Low: math.Exp(logMean - margin), High: math.Exp(logMean + margin)}
}

// confirmation predicts the link without the culprits from all trials but the confirming ones, and
// holds the prediction against those. It also tells how well the fit behind the prediction settled.
func confirmation(post *fit.Posterior, trials []study.Trial, culprits []int, seed uint64, sample fitter) (study.Confirmation, study.Sampling) {
	p := post.Problem()
	pairs := confirmingPairs(p, trials)
	c := study.Confirmation{Verdict: study.Inconclusive, Pairs: len(pairs)}
	if len(pairs) == 0 {
		c.Predicted = post.Estimate(post.Time(p.Without(culprits)))
		return c, post.Sampling
	}
	var without, whole []study.Trial
	var logRatios []float64
	for _, pair := range pairs {
		without, whole = append(without, pair.without), append(whole, pair.whole)
		logRatios = append(logRatios, math.Log(pair.without.Seconds/pair.whole.Seconds))
	}
	noise := post.Noise()
	spread := noise / math.Sqrt(float64(len(pairs)))
	c.Measured, c.Whole = new(timeOf(without, spread)), new(timeOf(whole, spread))

	others := slices.DeleteFunc(evidence(trials), func(t study.Trial) bool { return t.Purpose == study.Confirm })
	blind := sample(p, others, seed)
	time := blind.Time(without[0].Units)
	// The model predicts a ratio, since it cannot know the machine's speed during the pairs.
	ratios := blind.Each(func(d *fit.Draw) float64 { return time(d) / math.Max(d.Pinned(), d.Fixed) })
	c.Predicted = study.Summarize(ratios).Times(c.Whole.Value)
	c.Verdict = judge(logRatios, ratios, post.PairSpread())
	return c, blind.Sampling
}

// judge holds the pairs' ratios against the predicted ones. spread is that of one pair's log ratio.
func judge(logRatios, predicted []float64, spread float64) string {
	if len(logRatios) > 1 {
		spread = math.Max(spread, stat.StdDev(logRatios, nil))
	}
	mean, margin := stat.Mean(logRatios, nil), verdictErrors*spread/math.Sqrt(float64(len(logRatios)))
	logPredicted := make([]float64, len(predicted))
	for i, ratio := range predicted {
		logPredicted[i] = math.Log(ratio)
	}
	centre, doubt := stat.MeanStdDev(logPredicted, nil)
	switch {
	case math.Abs(mean-centre) > math.Hypot(margin, verdictErrors*doubt):
		return study.Disagrees
	case mean+margin < 0:
		// Agreement counts only when the pairs could tell the saving from none.
		return study.Agrees
	}
	return study.Inconclusive
}
