package check

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A summedDifference is one library of one family, or one change of setup, over all the links in which it differs.
type summedDifference struct {
	// Load's Added and Removed are sums over those links.
	diff.Load
	links          int
	target, waiver string
	// isNew says that some link did not load it before. isBlocked says that a check of it could give no estimate.
	isNew, isBlocked bool
	// unseen holds, by their keys, the changed members that no checked link has had.
	unseen map[string]unseenMember
	// observations holds what it added in each checked link, and reported what the last of those checks said of it.
	observations []observation
	reported     *Change
}

type differenceKey struct {
	phase, library, setup string
	family                int
}

func keyOf(d diff.Load) differenceKey {
	return differenceKey{d.Phase, d.Library, strings.Join(d.Setup, "\n"), d.Family}
}

type unseenMember struct {
	// growth is the first guess of what it adds, over all its links.
	growth     float64
	isCompiled bool
}

type observation struct {
	seconds bisect.Estimate
	weight  float64
	// isOutlier marks a link that was chosen for being slow, and so says little of the others.
	isOutlier bool
}

// weightOf weighs all members that differ. What a library adds in a link is taken to be proportional to that.
func weightOf(d diff.Load) float64 { return max(d.Added+d.Removed, math.SmallestNonzeroFloat32) }

func (c *WholeCheck) newDifference(first diff.Load) *summedDifference {
	d := &summedDifference{Load: first, unseen: map[string]unseenMember{}}
	d.Added, d.Removed = 0, 0
	if first.Now.Name != "" {
		d.target, d.waiver = first.Now.Target, c.waiverFor(first.Now)
	}
	return d
}

// add counts one more link.
func (d *summedDifference) add(one diff.Load) {
	d.links++
	d.Added += one.Added
	d.Removed += one.Removed
	d.isNew = d.isNew || one.Kind == diff.New
	if d.Kind != one.Kind {
		d.Kind = diff.Changed
	}
	for _, m := range one.Now.Members {
		growth := d.unseen[m.Key].growth + one.Head.Weigh(m, one.Head.Rates)
		d.unseen[m.Key] = unseenMember{growth, one.Head.Compiles(m)}
	}
	for _, m := range one.Then.Members {
		if now, isReplaced := d.unseen[m.Key]; isReplaced {
			now.growth -= one.Base.Weigh(m, one.Head.Rates)
			d.unseen[m.Key] = now
		}
	}
}

// isNamed reports whether a link's check has this library under a name. That tells apart only the libraries of its
// link.
func (p part) isNamed(name string) bool {
	return p.Library != diff.Setup && (p.Library == name || strings.HasSuffix(p.Library, "/"+name))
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
	const timesOff, ofReplaced = 4, 0.02
	net := bisect.Estimate{Value: 1, Low: 0, High: timesOff}.Times(d.Added - d.Removed)
	return net.Plus(plusMinus(ofReplaced * min(d.Added, d.Removed))).Times(c.pace(d))
}

// needsLinking gives the test for a changed member of which sizes and counts are not evidence enough: the link compiles
// it, or it has grown by enough to matter.
func (c *WholeCheck) needsLinking(d *summedDifference) func(unseenMember) bool {
	const minPart = 0.002
	minGrowth := minPart * c.view.Mean() / c.pace(d.Load)
	return func(m unseenMember) bool { return m.isCompiled || m.growth > minGrowth }
}

// isUntried holds for a difference that needs a check as a whole, and has had none. The first check is always needed.
func (c *WholeCheck) isUntried(d *summedDifference) bool {
	isSmallEdit := !d.isNew && d.Library != diff.Setup
	hasCheck := func(other *summedDifference) bool { return len(other.observations) > 0 }
	return !hasCheck(d) && (!isSmallEdit || !slices.ContainsFunc(c.differences, hasCheck))
}

