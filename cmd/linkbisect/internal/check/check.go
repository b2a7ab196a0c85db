// Package check decides whether a change adds too much to a link.
//
// Every time that it compares was taken here and now. The differences are linked by
// themselves until the verdict is firm; a pass then needs full links that show no gross excess,
// since a library that is cheap alone may be slow with the rest.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/measure"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/policy"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
)

// A Check is one check command.
type Check struct {
	Head *measure.Surveyed
	// One of Base and Saved is set.
	Base    *measure.Surveyed
	Saved   *rundir.Saved
	Policy  *policy.Policy
	Budget  measure.Budget
	Began   time.Time
	Seed    uint64
	Console *console.Console

	findings    *Findings
	comparisons []*comparison
	probes      map[string]probe
	times       bisect.Series
	rng         *rand.Rand
	looks       int
	// byFull marks the phases whose increase is taken from full links.
	byFull map[string]bool
}

var errBudget = errors.New("the budget is spent")

// Do reaches a verdict.
func (c *Check) Do(ctx context.Context) (*Findings, error) {
	f := &Findings{Format: 1, Target: c.Head.Bench.Link.Target, Limits: []Limit{}, Changes: []Change{}, Setup: []string{}, Warnings: append([]string{}, c.Head.Bench.Link.Notes...)}
	c.findings, c.probes, c.byFull, c.rng = f, map[string]probe{}, map[string]bool{}, rand.New(rand.NewPCG(c.Seed, 0))
	c.compare()
	var err error
	if f.Verdict, f.Reason = c.obstacle(); f.Verdict == "" {
		err = c.decide(ctx)
	}
	if err == nil && f.Verdict == Fail && f.Reason == "" {
		err = c.measureEach(ctx)
	}
	if err != nil && !errors.Is(err, errBudget) {
		return nil, err
	}
	c.conclude()
	return f, nil
}

func (c *Check) compare() {
	f := c.findings
	for _, name := range []string{toolchain.Device, toolchain.Host} {
		p := &comparison{Check: c, name: name, head: c.liveSide(c.Head, name)}
		if c.Base != nil {
			p.base = c.liveSide(c.Base, name)
		} else if s := c.Saved.Survey.Phase(name); s != nil && c.Saved.Result.Phase(name) != nil {
			p.base = side{observation: s.Observation, description: s.Description, saved: c.Saved.Result.Phase(name), trials: rundir.Trials(c.Saved.Records, name)}
		}
		switch {
		case p.head.exists() && p.base.exists():
			p.setup = p.head.description.SetupChanges(p.base.description)
		case p.head.exists():
			p.base.description, f.Setup = &toolchain.Description{}, append(f.Setup, "the "+name+" link is new")
		case p.base.exists():
			p.head.description, f.Setup = &toolchain.Description{}, append(f.Setup, "the "+name+" link is gone")
		default:
			continue
		}
		for _, change := range p.setup {
			f.Setup = append(f.Setup, "in the "+name+" link, "+change)
		}
		p.differences, p.matches = compare(p.head.description, p.base.description)
		p.waive()
		p.findAnchors()
		c.comparisons, c.byFull[name] = append(c.comparisons, p), p.wholesale()
	}
	for _, p := range c.comparisons {
		for _, other := range c.comparisons {
			if p.speed == nil && len(p.setup) == 0 {
				p.speed = other.speed
			}
		}
	}
}

func (c *Check) liveSide(s *measure.Surveyed, name string) side {
	phase := s.Phase(name)
	if phase == nil {
		return side{}
	}
	c.findings.Spent.Trials++
	c.findings.Spent.Seconds += phase.Observation.Seconds
	return side{observation: phase.Observation, description: phase.Describe(), live: phase}
}

func (c *comparison) waive() {
	for i, d := range c.differences {
		for _, w := range c.Policy.Waivers {
			if d.head < 0 || !result.Is(c.head.description.Libraries[d.head], w.Library) {
				continue
			}
			if ended := fmt.Sprintf("The waiver for %s ended on %s.", w.Library, w.Until); w.Active(c.Began) {
				c.differences[i].waiver = fmt.Sprintf("%s (until %s)", w.Reason, w.Until)
			} else if !slices.Contains(c.findings.Warnings, ended) {
				c.findings.Warnings = append(c.findings.Warnings, ended)
			}
		}
	}
}

