package diagnose

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A cause is common if no one library has over maxOfOne of what it costs. With no test of its own, it must have
// commonFrom of the phase, or commonBesideCulprits where some libraries stand out; and firmly half of that.
const maxOfOne, commonFrom, commonBesideCulprits = 0.6, 0.35, 0.6

// ownKinds lists the causes that are one library's or one pair's, however many have them.
var ownKinds = []string{cause.Unexplained, cause.Interaction, cause.Clones, cause.DeviceLink}

// common finds the cause that several libraries have alike, or gives nil. The phase must have its libraries.
func (e Evidence) common(p *result.Phase, adviser Adviser) *result.Common {
	if e.Problem.Broken {
		return nil
	}
	units, finding, seconds := e.testedCommon()
	// Where a flag's cost lies within the shares, their sizes and counts are not why they are large.
	isWithinShares := func(f result.Flag) bool { return f.Share.Value < f.Saving.Value/2 }
	if units == nil && !slices.ContainsFunc(p.Flags, isWithinShares) {
		units, finding, seconds = e.guessedCommon(p)
	}
	if units == nil {
		return nil
	}
	c := backend.Of(e.Description.Tool).Cause(e.Description, e.joined(units), finding)
	common := &result.Common{Kind: c.Kind, Cause: c.Text, Basis: result.Tested, Seconds: seconds}
	common.Libraries = e.names(units)
	if !finding.Tested {
		common.Basis = weakestBasis(p, common.Libraries)
	}
	var isForAll bool
	// Culprits have their own advice, to which this would add nothing.
	if common.Advice, isForAll = adviser.AdviseAll(common.Libraries[0], c.Kind); !isForAll && len(p.Culprits()) > 0 {
		return nil
	}
	return common
}

// weakestBasis is how well the causes of some libraries are known, all together.
func weakestBasis(p *result.Phase, names []string) string {
	bases := lists.Map(names, func(name string) string { return p.Library(name).CauseBasis })
	for _, basis := range []string{result.Guessed, result.Traced} {
		if slices.Contains(bases, basis) {
			return basis
		}
	}
	return result.Tested
}

// ranked lists the units for which a condition holds, the costliest first. It is nil if one has most of their time.
func (e Evidence) ranked(holds func(u int) bool) []int {
	seconds := func(u int) float64 { return e.Answer.Shares[u].Seconds.Value }
	units := lists.Where(e.Problem.All(), holds)
	lists.SortLargestFirst(units, seconds)
	if len(units) < 2 || seconds(units[0]) > maxOfOne*lists.Sum(units, seconds) {
		return nil
	}
	return units
}

// sourceOf names the source of cost that an ablation of the whole link takes away.
func (e Evidence) sourceOf(t bisect.VariantTime) string {
	testables := backend.Of(e.Description.Tool).Testables()
	if found := lists.Find(testables, func(c cause.Testable) bool { return c.Ablated == t.Changes[0] }); found != nil {
		return found.Source
	}
	return ""
}

// testedCommon takes the thing without which the whole link saved most.
func (e Evidence) testedCommon() (units []int, f cause.Finding, seconds bisect.Estimate) {
	for _, t := range e.Answer.Ablations {
		source := e.sourceOf(t)
		having := e.ranked(func(u int) bool { return e.Description.Total(e.Description.Libraries[u], source) > 0 })
		if t.Saves && having != nil && t.Saving.Value > seconds.Value {
			units, f, seconds = having, cause.Finding{Source: source, Tested: true}, t.Saving
		}
	}
	return units, f, seconds
}

// guessedCommon takes the cause with the largest sum of shares, unless a link without it was no quicker.
func (e Evidence) guessedCommon(p *result.Phase) (units []int, f cause.Finding, seconds bisect.Estimate) {
	kindOf := map[string]string{}
	var kinds []string
	for _, l := range p.Used() {
		if l.Kind != inventory.KindShared && !slices.Contains(ownKinds, l.CauseKind) {
			kindOf[l.Name], kinds = l.CauseKind, lists.AppendNew(kinds, l.CauseKind)
		}
	}
	least := commonFrom * p.Seconds.Value
	if len(p.Culprits()) > 0 {
		least = commonBesideCulprits * p.Seconds.Value
	}
	for _, kind := range kinds {
		having := e.ranked(func(u int) bool { return kindOf[e.Description.Libraries[u].Name] == kind })
		sum := bisect.Total(lists.Map(having, func(u int) bisect.Share { return e.Answer.Shares[u] }))
		if having == nil || sum.Value < max(least, seconds.Value) || sum.Low < least/2 {
			continue
		}
		finding := e.finding(having[0], nil)
		finding.Tested = false
		wasTried := func(t bisect.VariantTime) bool {
			return e.sourceOf(t) == finding.Source && !t.Saves && t.Failure == ""
		}
		if !slices.ContainsFunc(e.Answer.Ablations, wasTried) {
			units, f, seconds = having, finding, sum
		}
	}
	return units, f, seconds
}

// joined is the first of some libraries, with the members and counts of all.
func (e Evidence) joined(units []int) survey.Library {
	all := e.Description.Libraries[units[0]]
	all.Members = slices.Clone(all.Members)
	for _, u := range units[1:] {
		lib := e.Description.Libraries[u]
		all.Members = append(all.Members, lib.Members...)
		all.Bytes += lib.Bytes
		all.Held += lib.Held
		all.Copies += lib.Copies
	}
	return all
}

// CommonText says once what several libraries have alike.
func CommonText(p *result.Phase) string {
	c, part := p.Common, show.Percent(p.Common.Seconds.Value, p.Seconds.Value)
	text := fmt.Sprintf("%s have one cause (%s): %s", show.Libraries(len(c.Libraries)), c.Basis, c.Cause)
	if c.Kind == cause.Templates && len(p.Copies) > 0 {
		text += ", above all of " + p.Copies[0].Name
	}
	return fmt.Sprintf("%s. That takes %s, or %s of the %s link.", text, show.Estimate(c.Seconds), part, p.Phase)
}
