package diagnose

import (
	"cmp"
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
)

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
			add(e.Grouping.OfWhole(lib, e.predictMembers(u, everyFeature), share.Sources[bisect.Unexplained]), lib.Name, share)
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