func (c *Check) anyChange() bool {
	return slices.ContainsFunc(c.comparisons, func(p *comparison) bool { return p.wholesale() || len(p.selected(false)) > 0 })
}

// obstacle gives the verdict where there is nothing to time, or nothing to compare a time with.
func (c *Check) obstacle() (verdict, reason string) {
	for _, p := range c.comparisons {
		switch {
		case p.base.exists() && p.base.observation.Failure != "":
			return Undecided, fmt.Sprintf("the base's %s link does not finish (%s)", p.name, p.base.observation.Failure)
		case p.head.exists() && p.head.observation.Failure != "":
			return Fail, fmt.Sprintf("the %s link does not finish (%s); 'linkbisect run' finds the libraries that cause it", p.name, p.head.observation.Failure)
		}
	}
	for _, p := range c.comparisons {
		if p.base.saved != nil && p.speed == nil && c.anyChange() {
			return Undecided, "no subset that the saved run timed is still the same, so its times cannot be related to this machine's; give the base's build as --base"
		}
	}
	return "", ""
}

// A bound is a limit on time, over some phases.
type bound struct {
	scope  string
	limit  policy.Limit
	phases []*comparison
}

func (c *Check) bounds() []bound {
	bounds := []bound{{"link", c.Policy.Time.Limit, c.comparisons}}
	for _, p := range c.comparisons {
		if limit := c.Policy.Phase(p.name).Time; limit != nil {
			bounds = append(bounds, bound{p.name, limit.Limit, []*comparison{p}})
		}
	}
	return bounds
}

func (c *comparison) increase() bisect.Sum {
	if c.byFull[c.name] {
		return c.full()
	}
	return c.small(c.selected(false))
}

func (b bound) sums() (increase, base bisect.Sum) {
	for _, p := range b.phases {
		increase, base = append(increase, p.increase()...), append(base, p.baseTime()...)
	}
	return increase, base
}

// excess is the increase less what the limit allows.
func (b bound) excess() bisect.Sum {
	increase, base := b.sums()
	if len(increase) == 0 {
		return nil
	}
	return slices.Concat(increase, base.Times(-b.limit.Fraction), bisect.Sum{{Weight: -b.limit.Amount}})
}

func (c *Check) estimate(sum bisect.Sum) bisect.Estimate {
	return c.times.Estimate(sum, max(c.looks, 1))
}

func (c *Check) verdictOn(b bound) string {
	excess := b.excess()
	switch e := c.estimate(excess); {
	case slices.ContainsFunc(excess, func(a bisect.Addend) bool { return a.Name != "" && c.times.Count(a.Name) == 0 }):
		return Undecided
	case e.Low > 0:
		return Fail
	case e.High <= 0:
		return Pass
	}
	return Undecided
}

// decide sets the verdict, and leaves it undecided if the budget ends first.
func (c *Check) decide(ctx context.Context) error {
	c.findings.Verdict = Undecided
	if slices.ContainsFunc(c.sizeLimits(), func(l Limit) bool { return l.Verdict == Fail }) {
		c.findings.Verdict = Fail
		return nil
	}
	for {
		var open []bound
		for _, b := range c.bounds() {
			switch c.verdictOn(b) {
			case Fail:
				c.findings.Verdict = Fail
				return nil
			case Undecided:
				open = append(open, b)
			}
		}
		names := c.mostTelling(open)
		if len(open) == 0 {
			if names = c.fullLinksWanted(); names == nil && !c.suspect() {
				c.findings.Verdict = Pass
				return nil
			}
		}
		if err := c.time(ctx, names); err != nil {
			return err
		}
	}
}

