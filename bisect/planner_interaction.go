package bisect

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/internal/lists"
)

const (
	// A search starts when the model cannot place searchFrom of the link, and goes on down to searchUntil.
	searchFrom, searchUntil = 0.2, 0.07
	// maxJoint units can be blamed together; a larger set is a matter of size.
	maxJoint = 6
)

// unplaced gives the seconds that no unit is known to cost, and the time of a set without them. It is 0 if that is too
// little to search for.
func (v *view) unplaced() (gap float64, explained func([]int) func(*model.Draw) float64) {
	gap, explained = v.post.Mean(func(d *model.Draw) float64 { return d.Gap }), v.post.Explained
	// Fitted growth may be an interaction in disguise. Where there are signs of that, it counts as unplaced too.
	if v.erratic() || (len(v.problem.Suspects) > 0 && v.count(Joint) == 0) {
		gap, explained = v.post.Mean(func(d *model.Draw) float64 { return d.Gap + d.Growth }), v.post.Additive
	}
	// Hysteresis: a search that has begun is not ended by a small change in the fit.
	minGap := searchFrom
	if len(evidence(v.trials)) < len(v.trials) {
		minGap = searchUntil
	}
	if v.problem.Broken || !v.linkedAll() || gap < minGap*v.full || v.isOfFlags(gap) {
		return 0, nil
	}
	return gap, explained
}

// searchInteraction looks for the smallest set that still costs what the model cannot place. A search is dear, so the
// final fit must agree that there is something to find. That leaves the search's own trials out, and so is made once.
func (v *view) searchInteraction() []Request {
	if gap, _ := v.unplaced(); gap == 0 {
		return nil
	}
	sure := *v
	sure.post = v.finalFit(v.post.fitting)
	sure.shares = sure.post.Shares()
	batch := sure.narrowDown()
	v.outOfBudget = sure.outOfBudget
	return batch
}

func (v *view) narrowDown() []Request {
	gap, explained := v.unplaced()
	if gap == 0 {
		return nil
	}
	// One slow link may have been the machine's doing, and a second costs less than a search.
	isRepeated := len(lists.Where(v.trials, v.problem.isFullLink)) > 1 || v.count(Real) > 0 || v.surveyWillDo()
	if !isRepeated && v.count(Hunt) == 0 {
		if batch := v.afford([]Request{v.request(Real, v.problem.All())}, gap*overrun); len(batch) > 0 {
			return batch
		}
	}
	slow := v.problem.All()
	var quick [][]bool
	for _, t := range v.trials {
		if !t.Timed() || t.Imported || len(t.Units) < 2 || len(t.Units) == v.problem.Units {
			continue
		}
		if t.Seconds < v.post.Mean(explained(t.Units))+gap/2 {
			quick = append(quick, v.problem.mark(t.Units))
		} else if len(t.Units) < len(slow) {
			slow = t.Units
		}
	}
	// Cost that builds up over many units looks the same at first, and no search for it ends.
	isPatient := ledgerOf(v.history).QuietSeconds() < patience*v.full || 2*len(slow) <= v.problem.Units
	if (v.lean || v.forVerdict) && gap < hugeRest*v.full && !isPatient {
		return nil
	}
	slowRequest := func(purpose Purpose, units []int) []Request {
		r := v.request(purpose, units)
		r.Expect = v.post.Mean(explained(units)) + gap
		r.Size = math.Min(1, r.Expect/v.full)
		return []Request{r}
	}
	isLarge := v.post.Mean(explained(slow)) > gap || 2*len(slow) > v.problem.Units
	if isLarge && len(slow) > maxJoint && len(v.problem.Suspects) == 0 {
		var batch []Request
		for _, units := range lists.First(v.twoThirds(slow, quick), max(v.workers, 1)) {
			batch = append(batch, slowRequest(Hunt, units)...)
		}
		if len(batch) == 0 && v.lean && gap < hugeRest*v.full {
			return nil
		} else if batch = v.afford(batch, gap*overrun); len(batch) > 0 {
			return batch
		}
	}
	units := v.likelyPairs(slow, quick, gap)
	if units == nil {
		units = deltaDebug(v.bySize(slow), quick, 2)
	}
	if units != nil {
		// Time is kept back for the Joint trial, which is what puts the set into the model.
		if batch := v.afford(slowRequest(Hunt, units), gap*overrun); len(batch) > 0 {
			return batch
		}
	}
	if len(slow) > maxJoint || v.tried(Joint, slow) {
		return nil
	}
	return v.afford(slowRequest(Joint, slow), 0)
}

// twoThirds gives those that are still open of three sets, each without a third of a slow one. Every pair lies in one
// of them, and no cheaper sets can show that no pair is to blame.
func (v *view) twoThirds(slow []int, quick [][]bool) (sets [][]int) {
	const thirds = 3
	for leftOut := range thirds {
		var units []int
		for place, u := range v.bySize(slow) {
			if place%thirds != leftOut {
				units = append(units, u)
			}
		}
		if slices.Sort(units); !v.tried(Hunt, units) && !isHarmless(units, quick) {
			sets = append(sets, units)
		}
	}
	return sets
}

