package fit

import (
	"gonum.org/v1/gonum/stat"

	"github.com/linkbisect/linkbisect/bisect/internal/chains"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/bisect/internal/sampler"
)

// Sketch fits the model with one short chain: enough to choose the next trials, but not to report.
// The same arguments give the same draws.
func Sketch(p *model.Problem, e sampler.Evidence, seed uint64) *Posterior {
	data := sampler.Prepare(p, e)
	schedule := chains.Schedule{WarmUp: 150, Draws: 80, Thin: 2}
	return &Posterior{Shape: data.Shape, Draws: chains.Single(data.NewChain, seed, schedule)}
}

// Sample fits the model with several chains, until they agree or the work passes a limit. The same arguments give
// the same draws.
func Sample(p *model.Problem, e sampler.Evidence, seed uint64) *Posterior {
	data := sampler.Prepare(p, e)
	schedule := chains.Schedule{WarmUp: 250, Draws: 160, Thin: 2, MaxThin: maxThin(p.Units)}
	draws, sampling := chains.Run(data.NewChain, seed, schedule, watched)
	return &Posterior{Shape: data.Shape, Draws: draws, Sampling: sampling}
}

// maxThin holds a fit to about ten seconds of CPU time: a sweep's work grows with the units.
func maxThin(units int) int {
	const floor, ceiling, unitSweeps = 8, 128, 12800
	return min(max(unitSweeps/max(units, 1), floor), ceiling)
}

// watched gives the figures that a verdict rests on: the link's time, its search, and the largest
// shares with their savings.
func watched(draws []model.Draw) [][]float64 {
	const maxWatched = 10
	p := &Posterior{Shape: draws[0].Shape, Draws: draws}
	seconds := p.Each((*model.Draw).Seconds)
	figures := [][]float64{seconds}
	if !p.Shape.Problem.Broken {
		figures = append(figures, p.Each(func(d *model.Draw) float64 { return d.Search }))
	}
	table := p.Shares()
	for rank, u := range table.Ranked(model.All(p.Shape.Problem.Units)) {
		if rank == maxWatched || table.Mean[u] < CulpritShare*stat.Mean(seconds, nil) {
			break
		}
		figures = append(figures, table.Draws(u), table.Savings(u))
	}
	return figures
}
