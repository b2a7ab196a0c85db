// Package multilink predicts the times of many links that share libraries, from a few that were measured. It knows
// no linker. Link j of class c takes
//
//	(fixed[c] + search·Search[j] + level[c]·L^power) · misfit[j],  where L = Σ rate[unit]·Weight[part]
//
// over its parts. Weights come from the members' features. A unit's rate says how far its true cost is from
// that; it is the same in every link, which is what lets one measurement stand for all.
package multilink

import "github.com/linkbisect/linkbisect/bisect"

// A Problem is links of one tool.
type Problem struct {
	Units, Classes int
	Parts          []Part
	Links          []Link
}

// A Part is some members of one unit. Links that load the same have the same Part.
type Part struct {
	Unit int
	// Weight is a first guess of its seconds.
	Weight float64
}

// A Link has at most one part of each unit.
type Link struct {
	Class int
	Parts []int32
	// Search is a first guess of the seconds that looking through its libraries takes.
	Search float64
}

// Evidence is all that is known of the links' times.
type Evidence struct {
	Timings []Timing
	Records []Record
	Samples []Sample
}

// A Timing is one run of a link, with nothing beside it.
type Timing struct {
	Link    int
	Seconds float64
	// Block is equal for those that ran on one machine at about one time.
	Block string
	// Earlier says that it is of another run, whose machine may have had any speed.
	Earlier bool
}

// A Record is the time that the build took for a link.
type Record struct {
	Link    int
	Seconds float64
	// Crowding is from 0 for a link that ran alone, to 1 for one with the most beside it.
	Crowding float64
}

// A Sample is a link that trials have taken apart.
type Sample struct {
	Link                   int
	Seconds, Fixed, Search bisect.Estimate
	Shares                 []Share
}

// A Share is one unit's fraction of a sample.
type Share struct {
	Unit     int
	Fraction bisect.Estimate
}