// erratic reports whether one random subset was far slower than another of about its size or
// larger, or than any stall would make it. Growth cannot do that, so what the fit took for growth is an interaction.
func (v *view) erratic() bool {
	const similarSize, apart, maxStall = 1.25, 0.4, 2
	random := lists.Where(v.trials, func(t Trial) bool { return t.Purpose == Growth && t.Timed() && !t.Imported })
	excess := func(t Trial) float64 { return t.Seconds - v.post.Mean(v.post.Additive(t.Units)) }
	return slices.ContainsFunc(random, func(slow Trial) bool {
		if expected := v.post.MeanTime(slow.Units); slow.Seconds > max(maxStall*expected, expected+apart*v.full) {
			return true
		}
		return slices.ContainsFunc(random, func(quick Trial) bool {
			noLarger := float64(len(slow.Units)) <= similarSize*float64(len(quick.Units))
			return noLarger && excess(slow)-excess(quick) > apart*v.full
		})
	})
}

// likelyPairs supposes that one pair of the slow set is to blame. It samples the pairs that no quick set has cleared,
// and chooses the subset with the most information (entropy of the outcome) for its expected time, among the prefixes
// of some random orders. It returns nil when no subset can tell anything.
func (v *view) likelyPairs(slow []int, quick [][]bool, gap float64) []int {
	const pairsWanted, drawsEach, orders = 300, 20, 12
	var pairs [][2]int
	suspects := lists.Where(v.problem.Suspects, func(u int) bool { return slices.Contains(slow, u) })
	for draw := range pairsWanted * drawsEach {
		a, b := slow[v.rng.IntN(len(slow))], slow[v.rng.IntN(len(slow))]
		// Other pairs get their turn once few of the suspects' are left.
		if len(suspects) > 0 && draw < pairsWanted*drawsEach/2 {
			a = suspects[v.rng.IntN(len(suspects))]
		}
		if a != b && !slices.ContainsFunc(quick, func(set []bool) bool { return set[a] && set[b] }) {
			pairs = append(pairs, [2]int{a, b})
		}
		if len(pairs) == pairsWanted {
			break
		}
	}
	// Planning and starting a batch counts as this much of a full link.
	const batchCost = 0.02
	var best []int
	var bestWorth float64
	position := make([]int, v.problem.Units)
	for attempt := range orders {
		order := v.shuffled(slow)
		if len(suspects) > 0 && attempt%2 == 0 {
			order = append(v.shuffled(suspects), difference(order, suspects)...)
		}
		for i, u := range order {
			position[u] = i
		}
		completed := make([]float64, len(order))
		for _, pair := range pairs {
			completed[max(position[pair[0]], position[pair[1]])] += 1 / float64(len(pairs))
		}
		chance, cost := 0.0, v.fixed+batchCost*v.full
		for i, u := range order[:len(order)-1] {
			chance += completed[i]
			cost += v.shares.Mean[u]
			if worth := entropy(chance) / (cost + chance*gap); chance > 0 && worth > bestWorth {
				best = order[:i+1]
				bestWorth = worth
			}
		}
	}
	return best
}

// entropy is that of a trial which is slow with the given chance. A trial
// that is sure to be slow still shrinks the set, so it keeps a little worth.
func entropy(chance float64) float64 {
	chance = math.Max(1e-9, math.Min(chance, 0.99))
	return -chance*math.Log(chance) - (1-chance)*math.Log(1-chance)
}

// bySize sorts units by what their features suggest, largest first. Unlike an order by share it
// is the same in every round, which delta debugging needs to get past its first cuts.
func (v *view) bySize(units []int) []int { return ranked(units, v.problem.sizes()) }

// deltaDebug is one step of delta debugging: it cuts the set into ever finer chunks,
// and returns the first remainder of at least minUnits units that no harmless set
// contains. It returns nil when the set is minimal.
func deltaDebug(set []int, harmless [][]bool, minUnits int) []int {
	for chunk := (len(set) + 1) / 2; chunk >= 1; chunk /= 2 {
		for end := len(set); end > 0; end -= chunk {
			rest := slices.Concat(set[:max(end-chunk, 0)], set[end:])
			if len(rest) >= minUnits && !isHarmless(rest, harmless) {
				return rest
			}
		}
	}
	return nil
}

// isHarmless reports whether one of the harmless sets contains all the units.
func isHarmless(units []int, harmless [][]bool) bool {
	return slices.ContainsFunc(harmless, func(marked []bool) bool {
		return !slices.ContainsFunc(units, func(u int) bool { return !marked[u] })
	})
}
