package compare_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
)

const studies, noise = 500, 0.1

func noisy(rng *rand.Rand, seconds float64) float64 {
	return seconds * math.Exp(noise*rng.NormFloat64())
}

func took(seconds float64, host string) bisect.Measurement {
	return bisect.Measurement{Seconds: seconds, Host: host}
}

func TestPairedIntervalsCoverTheRatioUnderDrift(t *testing.T) {
	const truth, rounds = 0.6, 4
	rng := rand.New(rand.NewPCG(1, 1))
	var estimated, given float64
	for range studies {
		var p compare.Paired
		for round := range rounds {
			speed := math.Exp(0.5 * rng.NormFloat64())
			p.Add(round, compare.Control, took(noisy(rng, speed), ""))
			p.Add(round, 1, took(noisy(rng, truth*speed), ""))
		}
		if p.Ratios(2)[1].Holds(truth) {
			estimated++
		}
		if ratio, standardError := p.RatioAt(1, noise); math.Abs(ratio-truth) < 2*standardError {
			given++
		}
	}
	if estimated < 0.93*studies || given < 0.92*studies || given > 0.98*studies {
		t.Errorf("of %d intervals, %v cover it, and %v where the noise is given", studies, estimated, given)
	}
}

func TestOnlyTimesOfOneBatchAndMachineAreAPair(t *testing.T) {
	var p compare.Paired
	p.Add(0, compare.Control, took(100, "a"))
	p.Add(1, compare.Control, took(10, "a"))
	p.Add(1, 1, took(5, "a"))
	p.Add(1, 2, took(1, "b"))
	ratios := p.Ratios(3)
	ratio, _ := p.RatioAt(1, noise)
	if math.Abs(ratios[1].Value-0.5) > 1e-9 || math.Abs(ratio-0.5) > 1e-9 || ratios[2] != (bisect.Estimate{}) {
		t.Errorf("the ratios are %v, and the first is %v at a given noise", ratios, ratio)
	}
}

func TestARoundTakesTheLeastTimedArmsThatFit(t *testing.T) {
	var p compare.Paired
	p.Add(0, 1, took(1, ""))
	oneSecond := func(int) float64 { return 1 }
	for seconds, want := range map[float64][]int{1.5: nil, 3.5: {0, 2, 3}, 9: {0, 1, 2, 3}} {
		left := bisect.Ledger{}.Left(seconds, time.Time{}, 1)
		got := p.NextRound([]int{1, 2, 3}, oneSecond, left, rand.New(rand.NewPCG(1, 1)))
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("%v seconds cover %v, want %v", seconds, got, want)
		}
	}
}

func TestAlphaSpendingKeepsTheErrorRateOverAllAnalyses(t *testing.T) {
	const analyses = 20
	rng := rand.New(rand.NewPCG(2, 2))
	difference := compare.Sum{{Name: "a", Weight: 1}, {Name: "b", Weight: -1}}
	var spending, naive float64
	for range studies {
		var s compare.Series
		var spendingErrs, naiveErrs float64
		for analysis := 1; analysis <= analyses; analysis++ {
			s.Add("a", noisy(rng, 1))
			s.Add("b", noisy(rng, 1))
			if s.Estimate(difference, analysis).Low > 0 {
				spendingErrs = 1
			}
			if s.Estimate(difference, 1).Low > 0 {
				naiveErrs = 1
			}
		}
		spending += spendingErrs
		naive += naiveErrs
	}
	if spending > 0.05*studies || naive <= 0.05*studies {
		t.Errorf("%v of %d studies err, and %v with a 95%% interval each time", spending, studies, naive)
	}
}

func TestRepeatsDoNotNarrowASystematicError(t *testing.T) {
	var s compare.Series
	s.Add("a", slices.Repeat([]float64{10}, 1000)...)
	halves := compare.Sum{{Name: "a", Weight: 0.5}, {Name: "a", Weight: 0.5}}
	if e := s.Estimate(halves.WithSystematicError(0.1), 1); math.Abs(e.HalfWidth()-1.96) > 0.01 {
		t.Errorf("10 seconds with an error of a tenth are %v", e)
	}
}

func TestSpeedsAreChainedThroughTheReferenceCosts(t *testing.T) {
	about := func(seconds float64) bisect.Estimate {
		return bisect.Estimate{Value: 1, Low: 0.95, High: 1.05}.Times(seconds)
	}
	speeds := compare.FitSpeeds([]*compare.ReferenceCost{
		{First: 0, Costs: []bisect.Estimate{about(1), about(2)}},
		{First: 1, Costs: []bisect.Estimate{about(10), about(30)}},
	}, 3)
	near, far := speeds.Ratio(1, 0), speeds.Ratio(2, 0)
	if math.Abs(near.Value-2) > 1e-9 || math.Abs(far.Value-6) > 1e-9 || far.RelativeError() <= near.RelativeError() {
		t.Errorf("the second run is %v times as slow as the first, and the third %v", near, far)
	}
}
