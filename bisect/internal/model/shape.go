package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Shape is a problem, indexed for the formula. It is never written after NewShape returns.
type Shape struct {
	Problem *Problem
	// Drivers lists the features that may drive growth. ByCost follows them.
	Drivers []int
	// Portions holds, for each of the Drivers, each unit's fraction of it.
	Portions [][]float64
	// TermShare and TermLoss are indexed by term, then by unit: the fraction of the term that is
	// the unit's share, and the fraction that goes when the unit does.
	TermShare, TermLoss [][]float64

	// everyTerm is the Terms of a link of all units.
	everyTerm []float64
}

// NewShape indexes a problem.
func NewShape(p *Problem) *Shape {
	s := &Shape{Problem: p, everyTerm: slices.Repeat([]float64{1}, len(p.Terms))}
	for k, f := range p.Features {
		s.addDriver(k, f)
	}
	for _, term := range p.Terms {
		s.addTerm(term)
	}
	return s
}

func (s *Shape) addDriver(k int, f Feature) {
	total := floats.Sum(f.Values)
	if !f.Drives || total == 0 {
		return
	}
	portions := make([]float64, len(f.Values))
	for u, value := range f.Values {
		portions[u] = value / total
	}
	s.Drivers = append(s.Drivers, k)
	s.Portions = append(s.Portions, portions)
}

func (s *Shape) addTerm(term Term) {
	share := make([]float64, s.Problem.Units)
	loss := make([]float64, s.Problem.Units)
	total := term.Weight()
	for _, g := range term.Groups {
		for _, u := range g.Units {
			share[u] += g.Weight / total / float64(len(g.Units))
			if term.Joint || len(g.Units) == 1 {
				loss[u] += g.Weight / total
			}
		}
	}
	s.TermShare = append(s.TermShare, share)
	s.TermLoss = append(s.TermLoss, loss)
}

// ByCost is the driver that stands for the units' own costs.
func (s *Shape) ByCost() int { return len(s.Drivers) }

// A Set is some units, with what follows from their choice alone. Its Load lacks what depends on a draw: Linear
// and Driver.
type Set struct {
	Load
	Units []int
	// Drivers holds the set's fraction of each of the shape's Drivers.
	Drivers []float64
}

// Set describes a link of some units.
func (s *Shape) Set(units []int) Set {
	set := Set{Load: Load{NearFull: s.NearFull(len(units))}, Units: units}
	for _, portions := range s.Portions {
		set.Drivers = append(set.Drivers, Sum(portions, units))
	}
	if len(s.Problem.Terms) == 0 {
		return set
	}
	linked := Mark(s.Problem.Units, units)
	for _, term := range s.Problem.Terms {
		set.Terms = append(set.Terms, term.Fraction(linked))
	}
	return set
}

// NearFull is the part of the gap that so many units pay. A link of one unit has no gap, which
// could not be told from that unit's cost.
func (s *Shape) NearFull(units int) float64 {
	if s.Problem.Units == 1 {
		return 0
	}
	// The gap sets in far more steeply than any growth: half of the units pay 2% of it.
	const steepness = 6
	return math.Pow(float64(units)/float64(s.Problem.Units), steepness)
}

// RandomTerms is the expected Terms of a link that takes each unit with the given chance.
func (s *Shape) RandomTerms(chance float64) []float64 {
	paid := make([]float64, len(s.Problem.Terms))
	for k, term := range s.Problem.Terms {
		total := term.Weight()
		for _, g := range term.Groups {
			size := float64(len(g.Units))
			present := 1 - math.Pow(1-chance, size)
			if term.Joint {
				present = math.Pow(chance, size)
			}
			paid[k] += g.Weight / total * present
		}
	}
	return paid
}

// A Removal is a unit leaving the full link, with its exclusive dependencies.
type Removal struct {
	parts []Part
	// terms and nearFull are those of the link that is left.
	terms    []float64
	nearFull float64
}

// Removal describes the link without a unit.
func (s *Shape) Removal(u int) Removal {
	p := s.Problem
	r := Removal{parts: []Part{{Unit: u, Fraction: 1}}, nearFull: s.NearFull(p.Units - 1)}
	if p.ExclusiveDeps != nil {
		r.parts = append(r.parts, p.ExclusiveDeps[u]...)
	}
	for _, loss := range s.TermLoss {
		left := 1.0
		for _, part := range r.parts {
			left -= part.Fraction * loss[part.Unit]
		}
		r.terms = append(r.terms, max(left, 0))
	}
	return r
}
