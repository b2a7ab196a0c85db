package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
)

// A first screen lists up to maxLeading libraries: the culprits, and those with leadingPart of the link. Where there
// are none, it lists the first minLeading.
const (
	maxLeading, minLeading = 6, 3
	leadingPart            = 0.03
)

// Run lays out a run's findings: how long, who, why and what to do next; and then each phase.
func Run(r *result.Result, at Place) *Document {
	const fewMeasured = 3
	d := &Document{}
	if len(r.Phases) == 0 {
		d.Title(r.Target + ": nothing has been measured yet.")
		d.Warnings(r.Warnings)
		return d
	}
	d.Title(headline(r))
	failing, lead := r.Failing(), diagnose.LeadOf(r)
	switch {
	case failing != nil && failing.Size != nil && failing.Size.Overflows():
		d.Say("%s", diagnose.Filling(failing.Size))
	case isGrouped(r):
		d.leadingGroups(r)
	default:
		d.leadingLibraries(r)
	}
	if failing != nil && !diagnose.IsUnfinished(failing) {
		lead.Findings = append(lead.Findings, failure(failing))
	}
	d.gap()
	for _, text := range append(lead.Findings, costliestCode(r)...) {
		d.Say("%s", text)
	}
	d.Warnings(r.Warnings)
	d.gap()
	for _, text := range lists.First(lead.Measured, fewMeasured) {
		d.Field("Measured", text)
	}
	d.hint(lead.Hint)
	d.nextAfterRun(r, at)
	d.pageAt(at.file(rundir.ReportFile))
	d.endFirstScreen()
	for _, text := range lead.Measured[min(len(lead.Measured), fewMeasured):] {
		d.Field("Measured", text)
	}
	for _, p := range slowestFirst(r) {
		d.phase(&p, slices.Concat(lead.Findings, lead.Measured))
	}
	d.except(onPage, func() { d.spending(r) })
	return d
}

func (d *Document) hint(text string) {
	if text != "" {
		d.Field("Hint", text+" (Not tried.)")
	}
}

// slowestFirst puts a phase that fails before all.
func slowestFirst(r *result.Result) []result.Phase {
	phases := slices.Clone(r.Phases)
	lists.SortLargestFirst(phases, func(p result.Phase) float64 {
		if p.Failure != nil {
			return math.Inf(1)
		}
		return p.Seconds.Value
	})
	return phases
}

func headline(r *result.Result) string {
	switch p := r.Failing(); {
	case p != nil && diagnose.IsUnfinished(p):
		ran := show.Seconds(p.Failure.AtLeast)
		return fmt.Sprintf("%s: the %s link had not ended after %s.", r.Target, p.Phase, ran)
	case p != nil && p.Size != nil && p.Size.Overflows():
		return fmt.Sprintf("%s: the %s link overflows: %s.", r.Target, p.Phase, diagnose.Standing(p.Size))
	case p != nil:
		return fmt.Sprintf("%s: the %s link does not finish (%s).", r.Target, p.Phase, p.Failure.Kind)
	}
	line := fmt.Sprintf("%s takes %s to link", r.Target, timeOf(r.Seconds()))
	parts := lists.Map(r.Phases, func(p result.Phase) string {
		if p.Wall != nil {
			return p.Phase + " link " + show.Seconds(p.Seconds.Value) + " of work"
		}
		return p.Phase + " link " + show.Seconds(p.Seconds.Value)
	})
	if len(parts) > 1 {
		line += ": " + strings.Join(parts, ", ")
	}
	return line + "."
}

// leading picks the first screen's libraries from all, which come largest first.
func leading[T any](all []T, isLarge func(T) bool) []T {
	large := lists.Where(all, isLarge)
	if len(large) == 0 {
		return lists.First(all, minLeading)
	}
	return lists.First(large, maxLeading)
}

// restRow adds the part of a whole that many things have together, unless it is too small to print.
func (t *Table) restRow(name cell, part float64, cells ...cell) {
	const minPart, minNegative = 0.01, -0.05
	if part >= minPart || part <= minNegative {
		r := t.add(append([]cell{name, plain(show.Percent(part, 1))}, cells...)...)
		r.class, r.bar = "rest", exactly(part)
	}
}

