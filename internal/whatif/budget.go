package whatif

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/compare"
)

const (
	// Fewer links of a remedy than this give an interval that is mostly its prior.
	fewLinks = 3
	// The budget is held with a margin, since the last link's time is not known beforehand.
	budgetMargin = 0.97
)

// timePhases times the phases, the quickest first. The budget is seconds for all of them: each may have an
// equal part of what is left, so a quick phase gets all its rounds and the slow one the rest.
func (s *Study) timePhases(ctx context.Context, phases []*phaseStudy) error {
	quickestFirst := func(a, b *phaseStudy) int { return cmp.Compare(a.unchanged(), b.unchanged()) }
	waiting := slices.SortedStableFunc(slices.Values(phases), quickestFirst)
	waiting = slices.DeleteFunc(waiting, func(p *phaseStudy) bool { return len(p.arms) == 1 })
	for i, p := range waiting {
		p.allowed = func() float64 { return s.leftFor(p, phases) / float64(len(waiting)-i) }
		if err := p.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// fullLinks is the budget, in links of all phases.
func (s *Study) fullLinks() float64 { return s.Budget.FullLinks(s.Link.Facts.Seconds()) }

// leftFor is the budget in quiet seconds, less what all phases but one have spent.
func (s *Study) leftFor(one *phaseStudy, phases []*phaseStudy) (seconds float64) {
	for _, p := range phases {
		seconds += budgetMargin * s.fullLinks() * p.unchanged()
		if p != one {
			seconds -= p.ledger.QuietSeconds()
		}
	}
	return seconds
}

// unchanged is the likely time of the phase as it is.
func (p *phaseStudy) unchanged() float64 { return p.likely(compare.Control) }

// enoughBudget is the number of full links that would time each remedy of every phase fewLinks times.
func enoughBudget(phases []*phaseStudy) int {
	var fullLink, needed float64
	for _, p := range phases {
		fullLink += p.unchanged()
		// One round more pays for the survey, the unchanged links and the remedies together.
		needed += float64((fewLinks+1)*len(p.arms)+2) * p.unchanged()
	}
	return int(math.Ceil(needed / fullLink))
}
