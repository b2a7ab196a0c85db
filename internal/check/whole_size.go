package check

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// A link is checked if its forecast growth is over this part of what a limit allows. The second holds once a check of a
// link with its flags has shown how good the forecast is.
const suspectPart, suspectPartOnceTested = 0.5, 0.9

// sizeSuspicion is 0 for a link that is taken to be within the limits on size, and otherwise the higher the likelier it
// is over one.
func (c *WholeCheck) sizeSuspicion(l *changedLink) float64 {
	exact, forecast := c.partsOfSizeLimits(l)
	if exact > 1 {
		return exact / suspectPart
	}
	if forecast == 0 {
		return 0
	}
	var factors []float64
	for _, other := range c.paired {
		if other.sizeFactor != nil && c.classOf(other) == c.classOf(l) {
			factors = append(factors, *other.sizeFactor)
		}
	}
	threshold := suspectPart
	if len(factors) > 0 {
		forecast, threshold = forecast*slices.Max(factors), suspectPartOnceTested
	}
	if forecast < threshold {
		return 0
	}
	return forecast
}

func (c *WholeCheck) classOf(l *changedLink) [2]int {
	steps := c.Head.Forecast.Links[l.Head].Steps
	return [2]int{steps[len(steps)-1].Family, steps[len(steps)-1].Class}
}

// partsOfSizeLimits gives the largest part of a limit on size that a link's growth takes: among the sizes that both
// builds' outputs show, and among those that must be forecast.
func (c *WholeCheck) partsOfSizeLimits(l *changedLink) (exact, forecast float64) {
	head, base := c.Head.Forecast.Links[l.Head], c.Base.Links[l.Base]
	for _, s := range c.scopes() {
		for _, q := range sizes {
			limit := q.limit(s.Limits)
			if limit == nil {
				continue
			}
			now, isBuilt := c.sizeOf(l, s, q)
			if isBuilt && base.OutputBytes > 0 && len(l.parts) == len(l.Loads) {
				then := float64(base.OutputBytes)
				exact = max(exact, (float64(head.OutputBytes)-then)/max(limit.Of(then), 1))
				continue
			}
			growth := lists.Sum(l.parts, func(p part) float64 {
				if !s.covers(p.Phase) {
					return 0
				}
				return q.weigh(p.Head, p.Now.Members) - q.weigh(p.Base, p.Then.Members)
			})
			forecast = max(forecast, growth/max(limit.Of(now-growth), 1))
		}
	}
	return exact, forecast
}

// sizeOf is a size of the head's link. isBuilt says that it is that of the build's own output. Where the link has not
// run, the least of those that have stands in.
func (c *WholeCheck) sizeOf(l *changedLink, s scope, q size) (bytes float64, isBuilt bool) {
	link := c.Head.Forecast.Links[l.Head]
	phaseOf := func(link, step int) string {
		return c.Head.Forecast.Families[c.Head.Forecast.Links[link].Steps[step].Family].Phase
	}
	if q.name == outputSize.name && link.OutputBytes > 0 && s.covers(phaseOf(l.Head, len(link.Steps)-1)) {
		return float64(link.OutputBytes), true
	}
	byLink := map[int]float64{}
	for _, t := range c.Head.Timings.Links {
		if s.covers(phaseOf(t.Link, t.Step)) && t.Failure == "" {
			byLink[t.Link] = q.join(byLink[t.Link], float64(q.of(t.Measurement)))
		}
	}
	if own, hasRun := byLink[l.Head]; hasRun {
		return own, false
	}
	for _, other := range byLink {
		if bytes == 0 || other < bytes {
			bytes = other
		}
	}
	return bytes, false
}

// absorbSizes takes over a link's limits on size, and notes how they compare with its forecast.
func (c *WholeCheck) absorbSizes(l *changedLink, found *Findings) {
	var taken float64
	for _, limit := range found.Limits {
		if limit.Quantity != ofTime {
			limit.Target = c.target(l.Pair)
			c.sizeLimits = append(c.sizeLimits, limit)
			taken = max(taken, limit.Increase.Value/max(limit.Allowed, 1))
		}
	}
	if _, forecast := c.partsOfSizeLimits(l); forecast >= suspectPart {
		l.sizeFactor = new(taken / forecast)
	}
}

// sizeSuspects names the links that may be over a limit on size, and have had no check.
func (c *WholeCheck) sizeSuspects() (targets []string) {
	for _, l := range c.paired {
		if !l.checked && c.view.Failure(l.Head) == "" && c.sizeSuspicion(l) > 0 {
			targets = append(targets, c.target(l.Pair))
		}
	}
	return targets
}
