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
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/naming"
	"github.com/linkbisect/linkbisect/internal/policy"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Linker runs links of both builds.
type Linker interface {
	// Link runs the orders in turn, and reports each link that it starts with the number of its order.
	Link(ctx context.Context, orders []Order, done func(order int, t bisect.Trial) error) error
}

// An Order asks for one link.
type Order struct {
	// OfBase says that it is a link of the base, and not of the change.
	OfBase  bool
	Phase   string
	Request bisect.Request
}

// A Check is one check command.
type Check struct {
	// Head and Base are the surveys of the change and of its base.
	Head, Base *rundir.Survey
	// Saved is set where the base is a saved run, whose survey Base then is. Such a base cannot be linked.
	Saved   *rundir.Saved
	Linker  Linker
	Policy  *policy.Policy
	Budget  run.Budget
	Began   time.Time
	Seed    uint64
	Console *console.Console

	findings    *Findings
	comparisons []*comparison
	// probes holds the links that can be timed again and again, by name.
	probes map[string]probe
	times  compare.Series
	// last holds the latest measurement of each.
	last  map[string]bisect.Measurement
	rng   *rand.Rand
	looks int
	// lastLook says that the budget covers no other.
	lastLook bool
	ledger   bisect.Ledger
	// host is the machine on which all of times were taken.
	host string
	// byFull marks the phases whose increase is taken from full links.
	byFull map[string]bool
}

var errBudget = errors.New("the budget is spent")

// Do reaches a verdict.
func (c *Check) Do(ctx context.Context) (*Findings, error) {
	f := &Findings{
		Format: 1, Target: c.Head.Target, Warnings: append([]string{}, c.Head.Warnings...),
		Limits: []Limit{}, Changes: []Change{}, Setup: []string{},
	}
	c.findings, c.rng = f, rand.New(rand.NewPCG(c.Seed, 0))
	c.probes, c.byFull, c.last = map[string]probe{}, map[string]bool{}, map[string]bisect.Measurement{}
	c.compare()
	var err error
	f.Verdict, f.Reason = c.unfinished()
	if f.Verdict == "" {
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
	for _, name := range link.Phases() {
		p := &comparison{Check: c, name: name, head: c.liveSide(c.Head.Phase(name)), base: c.baseSide(name)}
		switch {
		case p.head.exists() && p.base.exists():
			p.setup = p.head.description.SetupChanges(p.base.description)
		case p.head.exists():
			p.base.description, f.Setup = &survey.Description{}, append(f.Setup, "the "+name+" link is new")
		case p.base.exists():
			p.head.description, f.Setup = &survey.Description{}, append(f.Setup, "the "+name+" link is gone")
		default:
			continue
		}
		f.Warnings = append(f.Warnings, diagnose.OfWork(name, p.head.description.Parallel)...)
		for _, change := range p.setup {
			f.Setup = append(f.Setup, "in the "+name+" link, "+change)
		}
		p.differences, p.matches = diffSurveys(p.head.description, p.base.description)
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
		"The saved run does not record the scripts and lists that its %s link read, so these were not compared: %s.",
		c.name, show.List(names)))
}

// liveSide is a phase that was surveyed just now, and counts that survey as spent. The phase may be nil.
func (c *Check) liveSide(p *rundir.SurveyedPhase) side {
	if p == nil {
		return side{}
	}
	c.ledger.Add(p.Observation.Links()...)
	return side{observation: p.Observation, description: p.Description, problem: p.Problem()}
}

func (c *Check) baseSide(phase string) side {
	p := c.Base.Phase(phase)
	if c.Saved == nil {
		base := c.liveSide(p)
		base.isBase = true
		return base
	}
	found := c.Saved.Result.Phase(phase)
	if p == nil || found == nil {
		return side{}
	}
	trials := bisect.Level(rundir.Trials(c.Saved.Records, phase))
	return side{observation: p.Observation, description: p.Description, isBase: true, saved: found, trials: trials}
}

func (c *comparison) waive() {
	for i, d := range c.differences {
		for _, w := range c.Policy.Waivers {
			if d.head < 0 || !naming.Is(c.head.description.Libraries[d.head], w.Library) {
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
			return Fail, fmt.Sprintf("the %s link does not finish (%s); 'linkbisect run' finds the libraries that cause it",
				p.name, p.head.observation.Failure)
		case !p.base.exists() && !c.Base.Complete() && backend.Of(p.head.description.Tool).Can().Inside:
			return Undecided, "the saved run has no " + p.name + " link of its own, and may hold its time in another phase; measure the base again"
		}
	}
	return "", ""
}
