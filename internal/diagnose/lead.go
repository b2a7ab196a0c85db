package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
)

// A culprit of the quicker phase leads only if its saving is worthLeading of all phases' time.
const worthLeading = 0.1

// Lead says in a sentence or two what to change, over all phases, and which times are of work.
func Lead(r *result.Result) string {
	text, _ := lead(r)
	for i := range r.Phases {
		text = strings.TrimSpace(text + " " + WorkAndWall(&r.Phases[i]))
	}
	return text
}

// lead also gives the library that it says to change, if any.
func lead(r *result.Result) (text, library string) {
	if len(r.Phases) == 0 {
		return "", ""
	}
	for _, p := range r.Phases {
		if p.Failure != nil && p.Size != nil && p.Size.Overflows() {
			return fmt.Sprintf("The %s link overflows: %s. %s", p.Phase, Standing(p.Size), Filling(p.Size)), ""
		}
		if p.Failure != nil {
			return fmt.Sprintf("The %s link does not finish: %s.", p.Phase, p.Failure.Kind), ""
		}
	}
	bySeconds := func(a, b result.Phase) int { return cmp.Compare(a.Seconds.Value, b.Seconds.Value) }
	slowest := slices.MaxFunc(r.Phases, bySeconds)
	verdict, total := Judge(&slowest), r.Seconds().Value
	name, saving := bestToChange(r)
	if verdict.Kind == result.Culprits {
		// A library that cannot be removed leads if it takes much of the link, and more than any removal saves.
		if top := slowest.Culprits()[0]; top.Permanent && top.Seconds.Value > max(saving.Value, largePart*total) {
			const format = "%s takes %s (%s) and cannot be removed: only a change to it can shorten the link by much."
			part := show.Percent(top.Seconds.Value, total)
			return fmt.Sprintf(format, top.Name, show.Estimate(top.Seconds), part), top.Name
		}
	}
	switch {
	case name == "",
		verdict.Kind == result.Search && slowest.Search.Value > saving.Value,
		verdict.Kind != result.Culprits && saving.Value < worthLeading*total:
		return verdict.Text, ""
	}
	saves := show.Estimate(saving)
	if slowest.Wall != nil {
		saves += " of work"
	}
	const format = "%s is the one to change: without it the link would save %s (%s)."
	return fmt.Sprintf(format, name, saves, show.Percent(saving.Value, total)), name
}

// bestToChange finds the culprit whose removal saves most. The name is empty if none can be removed.
func bestToChange(r *result.Result) (name string, saving bisect.Estimate) {
	for _, p := range r.Phases {
		for _, l := range p.Culprits() {
			var overAll bisect.Estimate
			for _, other := range r.Phases {
				if row := other.Library(l.Name); row != nil {
					overAll = overAll.Plus(row.Saving)
				}
			}
			if !l.Permanent && overAll.Value > saving.Value {
				name, saving = l.Name, overAll
			}
		}
	}
	return name, saving
}

// A Try is the first thing to try. Library is empty where it is no one library's.
type Try struct{ Library, Text string }

// FirstTry gives the step that follows from the lead.
func FirstTry(r *result.Result) Try {
	for _, p := range r.Phases {
		if p.Failure != nil && p.Size != nil && len(p.Size.Fixes) > 0 {
			fix := p.Size.Fixes[0]
			return Try{Text: show.Capital(fix.Name) + ". " + fix.Change}
		}
		if p.Failure != nil {
			return Try{Text: "See which remedies make it link, with 'linkbisect whatif'."}
		}
	}
	// The advice is for the phase in which the lead's library costs most.
	_, name := lead(r)
	var costliest result.Library
	for _, p := range r.Phases {
		if l := p.Library(name); l != nil && l.Advice != nil && l.Seconds.Value > costliest.Seconds.Value {
			costliest = *l
		}
	}
	if costliest.Advice == nil {
		const remedies = "Time the remedies that apply to the whole link, such as other linkers, "
		return Try{Text: remedies + "with 'linkbisect whatif'."}
	}
	return Try{name, costliest.Advice.Change}
}
