package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
)

// A finding in the quicker phase, or one that is no library's, leads only if it has worthLeading of all phases' time.
const worthLeading = 0.1

// A Try is a thing to try. Library is empty where it is no one library's.
type Try struct {
	Library, Text string
	// Measured says that the link was timed under this very change.
	Measured bool
}

// A point is one thing that the lead says.
type point struct {
	text string
	try  Try
	// saves is 0 for a guess, which comes after all that was timed.
	saves float64
}

// Lead says what to change, over all phases, in a paragraph for each thing. That which saves most comes first.
func Lead(r *result.Result) []string {
	texts := lists.Map(points(r), func(p point) string { return p.text })
	for i := range r.Phases {
		if text := WorkAndWall(&r.Phases[i]); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// FirstTry gives the step that follows from the lead.
func FirstTry(r *result.Result) Try { return points(r)[0].try }

func points(r *result.Result) []point {
	if len(r.Phases) == 0 {
		return []point{{}}
	}
	if p := lists.Find(r.Phases, func(p result.Phase) bool { return p.Failure != nil }); p != nil {
		if IsUnfinished(p) {
			return ofUnfinished(p)
		}
		return []point{ofFailure(p)}
	}
	var all []point
	for i := range r.Phases {
		all = append(all, ofWholeLink(&r.Phases[i], worthLeading*r.Seconds().Value)...)
	}
	// A verdict that names no library has nothing to add to those.
	if library := ofLibraries(r); library.try.Library != "" || library.saves > 0 || all == nil {
		all = append(all, library)
	}
	lists.SortLargestFirst(all, func(p point) float64 { return p.saves })
	for i, p := range all {
		switch {
		case p.try.Library == "":
			if p.try.Text != timeRemedies {
				all[i].text += " " + p.try.Text
			}
		case i > 0:
			all[i].text = "Among the libraries, " + p.text
		}
	}
	return all
}

func ofFailure(p *result.Phase) point {
	found := point{
		text: fmt.Sprintf("The %s link does not finish: %s.", p.Phase, p.Failure.Kind),
		try:  Try{Text: "See which remedies make it link, with 'linkbisect whatif'."},
	}
	if p.Size != nil && p.Size.Overflows() {
		found.text = fmt.Sprintf("The %s link overflows: %s. %s", p.Phase, Standing(p.Size), Filling(p.Size))
	}
	if p.Size != nil && len(p.Size.Fixes) > 0 {
		found.try.Text = show.Capital(p.Size.Fixes[0].Name) + ". " + p.Size.Fixes[0].Change
	}
	return found
}

// ofWholeLink lists a phase's causes that are no one library's, and that have at least so many seconds.
func ofWholeLink(p *result.Phase, least float64) (found []point) {
	add := func(text string, v result.Variant) {
		if v.Saves && v.Saving.Value >= least {
			found = append(found, point{text, Try{Text: v.Advice.Change, Measured: true}, v.Saving.Value})
		}
	}
	if v := bestAlternative(p); v != nil {
		add(AlternativeText(p, *v), *v)
	}
	for _, f := range p.Flags {
		add(FlagText(p, f), f.Variant)
	}
	if c := p.Common; c != nil && c.Seconds.Value >= least {
		common := point{text: CommonText(p), try: Try{Text: c.Advice.Change}}
		if c.Basis != result.Guessed {
			common.saves = c.Seconds.Value
		}
		found = append(found, common)
	}
	return found
}

const timeRemedies = "Time the remedies that apply to the whole link, such as other linkers, with 'linkbisect whatif'."

// ofLibraries names the library to change, or else gives the slowest phase's verdict.
func ofLibraries(r *result.Result) point {
	bySeconds := func(a, b result.Phase) int { return cmp.Compare(a.Seconds.Value, b.Seconds.Value) }
	slowest := slices.MaxFunc(r.Phases, bySeconds)
	verdict, total := Judge(&slowest), r.Seconds().Value
	name, saving := bestToChange(r)
	if verdict.Kind == result.Culprits {
		// A library that cannot be removed leads if it takes much of the link, and more than any removal saves.
		if top := slowest.Culprits()[0]; top.Permanent && top.Seconds.Value > max(saving.Value, largePart*total) {
			const format = "%s takes %s (%s) and cannot be removed: only a change to it can shorten the link by much."
			text := fmt.Sprintf(format, top.Name, show.Estimate(top.Seconds), show.Percent(top.Seconds.Value, total))
			return point{text + insideOne(&slowest, top.Name), tryIn(r, top.Name), 0}
		}
	}
	switch {
	case verdict.Kind == result.Search && slowest.Search.Value > saving.Value:
		return point{verdict.Text, Try{Text: timeRemedies}, slowest.Search.Value}
	case name == "", verdict.Kind != result.Culprits && saving.Value < worthLeading*total:
		return point{text: verdict.Text, try: Try{Text: timeRemedies}}
	}
	saves := show.Estimate(saving)
	if slowest.Wall != nil {
		saves += " of work"
	}
	const format = "%s is the one to change: without it the link would save %s (%s)."
	text := fmt.Sprintf(format, name, saves, show.Percent(saving.Value, total)) + insideOne(&slowest, name)
	return point{text, tryIn(r, name), saving.Value}
}

// insideOne goes on, after a space, to the cause and the advice of a library that is nearly all of a phase. Its name
// alone would say nothing.
func insideOne(p *result.Phase, name string) string {
	const nearlyAll = 0.7
	l := p.Library(name)
	if l == nil || l.Advice == nil || l.Seconds.Value < nearlyAll*p.Seconds.Value || l.CauseKind == cause.Unexplained {
		return ""
	}
	return fmt.Sprintf(" Its cause (%s): %s. %s", cmp.Or(l.CauseBasis, result.Guessed), l.Cause, l.Advice.Change)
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

// tryIn gives a library's advice for the phase in which it costs most.
func tryIn(r *result.Result, name string) Try {
	try := Try{Library: name, Text: timeRemedies}
	var costliest float64
	for _, p := range r.Phases {
		if l := p.Library(name); l != nil && l.Advice != nil && l.Seconds.Value > costliest {
			try.Text, costliest = l.Advice.Change, l.Seconds.Value
		}
	}
	return try
}
