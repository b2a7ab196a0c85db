package bisect

import "slices"

const (
	// The fractions of the maxSharpened largest units are wanted to within sharpFraction of themselves.
	maxSharpened, sharpFraction = 5, 0.13
	// A unit with largeShare may prove to dominate its phase.
	largeShare = 0.15
)

// sharpen spends what is left on the culprits' fractions, while those are vague or a large unit may
// yet prove to be one. A fraction is a ratio, so the real link is timed in one batch with the units.
func (v *view) sharpen() []Request {
	if v.budget < thoroughFrom || v.reused || v.problem.Broken {
		return nil
	}
	units := slices.DeleteFunc(v.notables(), func(u int) bool { return float64(v.alone[u]) >= v.budget })
	units = units[:min(len(units), maxSharpened)]
	open := slices.ContainsFunc(units, func(u int) bool {
		chance, fraction := v.shares.Culprit[u], v.shares.Fraction(u)
		undecided := chance < 1-Tail && fraction.Value > largeShare
		return chance > likelyCulprit && (undecided || fraction.HalfWidth() > sharpFraction*fraction.Value)
	})
	if !open {
		return nil
	}
	var batch []Request
	for _, u := range units {
		batch = append(batch, v.request(Repeat, []int{u}))
	}
	// This is the last batch, and on a cluster it may land on a node that takes twice as long.
	var reserve float64
	if slices.ContainsFunc(v.trials, func(t Trial) bool { return t.Host != v.trials[0].Host }) {
		reserve = v.full
	}
	// Where the real link no longer fits, the units still do.
	real := v.afford([]Request{v.request(Real, v.problem.All())}, reserve)
	return v.mix(v.afford(append(real, batch...), reserve))
}
