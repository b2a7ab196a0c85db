package fit

import (
	"math/rand/v2"
	"sync"

	"github.com/linkbisect/linkbisect/bisect/internal/mcmc"
	"github.com/linkbisect/linkbisect/bisect/internal/study"
)

const (
	sketchWarmUp, sketchDraws, sketchThin = 150, 80, 2
	chains, warmUp, drawsEach, leastThin  = 4, 250, 160, 2
	// Sampling goes on until it is well inside what counts as settled.
	wantedRHat, wantedEffective = 1.03, 200
)

// Sketch fits the model with one short chain: enough to choose the next trials, but not to report.
// The same arguments give the same draws.
func Sketch(p *study.Problem, trials []study.Trial, seed uint64) *Posterior {
	data := mcmc.Prepare(p, trials)
	c := mcmc.NewChain(data, rand.New(rand.NewPCG(seed, 0)))
	c.Advance(sketchWarmUp)
	return &Posterior{shape: data.Shape, Draws: c.Collect(nil, sketchDraws, sketchThin)}
}

// Sample fits the model with chains that start apart, and runs them for twice as long again and
// again until they agree, or the work passes a limit. The same arguments give the same draws.
func Sample(p *study.Problem, trials []study.Trial, seed uint64) *Posterior {
	data := mcmc.Prepare(p, trials)
	post := &Posterior{shape: data.Shape}
	var all [chains]*mcmc.Chain
	var draws [chains][]Draw
	eachChain(func(i int) {
		all[i] = mcmc.NewChain(data, rand.New(rand.NewPCG(seed, uint64(i))))
		all[i].Disperse()
		all[i].Advance(warmUp)
	})
	for thin := leastThin; ; thin *= 2 {
		eachChain(func(i int) { draws[i] = all[i].Collect(everyOther(draws[i]), drawsEach, thin) })
		post.Draws = nil
		for _, own := range draws {
			post.Draws = append(post.Draws, own...)
		}
		post.Sampling = post.diagnose()
		agree := post.Sampling.RHat < wantedRHat && post.Sampling.Effective >= wantedEffective
		if agree || thin >= mostThin(p.Units) {
			return post
		}
	}
}

// mostThin holds a fit to about ten seconds of CPU time: a sweep's work grows with the units.
func mostThin(units int) int {
	const least, most, unitSweeps = 8, 128, 12800
	return min(max(unitSweeps/max(units, 1), least), most)
}

func eachChain(do func(chain int)) {
	var group sync.WaitGroup
	for i := range chains {
		group.Go(func() { do(i) })
	}
	group.Wait()
}

func everyOther(draws []Draw) (kept []Draw) {
	for i := 1; i < len(draws); i += 2 {
		kept = append(kept, draws[i])
	}
	return kept
}

// diagnose checks the figures that a verdict rests on: the link's time, its search, and the largest
// shares with their savings.
func (p *Posterior) diagnose() study.Sampling {
	const mostChecked = 10
	worst := mcmc.Converged(p.Each((*Draw).Seconds), chains)
	if !p.Problem().Broken {
		worst = worst.Worst(mcmc.Converged(p.Each(func(d *Draw) float64 { return d.Search }), chains))
	}
	table, whole := p.Shares(), p.Estimate((*Draw).Seconds).Value
	for rank, u := range table.Ranked(p.Problem().All()) {
		if rank == mostChecked || table.Mean[u] < CulpritShare*whole {
			break
		}
		worst = worst.Worst(mcmc.Converged(table.Draws(u), chains))
		worst = worst.Worst(mcmc.Converged(p.Each(table.saving(u)), chains))
	}
	return worst
}
