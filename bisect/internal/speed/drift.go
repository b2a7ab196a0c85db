// Package speed holds every way of relating times that were taken at different speeds:
//
//	drift.go       one machine at two moments
//	level.go       the machines of one run, by their empty links
//	survey.go      the traced first link and the trials
//	anchor.go      this run and an earlier one, by links that both timed
//	earlier.go     the same without a fit, for a command that only times a few links
//	yardstick.go   many runs at once, by the fitted costs of what stayed unchanged
//
// No other package holds one time against another that was taken elsewhere or on another day.
package speed

import "math"

// Spreads are standard deviations of a logarithm.
const (
	// A machine's speed wanders by about DriftCentre, and that is known to within DriftSpread.
	DriftCentre, DriftSpread = 0.08, 0.6
	// A batch has one speed in the model. In truth it wanders meanwhile, by this part of the drift.
	DriftWithin = 0.4
	// MomentSpread is how far the speed at one moment may lie from the run's average, where nothing
	// was timed beside it.
	MomentSpread = 0.12
	// Another machine, or another day, may be twice as fast or as slow.
	HostSpread = 0.7

	// Two moments that lie a full link apart have the correlation linkMemory, and even the closest
	// have no more than mostMemory.
	linkMemory, mostMemory = 0.6, 0.9
)

// Memory is the correlation of a machine's speeds at two moments, some full links apart.
func Memory(fullLinks float64) float64 { return min(math.Pow(linkMemory, fullLinks), mostMemory) }

// PairSpread is the spread of the log ratio of two full links that run one after the other.
// Each has its own noise, and the machine's speed moves between them.
func PairSpread(noise, drift float64) float64 {
	return math.Sqrt(2*square(noise) + 2*(1-Memory(1))*square(drift))
}

func square(x float64) float64 { return x * x }
