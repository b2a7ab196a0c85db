package model

import (
	"math"
	"testing"
)

// example has a template that units 0 and 1 share, an interaction of 1 and 2, and half of 2 as 0's exclusive
// dependency. Its growth is a square, for which the shares are exact.
func example(driver int) *Draw {
	shape := NewShape(&Problem{
		Units:    3,
		Features: []Feature{{Values: []float64{1, 3, 4}, Drives: true}},
		Terms: []Term{
			{Groups: []Group{{Units: []int{0, 1}, Weight: 1}}},
			{Joint: true, Groups: []Group{{Units: []int{1, 2}, Weight: 2}}},
		},
		ExclusiveDeps: [][]Part{{{Unit: 2, Fraction: 0.5}}, nil, nil},
	})
	costs := Costs{Fixed: 1, Search: 0.5, Growth: 8, Power: 2, Terms: []float64{2, 4}}
	return &Draw{Shape: shape, Costs: costs, Driver: driver, Cost: []float32{5, 2, 3}, Linear: 10}
}

func timeOf(d *Draw, units ...int) float64 { return d.Time(d.Load(d.Shape.Set(units))) }

func expectNear(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-4 {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func TestTheFormula(t *testing.T) {
	d := example(0)
	expectNear(t, "the empty link", timeOf(d), 1)
	expectNear(t, "a link with the template", timeOf(d, 0, 1), 1+7+8*0.5*0.5+2)
	expectNear(t, "the real link", d.Seconds(), 1+10+8+2+4+0.5)
	expectNear(t, "a link whose growth follows its cost", timeOf(example(1), 2), 1+3+8*0.3*0.3)
}

func TestSharesAreShapleyValuesAndAddUp(t *testing.T) {
	for driver := range 2 {
		d := example(driver)
		sum := d.Fixed + d.Search
		for u := range 3 {
			a, b := (u+1)%3, (u+2)%3
			first := timeOf(d, u) - timeOf(d)
			second := timeOf(d, u, a) - timeOf(d, a) + timeOf(d, u, b) - timeOf(d, b)
			last := timeOf(d, u, a, b) - timeOf(d, a, b)
			expectNear(t, "a share", d.Share(u), (2*first+second+2*last)/6)
			sum += d.Share(u)
		}
		expectNear(t, "the sum of the parts", sum, d.Seconds())
	}
}

func TestASavingCountsExclusiveDependencies(t *testing.T) {
	d := example(0)
	expectNear(t, "the saving of unit 1", d.Saving(d.Shape.Removal(1)), d.Pinned()-timeOf(d, 0, 2))
	// Unit 0 takes 1/8 of the driver with it, and its dependency 2/8 and half of the interaction.
	expectNear(t, "the saving of unit 0", d.Saving(d.Shape.Removal(0)), 5+1.5+8*(1-5.0/8*5/8)+2)
}
