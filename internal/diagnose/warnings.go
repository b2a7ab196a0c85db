package diagnose

import (
	"fmt"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
)

const (
	sizeTolerance = 0.05
	// largePart of a phase is worth a word when it is not the libraries'.
	largePart = 0.25
	// A machine on which links wait for busyFrom of their time is called busy.
	busyFrom = 0.1
)

func (e Evidence) warnings(p *result.Phase) []string {
	var warnings []string
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if warning := e.nearLimit(); warning != "" {
		warn("%s", warning)
	}
	if p.PinnedOutputBytes > 0 && math.Abs(float64(p.PinnedOutputBytes)/float64(p.OutputBytes)-1) > sizeTolerance {
		warn("The %s trial of all libraries wrote %s and the real link %s, "+
			"so the trials may not be doing the real link's work.",
			p.Phase, show.Bytes(p.PinnedOutputBytes), show.Bytes(p.OutputBytes))
	}
	if len(p.Kept) > 0 && p.Fixed.Value > largePart*p.Seconds.Value {
		warn("%s of the %s link is an empty link's. That holds what no trial can leave out, and so has no row: %s.",
			show.Percent(p.Fixed.Value, p.Seconds.Value), p.Phase, show.List(p.Kept))
	}
	if o := e.Observation; o.Hidden != nil {
		warn("A device link runs inside the %s link, and could not be taken out of it. Of the survey's %s, "+
			"at least %s went on that (%s), and the other %s on the host linker. The shares hold both, "+
			"and the causes speak only of host code.", p.Phase, show.Seconds(o.Seconds), show.Seconds(o.Hidden.Seconds),
			show.List(o.Hidden.Tools), show.Seconds(max(o.Seconds-o.Hidden.Seconds, 0)))
	}
	if lld := e.Observation.LLDPasses; lld != nil && lld.Failure != "" {
		warn("--passes needs %s, and %s", lld.Tool, lld.Failure)
	}
	if p.Waited > busyFrom {
		warn("The machine was busy: the %s links waited for a core for %s of their time. "+
			"The times here leave that out, but a quiet machine gives narrower intervals.",
			p.Phase, show.Percent(p.Waited, 1))
	}
	timesSubset := func(t bisect.Trial) bool { return t.Timed() && len(t.Units) > 0 }
	if IsUnfinished(p) && !slices.ContainsFunc(e.Trials, timesSubset) {
		return warnings
	} else if !slices.ContainsFunc(e.Trials, timesSubset) && e.Description.Used() > 0 {
		warn("No subset of the %s link was timed: its ranking is modelled from the survey alone. "+
			"A budget of 4x or more measures it.", p.Phase)
		return warnings
	}
	isOfFlags := func(t bisect.Trial) bool { return t.Ablated == bisect.AllFlags || t.Purpose == bisect.Variant }
	flags := e.Problem.Variants.Flags
	if flags != nil && p.Failure == nil && !slices.ContainsFunc(e.Trials, isOfFlags) {
		warn("The %s link was not timed without %s, so a flag may be the cause.%s",
			p.Phase, show.List(flags), ifBudgetHelps(p, " A --budget of 8x or more tests that."))
	}
	if unplaced(p) && p.Verdict.Kind != result.Undecided && p.Verdict.Kind != result.ByFlag {
		warn("%s", unplacedText(p))
	}
	if p.Search.Low > 0 && p.Search.Value > largePart*p.Seconds.Value && p.Verdict.Kind != result.Search {
		warn("%s", searchText(p))
	}
	if !p.Sampling.Settled() {
		warn("The fit of the %s link did not settle (R-hat %.2f, %.0f effective draws): "+
			"its trials allow explanations that lie far apart, and its intervals may be too narrow.%s",
			p.Phase, p.Sampling.RHat, p.Sampling.Effective, ifBudgetHelps(p, " A larger --budget can tell them apart."))
	}
	return warnings
}
