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
	ratio := surveyRatio(p, trials)
	return minRatio < ratio && ratio < maxRatio
}

// surveyRatio is the survey's time over that of the trials of all units. It is 0 if there is none to compare with, or
// if the real link has been timed.
func surveyRatio(p *Problem, trials []Trial) float64 {
	first := firstSurvey(trials)
	if first == nil || p.Broken || p.Unfinished {
		return 0
	}
	rulesOut := func(t Trial) bool { return t.Purpose == Real || machineOf(t) != machineOf(*first) }
	fullLinks := lists.Where(trials, p.isFullLink)
	if len(fullLinks) == 0 || slices.ContainsFunc(trials, rulesOut) {
		return 0
	}
	return p.Scale / geometricMean(fullLinks, 0).Value
}

// firstSurvey is the traced link, or nil.
func firstSurvey(trials []Trial) *Trial {
	return lists.Find(trials, func(t Trial) bool { return t.Purpose == Survey && t.Batch == 0 && !t.Imported })
}
