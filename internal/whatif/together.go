package whatif

import (
	"cmp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
)

// combine adds an arm with the best remedy of each family that saves and leaves the program as it is,
// and one that also takes those which change it. The user's own are left out: they may contradict the others.
func (t *trialRun) combine() {
	ratios := compare.Ratios(t.rounds, len(t.arms))
	var order []int
	for i, a := range t.arms {
		if i > 0 && a.verdict(ratios[i]) == Saves && a.variant[0].Without == nil && !a.variant[0].Own && (a.verify == "" || a.verify == Passed) {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(ratios[a].Value, ratios[b].Value) })
	safe := slices.DeleteFunc(slices.Clone(order), func(i int) bool { return t.arms[i].has(stage.Changes) })
	t.addTogether(safe)
	t.addTogether(order)
}

// addTogether adds the first of each family among some arms as one arm, unless it is there already.
func (t *trialRun) addTogether(arms []int) {
	together := &arm{}
	var names []string
	for _, i := range arms {
		r := t.arms[i].variant[0]
		if r.Family == "" || !slices.ContainsFunc(together.variant, func(o stage.Remedy) bool { return o.Family == r.Family }) {
			together.variant, names = append(together.variant, r), append(names, r.Name)
			together.cold = together.cold || r.Warms
		}
	}
	together.name = Together + strings.Join(names, " + ")
	if len(names) > 1 && !slices.ContainsFunc(t.arms, func(a *arm) bool { return a.name == together.name }) {
		t.arms = append(t.arms, together)
	}
}
