package bisect

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// surveyIsSample reports whether the survey's time may stand for the real link's. The survey pays for
// tracing, a cold cache and the linker's search, and a trial of all units for none of them. So where the
// two took about as long on one machine, all three are small, and timing the real link would add little.
func surveyIsSample(p *Problem, trials []Trial) bool {
	const minRatio, maxRatio = 0.8, 1.2
	first := slices.IndexFunc(trials, func(t Trial) bool { return t.Purpose == Survey && !t.Imported })
	if first < 0 || p.Broken {
		return false
	}
	rulesOut := func(t Trial) bool { return t.Purpose == Real || machineOf(t) != machineOf(trials[first]) }
	fullLinks := lists.Where(trials, p.isFullLink)
	if len(fullLinks) == 0 || slices.ContainsFunc(trials, rulesOut) {
		return false
	}
	ratio := p.Scale / geometricMean(fullLinks, 0).Value
	return minRatio < ratio && ratio < maxRatio
}
