package diagnose

import (
	"cmp"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
)

// A library counts as one group's if nearlyAll of its predicted cost lies there.
const nearlyAll = 0.9

// groups adds up the shares by folder or owner, largest first. A library is divided among groups only
// where trials took it apart: its members' sizes alone would miss a cost that they do not predict.
func (e Evidence) groups() []result.Group {
	shares, libraries := map[string][]bisect.Share{}, map[string][]string{}
	add := func(group, library string, share bisect.Share) {
		shares[group] = append(shares[group], share)
		if !slices.Contains(libraries[group], library) {
			libraries[group] = append(libraries[group], library)
		}
	}
	for _, u := range e.largestFirst() {
		lib, share := e.Description.Libraries[u], e.Answer.Shares[u]
		if share.Members == nil {
			add(e.groupOfWhole(u), lib.Name, share)
		}
		for i, member := range share.Members {
			add(e.Grouping.Of(lib, lib.Members[i]), lib.Name, member)
		}
	}
	groups := []result.Group{}
	for _, name := range slices.Sorted(maps.Keys(shares)) {
		groups = append(groups, result.Group{Name: name, Seconds: bisect.Total(shares[name]), Libraries: libraries[name]})
	}
	slices.SortStableFunc(groups, func(a, b result.Group) int { return cmp.Compare(b.Seconds.Value, a.Seconds.Value) })
	return groups
}

func (e Evidence) largestFirst() []int {
	units, shares := e.Problem.All(), e.Answer.Shares
	slices.SortStableFunc(units, func(a, b int) int { return cmp.Compare(shares[b].Seconds.Value, shares[a].Seconds.Value) })
	return units
}

// groupOfWhole places a library that was not taken apart. What its features do not predict may be any member's.
func (e Evidence) groupOfWhole(u int) string {
	lib, share := e.Description.Libraries[u], e.Answer.Shares[u]
	predicted := e.predictMembers(u, everyFeature)
	inGroup := map[string]float64{}
	for i, m := range lib.Members {
		inGroup[e.Grouping.Of(lib, m)] += predicted[i]
	}
	groups := slices.Sorted(maps.Keys(inGroup))
	if len(groups) == 1 {
		return groups[0]
	}
	whole := floats.Sum(predicted) + share.Sources[bisect.Unexplained]
	for _, group := range groups {
		if inGroup[group] > nearlyAll*whole {
			return group
		}
	}
	return e.Grouping.Around(groups)
}
