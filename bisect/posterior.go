package bisect

import (
	"github.com/linkbisect/linkbisect/bisect/internal/drift"
	"github.com/linkbisect/linkbisect/bisect/internal/fit"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/bisect/internal/sampler"
)

// A fitter is fit.Sample, or fit.Sketch where a rough answer will do.
type fitter func(p *model.Problem, e sampler.Evidence, seed uint64) *fit.Posterior

// A posterior is the fit of a problem, read as estimates.
type posterior struct {
	*fit.Posterior
	problem *Problem
}

// fitTrials hands a problem and its trials to the numerical core.
func fitTrials(p *Problem, trials []Trial, seed uint64, sample fitter) *posterior {
	e := sampler.Evidence{SurveyIsSample: surveyIsSample(p, trials)}
	for _, t := range trials {
		switch {
		case t.Timed():
			e.Timings = append(e.Timings, sampler.Timing{
				Units: t.Units, Seconds: t.Seconds, AtOnce: t.concurrency(),
				Run: t.Run, Host: t.Host, Batch: t.Batch,
				Real: t.Purpose == Real, Imported: t.Imported,
			})
		case !t.Imported:
			e.Uncovered += t.Seconds
		}
	}
	return &posterior{sample(p.forModel(), e, seed), p}
}

func (p *Problem) forModel() *model.Problem {
	m := &model.Problem{Units: p.Units, Background: p.Background, Scale: p.Scale, Broken: p.Broken}
	for _, f := range p.Features {
		m.Features = append(m.Features, model.Feature(f))
	}
	for _, t := range p.Terms {
		m.Terms = append(m.Terms, t.forModel())
	}
	for _, parts := range p.ExclusiveDeps {
		converted := make([]model.Part, len(parts))
		for i, part := range parts {
			converted[i] = model.Part(part)
		}
		m.ExclusiveDeps = append(m.ExclusiveDeps, converted)
	}
	return m
}

func (t Term) forModel() model.Term {
	m := model.Term{Name: t.Name, Joint: t.Joint, Expect: t.Expect, Timed: t.Timed}
	for _, g := range t.Groups {
		m.Groups = append(m.Groups, model.Group(g))
	}
	return m
}

// Estimate summarizes a quantity over the draws.
func (p *posterior) Estimate(f func(*model.Draw) float64) Estimate { return Summarize(p.Each(f)) }

// PairSpread is the spread of the log ratio of two full links that run one after the other.
func (p *posterior) PairSpread() float64 {
	return p.Estimate(func(d *model.Draw) float64 { return drift.PairSpread(d.Noise, d.Drift) }).Value
}

// Noise is the relative spread of one long trial.
func (p *posterior) Noise() float64 {
	return p.Estimate(func(d *model.Draw) float64 { return d.Noise }).Value
}

// A shareTable holds every unit's share in every draw, read as estimates.
type shareTable struct{ *fit.Table }

// Shares computes the table.
func (p *posterior) Shares() shareTable { return shareTable{p.Posterior.Shares()} }

// Sum estimates the total share of the units.
func (t shareTable) Sum(units ...int) Estimate { return Summarize(t.Draws(units...)) }

// Fraction estimates a unit's part of the full link.
func (t shareTable) Fraction(u int) Estimate { return Summarize(t.Fractions(u)) }

// Saving estimates what the full link gains when a unit goes with its exclusive dependencies.
func (t shareTable) Saving(u int) Estimate { return Summarize(t.Savings(u)) }

// Culprits lists the units that are culprits at the confidence of the intervals.
func (t shareTable) Culprits() (culprits []int) {
	for u, chance := range t.Culprit {
		if chance >= 1-Tail {
			culprits = append(culprits, u)
		}
	}
	return culprits
}
