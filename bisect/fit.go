package bisect

import (
	"gonum.org/v1/gonum/stat"

	"github.com/linkbisect/linkbisect/bisect/internal/chains"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/bisect/internal/sampler"
)

// A fitter fits the cost model to trials: converge, or sketch where a rough answer will do. The same arguments give
// the same draws.
type fitter func(p *Problem, trials []Trial, seed uint64) *posterior

// sketch runs one short chain: enough to choose the next trials, but not to report.
func sketch(p *Problem, trials []Trial, seed uint64) *posterior {
	data := prepare(p, trials)
	schedule := chains.Schedule{WarmUp: 150, Draws: 80, Thin: 2}
	return &posterior{problem: p, Shape: data.Shape, Draws: chains.Single(data.NewChain, seed, schedule)}
}

// converge runs several chains, until they agree or the work passes a limit.
func converge(p *Problem, trials []Trial, seed uint64) *posterior {
	data := prepare(p, trials)
	schedule := chains.Schedule{WarmUp: 250, Draws: 160, Thin: 2, MaxThin: maxThin(p.Units)}
	watch := func(draws []model.Draw) [][]float64 {
		return watched(&posterior{problem: p, Shape: data.Shape, Draws: draws})
	}
	draws, diagnostics := chains.Run(data.NewChain, seed, schedule, watch)
	return &posterior{problem: p, Shape: data.Shape, Draws: draws, Sampling: Sampling(diagnostics)}
}

// maxThin holds a fit to about ten seconds of CPU time: a sweep's work grows with the units.
func maxThin(units int) int {
	const floor, ceiling, unitSweeps = 8, 128, 12800
	return min(max(unitSweeps/max(units, 1), floor), ceiling)
}

// watched gives the figures that a verdict rests on: the link's time, its search, and the largest
// shares with their savings.
func watched(post *posterior) [][]float64 {
	const maxWatched = 10
	seconds := post.Each((*model.Draw).Seconds)
	figures := [][]float64{seconds}
	if !post.problem.Broken {
		figures = append(figures, post.Each(func(d *model.Draw) float64 { return d.Search }))
	}
	table := post.Shares()
	for rank, u := range table.Ranked(post.problem.All()) {
		if rank == maxWatched || table.Mean[u] < culpritShare*stat.Mean(seconds, nil) {
			break
		}
		figures = append(figures, table.Draws(u), post.Savings(u))
	}
	return figures
}

// prepare puts a problem and its trials in the sampler's terms.
func prepare(p *Problem, trials []Trial) *sampler.Data {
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
	return sampler.Prepare(p.forModel(), e)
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
