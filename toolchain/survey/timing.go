package survey

import (
	"cmp"
	"slices"
)

// TracedSeconds names the feature that is a member's Traced.
const TracedSeconds = "traced seconds"

// A Timing is what a linker said of where one link's time went. Where it worked on several things at once,
// their times are scaled down to add up to the time on the clock.
type Timing struct {
	// Seconds is the link's time.
	Seconds float64 `json:"seconds"`
	// Passes do not overlap, and are in the order in which they began.
	Passes []Pass `json:"passes"`
	// Compiling is the time of the passes that compile code.
	Compiling float64 `json:"compiling,omitempty"`
	// Functions is sorted, costliest first. Modules holds the times of members, their functions' included.
	Functions []Timed `json:"functions,omitempty"`
	Modules   []Timed `json:"modules,omitempty"`
}

// A Pass is one step of a linker's work.
type Pass struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// Timed is the time that went on compiling a function, or a member.
type Timed struct {
	Symbol string `json:"symbol,omitempty"`
	// Module is the linker's name for the member in which it was compiled, where the linker tells.
	Module  string  `json:"module,omitempty"`
	Seconds float64 `json:"seconds"`
}

// AddPass adds time to the pass of a name.
func (t *Timing) AddPass(name string, seconds float64) {
	i := slices.IndexFunc(t.Passes, func(p Pass) bool { return p.Name == name })
	if i < 0 {
		i = len(t.Passes)
		t.Passes = append(t.Passes, Pass{Name: name})
	}
	t.Passes[i].Seconds += seconds
}

// SetFunctions sums the times of each function, and keeps the costliest.
func (t *Timing) SetFunctions(times []Timed) {
	// The rest are each under a ten-thousandth of the link.
	const maxFunctions = 10_000
	sums := map[Timed]float64{}
	for _, f := range times {
		sums[Timed{Symbol: f.Symbol, Module: f.Module}] += f.Seconds
	}
	t.Functions = nil
	for f, seconds := range sums {
		f.Seconds = seconds
		t.Functions = append(t.Functions, f)
	}
	slices.SortFunc(t.Functions, func(a, b Timed) int {
		byName := cmp.Or(cmp.Compare(a.Symbol, b.Symbol), cmp.Compare(a.Module, b.Module))
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), byName)
	})
	t.Functions = t.Functions[:min(len(t.Functions), maxFunctions)]
}

// Shrink scales some times down, if they add up to more than those on the clock.
func Shrink(times []Timed, clock float64) {
	var sum float64
	for _, t := range times {
		sum += t.Seconds
	}
	for i := 0; i < len(times) && sum > clock; i++ {
		times[i].Seconds *= clock / sum
	}
}

// LLDPasses is the passes of one link under another linker than the build's.
type LLDPasses struct {
	Tool string `json:"tool"`
	// Timing is nil if that link could not be made. Failure then says why.
	Timing  *Timing `json:"timing"`
	Failure string  `json:"failure,omitempty"`
}

// A TracedFunction is a function's time, or one holder's part of that.
type TracedFunction struct {
	Symbol  string  `json:"symbol"`
	Seconds float64 `json:"seconds"`
	// Library and Member are -1 where it is not known whose the function is.
	Library int `json:"library"`
	Member  int `json:"member"`
}
