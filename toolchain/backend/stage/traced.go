package stage

import (
	"cmp"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// PlaceTimes gives each loaded member the time that a timing places on it. holders finds the members
// that may hold a function, or that a module's name may mean; they share its time.
func (p *Pinned) PlaceTimes(o *survey.Observation, holders func(survey.Timed) []*inventory.Member) {
	p.PlaceParts(o, func(t survey.Timed) (parts []Part) {
		for _, m := range holders(t) {
			parts = append(parts, Part{Member: m, Weight: 1})
		}
		return parts
	})
}

// A Part is one member's claim on the time of a function or a module.
type Part struct {
	Member *inventory.Member
	Weight float64
	// Inlined says that the member's code was compiled into a function of another library. That costs
	// only where both are linked, so it is no time of the member's own.
	Inlined bool
}

// PlaceParts is PlaceTimes for members that share a time unequally.
func (p *Pinned) PlaceParts(o *survey.Observation, claims func(survey.Timed) []Part) {
	if o.Timing == nil {
		return
	}
	type place struct{ library, member int }
	places := map[*inventory.Member]place{}
	for l, library := range p.Used {
		for i, m := range library.Loaded {
			places[m] = place{l, i}
		}
	}
	divide := func(t survey.Timed) (parts []Part) {
		var all float64
		for _, part := range claims(t) {
			if _, isLoaded := places[part.Member]; isLoaded && !slices.Contains(parts, part) {
				parts = append(parts, part)
				all += part.Weight
			}
		}
		for i := range parts {
			parts[i].Weight /= all
		}
		return parts
	}
	record := func(symbol string, seconds float64, at place) {
		f := survey.TracedFunction{Symbol: symbol, Seconds: seconds, Library: at.library, Member: at.member}
		p.Traced = append(p.Traced, f)
	}
	quiet := o.QuietSeconds() / o.Seconds
	byFunctions, byModules := map[place]float64{}, map[place]float64{}
	var inlined float64
	for _, f := range o.Timing.Functions {
		parts := divide(f)
		if parts == nil {
			record(f.Symbol, quiet*f.Seconds, place{-1, -1})
		}
		for _, part := range parts {
			at, seconds := places[part.Member], quiet*f.Seconds*part.Weight
			if part.Inlined {
				inlined += seconds
			} else {
				byFunctions[at] += seconds
			}
			record(f.Symbol, seconds, at)
		}
	}
	for _, module := range o.Timing.Modules {
		for _, part := range divide(module) {
			byModules[places[part.Member]] += quiet * module.Seconds * part.Weight
		}
	}
	var placed float64
	for l, library := range p.Used {
		for i := range library.Facts {
			library.Facts[i].Traced = max(byFunctions[place{l, i}], byModules[place{l, i}])
			placed += library.Facts[i].Traced
		}
	}
	slices.SortStableFunc(p.Traced, func(a, b survey.TracedFunction) int { return cmp.Compare(b.Seconds, a.Seconds) })
	if placed > 0 {
		p.TracedRate = tracedRate(placed+inlined, quiet*o.Timing.Compiling)
	}
}

// tracedRate guesses the seconds that a link takes for each one that is placed on a member. The rest of the
// compiling may follow the same functions, or none of it may, so the guess lies between the two.
func tracedRate(placed, compiling float64) float64 {
	const maxRate = 2.0
	return min(math.Sqrt(max(compiling/placed, 1)), maxRate)
}