func (d *Document) leadingLibraries(r *result.Result) {
	used := lists.Where(r.Totals(), func(l result.Total) bool { return l.Costliest.Basis != result.Unused })
	listed := leading(used, func(l result.Total) bool {
		return l.Culprit || (l.Part.Value >= leadingPart && !isVague(l.Part))
	})
	d.gap()
	t := d.Table("lrl", "library", "of the link", "why")
	for _, l := range listed {
		row := t.add(libraryCell(l.Costliest.Name, ""), plain(partOf(l.Part)), plain(whyLeading(l)))
		row.bar, row.class = &l.Part, culpritClass(l.Culprit)
	}
	part := func(l result.Total) float64 { return l.Part.Value }
	if others := len(used) - len(listed); others > 0 {
		name := cell{text: show.Count(others, "other"), to: &address{part: allLibraries}}
		t.restRow(name, lists.Sum(used, part)-lists.Sum(listed, part))
	}
	t.restRow(plain("no library"), 1-lists.Sum(used, part), plain(whyOfNoLibrary(r)))
}

func culpritClass(isCulprit bool) string {
	if isCulprit {
		return "culprit"
	}
	return ""
}

// whyLeading gives a library's cause, and its saving where that is far more than its share.
func whyLeading(l result.Total) string {
	const farMore = 2
	text := causeOf(l.Costliest.Cause, l.Costliest.CauseKind, l.Costliest.CauseBasis)
	if !l.Permanent && l.Saving.Low > farMore*l.Seconds.Value {
		return "leaving it out would save " + show.Seconds(l.Saving.Value) + "; " + text
	}
	return text
}

// causeOf says of a cause that it is a guess, unless the cause is that nothing is known.
func causeOf(text, kind, basis string) string {
	if basis == result.Tested || basis == result.Traced || kind == cause.Unexplained || kind == result.Unused {
		return text
	}
	return text + " (a guess)"
}

// whyOfNoLibrary names the largest part of the time that is no library's.
func whyOfNoLibrary(r *result.Result) string {
	type part struct {
		name    string
		seconds float64
	}
	sum := func(of func(result.Phase) bisect.Estimate) float64 {
		return lists.Sum(r.Phases, func(p result.Phase) float64 { return of(p).Value })
	}
	unattributed := sum(func(p result.Phase) bisect.Estimate { return p.Unattributed })
	parts := []part{
		{"what an empty link takes", sum(func(p result.Phase) bisect.Estimate { return p.Fixed })},
		{"looking through archives", sum(func(p result.Phase) bisect.Estimate { return p.Search })},
		{"time that could not be placed", math.Abs(unattributed)},
	}
	for _, p := range r.Phases {
		for _, f := range p.Flags {
			parts = append(parts, part{f.Name, f.Share.Value})
		}
	}
	return "above all, " + slices.MaxFunc(parts, func(a, b part) int { return cmp.Compare(a.seconds, b.seconds) }).name
}

const soFar = "This is the answer so far. Repeat your command to go on."

func (d *Document) nextAfterRun(r *result.Result, at Place) {
	switch p := r.Failing(); {
	case !r.Complete:
		d.Field("Next", soFar)
	case p == nil:
		d.Next(at.fix(), fixDoes)
	case diagnose.IsUnfinished(p):
		d.Field("Next", "Repeat your command with a larger --budget, to let it end or to see more of it.")
	default:
		if p.Size != nil && len(p.Size.Fixes) > 0 {
			d.hint(show.Capital(p.Size.Fixes[0].Name) + ". " + p.Size.Fixes[0].Change)
		}
		d.Next(at.onSource("whatif"), "It tries each remedy that needs no compiling, to see which make it link.")
	}
}

func (d *Document) spending(r *result.Result) {
	links := lists.Map(r.Phases, func(p result.Phase) string {
		return fmt.Sprintf("%.1f %s", p.Spent.FullLinks, p.Phase)
	})
	trials := lists.Sum(r.Phases, func(p result.Phase) int { return p.Spent.Trials })
	d.gap()
	d.Say("Spent %s links (%s)%s. Each ± is a 95%% interval.",
		strings.Join(links, " and "), show.Count(trials, "trial"), byTheClock(r.ElapsedSeconds))
	if slices.ContainsFunc(r.Phases, func(p result.Phase) bool { return p.WantsThorough() }) {
		d.Say("It stopped when the verdict was firm; --thorough goes on, for narrower intervals.")
	}
}

// byTheClock follows what was spent. It is empty for a document that does not hold its elapsed time.
func byTheClock(seconds float64) string {
	if seconds == 0 {
		return ""
	}
	return ", in " + show.Seconds(seconds) + " by the clock"
}
