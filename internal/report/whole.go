package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// Whole lays out a whole build's run, which is kept in dir.
func Whole(w *result.Whole, dir string) *Document {
	d := &Document{}
	d.Title(wholeHeadline(w))
	d.Say("%s", wholeLead(w))
	if t := w.Timeline; t != nil {
		links := show.Count(t.Links, "of them|of them")
		d.Say("In the last build, which took %s, %s accounted for %s (%s). The wall column divides that.",
			show.Seconds(t.Elapsed), links, show.Seconds(t.Wall), show.Percent(t.Wall, t.Elapsed))
	}
	d.wholeLibraries(w)
	if t := groupRows(w.GroupedBy, w.Groups, w.Seconds.Value); t != nil {
		d.Heading("By " + w.GroupedBy)
		d.Table(t.Align, t.Header...).Rows = t.Rows
	}
	d.slowestLinks(w)
	d.wholeRemedies(w)
	d.wholeMethod(w, dir)
	d.leftOut(w.LeftOut)
	d.Warnings(w.Warnings)
	d.Heading("")
	d.Say("Spent %s, which is %.2fx the time of linking each once (%s)%s. Each ± is a 95%% interval.",
		show.Seconds(w.Spent.Seconds), w.Spent.FullLinks, show.Count(w.Spent.Trials, "trial"),
		byTheClock(w.ElapsedSeconds))
	if dir != "" {
		d.Say("Report: %s", filepath.Join(dir, "report.html"))
	}
	return d
}

func wholeHeadline(w *result.Whole) string {
	line := fmt.Sprintf("%s of %s. One after another they take %s",
		show.Count(len(w.Links), "link"), show.Libraries(len(w.Libraries)), show.Estimate(w.Seconds))
	var parts []string
	for _, p := range w.Phases {
		parts = append(parts, fmt.Sprintf("%s %s (%s)", p.Phase, show.Seconds(p.Seconds.Value), partOf(w, p.Seconds)))
	}
	if len(parts) > 1 {
		line += " = " + strings.Join(parts, " + ")
	}
	return line + "."
}

func partOf(w *result.Whole, e bisect.Estimate) string { return show.Percent(e.Value, w.Seconds.Value) }

// wholeLead names the first library only as firmly as its interval allows. It passes over those that the driver adds,
// which the build cannot change.
func wholeLead(w *result.Whole) string {
	const minPart = 0.03
	own := lists.Where(w.Libraries, func(l result.WholeLibrary) bool { return l.AddedBy != inventory.ByDriver })
	if len(own) == 0 {
		return "The links name no library."
	}
	first, name := own[0], label(own[0].Name, own[0].Target)
	if !slices.ContainsFunc(own, func(l result.WholeLibrary) bool { return l.Basis == result.Measured }) {
		return "No link was taken apart, so only sizes and counts rank the libraries. By those, " + name + " is first."
	}
	// Two are near if their difference is within its own margin.
	isNear := func(l result.WholeLibrary) bool {
		return l.Name == first.Name || first.Fraction.Plus(l.Fraction.Times(-1)).Low <= 0
	}
	near := lists.Map(lists.Where(own, isNear), func(l result.WholeLibrary) string { return l.Name })
	part := show.Percent(first.Fraction.Value, 1)
	lead := name + " costs most: " + show.Estimate(first.Seconds) + " over " + show.Count(first.Links, "link") + "."
	switch {
	case first.Fraction.High < minPart:
		lead = fmt.Sprintf("No library stands out: none that the links name has more than about %s.", part)
	case len(near) > 1:
		lead = fmt.Sprintf("No one library is firmly first: %s lead, with up to %s each.", show.List(near), part)
	case first.Basis != result.Measured:
		lead += " No trial has taken a link with it apart."
	}
	if fixed, search := overheads(w); fixed.Value+search.Value > w.Seconds.Value/2 {
		lead += " But " + partOf(w, fixed.Plus(search)) +
			" goes on starting linkers and looking through archives, which only fewer links or libraries would save."
	}
	return lead
}

