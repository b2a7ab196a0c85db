package bisect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

const (
	// slopeFrom is the fraction of the link from which the exponent is taken.
	slopeFrom = 0.25
	// An exponent known worse than this cannot tell linear from quadratic.
	maxExponentWidth = 0.4
	// Below maxNLogN, n log n and a power look alike over any real range of sizes.
	maxNLogN = 1.2
	// A link whose exponent may be over maxLinear is not called linear.
	maxLinear = 1.5
	// An exponent this close to 1 is linear for every practical purpose.
	linearWithin = 0.07
	// minForGrowth units are needed before "a quarter of them" means anything.
	minForGrowth = 6
	curveSteps   = 20
)

// atFraction returns the expected time above the fixed cost of a subset that takes
// each unit with chance x.
func (p *posterior) atFraction(x float64) func(*model.Draw) float64 {
	const minTime = 1e-12 // keeps a logarithm finite
	terms := p.Shape.RandomTerms(x)
	return func(d *model.Draw) float64 {
		load := model.Load{Linear: d.Linear * x, Driver: x, Terms: terms}
		return max(d.Time(load)-d.Fixed, minTime)
	}
}

// Exponent estimates the slope of the time above the fixed cost, on log axes.
func (p *posterior) Exponent() Estimate {
	full, part := p.atFraction(1), p.atFraction(slopeFrom)
	return p.Estimate(func(d *model.Draw) float64 { return math.Log(part(d)/full(d)) / math.Log(slopeFrom) })
}

// Driver is the feature that growth follows, or -1 when none may.
func (p *posterior) Driver() int {
	if len(p.Shape.Drivers) == 0 {
		return -1
	}
	// Features that rise together win by chance, so only a clear winner displaces the first.
	const decisive = 0.75
	votes := make([]float64, len(p.Shape.Drivers)+1)
	for i := range p.Draws {
		votes[p.Draws[i].Driver]++
	}
	if top := floats.MaxIdx(votes); top != p.Shape.ByCost() && votes[top] > decisive*float64(len(p.Draws)) {
		return p.Shape.Drivers[top]
	}
	return p.Shape.Drivers[0]
}

// Law names the growth, or returns nil where the trials cannot tell.
func (p *posterior) Law(trials []Trial) *GrowthLaw {
	law := p.fittedLaw(trials)
	if steep := p.problem.ladder; steep != nil && (law == nil || !steep.exponent.Holds(law.Exponent.Value)) {
		return &GrowthLaw{Model: "power", In: p.Curve(nil).In, Exponent: steep.exponent}
	}
	return law
}

func (p *posterior) fittedLaw(trials []Trial) *GrowthLaw {
	exponent, driver := p.Exponent(), p.Driver()
	// A trial is large from a half of the units, or from a fifth where no larger one may end.
	largeFrom := 2
	if p.problem.Unfinished {
		largeFrom = 5
	}
	var small, large bool
	for _, t := range trials {
		if t.Timed() && len(t.Units) > 0 {
			isLarge := largeFrom*len(t.Units) >= p.problem.Units
			small = small || !isLarge
			large = large || isLarge
		}
	}
	if !small || !large || driver < 0 || p.problem.Units < minForGrowth || exponent.HalfWidth() > maxExponentWidth {
		return nil
	}
	law := &GrowthLaw{Model: "power", In: p.problem.Features[driver].Name, Exponent: exponent}
	switch {
	case exponent.Holds(1) && exponent.High > maxLinear:
		return nil
	case exponent.Holds(1) || math.Abs(exponent.Value-1) < linearWithin:
		law.Model = "linear"
	case exponent.Value > 1 && exponent.Value < maxNLogN:
		law.Model = "n log n"
	}
	return law
}

// Curve lays the fitted growth and this run's trials on common axes.
func (p *posterior) Curve(trials []Trial) Curve {
	problem := p.problem
	curve := Curve{In: "libraries", Trials: []TrialPoint{}}
	sizes := slices.Repeat([]float64{1}, problem.Units)
	if driver := p.Driver(); driver >= 0 {
		curve.In = problem.Features[driver].Name
		sizes = problem.Features[driver].Values
	}
	for step := range curveSteps + 1 {
		x := float64(step) / curveSteps
		above := p.atFraction(x)
		seconds := p.Estimate(func(d *model.Draw) float64 { return d.Fixed + above(d) })
		curve.Band = append(curve.Band, CurvePoint{Fraction: x, Seconds: seconds})
	}
	full := math.Max(floats.Sum(sizes), 1e-12)
	for _, t := range trials {
		if t.Timed() && !t.Imported {
			point := TrialPoint{Fraction: model.Sum(sizes, t.Units) / full, Seconds: t.Seconds, Purpose: t.Purpose}
			curve.Trials = append(curve.Trials, point)
		}
	}
	return curve
}
