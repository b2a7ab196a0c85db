package multilink

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/internal/chains"
)

// Each chain drops its first warmUp sweeps, and every fit has drawCount draws.
const warmUp, drawCount = 250, 400

// Solve samples the posterior with several chains, until they agree or the work passes a limit. The same arguments
// give the same draws.
func Solve(p *Problem, e Evidence, seed uint64) *Fit {
	start := func(rng *rand.Rand) *chain { return newChain(p, e, rng) }
	schedule := chains.Schedule{WarmUp: warmUp, Draws: drawCount / chains.Count, Thin: 2, MaxThin: start(nil).maxThin()}
	watch := func(draws []Draw) [][]float64 { return newFit(p, draws).watched() }
	draws, sampling := chains.Run(start, seed, schedule, watch)
	fit := newFit(p, draws)
	fit.Sampling = bisect.Sampling(sampling)
	return fit
}

// Sketch is Solve with one chain and no diagnostics: enough to choose what to measure next, but not to report.
func Sketch(p *Problem, e Evidence, seed uint64) *Fit {
	start := func(rng *rand.Rand) *chain { return newChain(p, e, rng) }
	return newFit(p, chains.Single(start, seed, chains.Schedule{WarmUp: warmUp, Draws: drawCount, Thin: 2}))
}

func newFit(p *Problem, draws []Draw) *Fit {
	f := &Fit{Problem: p, Draws: draws}
	f.Noise = f.Each(func(d *Draw) float64 { return d.noise }).Mean()
	f.build = f.Each(func(d *Draw) float64 { return d.build }).Mean()
	f.crowding = f.Each(func(d *Draw) float64 { return d.crowding }).Mean()
	return f
}

// maxThin holds a fit to about ten seconds of CPU time, unless even the shortest chains take longer. A sweep's work is
// the number of times that it evaluates a link's likelihood.
func (c *chain) maxThin() int {
	const ceiling, evaluations, sharedMoves = 32, 150_000, 13
	work := 1 + sharedMoves*c.sharedRounds()*len(c.observed)
	for _, u := range c.units {
		if !u.negligible {
			work += len(u.holders)
		}
	}
	return min(evaluations/work, ceiling)
}

// watched gives the figures that a report rests on: the sum of all links' times, and the largest shares of it.
func (f *Fit) watched() [][]float64 {
	const maxWatched, minWatched = 10, 0.02
	total := make(Draws, drawCount)
	for j := range f.Links {
		total.Add(1, f.Seconds(j))
	}
	figures := [][]float64{total}
	shares := f.Shares(func(int) bool { return true })
	slices.SortStableFunc(shares, func(a, b Draws) int { return cmp.Compare(b.Mean(), a.Mean()) })
	for rank, share := range shares {
		if rank == maxWatched || share.Mean() < minWatched*total.Mean() {
			break
		}
		figures = append(figures, share)
	}
	return figures
}
