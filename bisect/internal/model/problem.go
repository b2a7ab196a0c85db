package model

import "slices"

// A Problem is the part of a bisect.Problem that the formula and its priors read. That package explains each field.
type Problem struct {
	Units         int
	Features      []Feature
	Terms         []Term
	Background    []int
	ExclusiveDeps [][]Part
	Scale         float64
	Broken        bool
	// Unfinished says that Scale is an extrapolation. The real link is then known to take AtLeast some seconds.
	Unfinished bool
	AtLeast    float64
	// Apart, unless 0, is what the units of such a link take in small groups. That may be a small part of it.
	Apart float64
}

// A Feature is a quantity, known for each unit, that may cost time.
type Feature struct {
	Name   string
	Values []float64
	Rate   float64
	Drives bool
	Timed  bool
}

// A Part is a fraction of a unit.
type Part struct {
	Unit     int
	Fraction float64
}

// A Term is a cost that belongs to groups of units.
type Term struct {
	Name   string
	Joint  bool
	Groups []Group
	Expect float64
	Timed  bool
}

// A Group is a set of units with a weight in a Term.
type Group struct {
	Units  []int
	Weight float64
}

// Weight is the sum of the groups' weights.
func (t Term) Weight() (sum float64) {
	for _, g := range t.Groups {
		sum += g.Weight
	}
	return sum
}

// Fraction is the part of the term that a link of the marked units pays.
func (t Term) Fraction(linked []bool) float64 {
	var paid float64
	for _, g := range t.Groups {
		// A joint group is decided by its first absent unit, a shared one by its
		// first present unit.
		decided := slices.ContainsFunc(g.Units, func(u int) bool { return linked[u] != t.Joint })
		if decided != t.Joint {
			paid += g.Weight
		}
	}
	if paid == 0 {
		return 0
	}
	return paid / t.Weight()
}

// All lists every one of n units.
func All(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// Mark returns one flag for each of n units, set for those given.
func Mark(n int, units []int) []bool {
	marked := make([]bool, n)
	for _, u := range units {
		marked[u] = true
	}
	return marked
}

// Sum adds up the values of some units.
func Sum[T float32 | float64](values []T, units []int) (sum float64) {
	for _, u := range units {
		sum += float64(values[u])
	}
	return sum
}
