package history

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
)

// markSetup marks the changes of linker, flags, scripts and architectures since the run before. It reports whether they
// end the comparison with earlier runs.
func (h *History) markSetup(p, before *point) (isBreak bool) {
	phase := p.result.Phase
	if p.forecast == nil || before.forecast == nil {
		changes := p.description.SetupChanges(before.description)
		if len(changes) > 0 {
			h.mark(p.run, "in the "+phase+" link, "+strings.Join(changes, "; "))
		}
		return len(changes) > 0
	}
	// In a whole build, each link is held against its own earlier setup.
	var changes []string
	var links int
	var weight float64
	for _, l := range diff.Forecasts(p.forecast, before.forecast) {
		isSetup := func(load diff.Load) bool { return load.Phase == phase && len(load.Setup) > 0 }
		if i := slices.IndexFunc(l.Loads, isSetup); i >= 0 {
			changes = lists.AppendNew(changes, l.Loads[i].Setup...)
			links++
			weight += l.Loads[i].Added
		}
	}
	if links == 0 {
		return false
	}
	const maxListed, minPartOfBuild = 3, 0.02
	h.mark(p.run, "in "+show.Count(links, phase+" link")+", "+strings.Join(lists.First(changes, maxListed), "; "))
	return weight > minPartOfBuild*p.weight()
}

// weight is a first guess of the seconds of all the point's members.
func (p *point) weight() (seconds float64) {
	for _, lib := range p.description.Libraries {
		for _, m := range lib.Members {
			seconds += p.description.Weigh(m, p.description.Rates)
		}
	}
	return seconds
}
