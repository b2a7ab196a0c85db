package stage

import (
	"cmp"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/survey"
)

// PlaceTimes gives each loaded member the time that a timing places on it. holders finds the members
// that may hold a function, or that a module's name may mean; they share its time.
func (p *Pinned) PlaceTimes(o *survey.Observation, holders func(survey.Timed) []*inventory.Member) {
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
	loadedHolders := func(t survey.Timed) (loaded []place) {
		for _, m := range holders(t) {
			if at, isLoaded := places[m]; isLoaded && !slices.Contains(loaded, at) {
				loaded = append(loaded, at)
			}
		}
		return loaded
	}
	quiet := o.QuietSeconds() / o.Seconds
	byFunctions, byModules := map[place]float64{}, map[place]float64{}
	for _, f := range o.Timing.Functions {
		held := loadedHolders(f)
		if held == nil {
			held = []place{{-1, -1}}
		}
		for _, at := range held {
			part := quiet * f.Seconds / float64(len(held))
			byFunctions[at] += part
			p.Traced = append(p.Traced, survey.TracedFunction{Symbol: f.Symbol, Seconds: part, Library: at.library, Member: at.member})
		}
	}
	for _, module := range o.Timing.Modules {
		held := loadedHolders(module)
		for _, at := range held {
			byModules[at] += quiet * module.Seconds / float64(len(held))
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
		p.TracedRate = tracedRate(placed, quiet*o.Timing.Compiling)
	}
}

// tracedRate guesses the seconds that a link takes for each one that is placed on a member. The rest of the
// compiling may follow the same functions, or none of it may, so the guess lies between the two.
func tracedRate(placed, compiling float64) float64 {
	const most = 2.0
	return min(math.Sqrt(max(compiling/placed, 1)), most)
}
