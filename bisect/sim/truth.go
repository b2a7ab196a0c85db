package sim

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
)

// exact is the time of a pinned link at speed 1, as a fraction of the full link. It has the given part of
// each unit, and kept is the part of the planted costs that is not ablated.
func (l *Linker) exact(parts []float64, kept float64) float64 {
	var filler, planted float64
	linked := make([]bool, len(parts))
	for u, part := range parts {
		filler += part * l.filler[u]
		planted += part * kept * l.planted[u]
		linked[u] = part > 0
	}
	time := l.Fixed + l.fillerSum*l.Law(filler/l.fillerSum) + planted
	if l.Compounds {
		sum := l.fillerSum + l.plantSum
		time = l.Fixed + sum*l.Law((filler+planted)/sum)
	}
	if l.pair != nil && linked[l.pair[0]] && linked[l.pair[1]] {
		time += l.Pair
	}
	for _, term := range l.terms {
		time += term.cost * term.Fraction(linked)
	}
	return time
}

// work is the exact time of what a request asks for.
func (l *Linker) work(r bisect.Request) float64 {
	parts := make([]float64, l.Units)
	if r.Within != nil {
		parts[*r.Within] = l.partOf(r.Units)
	} else {
		for _, u := range r.Units {
			parts[u] = 1
		}
	}
	time := l.exact(parts, 1-l.Removable[r.Ablated])
	if r.Purpose == bisect.Real || r.Purpose == bisect.Variant || r.Purpose == bisect.Survey {
		time += l.Search
	}
	changes := r.Changes
	if r.Ablated == bisect.AllFlags {
		changes = l.Problem.Variants.Flags
	}
	for _, name := range changes {
		time *= 1 - l.Saves[name]
	}
	return time
}

// Share is a unit's Shapley value in seconds, at the average speed that the machine has had so far.
// It is Owen's integral: what the unit adds to a set that holds each other one with chance x, for
// every x. The sets are drawn at random, which errs by under 1%.
func (l *Linker) Share(u int) float64 {
	const steps = 2000
	rng := rand.New(rand.NewPCG(uint64(u), 0))
	parts := make([]float64, l.Units)
	var share float64
	for step := range steps {
		x := (float64(step) + 0.5) / steps
		for other := range parts {
			parts[other] = math.Floor(x + rng.Float64())
		}
		parts[u] = 1
		share += l.exact(parts, 1)
		parts[u] = 0
		share -= l.exact(parts, 1)
	}
	return share / steps * l.FullLink()
}

// Saving is what the link gains, in the same seconds, if a unit goes with its exclusive dependencies.
func (l *Linker) Saving(u int) float64 {
	parts := slices.Repeat([]float64{1}, l.Units)
	full := l.exact(parts, 1)
	parts[u] = 0
	if l.Problem.ExclusiveDeps != nil {
		for _, dep := range l.Problem.ExclusiveDeps[u] {
			parts[dep.Unit] -= dep.Fraction
		}
	}
	return (full - l.exact(parts, 1)) * l.FullLink()
}

// FullLink is the exact time of the link as it was made, at the same speed as Share.
func (l *Linker) FullLink() float64 { return fullSeconds * l.Speed * math.Exp(l.logSpeeds/l.weights) }