// overheads adds up, over the phases, the time that is no library's.
func overheads(w *result.Whole) (fixed, search bisect.Estimate) {
	for _, p := range w.Phases {
		fixed, search = fixed.Plus(p.Fixed), search.Plus(p.Search)
	}
	return fixed, search
}

// wallTable adds a table that has a wall column, at the given place, only if the build has a timeline.
func (d *Document) wallTable(w *result.Whole, at int, align string, header ...string) (row func(float64, ...string)) {
	if w.Timeline == nil {
		t := d.Table(align, header...)
		return func(_ float64, cells ...string) { t.Row(cells...) }
	}
	t := d.Table(align[:at]+"r"+align[at:], slices.Insert(header, at, "wall")...)
	return func(wall float64, cells ...string) {
		var cell string
		if wall > 0 {
			cell = show.Seconds(wall)
		}
		t.Row(slices.Insert(cells, at, cell)...)
	}
}

func (d *Document) wholeLibraries(w *result.Whole) {
	const maxRows, minPartForCause = 12, 0.03
	d.Heading("Libraries, over all links")
	row := d.wallTable(w, 4, "lrrrrl", "library", "time", "", "part", "links", "why")
	used := w.Used()
	for _, l := range lists.First(used, maxRows) {
		var why string
		if l.AddedBy == inventory.ByDriver {
			why = "added by " + l.AddedBy
		} else if l.Basis == result.Modelled {
			why = "(modelled)"
		} else if l.Cause != "" && l.Fraction.Value >= minPartForCause {
			why = causeText(result.Library{Cause: l.Cause, CauseKind: l.CauseKind, CauseBasis: l.CauseBasis})
		}
		if why != "" && l.AddedBy == "" && len(w.Phases) > 1 {
			why = mainPhase(l) + " link; " + why
		}
		e := l.Seconds
		row(l.Wall, label(l.Name, l.Target), show.Seconds(e.Value), show.Margin(e), partOf(w, e), integer(l.Links), why)
	}
	if len(used) > maxRows {
		rest := lists.Sum(used[maxRows:], func(l result.WholeLibrary) float64 { return l.Seconds.Value })
		name := show.Count(len(used)-maxRows, "other")
		row(0, name, show.Seconds(rest), "", show.Percent(rest, w.Seconds.Value), "", "")
	}
	fixed, search := overheads(w)
	row(0, "fixed", show.Seconds(fixed.Value), show.Margin(fixed), partOf(w, fixed), "", "")
	row(0, "search", show.Seconds(search.Value), show.Margin(search), partOf(w, search), "", "")
}

func mainPhase(l result.WholeLibrary) (main string) {
	for _, phase := range link.Phases() {
		if l.Phases[phase].Value > l.Phases[main].Value {
			main = phase
		}
	}
	return main
}

func (d *Document) slowestLinks(w *result.Whole) {
	const maxRows = 8
	d.Heading("Slowest links")
	row := d.wallTable(w, 3, "lrrrll", "link", "time", "", "peak memory", "basis", "largest share")
	for _, l := range lists.First(w.Links, maxRows) {
		var largest string
		if names := slices.Sorted(maps.Keys(l.Libraries)); len(names) > 0 {
			name := slices.MaxFunc(names, func(a, b string) int { return cmp.Compare(l.Libraries[a], l.Libraries[b]) })
			largest = name + ", " + show.Percent(l.Libraries[name], l.Seconds.Value)
		}
		peak := peakCell(l.PeakBytes, l.PeakBasis == result.Modelled)
		row(l.Wall, l.Target, show.Seconds(l.Seconds.Value), show.Margin(l.Seconds), peak, l.Basis, largest)
	}
	d.blocks[len(d.blocks)-1].Table.dropIfEmpty("peak memory")
	if text := memoryText(w.Memory); text != "" {
		d.Say("%s", text)
	}
}

