package check

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/lists"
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

// A Check compares one link with its base.
type Check struct {
	Gate
	// Head and Base are the surveys of the change and of its base.
	Head, Base *rundir.Survey
	// Saved is set where the base is a saved run, whose survey Base then is. Such a base cannot be linked.
	Saved  *rundir.Saved
	Linker Linker

	comparisons []*comparison
	// probes holds the links that can be timed again and again, by name.
	probes map[string]probe
	times  compare.Series
	// last holds the latest measurement of each probe.
	last map[string]bisect.Measurement
	// host is the machine on which all of times were taken.
	host   string
	rng    *rand.Rand
	ledger bisect.Ledger
	// analyses counts the interim analyses: one after each batch of links.
	analyses int
	// isFinal says that the budget covers no further analysis, so this one spends all the alpha that is left.
	isFinal bool
}

var errBudget = errors.New("the budget is spent")

// Do reaches a verdict.
func (c *Check) Do(ctx context.Context) (*Findings, error) {
	c.begin(c.Head.Target, c.Head.Warnings)
	f := c.findings
	c.rng = rand.New(rand.NewPCG(c.Seed, 0))
	c.probes, c.last = map[string]probe{}, map[string]bisect.Measurement{}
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

// compare finds what differs in each phase. It runs no link.
func (c *Check) compare() {
	f := c.findings
	for _, name := range link.Phases() {
		p := &comparison{Check: c, name: name, head: c.liveSide(c.Head.Phase(name)), base: c.baseSide(name)}
		switch {
		case p.head.exists() && p.base.exists():
			p.setup = p.head.description.SetupChanges(p.base.description)
		case p.head.exists():
			p.base.description = &survey.Description{}
			f.Setup = append(f.Setup, "the "+name+" link is new")
		case p.base.exists():
			p.head.description = &survey.Description{}
			f.Setup = append(f.Setup, "the "+name+" link is gone")
		default:
			continue
		}
		f.Warnings = append(f.Warnings, diagnose.OfWork(name, p.head.description.Parallel)...)
		for _, change := range p.setup {
			f.Setup = append(f.Setup, "in the "+name+" link, "+change)
		}
		p.setUnrecordedAside()
		p.findDifferences()
		if len(p.differences) == 0 && !p.wholesale() {
			p.unexplained = p.disagreements()
		}
		for _, sign := range p.unexplained {
			f.Setup = append(f.Setup, "in the "+name+" link, "+sign+", though its libraries and flags are the same")
		}
		p.findAnchors()
		p.byFullLinks = p.wholesale()
		c.comparisons = append(c.comparisons, p)
	}
	// A phase with no anchor borrows the machine's speed from another.
	for _, p := range c.comparisons {
		for _, other := range c.comparisons {
			if p.speed == nil && len(p.setup) == 0 && len(other.setup) == 0 {
				p.speed = other.speed
			}
		}
	}
}

// setUnrecordedAside finds what the head has and a saved base could not record, and warns that it is not compared.
func (c *comparison) setUnrecordedAside() {
	head, gaps := c.head.description, c.base.description.Gaps
	scripts := lists.Map(head.Directives, func(file survey.Directive) string { return file.Name })
	if gaps.Scripts && len(scripts) > 0 {
		c.findings.warn(fmt.Sprintf("The saved run does not record the scripts and lists that its %s link read, "+
			"so these were not compared: %s.", c.name, show.List(scripts)))
	}
	if !gaps.Inputs || !c.head.exists() {
		return
	}
	c.findings.warn("The saved run records only the objects and archives that its command names. " +
		"Shared libraries, and what a linker script or the driver brings in, were not compared.")
	for u, lib := range head.Libraries[:head.Used()] {
		if lib.Discovered {
			c.unrecorded = append(c.unrecorded, u)
		}
	}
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

func (c *comparison) findDifferences() {
	var libraries []diff.Library
	libraries, c.matches = diff.Surveys(c.head.description, c.base.description)
	for _, lib := range libraries {
		if slices.Contains(c.unrecorded, lib.Head) {
			continue
		}
		d := difference{Library: lib}
		if d.Head >= 0 {
			d.waiver = c.waiverFor(c.head.description.Libraries[d.Head])
		}
		c.differences = append(c.differences, d)
	}
}

// unfinished gives the verdict where a link does not finish.
func (c *Check) unfinished() (verdict, reason string) {
	for _, p := range c.comparisons {
		switch {
		case p.base.exists() && p.base.observation.Failure != "":
			return Undecided, fmt.Sprintf("the base's %s link does not finish (%s)", p.name, p.base.observation.Failure)
		case p.head.exists() && p.head.observation.Failure != "":
			const reason = "the %s link does not finish (%s); 'linkbisect run' finds the libraries that cause it"
			return Fail, fmt.Sprintf(reason, p.name, p.head.observation.Failure)
		case !p.base.exists() && c.Base.Gaps.Fit && backend.Of(p.head.description.Tool).Can().Inside:
			return Undecided, "the saved run has no " + p.name + " link of its own, " +
				"and may hold its time in another phase; measure the base again"
		}
	}
	return "", ""
}
