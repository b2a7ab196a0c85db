package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
)

// A finding leads only if it has worthLeading of all phases' time.
const worthLeading = 0.1

// A Lead is what a run says first, beside its table of libraries.
type Lead struct {
	// Findings holds what that table cannot say.
	Findings []string
	// Measured tells of the changes under which the link was timed. That which saves most comes first.
	Measured []string
	// Hint, unless empty, is a change that has not been tried.
	Hint string
}

// LeadOf reads the lead over all phases.
func LeadOf(r *result.Result) Lead {
	var lead Lead
	if p := r.Failing(); p != nil && IsUnfinished(p) {
		lead = ofUnfinished(p)
	} else if p == nil && len(r.Phases) > 0 {
		lead = ofFinished(r)
	}
	for i := range r.Phases {
		if text := WorkAndWall(&r.Phases[i]); text != "" {
			lead.Findings = append(lead.Findings, text)
		}
	}
	return lead
}

func ofFinished(r *result.Result) Lead {
	least := worthLeading * r.Seconds().Value
	lead := Lead{Measured: measured(r, least), Hint: hintForCulprit(r)}
	bySeconds := func(a, b result.Phase) int { return cmp.Compare(a.Seconds.Value, b.Seconds.Value) }
	slowest := slices.MaxFunc(r.Phases, bySeconds)
	// Culprits are in the table, and a flag is among what was measured.
	verdict := Judge(&slowest)
	isSaid := verdict.Kind == result.Culprits || verdict.Kind == result.ByFlag
	if !isSaid && (verdict.Kind != result.Spread || slowest.Common == nil) {
		lead.Findings = append(lead.Findings, verdict.Text)
	}
	for _, p := range r.Phases {
		if c := p.Common; c != nil && c.Seconds.Value >= least {
			lead.Findings = append(lead.Findings, CommonText(&p))
			lead.Hint, least = c.Advice.Change, c.Seconds.Value
		}
	}
	return lead
}

// measured tells of the other linkers and the flags that save at least so many seconds.
func measured(r *result.Result, least float64) []string {
	type finding struct {
		text  string
		saves float64
	}
	var found []finding
	add := func(text string, v result.Variant) {
		if v.Saves && v.Saving.Value >= least {
			found = append(found, finding{strings.TrimSpace(text + " " + v.Advice.Change), v.Saving.Value})
		}
	}
	for _, p := range r.Phases {
		if v := bestAlternative(&p); v != nil {
			add(AlternativeText(&p, *v), *v)
		}
		for _, f := range p.Flags {
			add(FlagText(&p, f), f.Variant)
		}
	}
	lists.SortLargestFirst(found, func(f finding) float64 { return f.saves })
	return lists.Map(found, func(f finding) string { return f.text })
}

// hintForCulprit gives the advice of the costliest culprit that has any, if that is enough of the link.
func hintForCulprit(r *result.Result) string {
	for _, t := range r.Totals() {
		if l := t.Costliest; t.Culprit && t.Part.Value >= worthLeading && l.Advice != nil {
			return "For " + l.Name + ": " + l.Advice.Change
		}
	}
	return ""
}
