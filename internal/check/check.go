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
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Linker runs the links of a check.
type Linker interface {
	// Link runs the orders in turn, and reports each link that it starts with the number of its order.
	Link(ctx context.Context, orders []Order, done func(order int, t bisect.Trial) error) error
}

// An Order asks for one link.
type Order struct {
	Of      Version
	Phase   string
	Request bisect.Request
	// MayShare is that of a toolchain.Order.
	MayShare bool
}

// A Version is one of the states of a link that a check compares.
type Version int

// The versions. Restored is the head's inputs under a saved base's command and scripts.
const (
	Head Version = iota
	Base
	Restored
)

// A Check compares one link with its base.
type Check struct {
	Gate
	// Head and Base are the surveys of the change and of its base.
	Head, Base *rundir.Survey
	// Saved is set where the base is a saved run, which cannot be linked. It has what each phase cost then.
	Saved map[string]Costs
	// Restored is nil unless a saved base has another command or other scripts, under which the head's inputs link.
	// The check then goes in two steps: from the base to this, and from this to the head.
	Restored *rundir.Survey
	Linker   Linker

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
	// analyses counts the interim analyses: one after each batch of rounds.
	analyses int
	// isFinal says that no further analysis will follow, so this one spends all the alpha that is left.
	isFinal bool
	// isBlocked says that no time can be compared.
	isBlocked bool
}

var errBudget = errors.New("the budget is spent")

// Do reaches a verdict.
func (c *Check) Do(ctx context.Context) (*Findings, error) {
	c.begin(c.Head.Target, c.Head.Warnings)
	f := c.findings
	c.rng = rand.New(rand.NewPCG(c.Seed, 0))
	c.probes, c.last = map[string]probe{}, map[string]bisect.Measurement{}
	c.countSurveys()
	for _, name := range link.Phases() {
		c.compare(name)
	}
	var err error
	f.Verdict, f.Reason = c.unfinished()
	c.isBlocked = f.Verdict != ""
	if !c.isBlocked {
		err = c.decide(ctx)
	}
	if err == nil && f.Verdict == Fail && !c.isBlocked {
		err = c.measureEach(ctx)
	}
	if err != nil && !errors.Is(err, errBudget) {
		return nil, err
	}
	c.conclude()
	return f, nil
}

func (c *Check) countSurveys() {
	surveys := []*rundir.Survey{c.Head, c.Base}
	if c.Saved != nil {
		surveys[1] = c.Restored
	}
	for _, s := range surveys {
		for i := 0; s != nil && i < len(s.Phases); i++ {
			c.ledger.Add(s.Phases[i].Observation.Links()...)
		}
	}
}

// compare finds what differs in one phase. It runs no link.
func (c *Check) compare(phase string) {
	f := c.findings
	head, base := c.side(Head, phase), c.side(Base, phase)
	if !head.exists() && !base.exists() {
		return
	}
	whole := c.newComparison(phase, head, base)
	f.Warnings = append(f.Warnings, diagnose.OfWork(phase, head.description.Parallel)...)
	f.Setup = append(f.Setup, whole.describeSetup()...)
	whole.warnOfGaps()
	steps := []*comparison{whole}
	if restored := c.side(Restored, phase); restored.exists() && base.exists() {
		if recipe := c.newComparison(phase, head, restored); recipe.isChanged() {
			recipe.isSecondStep = true
			steps = []*comparison{c.newComparison(phase, restored, base), recipe}
		}
	}
	if c.Saved != nil && slices.Contains(steps[0].rearranged, survey.Reordered) {
		f.warn("The change does not link with its inputs in the saved run's order, so what their order costs in the " +
			phase + " link was not compared.")
	}
	c.comparisons = append(c.comparisons, steps...)
}

// side is empty where a version has no such phase.
func (c *Check) side(version Version, phase string) side {
	s := side{version: version, description: &survey.Description{}}
	surveyed := map[Version]*rundir.Survey{Head: c.Head, Base: c.Base, Restored: c.Restored}[version]
	if surveyed == nil || surveyed.Phase(phase) == nil {
		return s
	}
	p := surveyed.Phase(phase)
	s.observation, s.description = p.Observation, p.Description
	if version == Base && c.Saved != nil {
		s.saved = new(c.Saved[phase])
	} else {
		s.problem = p.Problem()
	}
	return s
}

// warnOfGaps names what the head has and a saved base could not record.
func (c *comparison) warnOfGaps() {
	gaps := c.base.description.Gaps
	scripts := lists.Map(c.head.description.Directives, func(file survey.Directive) string { return file.Name })
	if gaps.Scripts && len(scripts) > 0 {
		c.findings.warn(fmt.Sprintf("The saved run does not record the scripts and lists that its %s link read, "+
			"so these were not compared: %s.", c.name, show.List(scripts)))
	}
	if gaps.Inputs && c.head.exists() {
		c.findings.warn("The saved run records only the objects and archives that its command names. " +
			"Shared libraries, and what a linker script or the driver brings in, were not compared.")
	}
}

// unfinished gives the verdict where a link does not finish.
func (c *Check) unfinished() (verdict, reason string) {
	for _, p := range c.comparisons {
		switch {
		case p.base.exists() && p.base.observation.Failure != "":
			const reason = "the base's %s link does not finish (%s); give a base that links"
			return Undecided, fmt.Sprintf(reason, p.name, p.base.observation.Failure)
		case p.head.exists() && p.head.observation.Failure != "":
			const reason = "the %s link does not finish (%s); 'linkbisect run' finds the libraries that cause it"
			return Fail, fmt.Sprintf(reason, p.name, p.head.observation.Failure)
		}
	}
	return "", ""
}

// The remedies for a saved base that cannot tell.
const (
	giveTheBuild = "give the base's build as --base"
	measureAgain = "measure the base again, or give its build as --base"
)

// obstacle says why a saved base allows no comparison of times, or is empty.
func (c *Check) obstacle() string {
	for _, p := range c.comparisons {
		switch {
		case c.Saved == nil || p.isSecondStep:
		case !p.base.exists() && c.Base.Gaps.Fit && backend.Of(p.head.description.Tool).Can().Inside:
			return "the saved run has no " + p.name + " link of its own, and may hold its time in another phase; " +
				measureAgain
		case len(p.setup) > 0 && p.head.description.Tool != p.base.description.Tool:
			const reason = "the saved run's linker was %s, with which the change cannot be linked here; %s"
			return fmt.Sprintf(reason, p.base.description.Tool, measureAgain)
		case len(p.setup) > 0:
			return "the change cannot be linked here with the saved run's flags and scripts; " + giveTheBuild
		case slices.Contains(p.rearranged, survey.Reordered) && len(p.differences) == 0:
			return "the change does not link with its inputs in the saved run's order; " + giveTheBuild
		case len(p.unexplained) > 0:
			return "the saved run does not show why " + p.unexplained[0] + "; " + measureAgain
		case p.base.exists() && p.base.saved.Total.Value <= 0:
			return "the saved run did not time its " + p.name + " link; " + measureAgain
		}
	}
	return ""
}
