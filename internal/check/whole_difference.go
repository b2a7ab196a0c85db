package check

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A summedDifference is one library of one phase, over all the links in which it differs.
type summedDifference struct {
	// Load's Added and Removed are sums over those links.
	diff.Load
	links          int
	target, waiver string
	// observations holds what it added in each checked link, and reported what the last of those checks said of it.
	observations []observation
	reported     *Change
}

type observation struct {
	seconds bisect.Estimate
	weight  float64
}

// weightOf weighs all members that differ. What a library adds in a link is taken to be proportional to that.
func weightOf(d diff.Load) float64 { return max(d.Added+d.Removed, math.SmallestNonzeroFloat32) }

func (c *WholeCheck) newDifference(first diff.Load) *summedDifference {
	d := &summedDifference{Load: first}
	d.Added, d.Removed = 0, 0
	if first.Library == diff.Setup {
		return d
	}
	libraries := c.Head.Forecast.Families[first.Family].Libraries
	if i := slices.IndexFunc(libraries, func(l survey.Library) bool { return l.Name == first.Library }); i >= 0 {
		d.target = libraries[i].Target
		d.waiver = c.waiverFor(libraries[i])
	}
	return d
}

// add counts one more link.
func (d *summedDifference) add(one diff.Load) {
	d.links++
	d.Added += one.Added
	d.Removed += one.Removed
	if d.Kind != one.Kind {
		d.Kind = diff.Changed
	}
}

// pace turns first guesses into seconds.
func (c *WholeCheck) pace(d diff.Load) float64 {
	family := d.Family
	if family < 0 {
		family = slices.IndexFunc(c.Head.Forecast.Families, func(f *forecast.Family) bool { return f.Phase == d.Phase })
	}
	if family < 0 {
		return 1
	}
	return c.view.Pace(family)
}

// guess is what sizes and counts say of a difference. It may cost several times that, or nothing, as dead code does;
// so no guess fails a check. A member that is replaced by one of its own size may still cost more or less.
func (c *WholeCheck) guess(d diff.Load) bisect.Estimate {
	const timesOff, ofReplaced = 4, 0.1
	net, replaced := d.Added-d.Removed, ofReplaced*min(d.Added, d.Removed)
	guess := bisect.Estimate{Value: 1, Low: 0, High: timesOff}.Times(net)
	guess.Low -= replaced
	guess.High += replaced
	return guess.Times(c.pace(d))
}

// isUnknown holds for a difference that no check has had, and that could matter if its size misleads.
func (c *WholeCheck) isUnknown(d *summedDifference) bool {
	const minPart = 0.002
	matters := d.Kind == diff.New || d.Added*c.pace(d.Load) > minPart*c.view.Mean()
	return len(d.observations) == 0 && d.waiver == "" && matters
}

// apportion divides the increase that a check found among the link's differences. Each gets its own time, or else its
// guess. The residual is spread over them by how uncertain they are.
func (c *WholeCheck) apportion(l *changedLink, found *Findings) {
	type share struct {
		part
		seconds, uncertainty float64
	}
	var shares []share
	var explained, uncertainty float64
	for _, p := range l.parts {
		guess := c.guess(p.Load)
		s := share{p, guess.Value, guess.HalfWidth()}
		isOwn := func(change Change) bool { return change.Phase == p.Phase && change.Library == p.Library }
		if i := slices.IndexFunc(found.Changes, isOwn); i >= 0 {
			p.sum.reported = &found.Changes[i]
			if own := p.sum.reported.Seconds; own.HalfWidth() > 0 {
				s.seconds, s.uncertainty = own.Value, math.Abs(own.Value)+own.HalfWidth()
			}
		}
		shares = append(shares, s)
		explained += s.seconds
		uncertainty += s.uncertainty
	}
	residual := found.Increase.Plus(exactly(-explained))
	for _, s := range shares {
		seconds := residual.Times(s.uncertainty / uncertainty).Plus(exactly(s.seconds))
		s.sum.observations = append(s.sum.observations, observation{seconds, weightOf(s.Load)})
	}
}

// estimate is what a difference adds over all its links: a ratio estimator, from the checked ones and the weights.
func (c *WholeCheck) estimate(d *summedDifference) bisect.Estimate {
	if d.waiver != "" {
		return bisect.Estimate{}
	}
	if len(d.observations) == 0 {
		return c.guess(d.Load)
	}
	var seen bisect.Estimate
	var weight float64
	for _, o := range d.observations {
		seen = seen.Plus(o.seconds)
		weight += o.weight
	}
	// A library costs a little more in one link than in another, by what is beside it there.
	const betweenLinks = 0.3
	unseen := max(weightOf(d.Load)-weight, 0) / weight
	margin := betweenLinks * math.Abs(seen.Value) * unseen / math.Sqrt(float64(len(d.observations)))
	return seen.Times(1 + unseen).Plus(bisect.Estimate{Low: -margin, High: margin})
}
