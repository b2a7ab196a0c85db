// Package chains runs the Markov chains of any sampler, and tells whether they have converged.
package chains

import (
	"math/rand/v2"
	"slices"
	"sync"
)

// Count is the number of chains that Run starts.
const Count = 4

// Run goes on until it is well inside what counts as Settled. Once the chains are patience times their first length,
// Settled will do.
const wantedRHat, wantedEffective, patience = 1.03, 200, 4

// A Chain is a Markov chain whose draws are of the type D.
type Chain[D any] interface {
	// Disperse moves a new chain to a random start. Chains that then agree have forgotten their starts, which is
	// what R-hat tests.
	Disperse()
	// Sweep updates the parameters.
	Sweep()
	Draw() D
}

// A Schedule says how long each chain runs: WarmUp sweeps that are dropped, and then Draws draws that lie Thin
// sweeps apart. Run doubles Thin until it reaches MaxThin, which so limits the work.
type Schedule struct{ WarmUp, Draws, Thin, MaxThin int }

// Single runs one chain from where start puts it, with no diagnostics. The same arguments give the same draws.
func Single[D any, C Chain[D]](start func(*rand.Rand) C, seed uint64, s Schedule) []D {
	c := start(rand.New(rand.NewPCG(seed, 0)))
	advance(c, s.WarmUp)
	return collect[D](c, nil, s.Draws, s.Thin)
}

// Run runs Count chains from dispersed starts, and doubles their length until they agree on every quantity that
// watch computes from the draws, or the schedule's limit is reached. It returns the draws, one chain after another,
// with the worst diagnostics of those quantities. The same arguments give the same draws.
func Run[D any, C Chain[D]](
	start func(*rand.Rand) C, seed uint64, s Schedule, watch func([]D) [][]float64,
) ([]D, Diagnostics) {
	var all [Count]C
	var own [Count][]D
	eachChain(func(i int) {
		all[i] = start(rand.New(rand.NewPCG(seed, uint64(i))))
		all[i].Disperse()
		advance(all[i], s.WarmUp)
	})
	for thin := s.Thin; ; thin *= 2 {
		eachChain(func(i int) { own[i] = collect(all[i], everyOther(own[i]), s.Draws, thin) })
		draws := slices.Concat(own[:]...)
		var worst Diagnostics
		for _, values := range watch(draws) {
			worst = worst.Worst(diagnose(values, Count))
		}
		agree := worst.RHat < wantedRHat && worst.Effective >= wantedEffective
		if agree || (worst.Settled() && thin >= patience*s.Thin) || thin >= s.MaxThin {
			return draws, worst
		}
	}
}

// Accept is the Metropolis–Hastings test of a proposal, given the log of its acceptance ratio. It refuses NaN.
func Accept(rng *rand.Rand, logRatio float64) bool {
	return logRatio >= 0 || rng.ExpFloat64() > -logRatio
}

func advance[D any](c Chain[D], sweeps int) {
	for range sweeps {
		c.Sweep()
	}
}

// collect adds draws that are thin sweeps apart until there are count.
func collect[D any](c Chain[D], draws []D, count, thin int) []D {
	for len(draws) < count {
		advance(c, thin)
		draws = append(draws, c.Draw())
	}
	return draws
}

func eachChain(do func(chain int)) {
	var group sync.WaitGroup
	for i := range Count {
		group.Go(func() { do(i) })
	}
	group.Wait()
}

func everyOther[D any](draws []D) (kept []D) {
	for i := 1; i < len(draws); i += 2 {
		kept = append(kept, draws[i])
	}
	return kept
}
