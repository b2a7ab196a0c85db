package whatif

import (
	"cmp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
)

// combine adds an arm with the best remedy of each family that saves and leaves the program as it is,
// and one that also takes those which change it. The user's own are left out: they may contradict the others.
func (p *phaseStudy) combine() {
	ratios := p.times.Ratios(len(p.arms))
	var order []int
	for i, a := range p.arms {
		saves := i != compare.Control && a.verdict(ratios[i]) == Saves
		if saves && !isUsersOwn(a.variant[0].ID) && (a.verify == "" || a.verify == Passed) {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(ratios[a].Value, ratios[b].Value) })
	changesProgram := func(i int) bool { return p.arms[i].join(stage.Remedy.Caveat) != "" }
	p.addTogether(slices.DeleteFunc(slices.Clone(order), changesProgram))
	p.addTogether(order)
}

func isUsersOwn(id change.ID) bool { return id == change.Without || id == change.UserFlags }

// addTogether adds the first of each family among some arms as one arm, unless it is there already.
func (p *phaseStudy) addTogether(arms []int) {
	together := &arm{}
	var names []string
	for _, i := range arms {
		r := p.arms[i].variant[0]
		if !slices.ContainsFunc(together.variant, func(o stage.Remedy) bool { return r.Excludes(o.Change) }) {
			together.variant = append(together.variant, r)
			names = append(names, r.Name())
			together.cold = together.cold || r.FillsCache()
		}
	}
	together.name = Together + strings.Join(names, " + ")
	if len(names) > 1 && !slices.ContainsFunc(p.arms, func(a *arm) bool { return a.name == together.name }) {
		p.arms = append(p.arms, together)
	}
}
