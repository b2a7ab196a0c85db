// Package check decides whether a change adds too much to one link (Check), or to all links of a build (WholeCheck).
//
// Every time that it compares was taken here and now. The differences are linked by themselves, which is precise, and
// in full links, which show what they cost only in company. Both enter one estimate, in a sequential test that goes on
// until the verdict is firm.
//
// This file has the rules that both kinds share: which limits and waivers apply, and how a verdict follows.
package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/naming"
	"github.com/linkbisect/linkbisect/internal/policy"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Gate is what a change is held to, and what may be spent on finding out.
type Gate struct {
	// Policy must have a limit on the time of all phases.
	Policy *policy.Policy
	// Budget may be zero, for the usual one.
	Budget  run.Budget
	Began   time.Time
	Seed    uint64
	Console *console.Console

	findings *Findings
}

// With no budget given, a check may spend usualLinks full links, or usualSeconds if that is more. Short links are the
// noisiest, and cheap to repeat.
const usualLinks, usualSeconds = 15, 60

func (g *Gate) begin(target string, warnings []string) {
	g.findings = &Findings{
		Format: 1, Target: target, Warnings: append([]string{}, warnings...),
		Limits: []Limit{}, Changes: []Change{}, Setup: []string{},
	}
}

// allPhases is the name of the scope that covers every phase, and ofTime the quantity of a limit on time.
const allPhases, ofTime = runall.AllPhases, "time"

// A scope is one phase or all of them, with the policy's limits on it.
type scope struct {
	name string
	policy.Limits
}

func (s scope) covers(phase string) bool { return s.name == allPhases || s.name == phase }

// scopes begins with that of all phases.
func (g *Gate) scopes() []scope {
	scopes := []scope{{allPhases, g.Policy.Limits}}
	for _, phase := range link.Phases() {
		scopes = append(scopes, scope{phase, g.Policy.Phase(phase)})
	}
	return scopes
}

// waiverFor describes the active waiver that covers a library, or returns "". It warns of one that has ended.
func (g *Gate) waiverFor(lib survey.Library) (waiver string) {
	for _, w := range g.Policy.Waivers {
		ended := fmt.Sprintf("The waiver for %s ended on %s.", w.Library, w.Until)
		switch {
		case !naming.Is(lib, w.Library):
		case w.Active(g.Began):
			waiver = fmt.Sprintf("%s (until %s)", w.Reason, w.Until)
		case !slices.Contains(g.findings.Warnings, ended):
			g.findings.warn(ended)
		}
	}
	return waiver
}

// judge gives the verdict on one limit, from the increase less what the limit allows.
func judge(excess bisect.Estimate) string {
	switch {
	case excess.Low > 0:
		return Fail
	case excess.High <= 0:
		return Pass
	}
	return Undecided
}

// timeLimit holds an increase against what a scope allows over a base.
func timeLimit(s scope, increase, base bisect.Estimate) Limit {
	limit := Limit{Scope: s.name, Quantity: ofTime, Allowed: s.Time.Of(base.Value), Increase: increase}
	limit.Verdict = judge(increase.Plus(base.Times(-s.Time.Fraction)).Plus(exactly(-s.Time.Amount)))
	if increase == (bisect.Estimate{}) {
		limit.Verdict = Pass
	}
	return limit
}

// worst is the verdict on some limits together.
func worst(limits []Limit) string {
	for _, verdict := range []string{Fail, Undecided} {
		if slices.ContainsFunc(limits, func(l Limit) bool { return l.Verdict == verdict }) {
			return verdict
		}
	}
	return Pass
}

// conclude completes the findings, which have their verdict. The first limit is that on the time of all phases.
func (f *Findings) conclude(limits []Limit, changes []Change) {
	f.Limits, f.Increase = limits, limits[0].Increase
	f.Changes = append(f.Changes, changes...)
	lists.SortLargestFirst(f.Changes, func(c Change) float64 { return c.Seconds.Value })
	if f.Verdict == Undecided && f.Reason == "" {
		f.Reason = "the budget ended before the increase could be told from the limit"
	}
	isInDoubt := func(l Limit) bool { return l.Unmeasured || l.Increase.Value > l.Allowed }
	f.LacksEvidence = f.Verdict == Undecided && slices.ContainsFunc(limits, isInDoubt)
}

func (f *Findings) warn(warning string) { f.Warnings = append(f.Warnings, warning) }

func exactly(x float64) bisect.Estimate { return bisect.Estimate{Value: x, Low: x, High: x} }

func plusMinus(margin float64) bisect.Estimate { return bisect.Estimate{Low: -margin, High: margin} }

func square(x float64) float64 { return x * x }