// mostTelling names the links that have not run yet, or else those that narrow the open
// bounds most for their cost.
func (c *Check) mostTelling(open []bound) (names []string) {
	const nearBest = 0.3
	worth := map[string]float64{}
	for _, b := range open {
		for name, w := range c.times.Worth(b.excess()) {
			if c.times.Count(name) == 0 && !slices.Contains(names, name) {
				names = append(names, name)
			}
			worth[name] += w / c.times.Mean(name)
		}
		for _, p := range b.phases {
			if p.base.live != nil && c.times.Count(p.real(p.base)[0].Name) == 0 {
				worth[p.real(p.base)[0].Name] += b.limit.Fraction * b.limit.Fraction * p.base.observation.Seconds / 2
			}
		}
	}
	if slices.Sort(names); len(names) > 0 || len(worth) == 0 {
		return names
	}
	best := slices.Max(slices.Collect(maps.Values(worth)))
	for _, name := range slices.Sorted(maps.Keys(worth)) {
		if worth[name] >= nearBest*best {
			// Each look costs some confidence, so a link is repeated more between later ones.
			names = append(names, slices.Repeat([]string{name}, 1+c.times.Count(name)/3)...)
		}
	}
	return names
}

// gross is how far a phase's full links may lie above its small ones: one pair of full links
// resolves little more.
const gross = 0.25

func (c *comparison) grossExcess() bool {
	return c.estimate(c.full()).Value-c.estimate(c.increase()).Value > gross*c.estimate(c.baseTime()).Value
}

// fullLinksWanted names the full links of each changed phase that has had none, or that has had
// only one pair and looks far too slow in it.
func (c *Check) fullLinksWanted() (names []string) {
	for _, p := range c.comparisons {
		var links []string
		least := math.MaxInt
		for _, a := range p.full() {
			if a.Name != "" && !c.byFull[p.name] {
				links, least = append(links, a.Name), min(least, c.times.Count(a.Name))
			}
		}
		if least == 0 || (least < 3 && p.grossExcess()) {
			names = append(names, links...)
		}
	}
	return names
}

// suspect hands each phase with a gross excess over to full links, and reports whether there was one.
func (c *Check) suspect() (found bool) {
	for _, p := range c.comparisons {
		if !c.byFull[p.name] && p.grossExcess() {
			c.byFull[p.name], found = true, true
		}
	}
	return found
}

func (c *Check) fullLink() (seconds float64) {
	for _, p := range c.comparisons {
		if p.head.exists() {
			seconds += cmp.Or(c.times.Mean(p.real(p.head)[0].Name), p.head.observation.Seconds)
		}
	}
	return seconds
}

// time runs the named links in random order, if the budget covers them.
func (c *Check) time(ctx context.Context, names []string) error {
	f := c.findings
	var cost float64
	for _, name := range names {
		p := c.probes[name]
		cost += cmp.Or(c.times.Mean(name), p.phase.Observation.Seconds*float64(len(p.request.Units))/float64(max(p.phase.Problem().Units, 1)))
	}
	const overrun = 1.15
	end := c.Budget.Deadline(c.Began)
	if f.Spent.Seconds+overrun*cost > c.Budget.FullLinks(c.Head.Seconds())*c.fullLink() || (!end.IsZero() && time.Until(end).Seconds() < overrun*cost) {
		return errBudget
	}
	if c.rng.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] }); len(names) > 0 {
		c.looks++
		c.Console.Log.Info().Msgf("Timing %d more links; %.1f full links spent", len(names), f.Spent.Seconds/c.fullLink())
	}
	for _, name := range names {
		p := c.probes[name]
		err := p.phase.Link(ctx, []bisect.Request{p.request}, func(t bisect.Trial) error {
			f.Spent.Trials, f.Spent.Seconds, f.Timed = f.Spent.Trials+1, f.Spent.Seconds+t.Seconds, f.Timed+1
			if t.Timed() {
				c.times.Add(name, t.Seconds)
			} else if t.Purpose != bisect.Survey {
				return &toolchain.Error{Tool: true, Cause: fmt.Sprintf("a subset of the %s link failed (%s)", p.phase.Name, t.Failure), Words: t.Words, Remedy: "'linkbisect run' on the same build shows more."}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
