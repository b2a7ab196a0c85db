package bisect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

const (
	// The empty links of a partition may add this much of a full link to its cost.
	partitionOverhead, frugalOverhead = 0.3, 0.15
	minParts, maxParts                = 4, 48
	// A group is split when it probably hides this much of the link beyond what its
	// features predict.
	hiddenShare, hiddenChance = 0.015, 0.4
	// A unit is in one partition for every linksForPartition of the budget, but in at least two.
	linksForPartition = 10
	// Each linksForSingles of the budget pays the overhead once more, if every unit can then be linked alone.
	linksForSingles = 5
)

// latestSearch returns, for each unit, how many partitions have covered it and the
// index of the last partition or follow trial that did, or -1.
func (v *view) latestSearch() (covers, latest []int) {
	covers = make([]int, v.problem.Units)
	latest = slices.Repeat([]int{-1}, v.problem.Units)
	for i, t := range v.trials {
		if t.Purpose != Partition && t.Purpose != Follow {
			continue
		}
		for _, u := range t.Asked() {
			latest[u] = i
			if t.Purpose == Partition {
				covers[u]++
			}
		}
	}
	return covers, latest
}

// partition links every unit once, in groups of about equal predicted cost.
func (v *view) partition() []Request {
	_, latest := v.latestSearch()
	isCovered := func(u int) bool { return latest[u] >= 0 || v.alone[u] > 0 }
	uncovered := slices.DeleteFunc(v.problem.Without(v.heldBack()), isCovered)
	return v.withControls(v.afford(v.split(Partition, uncovered, v.partsFor(len(uncovered))), 0))
}

// repartition groups the units afresh, in case noise hid a culprit the first time.
func (v *view) repartition() []Request {
	const worthwhile = 0.03 // expected number of culprits still hidden
	covers, _ := v.latestSearch()
	var units []int
	var hidden float64
	for u, n := range covers {
		if v.alone[u] == 0 && float64(n) < math.Max(2, v.budget/linksForPartition) {
			units = append(units, u)
			hidden += v.shares.Culprit[u]
		}
	}
	if hidden < worthwhile && v.budget < thoroughFrom {
		return nil
	}
	return v.withControls(v.afford(v.split(Partition, units, v.partsFor(len(units))), v.reserve()))
}

// partsFor is the number of groups for so many units: as many as the cost of an empty link for each allows.
func (v *view) partsFor(units int) int {
	overhead := partitionOverhead
	if v.budget < realFrom {
		overhead = frugalOverhead
	}
	affordable := overhead * v.full / v.fixed
	if float64(v.problem.Units) <= affordable*math.Max(1, v.budget/linksForSingles) && v.problem.Units <= 2*maxParts {
		return units
	}
	parts := math.Max(minParts, math.Min(affordable, maxParts))
	return max(int(math.Ceil(parts*float64(units)/float64(v.problem.Units))), min(units, 2))
}

// split deals units into groups of about equal expected share, the costliest group
// first. A unit that would fill a group by itself stands alone.
func (v *view) split(purpose Purpose, units []int, parts int) []Request {
	parts = min(parts, len(units))
	total := model.Sum(v.shares.Mean, units)
	var groups [][]int
	order := v.shares.Ranked(units)
	for len(order) > 0 && (parts >= len(order) || (parts > 1 && v.shares.Mean[order[0]] > total/float64(parts))) {
		groups = append(groups, order[:1])
		total -= v.shares.Mean[order[0]]
		order = order[1:]
		parts--
	}
	if len(order) > 0 {
		// Each unit weighs half a mean share more than its own. That evens out the groups' sizes too, since any unit
		// may have a cost that no feature shows.
		weight := func(u int) float64 { return v.shares.Mean[u] + total/float64(len(order))/2 + 1e-12 }
		groups = append(groups, deal(v.shuffled(order), parts, weight)...)
	}
	batch := make([]Request, len(groups))
	for i, group := range groups {
		batch[i] = v.request(purpose, group)
	}
	return batch
}

// follow splits each group that cost more than its features predict, or that failed.
func (v *view) follow() []Request {
	_, latest := v.latestSearch()
	groups := make([][]int, len(v.trials))
	for u, i := range latest {
		if i >= 0 && v.alone[u] == 0 {
			groups[i] = append(groups[i], u)
		}
	}
	type suspect struct {
		units  []int
		excess float64
	}
	var suspects []suspect
	for i, group := range groups {
		if len(group) == 0 {
			continue
		}
		excess := v.post.Each(func(d *model.Draw) float64 { return model.Sum(d.Excess, group) })
		hiding := floats.Count(func(x float64) bool { return x > hiddenShare*v.full }, excess)
		if v.trials[i].Failure != "" {
			suspects = append(suspects, suspect{group, v.fixed})
		} else if float64(hiding)/float64(len(excess)) > hiddenChance {
			suspects = append(suspects, suspect{group, Summarize(excess).Value})
		}
	}
	slices.SortStableFunc(suspects, func(a, b suspect) int { return descending(a.excess, b.excess) })
	var batch []Request
	for _, s := range suspects {
		parts := v.split(Follow, s.units, branching(len(s.units), s.excess/v.fixed))
		// It is not known which part holds the excess, so the budget must cover any.
		parts[0].Expect += s.excess * (1 - 1/float64(len(parts))) / 2
		batch = append(batch, parts...)
	}
	return v.withControls(v.afford(batch, 0))
}

// branching is the number of parts that finds one costly unit among size at the least cost. emptyLinks is that
// unit's cost, counted in empty links. Each level of the search pays it once, and an empty link for each part.
func branching(size int, emptyLinks float64) int {
	best, minCost := size, emptyLinks+float64(size)
	for levels := 2.0; levels <= math.Log2(float64(size)); levels++ {
		parts := math.Ceil(math.Pow(float64(size), 1/levels))
		if cost := levels * (emptyLinks + parts); cost < minCost {
			best, minCost = int(parts), cost
		}
	}
	return best
}
