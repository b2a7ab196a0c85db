package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/why"
)

// A Shown is a run as its page has it.
type Shown struct {
	*result.Result
	// Dir is the run's folder, for the commands to copy. It is empty in a redacted report.
	Dir       string
	Libraries []why.Library
}

type runPage struct {
	*result.Result
	Headline, Lead string
	Try            diagnose.Try
	// Top lists the costliest libraries over all phases, and Views the phases, the slowest first.
	Top   []topLibrary
	Views []phaseView
	// Data feeds the treemap, the table and each library's view, which the page's script draws.
	Data pageData
}

type topLibrary struct {
	Name, Label, Part, Saving, Cause string
	Seconds                          bisect.Estimate
	Culprit                          bool
}

type phaseView struct {
	*result.Phase
	Width  string
	Bars   []bar
	Curve  chart
	Causes []result.Library
	// Overflow is empty unless the phase has passed a limit.
	Overflow []pageBlock
}

// A bar is one row of a ranking. Its lengths are percentages of the longest.
type bar struct {
	// Library is empty for a row that is no one library's.
	Name, Library    string
	Seconds          bisect.Estimate
	Class            string
	Value, Low, Span string
}

// RunPage writes a run as one HTML file that needs nothing else.
func RunPage(w io.Writer, s Shown) error {
	r := s.Result
	page := runPage{Result: r, Headline: headline(r), Lead: diagnose.Lead(r), Try: diagnose.FirstTry(r), Data: dataOf(s)}
	page.Top = topLibraries(s, page.Try.Library)
	for i := range r.Phases {
		p := &r.Phases[i]
		view := phaseView{
			Phase: p, Width: percent(p.Seconds.Value, r.Seconds().Value), Bars: bars(p), Curve: growthChart(p),
			Causes: p.Culprits(), Overflow: overflow(p).page().Blocks,
		}
		spread := len(view.Causes) == 0
		for _, l := range p.Libraries {
			if spread && l.Advice != nil && len(view.Causes) < minListed {
				view.Causes = append(view.Causes, l)
			}
		}
		page.Views = append(page.Views, view)
	}
	slices.SortStableFunc(page.Views, func(a, b phaseView) int {
		if (a.Failure == nil) != (b.Failure == nil) {
			return map[bool]int{true: 1, false: -1}[a.Failure == nil]
		}
		return cmp.Compare(b.Seconds.Value, a.Seconds.Value)
	})
	return pages.ExecuteTemplate(w, "run.html", page)
}

// topLibraries adds up each library's phases, and keeps the first few and the one to change. It is empty for a link
// that fails, whose times are not the matter.
func topLibraries(s Shown, toChange string) (top []topLibrary) {
	const most = 5
	if slices.ContainsFunc(s.Phases, func(p result.Phase) bool { return p.Failure != nil }) {
		return nil
	}
	for _, l := range s.Libraries {
		first := l.Phases[0].Library
		row := topLibrary{Name: l.Library, Label: label(first.Name, first.Target), Cause: causeText(first), Saving: "cannot go"}
		var saving bisect.Estimate
		var permanent bool
		for _, p := range l.Phases {
			row.Seconds, saving = row.Seconds.Plus(p.Seconds), saving.Plus(p.Saving)
			row.Culprit, permanent = row.Culprit || p.Culprit, permanent || p.Permanent
		}
		if row.Part = show.Percent(row.Seconds.Value, s.Seconds().Value); !permanent {
			row.Saving = show.Estimate(saving)
		}
		if row.Seconds.Value > 0 {
			top = append(top, row)
		}
	}
	slices.SortStableFunc(top, func(a, b topLibrary) int { return cmp.Compare(b.Seconds.Value, a.Seconds.Value) })
	if rank := slices.IndexFunc(top, func(l topLibrary) bool { return l.Name == toChange }); rank >= most {
		top[most-1] = top[rank]
	}
	return top[:min(len(top), most)]
}

func percent(part, whole float64) string { return fmt.Sprintf("%.2f", 100*min(max(part/whole, 0), 1)) }

// bars has a row for all of a phase's time.
func bars(p *result.Phase) []bar {
	var list []bar
	var others int
	rest := p.Others
	for i, l := range p.Libraries {
		switch {
		case l.Basis == result.Unused:
		case l.Culprit:
			list = append(list, bar{Name: label(l.Name, l.Target), Library: l.Name, Seconds: l.Seconds, Class: "culprit"})
		case i < maxListed:
			list = append(list, bar{Name: label(l.Name, l.Target), Library: l.Name, Seconds: l.Seconds, Class: l.Basis})
			rest = without(rest, l)
		default:
			others++
		}
	}
	if others > 0 {
		list = append(list, bar{Name: show.Count(others, "other"), Seconds: rest, Class: "others"})
	}
	list = append(list, bar{Name: "fixed", Seconds: p.Fixed, Class: "rest"}, bar{Name: "search", Seconds: p.Search, Class: "rest"}, bar{Name: "unattributed", Seconds: p.Unattributed, Class: "rest"})
	longest := 1e-9
	for _, b := range list {
		longest = max(longest, b.Seconds.High)
	}
	for i, b := range list {
		list[i].Value, list[i].Low, list[i].Span = percent(b.Seconds.Value, longest), percent(b.Seconds.Low, longest), percent(b.Seconds.High-max(b.Seconds.Low, 0), longest)
	}
	return list
}
