package checkall

import (
	"fmt"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/check"
	"github.com/linkbisect/linkbisect/internal/naming"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A difference is one library of one phase, over all the links in which it differs.
type difference struct {
	// Difference's Added and Removed are sums over those links.
	runall.Difference
	links   int
	library survey.Library
	waiver  string
	// seen holds what it added in each checked link, and told what the last of those said of it.
	seen []sighting
	told *check.Change
}

type sighting struct {
	seconds bisect.Estimate
	touched float64
}

// touched is the weight of all that differs. What a library adds in a link is taken to go with it.
func touched(d runall.Difference) float64 { return max(d.Added+d.Removed, math.SmallestNonzeroFloat32) }

func (d *difference) touched() float64 { return touched(d.Difference) }

func (c *Check) newDifference(first runall.Difference) *difference {
	d := &difference{Difference: first}
	d.Added, d.Removed = 0, 0
	if first.Family < 0 || first.Library == runall.Setup {
		return d
	}
	libraries := c.Head.Forecast.Families[first.Family].Libraries
	if i := slices.IndexFunc(libraries, func(l survey.Library) bool { return l.Name == first.Library }); i >= 0 {
		d.library = libraries[i]
	}
	for _, w := range c.Policy.Waivers {
		ended := fmt.Sprintf("The waiver for %s ended on %s.", w.Library, w.Until)
		switch {
		case !naming.Is(d.library, w.Library):
		case w.Active(c.Began):
			d.waiver = fmt.Sprintf("%s (until %s)", w.Reason, w.Until)
		case !slices.Contains(c.findings.Warnings, ended):
			c.findings.Warnings = append(c.findings.Warnings, ended)
		}
	}
	return d
}

// add counts one more link. It returns the difference, or nil if that is waived.
func (d *difference) add(one runall.Difference) *difference {
	d.links, d.Added, d.Removed = d.links+1, d.Added+one.Added, d.Removed+one.Removed
	d.IsNew, d.IsGone = d.IsNew && one.IsNew, d.IsGone && one.IsGone
	if d.waiver != "" {
		return nil
	}
	return d
}

// pace turns first guesses into seconds.
func (c *Check) pace(d runall.Difference) float64 {
	family := d.Family
	if family < 0 {
		family = slices.IndexFunc(c.Head.Forecast.Families, func(f *forecast.Family) bool { return f.Phase == d.Phase })
	}
	if family < 0 {
		return 1
	}
	return c.paces[family]
}

// guess is what sizes and counts say of a difference. It may cost several times that, or nothing, as dead code does;
// so no guess fails a check. A member that is replaced by one of its own size may still cost more or less.
func (c *Check) guess(d runall.Difference) bisect.Estimate {
	const timesOff, ofReplaced = 4, 0.1
	net, replaced := d.Added-d.Removed, ofReplaced*min(d.Added, d.Removed)
	guess := bisect.Estimate{Value: 1, Low: 0, High: timesOff}.Times(net)
	guess.Low, guess.High = guess.Low-replaced, guess.High+replaced
	return guess.Times(c.pace(d))
}

// isUnknown holds for a difference that no check has had, and that could matter if its size misleads.
func (c *Check) isUnknown(d *difference) bool {
	const minPart = 0.002
	matters := d.IsNew || d.Added*c.pace(d.Difference) > minPart*c.view.Mean()
	return len(d.seen) == 0 && d.waiver == "" && matters
}

// learn divides what a check found among the link's differences.
func (c *Check) learn(p *pair, f *check.Findings) {
	values, weights := make([]float64, len(p.own)), make([]float64, len(p.own))
	var placed, whole float64
	for i, d := range p.own {
		if d == nil {
			continue
		}
		guess := c.guess(p.Differences[i])
		values[i], weights[i] = guess.Value, guess.HalfWidth()
		if at := slices.IndexFunc(f.Changes, func(o check.Change) bool { return o.Phase == d.Phase && o.Library == d.Library }); at >= 0 {
			if d.told = &f.Changes[at]; d.told.Seconds.HalfWidth() > 0 {
				values[i], weights[i] = d.told.Seconds.Value, math.Abs(d.told.Seconds.Value)+d.told.Seconds.HalfWidth()
			}
		}
		placed, whole = placed+values[i], whole+weights[i]
	}
	rest := f.Increase.Plus(exactly(-placed))
	for i, d := range p.own {
		if d != nil {
			d.seen = append(d.seen, sighting{rest.Times(weights[i] / whole).Plus(exactly(values[i])), touched(p.Differences[i])})
		}
	}
}

func exactly(x float64) bisect.Estimate { return bisect.Estimate{Value: x, Low: x, High: x} }

// estimate is what a difference adds over all its links.
func (c *Check) estimate(d *difference) bisect.Estimate {
	if d.waiver != "" {
		return bisect.Estimate{}
	}
	if len(d.seen) == 0 {
		return c.guess(d.Difference)
	}
	var seen bisect.Estimate
	var weight float64
	for _, s := range d.seen {
		seen, weight = seen.Plus(s.seconds), weight+s.touched
	}
	// A library costs a little more in one link than in another, by what is beside it there.
	const betweenLinks = 0.3
	unseen := max(d.touched()-weight, 0) / weight
	margin := betweenLinks * math.Abs(seen.Value) * unseen / math.Sqrt(float64(len(d.seen)))
	return seen.Times(1 + unseen).Plus(bisect.Estimate{Low: -margin, High: margin})
}
