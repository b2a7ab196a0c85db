package whatif

import (
	"cmp"
	"context"
	"math"
	"slices"
)

const (
	// Fewer links of a remedy than this give an interval that is mostly assumed.
	fewLinks = 3
	// The budget is held with a margin, since the last link's time is not known beforehand.
	budgetMargin = 0.97
)

// runAll times the phases, the quickest first. The budget is seconds for all of them: each may have an
// equal part of what is left, so a quick phase gets all its rounds and the slow one the rest.
func (s *Study) runAll(ctx context.Context, runs []*trialRun) error {
	quickestFirst := slices.SortedStableFunc(slices.Values(runs), func(a, b *trialRun) int { return cmp.Compare(a.unchanged(), b.unchanged()) })
	for i, t := range quickestFirst {
		sharing := 1 + len(slices.DeleteFunc(slices.Clone(quickestFirst[i+1:]), func(later *trialRun) bool { return len(later.arms) == 1 }))
		t.allowed = func() float64 {
			var left float64
			for _, other := range runs {
				left += budgetMargin * s.Budget.FullLinks(s.Link.Facts.Seconds()) * other.unchanged()
				if other != t {
					left -= other.ledger.QuietSeconds()
				}
			}
			return left / float64(sharing)
		}
		if err := t.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// unchanged is the likely time of the phase as it is.
func (t *trialRun) unchanged() float64 { return t.likely(t.arms[0]) }

// enoughBudget is the number of full links that would time each remedy of every phase fewLinks times.
func enoughBudget(runs []*trialRun) int {
	var whole, most float64
	for _, t := range runs {
		whole += t.unchanged()
		// One round more pays for the survey, the unchanged links and the remedies together.
		most += float64((fewLinks+1)*len(t.arms)+2) * t.unchanged()
	}
	return int(math.Ceil(most / whole))
}
