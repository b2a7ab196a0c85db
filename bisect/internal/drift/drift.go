// Package drift holds what is assumed of a machine's speed over time: its logarithm is an autoregressive
// process of order 1. The sampler and the planner share it.
package drift

import "math"

// Spreads are standard deviations of a logarithm.
const (
	// A machine's speed wanders by about Centre, and that is known to within Spread.
	Centre, Spread = 0.08, 0.6
	// A batch has one speed in the model. In truth it wanders meanwhile, by this part of the drift.
	Within = 0.4
	// MomentSpread is how far the speed at one moment may lie from the run's average, where nothing
	// was timed beside it.
	MomentSpread = 0.12
	// Another machine, or another day, may be twice as fast or as slow.
	HostSpread = 0.7

	// Two moments that lie a full link apart have the correlation linkMemory, and even the closest
	// have no more than maxMemory.
	linkMemory, maxMemory = 0.6, 0.9
)

// Memory is the correlation of a machine's speeds at two moments, some full links apart.
func Memory(fullLinks float64) float64 { return min(math.Pow(linkMemory, fullLinks), maxMemory) }

// MemoryOfOverlapping is Memory for batches that may have run at the same time. Several of those lie in the time of
// one, so each forgets less.
func MemoryOfOverlapping(fullLinks float64) float64 {
	const maxOverlapping = 0.96
	return min(math.Pow(linkMemory, fullLinks), maxOverlapping)
}

// PairSpread is the spread of the log ratio of two full links that run one after the other.
// Each has its own noise, and the machine's speed moves between them.
func PairSpread(noise, drift float64) float64 {
	return math.Sqrt(2*noise*noise + 2*(1-Memory(1))*drift*drift)
}