// unknownCount counts what allows no pass in a difference until a check has had it.
func (c *WholeCheck) unknownCount(d *summedDifference) (count int) {
	if d.waiver != "" {
		return 0
	}
	needsLinking := c.needsLinking(d)
	for _, m := range d.unseen {
		if needsLinking(m) {
			count++
		}
	}
	if c.isUntried(d) {
		return max(count, 1)
	}
	return count
}

// showsUnknown reports whether a check of a part's link would have something that unknownCount counts.
func (c *WholeCheck) showsUnknown(p part) bool {
	needsLinking := c.needsLinking(p.sum)
	return c.isUntried(p.sum) || slices.ContainsFunc(p.Now.Members, func(m survey.Member) bool {
		unseen, isUnseen := p.sum.unseen[m.Key]
		return isUnseen && needsLinking(unseen)
	})
}

// unknown lists the differences that allow no pass yet. It passes over those of links that fail on both sides.
func (c *WholeCheck) unknown() (differences []*summedDifference) {
	for _, l := range c.paired {
		for _, p := range l.parts {
			if c.view.Failure(l.Head) == "" && !slices.Contains(differences, p.sum) && c.showsUnknown(p) {
				differences = append(differences, p.sum)
			}
		}
	}
	return differences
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
		s := share{p, guess.Value, guess.HalfWidth() + math.SmallestNonzeroFloat32}
		isOwn := func(change Change) bool { return change.Phase == p.Phase && p.isNamed(change.Library) }
		if own := lists.Find(found.Changes, isOwn); own != nil && own.Basis != Unmeasured {
			s.seconds, s.uncertainty = own.Seconds.Value, math.Abs(own.Seconds.Value)+own.Seconds.HalfWidth()
		} else if p.Library == diff.Setup {
			s.uncertainty = c.view.MeanOf(l.Head)
		}
		shares = append(shares, s)
		explained += s.seconds
		uncertainty += s.uncertainty
	}
	residual := found.Increase.Plus(exactly(-explained))
	for _, s := range shares {
		seconds := residual.Times(s.uncertainty / uncertainty).Plus(exactly(s.seconds))
		s.sum.observations = append(s.sum.observations, observation{seconds, weightOf(s.Load), l.isOutlier})
		for _, m := range s.Now.Members {
			delete(s.sum.unseen, m.Key)
		}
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
	typical := lists.Where(d.observations, func(o observation) bool { return !o.isOutlier })
	outliers := lists.Where(d.observations, func(o observation) bool { return o.isOutlier })
	if len(typical) == 0 {
		typical, outliers = outliers, nil
	}
	seen, weight := sumOf(typical)
	ofOutliers, weightOfOutliers := sumOf(outliers)
	unseen := max(weightOf(d.Load)-weight-weightOfOutliers, 0)
	return seen.Times(1 + unseen/weight).Plus(betweenLinks(typical).Times(unseen)).Plus(ofOutliers)
}

func sumOf(observations []observation) (seconds bisect.Estimate, weight float64) {
	for _, o := range observations {
		seconds = seconds.Plus(o.seconds)
		weight += o.weight
	}
	return seconds, weight
}

// betweenLinks is the error of the seconds per weight that comes from a library's costing more in one link than in
// another, by what is beside it there.
func betweenLinks(observations []observation) bisect.Estimate {
	const usualSpread = 0.3
	seen, weight := sumOf(observations)
	rate := seen.Value / weight
	// One link cannot show that the others have the cost at all.
	if len(observations) == 1 {
		return bisect.Estimate{Low: -1, High: usualSpread}.Times(rate)
	}
	rates := lists.Map(observations, func(o observation) float64 { return o.seconds.Value / o.weight })
	noise := lists.Sum(observations, func(o observation) float64 { return square(o.seconds.HalfWidth() / o.weight) })
	n := float64(len(observations))
	beyondNoise := math.Sqrt(max(square(2*stat.StdDev(rates, nil))-noise/n, 0))
	return plusMinus(max(usualSpread*math.Abs(rate), beyondNoise) / math.Sqrt(n))
}
