package fit

import (
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/stat"

	"github.com/linkbisect/linkbisect/bisect/internal/chains"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/bisect/internal/sampler"
)

const (
	sketchWarmUp, sketchDraws, sketchThin  = 150, 80, 2
	chainCount, warmUp, drawsEach, minThin = 4, 250, 160, 2
	// Sampling goes on until it is well inside what counts as settled.
	wantedRHat, wantedEffective = 1.03, 200
)

// Sketch fits the model with one short chain: enough to choose the next trials, but not to report.
// The same arguments give the same draws.
func Sketch(p *model.Problem, e sampler.Evidence, seed uint64) *Posterior {
	data := sampler.Prepare(p, e)
	c := sampler.NewChain(data, rand.New(rand.NewPCG(seed, 0)))
	c.Advance(sketchWarmUp)
	return &Posterior{Shape: data.Shape, Draws: c.Collect(nil, sketchDraws, sketchThin)}
}

// Sample fits the model with chains that start apart, and runs them for twice as long again and
// again until they agree, or the work passes a limit. The same arguments give the same draws.
func Sample(p *model.Problem, e sampler.Evidence, seed uint64) *Posterior {
	data := sampler.Prepare(p, e)
	post := &Posterior{Shape: data.Shape}
	var all [chainCount]*sampler.Chain
	var draws [chainCount][]model.Draw
	eachChain(func(i int) {
		all[i] = sampler.NewChain(data, rand.New(rand.NewPCG(seed, uint64(i))))
		all[i].Disperse()
		all[i].Advance(warmUp)
	})
	for thin := minThin; ; thin *= 2 {
		eachChain(func(i int) { draws[i] = all[i].Collect(everyOther(draws[i]), drawsEach, thin) })
		post.Draws = nil
		for _, own := range draws {
			post.Draws = append(post.Draws, own...)
		}
		post.Sampling = post.diagnose()
		agree := post.Sampling.RHat < wantedRHat && post.Sampling.Effective >= wantedEffective
		if agree || thin >= maxThin(p.Units) {
			return post
		}
	}
}

// maxThin holds a fit to about ten seconds of CPU time: a sweep's work grows with the units.
func maxThin(units int) int {
	const least, most, unitSweeps = 8, 128, 12800
	return min(max(unitSweeps/max(units, 1), least), most)
}

func eachChain(do func(chain int)) {
	var group sync.WaitGroup
	for i := range chainCount {
		group.Go(func() { do(i) })
	}
	group.Wait()
}

func everyOther(draws []model.Draw) (kept []model.Draw) {
	for i := 1; i < len(draws); i += 2 {
		kept = append(kept, draws[i])
	}
	return kept
}

// diagnose checks the figures that a verdict rests on: the link's time, its search, and the largest
// shares with their savings.
func (p *Posterior) diagnose() chains.Diagnostics {
	const maxChecked = 10
	worst := chains.Converged(p.Each((*model.Draw).Seconds), chainCount)
	if !p.Shape.Problem.Broken {
		worst = worst.Worst(chains.Converged(p.Each(func(d *model.Draw) float64 { return d.Search }), chainCount))
	}
	table, whole := p.Shares(), stat.Mean(p.Each((*model.Draw).Seconds), nil)
	for rank, u := range table.Ranked(model.All(p.Shape.Problem.Units)) {
		if rank == maxChecked || table.Mean[u] < CulpritShare*whole {
			break
		}
		worst = worst.Worst(chains.Converged(table.Draws(u), chainCount))
		worst = worst.Worst(chains.Converged(table.Savings(u), chainCount))
	}
	return worst
}
