package model

// A Draw is one complete model. Its times are in seconds, at the average speed that the run's
// machine had.
type Draw struct {
	Shape *Shape
	Costs
	// Driver is one of the shape's Drivers, by its place there, or ByCost.
	Driver int
	// Cost is what each unit adds to an empty link, and Excess the part of that which its features
	// do not predict. Linear is the sum of Cost.
	Cost, Excess []float32
	Linear       float64
	// Rates holds the seconds that one of each feature costs.
	Rates []float64
	// Noise is the relative spread of one long trial, and Drift that of the machine's speed.
	Noise, Drift float64
	Crowding     Crowding
}

func (d *Draw) fullLoad() Load {
	return Load{Linear: d.Linear, Driver: 1, Terms: d.Shape.everyTerm, NearFull: 1}
}

// Pinned is the time of the trial of all units.
func (d *Draw) Pinned() float64 { return d.Time(d.fullLoad()) }

// Seconds is the time of the real link.
func (d *Draw) Seconds() float64 {
	load := d.fullLoad()
	load.Real = true
	return d.Time(load)
}

// Load is what a link of a set holds.
func (d *Draw) Load(set Set) Load {
	load := set.Load
	load.Linear = Sum(d.Cost, set.Units)
	load.Driver = load.Linear / d.Linear
	if d.Driver != d.Shape.ByCost() {
		load.Driver = set.Drivers[d.Driver]
	}
	return load
}

// Predict is Time for a link that could be run. Growth and gap may be negative, but no link is
// quicker than the empty one.
func (d *Draw) Predict(load Load) float64 { return max(d.Time(load), d.Fixed) }

// portion is a unit's fraction of what drives growth.
func (d *Draw) portion(u int) float64 {
	if d.Driver == d.Shape.ByCost() {
		return float64(d.Cost[u]) / d.Linear
	}
	return d.Shape.Portions[d.Driver][u]
}

// Share is a unit's Shapley value. Growth is divided in proportion to the units' portions of its driver.
// That is exact for a square, and within a few percent for the other powers allowed.
func (d *Draw) Share(u int) float64 {
	share := float64(d.Cost[u]) + d.Growth*d.portion(u)
	for k, term := range d.Terms {
		share += term * d.Shape.TermShare[k][u]
	}
	return max(share, 0)
}

// Saving is what the full link gains by a removal.
func (d *Draw) Saving(r Removal) float64 {
	left := Load{Linear: d.Linear, Driver: 1, Terms: r.terms, NearFull: r.nearFull}
	for _, part := range r.parts {
		left.Linear -= part.Fraction * float64(d.Cost[part.Unit])
		left.Driver -= part.Fraction * d.portion(part.Unit)
	}
	return max(d.Pinned()-d.Predict(left), 0)
}