func (d *Document) wholeRemedies(w *result.Whole) {
	isBazel := slices.ContainsFunc(w.Links, func(l result.WholeLink) bool { return strings.Contains(l.Target, "//") })
	remedies := lists.Where(w.Remedies, func(r result.Remedy) bool { return r.SavesSomethingOf(w.Seconds.Value) })
	d.headingFor(len(remedies), "Remedies, each by itself")
	for _, r := range remedies {
		basis := "modelled, not timed"
		if r.Basis == result.Measured {
			basis = "timed on " + show.Count(max(r.Tried, 1), "of them|of them")
		}
		d.Item("%s: saves %s (%s) over %s; %s. %s", show.Capital(r.Name), show.Estimate(r.Saving), partOf(w, r.Saving),
			show.Count(r.Links, "link"), basis, r.Advice.Change)
		d.Code(cmp.Or(r.Advice.Meson, map[bool]string{false: r.Advice.CMake, true: r.Advice.Bazel}[isBazel]))
	}
	if len(remedies) > 0 {
		d.Say("'linkbisect fix --all' builds and checks these and other changes, and writes one patch.")
	}
}

func firstLines(output string) string {
	const maxLines = 3
	return strings.Join(lists.First(strings.Split(output, "\n"), maxLines), "\n")
}

func (d *Document) wholeMethod(w *result.Whole, dir string) {
	d.Heading("How far to trust it")
	measured := len(lists.Where(w.Links, func(l result.WholeLink) bool { return l.Basis == result.Measured }))
	d.Say("%d of the %s were run. They fall into %s by phase, tool and flags.",
		measured, show.Count(len(w.Links), "link"), show.Count(len(w.Classes), "class|classes"))
	if n := len(w.Predictions); n > 0 {
		byMiss := func(a, b result.Prediction) int { return cmp.Compare(a.Miss(), b.Miss()) }
		worst := slices.MaxFunc(w.Predictions, byMiss)
		predicted := show.Seconds(worst.Predicted.Value)
		outcome := "for " + worst.Target + ", which took " + show.Seconds(worst.Measured)
		if n == 1 {
			d.Say("One link was timed that the fit had not seen: %s was predicted %s.", predicted, outcome)
		} else {
			d.Say("%d links were timed that the fit had not seen: the median prediction was %s off, and the worst %s "+
				"(%s %s).", n, show.Percent(w.MedianError(), 1), show.Percent(worst.Miss(), 1), predicted, outcome)
		}
	} else if measured < len(w.Links) {
		d.Say("The budget left no link to test the predictions on.")
	}
	for _, s := range w.Samples {
		var ownRun string
		// A redacted result names no folder.
		if s.Folder != "" {
			ownRun = " Its own run: " + quote.Command(filepath.Join(dir, s.Folder))
		}
		d.Say("%s was taken apart; its linker loaded %s of what was foreseen.%s",
			s.Target, show.Percent(s.Predicted, 1), ownRun)
	}
}

func (d *Document) leftOut(links []result.LeftOut) {
	const maxItems = 10
	d.headingFor(len(links), "Left out")
	for _, l := range lists.First(links, maxItems) {
		cause, output, _ := strings.Cut(l.Reason, "\n")
		d.Item("%s: %s.", l.Target, cause)
		d.Code(firstLines(output))
	}
	if len(links) > maxItems {
		d.Say("%d more are in the JSON form.", len(links)-maxItems)
	}
}

// WholeTable lists every library, or every group where there are groups.
func WholeTable(w *result.Whole) *Table {
	if w.GroupedBy != "" {
		t := csvTable("lrrrr", "name seconds seconds_low seconds_high libraries")
		for _, g := range w.Groups {
			t.estimateRow([]string{g.Name}, g.Seconds, integer(len(g.Libraries)))
		}
		return t
	}
	const columns = "name path target seconds seconds_low seconds_high links unused_in wall_seconds basis cause"
	t := csvTable("lllrrrrrrll", columns)
	for _, l := range w.Libraries {
		names := []string{l.Name, l.Path, l.Target}
		t.estimateRow(names, l.Seconds, integer(l.Links), integer(l.UnusedIn), number(l.Wall), l.Basis, l.Cause)
	}
	return t
}
