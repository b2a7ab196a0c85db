// Package check decides whether a change adds too much to a link.
//
// Every time that it compares was taken here and now. The differences are linked by
// themselves until the verdict is firm; a pass then needs full links that show no gross excess,
// since a library that is cheap alone may be slow with the rest.
package check

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/measure"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/policy"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/show"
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
	problems    map[*toolchain.Phase]*bisect.Problem
	// probes holds the links that can be timed again and again, by name.
	probes map[string]toolchain.Order
	times  bisect.Series
	// last holds the latest measurement of each.
	last  map[string]bisect.Measurement
	rng   *rand.Rand
	looks int
	// lastLook says that the budget covers no other.
	lastLook bool
	// used is the seconds spent, without waiting for a core. The budget is held against it.
	used float64
	// host is the machine on which all of times were taken.
	host string
	// byFull marks the phases whose increase is taken from full links.
	byFull map[string]bool
}

var errBudget = errors.New("the budget is spent")

// Do reaches a verdict.
func (c *Check) Do(ctx context.Context) (*Findings, error) {
	f := &Findings{Format: 1, Target: c.Head.Bench.Link.Target, Limits: []Limit{}, Changes: []Change{}, Setup: []string{}, Warnings: append([]string{}, c.Head.Bench.Link.Notes...)}
	c.findings, c.probes, c.byFull, c.rng = f, map[string]toolchain.Order{}, map[string]bool{}, rand.New(rand.NewPCG(c.Seed, 0))
	c.problems, c.last = map[*toolchain.Phase]*bisect.Problem{}, map[string]bisect.Measurement{}
	err := c.matchSaved()
	if err != nil {
		return nil, err
	}
	c.compare()
	if f.Verdict, f.Reason = c.unfinished(); f.Verdict == "" {
		err = c.decide(ctx)
	}
	if err == nil && f.Verdict == Fail && f.Reason == "" {
		err = c.measureEach(ctx)
	}
	if err != nil && !errors.Is(err, errBudget) {
		return nil, err
	}
	c.conclude()
	f.Warnings = append(f.Warnings, c.Head.Bench.Writes()...)
	if c.Base != nil {
		f.Warnings = slices.Compact(append(f.Warnings, c.Base.Bench.Writes()...))
	}
	return f, nil
}

// matchSaved has the head count the same inputs as a saved run does.
func (c *Check) matchSaved() error {
	for i, phase := range c.Head.Phases {
		if c.Saved == nil || c.Saved.Survey.Phase(phase.Name) == nil {
			continue
		}
		matched, err := phase.Beside(c.Saved.Survey.Phase(phase.Name).Description)
		if err != nil {
			return err
		}
		if matched != phase {
			c.Head.Phases[i] = matched
			c.findings.Warnings = append(c.findings.Warnings,
				"The saved run records only the objects and archives that its command names. Shared libraries, and what a linker script or the driver brings in, were not compared.")
		}
	}
	return nil
}

func (c *Check) compare() {
	f := c.findings
	for _, name := range []string{toolchain.Device, toolchain.Host} {
		p := &comparison{Check: c, name: name, head: c.liveSide(c.Head, name)}
		if c.Base != nil {
			p.base = c.liveSide(c.Base, name)
		} else if s := c.Saved.Survey.Phase(name); s != nil && c.Saved.Result.Phase(name) != nil {
			p.base = side{observation: s.Observation, description: s.Description, saved: c.Saved.Result.Phase(name), trials: bisect.Level(rundir.Trials(c.Saved.Records, name))}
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
		if len(p.differences) == 0 && !p.wholesale() {
			p.unexplained = p.disagreements()
		}
		for _, sign := range p.unexplained {
			f.Setup = append(f.Setup, "in the "+name+" link, "+sign+", though its libraries and flags are the same")
		}
		p.warnOfUnrecorded()
		p.waive()
		p.findAnchors()
		c.comparisons, c.byFull[name] = append(c.comparisons, p), p.wholesale()
	}
	for _, p := range c.comparisons {
		for _, other := range c.comparisons {
			if p.speed == nil && len(p.setup) == 0 && len(other.setup) == 0 {
				p.speed = other.speed
			}
		}
	}
}

// warnOfUnrecorded names the files of which a saved run from an earlier release knows nothing.
func (c *comparison) warnOfUnrecorded() {
	if c.base.saved == nil || c.base.description.Directives != nil || len(c.head.description.Directives) == 0 {
		return
	}
	var names []string
	for _, file := range c.head.description.Directives {
		names = append(names, file.Name)
	}
	c.findings.Warnings = append(c.findings.Warnings, fmt.Sprintf(
		"The saved run does not record the scripts and lists that its %s link read, so these were not compared: %s.", c.name, show.List(names)))
}

func (c *Check) liveSide(s *measure.Surveyed, name string) side {
	phase := s.Phase(name)
	if phase == nil {
		return side{}
	}
	c.problems[phase] = phase.Problem()
	spent := phase.SurveySpent()
	c.findings.Spent.Trials += spent.Trials
	c.findings.Spent.Seconds += spent.Seconds
	c.used += phase.SurveyQuietSeconds()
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
	return slices.ContainsFunc(c.comparisons, func(p *comparison) bool { return p.wholesale() || len(p.selected(false))+len(p.unexplained) > 0 })
}

// unfinished gives the verdict where a link does not finish.
func (c *Check) unfinished() (verdict, reason string) {
	for _, p := range c.comparisons {
		switch {
		case p.base.exists() && p.base.observation.Failure != "":
			return Undecided, fmt.Sprintf("the base's %s link does not finish (%s)", p.name, p.base.observation.Failure)
		case p.head.exists() && p.head.observation.Failure != "":
			return Fail, fmt.Sprintf("the %s link does not finish (%s); 'linkbisect run' finds the libraries that cause it", p.name, p.head.observation.Failure)
		}
	}
	return "", ""
}
