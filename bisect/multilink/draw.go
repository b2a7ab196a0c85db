package multilink

import (
	"math"

	"github.com/linkbisect/linkbisect/bisect"
)

// A Fit is draws from the posterior of a Problem.
type Fit struct {
	*Problem
	Draws []Draw
	// Noise is the relative spread of one timing.
	Noise float64
	// Sampling says how well the chains agree. It is zero after a Sketch.
	Sampling bisect.Sampling
	// build and crowding are the means of the draws'.
	build, crowding float64
}

// FromRecord is the time that a record alone suggests for its link, on this machine and with nothing beside it.
func (f *Fit) FromRecord(r Record) float64 {
	return r.Seconds / math.Exp(f.build+f.crowding*r.Crowding)
}

// A Draw is one complete model.
type Draw struct {
	problem *Problem
	// Rates is by unit, Fixed and levels by class, and misfits and loads by link.
	Rates                  []float32
	Fixed, levels          []float32
	misfits, loads         []float32
	search, power          float64
	noise, build, crowding float64
}

// Misfit is how many times longer a link takes than its libraries and its class explain.
func (d *Draw) Misfit(link int) float64 { return float64(d.misfits[link]) }

// work is the part of a link's time that its members cause, if they add up to a load.
func (d *Draw) work(link int, load float64) float64 {
	return float64(d.levels[d.problem.Links[link].Class]*d.misfits[link]) * math.Pow(max(load, 0), d.power)
}

// FixedIn is the time of a link with nothing in it.
func (d *Draw) FixedIn(link int) float64 {
	return float64(d.Fixed[d.problem.Links[link].Class] * d.misfits[link])
}

// Searching turns a first guess of a search's seconds into its fitted time in a link.
func (d *Draw) Searching(link int, guess float64) float64 {
	return d.search * guess * d.Misfit(link)
}

// Seconds is a link's time.
func (d *Draw) Seconds(link int) float64 {
	return d.FixedIn(link) + d.Searching(link, d.problem.Links[link].Search) + d.work(link, float64(d.loads[link]))
}

// Scale turns a part's load into its share of a link. Growth is divided in proportion to the loads.
func (d *Draw) Scale(link int) float64 {
	load := float64(d.loads[link])
	if load == 0 {
		return 0
	}
	return d.work(link, load) / load
}

// load is a part's weight at its unit's rate.
func (d *Draw) load(p Part) float64 { return p.Weight * float64(d.Rates[p.Unit]) }

// Saving is what a link gains without some of what it loads.
func (d *Draw) Saving(link int, parts []Part) float64 {
	total := float64(d.loads[link])
	left := total
	for _, part := range parts {
		left -= d.load(part)
	}
	return d.work(link, total) - d.work(link, left)
}

// Each gives a quantity in every draw.
func (f *Fit) Each(quantity func(d *Draw) float64) Draws {
	draws := make(Draws, len(f.Draws))
	for i := range f.Draws {
		draws[i] = quantity(&f.Draws[i])
	}
	return draws
}

// Seconds gives a link's time.
func (f *Fit) Seconds(link int) Draws {
	return f.Each(func(d *Draw) float64 { return d.Seconds(link) })
}

// Shares gives each unit's shares, added up over the links that count.
func (f *Fit) Shares(counts func(link int) bool) []Draws {
	shares := make([]Draws, f.Units)
	for u := range shares {
		shares[u] = make(Draws, len(f.Draws))
	}
	scales := make([]float64, len(f.Parts))
	for i := range f.Draws {
		d := &f.Draws[i]
		clear(scales)
		for j, l := range f.Links {
			if !counts(j) {
				continue
			}
			scale := d.Scale(j)
			for _, part := range l.Parts {
				scales[part] += scale
			}
		}
		for part, scale := range scales {
			shares[f.Parts[part].Unit][i] += scale * d.load(f.Parts[part])
		}
	}
	return shares
}

// Draws holds one quantity in each draw. All fits have as many, so those of two add up. Nil is zero.
type Draws []float64

// Add adds a multiple of other draws to these.
func (d *Draws) Add(factor float64, other Draws) {
	if *d == nil {
		*d = make(Draws, drawCount)
	}
	for i, x := range other {
		(*d)[i] += factor * x
	}
}

// Over gives these as a fraction of others.
func (d Draws) Over(total Draws) Draws {
	fractions := make(Draws, min(len(d), len(total)))
	for i := range fractions {
		fractions[i] = d[i] / total[i]
	}
	return fractions
}

// Estimate gives the mean, with the 95% interval.
func (d Draws) Estimate() bisect.Estimate { return bisect.Summarize(d) }

// Mean is the estimate's value.
func (d Draws) Mean() (mean float64) {
	for _, x := range d {
		mean += x / float64(len(d))
	}
	return mean
}
