package bisect

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// The steps that link single units.

const (
	// notable is the share from which a unit is measured alone, and maxNotable how many are.
	// It lies below a culprit's share, so that none is missed by a little.
	notable, maxNotable = 0.012, 16
	// Nobody would change a member for less than notableMember of its library.
	notableMember = 0.08
	// No cost is wanted more exactly than to this part of the link.
	negligible = 0.002
	// A unit with this chance of being a culprit is measured as one.
	likelyCulprit = 0.2
	// At the reference budget a notable unit is repeated until its lone cost is known
	// to wantedPrecision, but at most maxRepeats times. Members, and libraries that are neither
	// large nor likely culprits, need only be ranked.
	wantedPrecision, maxRepeats, rankingRepeats = 0.10, 5.0, 2.0
	// The fractions of the maxSharpened largest units are wanted to within sharpFraction of themselves.
	maxSharpened, sharpFraction = 5, 0.13
)

// notables lists the units worth measuring alone, largest first.
func (v *view) notables() []int {
	units := v.shares.Ranked(v.problem.All())
	units = units[:min(len(units), maxNotable)]
	return slices.DeleteFunc(units, func(u int) bool { return v.shares.Mean[u] < notable*v.full || v.failsAlone(u) })
}

func (v *view) failsAlone(u int) bool {
	return slices.ContainsFunc(v.trials, func(t Trial) bool {
		return t.Failure != "" && t.Ablated == "" && t.Changes == nil && slices.Equal(t.Asked(), []int{u})
	})
}

// loneLinks asks for a link of each unit by itself.
func (v *view) loneLinks(units []int) (batch []Request) {
	for _, u := range units {
		batch = append(batch, v.request(Repeat, []int{u}))
	}
	return batch
}

// replicate gives each likely culprit one lone link beyond the one that drew attention to it, which selection has
// biased upwards. A thorough run gives it another, since two links that agree by chance would overstate the precision
// of its share.
func (v *view) replicate() []Request {
	wanted := 2
	if v.wantsPrecision() {
		wanted++
	}
	units := lists.Where(v.notables(), func(u int) bool {
		return v.shares.Culprit[u] > likelyCulprit && v.alone[u] < wanted
	})
	return v.withControls(v.afford(v.loneLinks(units), 0))
}

// refine repeats the lone links of the units whose cost is still imprecise, first those that narrow an interval most
// for their time. A larger budget asks for more precision.
func (v *view) refine() []Request {
	effort := math.Max(v.budget/referenceBudget, 0.5)
	var units []int
	worth := make([]float64, v.problem.Units)
	for rank, u := range v.notables() {
		if v.within != nil && v.shares.Mean[u] < notableMember*v.full {
			continue
		}
		repeats := rankingRepeats * effort
		if v.within == nil && (rank < maxSharpened || v.shares.Culprit[u] > likelyCulprit) {
			repeats = maxRepeats * effort
		}
		cost := v.post.Estimate(func(d *model.Draw) float64 { return float64(d.Cost[u]) })
		wantedWidth := math.Max(wantedPrecision*v.shares.Mean[u], negligible*v.full) / math.Sqrt(effort)
		imprecise := cost.HalfWidth() > wantedWidth && !v.imported(u)
		if v.alone[u] == 0 || (imprecise && float64(v.alone[u]) < repeats) {
			units = append(units, u)
			worth[u] = cost.HalfWidth() / v.post.MeanTime([]int{u}) / float64(1+v.alone[u])
		}
	}
	return v.withControls(v.afford(v.loneLinks(ranked(units, worth)), v.reserve()))
}

// settle repeats the lone links of the units that may or may not be culprits, and of culprits whose fraction is too
// imprecise for a firm verdict.
func (v *view) settle() []Request {
	// A unit is linked alone up to so many times before anything costlier is tried.
	const settlingLinks = 3
	// This fit is a sketch, so it asks for more than the final one will.
	const sure, caution = 0.995, 0.9
	units := lists.Where(v.notables(), func(u int) bool {
		chance := v.shares.Culprit[u]
		// No fraction is precise before the large link has ended.
		isPrecise := v.awaitsLargeLink() || relativeWidth(v.shares.Fraction(u)) < caution*maxCulpritWidth
		settled := chance > sure && isPrecise
		return chance > possibleCulprit && !settled && v.alone[u] < settlingLinks
	})
	return v.withControls(v.afford(v.loneLinks(units), v.reserve()))
}

// sharpen spends what is left on the culprits' fractions, while those are imprecise or a large unit may
// yet prove to be one. A fraction is a ratio, so the real link is timed in one batch with the units.
func (v *view) sharpen() []Request {
	const largeShare = 0.15 // from which a unit may prove to dominate its phase
	if v.problem.Broken {
		return nil
	}
	units := slices.DeleteFunc(v.notables(), func(u int) bool { return float64(v.alone[u]) >= v.budget })
	units = units[:min(len(units), maxSharpened)]
	open := slices.ContainsFunc(units, func(u int) bool {
		chance := v.shares.Culprit[u]
		fraction := v.shares.Fraction(u)
		undecided := !isConvincing(chance) && fraction.Value > largeShare
		return chance > likelyCulprit && (undecided || fraction.HalfWidth() > sharpFraction*fraction.Value)
	})
	if !open {
		return nil
	}
	// This is the last batch. A link of it may stall, and on a cluster it may land on a node that is half as fast.
	reserve := v.full / 2
	if slices.ContainsFunc(v.trials, func(t Trial) bool { return t.Host != v.trials[0].Host }) {
		reserve = v.full
	}
	// Where the real link no longer fits, the units still do.
	realLink := v.afford([]Request{v.request(Real, v.problem.All())}, reserve)
	return v.withControls(v.afford(append(realLink, v.loneLinks(units)...), reserve))
}
