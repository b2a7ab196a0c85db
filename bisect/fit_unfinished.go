package bisect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/bisect/internal/sampler"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// The fit of a link that has not been seen to end.

// sizes gives what its features suggest for each unit, as a fraction of all.
func (p *Problem) sizes() []float64 {
	sizes := slices.Repeat([]float64{1e-12}, p.Units)
	for _, f := range p.Features {
		floats.AddScaled(sizes, f.Rate, f.Values)
	}
	floats.Scale(1/floats.Sum(sizes), sizes)
	return sizes
}

// withBound notes that the real link of an Unfinished problem takes at least its Scale.
func withBound(p *Problem) *Problem {
	if !p.Unfinished {
		return p
	}
	bounded := *p
	bounded.atLeast = p.Scale
	return &bounded
}

// unfinishedInside poses the problem of a unit's members, if it can be divided. The bound holds for them too if the
// other units are next to nothing, by their size and by their trials.
func unfinishedInside(p *Problem, history []Trial, u int) *Problem {
	const nearlyAll = 0.9
	inside := p.inside(u)
	if inside == nil {
		return nil
	}
	inside.Unfinished, inside.Broken, inside.Scale = true, p.Broken, p.atLeast
	others := lists.Where(scope(history, nil), func(t Trial) bool {
		return t.Purpose == Partition && !slices.Contains(t.Units, u)
	})
	if p.sizes()[u] > nearlyAll && ledgerOf(others).QuietSeconds() < (1-nearlyAll)*p.atLeast {
		inside.atLeast = p.atLeast * p.sizes()[u]
	}
	return inside
}

// withScale gives an Unfinished problem a Scale from its timings, which centres the priors: the line through the small
// ones, or the power that also meets the largest.
func withScale(p *Problem, timings []sampler.Timing, steep *ladder) *Problem {
	const minSpan, maxPower = 4, 3
	if !p.Unfinished {
		return p
	}
	scaled := *p
	scaled.ladder = steep
	subsets := lists.Where(timings, func(t sampler.Timing) bool { return len(t.Units) > 0 })
	if len(subsets) == 0 {
		return &scaled
	}
	empty := slices.Min(lists.Map(timings, func(t sampler.Timing) float64 { return t.Seconds }))
	// A link that seems no slower than the empty one is taken to add this much.
	const minPart = 0.05
	above := func(t sampler.Timing) float64 { return max(t.Seconds-empty, minPart*t.Seconds) }
	sizes := p.sizes()
	size := func(t sampler.Timing) float64 { return model.Sum(sizes, t.Units) }
	line := lists.Sum(subsets, above) / lists.Sum(subsets, size)
	// The units' number measures the large subsets, which are random. One odd unit can make a small one seem large.
	part := func(t sampler.Timing) float64 { return float64(len(t.Units)) / float64(p.Units) }
	largest := slices.MaxFunc(subsets, func(a, b sampler.Timing) int { return len(a.Units) - len(b.Units) })
	total := line
	if span := part(largest) / median(lists.Map(subsets, part)); span > minSpan || part(largest) == 1 {
		power := math.Log(above(largest)/median(lists.Map(subsets, above))) / math.Log(max(span, minSpan))
		total = max(line, above(largest)/math.Pow(part(largest), min(max(power, 1), maxPower)))
	}
	scaled.Scale = max(p.atLeast, empty+total)
	if steep != nil {
		scaled.Scale = max(p.atLeast, steep.secondsOf(p.Units))
	}
	return &scaled
}

// extrapolated stands in for the lone link of each unit that only its members' trials have shown.
func extrapolated(p *Problem, history []Trial, seed uint64, fit fitter) (timings []sampler.Timing) {
	// No law holds exactly beyond the sizes that were timed.
	const minSpread = 0.15
	if !p.Unfinished {
		return nil
	}
	for _, u := range takenApart(history) {
		within, inside := scope(history, &u), unfinishedInside(p, history, u)
		if inside == nil || isTimedAlone(history, u) || !slices.ContainsFunc(within, hasUnits) {
			continue
		}
		mean, spread := logTimeOfAll(fittingOf(inside, within, nil, seed), fit)
		last := within[len(within)-1]
		timings = append(timings, sampler.Timing{
			Units: []int{u}, Seconds: math.Exp(mean), Spread: math.Hypot(spread, minSpread), AtOnce: 1,
			Host: last.Host, Batch: last.Batch, At: last.At, Extrapolated: true,
		})
	}
	return timings
}

// logTimeOfAll estimates the logarithm of the seconds that all of an Unfinished problem's units take.
func logTimeOfAll(f fitting, fit fitter) (mean, spread float64) {
	if p := f.problem; p.ladder != nil && p.ladder.atLeast(p.Units) > p.atLeast {
		mean = math.Log(p.ladder.secondsOf(p.Units))
		return mean, (mean - math.Log(p.ladder.atLeast(p.Units))) / 2
	}
	return stat.MeanStdDev(fit(f).Each(func(d *model.Draw) float64 { return math.Log(d.Pinned()) }), nil)
}

// takenApart lists the units that have trials within them.
func takenApart(history []Trial) (units []int) {
	for _, t := range history {
		if t.Within != nil {
			units = lists.AppendNew(units, *t.Within)
		}
	}
	return units
}

func isTimedAlone(history []Trial, u int) bool {
	return slices.ContainsFunc(history, func(t Trial) bool {
		return t.Within == nil && t.Timed() && slices.Equal(t.Asked(), []int{u})
	})
}

func hasUnits(t Trial) bool { return t.Timed() && len(t.Units) > 0 }
