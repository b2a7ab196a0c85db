package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/why"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A ShownWhole is a whole build's run as its report has it.
type ShownWhole struct {
	*result.Whole
	Place
	// Uses and Runs are by a link's target. Only a page needs the runs, which are those of the samples.
	Uses map[string]why.Use
	Runs map[string]Shown
}

// Whole lays out a whole build's run.
func Whole(w ShownWhole) *Document {
	const fewLinks, fewRemedies = 3, 2
	d := &Document{}
	d.Title(wholeHeadline(w.Whole))
	d.gap()
	if w.GroupedBy != "" {
		d.groups(w.GroupedBy, w.Groups, w.Seconds.Value)
	} else {
		d.leadingOverAll(w.Whole)
	}
	d.gap()
	d.except(fullText, func() {
		t := d.wholeLinks(lists.First(w.Links, fewLinks))
		t.Header[0] = "slowest link"
		t.drop("wall")
	})
	d.gap()
	for _, text := range wholeFindings(w.Whole) {
		d.Say("%s", text)
	}
	d.Warnings(w.Warnings)
	d.gap()
	for _, r := range lists.First(worthwhile(w.Whole), fewRemedies) {
		d.Field(basisOf(r), remedyText(w, r))
	}
	switch {
	case !w.Complete:
		d.Field("Next", soFar)
	case len(w.Source.Flags) == 0:
		d.Next(w.fixAll(), "For SOURCE, put the build that this run was given. "+fixDoes)
	default:
		d.Next(w.fixAll(), fixDoes)
	}
	d.pageAt(w.file(rundir.ReportFile))
	d.endFirstScreen()
	d.except(onPage, func() {
		const maxLinks = 8
		d.wholeLibraries(w.Whole)
		d.Heading("Slowest links")
		d.wholeLinks(lists.First(w.Links, maxLinks))
	})
	d.wholeRemedies(w)
	d.wholeMethod(w)
	d.leftOut(w.LeftOut)
	return d
}

func wholeHeadline(w *result.Whole) string {
	line := fmt.Sprintf("The build's %s %s, one after another", show.Count(len(w.Links), "link takes|links take"),
		timeOf(w.Seconds))
	parts := lists.Map(w.Phases, func(p result.WholePhase) string {
		return p.Phase + " " + show.Seconds(p.Seconds.Value)
	})
	if len(parts) > 1 {
		line += ": " + strings.Join(parts, ", ")
	}
	return line + "."
}

func (d *Document) leadingOverAll(w *result.Whole) {
	used := w.Used()
	listed := leading(used, func(l result.WholeLibrary) bool {
		return l.Fraction.Value >= leadingPart && !isVague(l.Fraction)
	})
	listed = lists.First(listed, maxLeading-1)
	t := d.Table("lrrl", "library", "of the time", "links", "why")
	for _, l := range listed {
		r := t.add(libraryCell(l.Name, ""), plain(partOf(l.Fraction)), countCell(l.Links), plain(whyOverAll(w, l)))
		r.bar = &l.Fraction
	}
	part := func(l result.WholeLibrary) float64 { return l.Fraction.Value }
	if others := len(used) - len(listed); others > 0 {
		name := cell{text: show.Count(others, "other"), to: &address{part: allLibraries}}
		t.restRow(name, lists.Sum(used, part)-lists.Sum(listed, part))
	}
	t.restRow(plain("no library"), 1-lists.Sum(used, part), cell{}, plain("empty links, and looking through archives"))
}

// whyOverAll gives the cause that a sample has found of a library, where that is enough of the build to have one.
func whyOverAll(w *result.Whole, l result.WholeLibrary) string {
	const minPart = 0.01
	switch {
	case l.AddedBy == inventory.ByDriver:
		return "added by " + l.AddedBy
	case l.Basis == result.Modelled:
		return "modelled from its sizes and counts"
	case l.Cause == "" || l.Fraction.Value < minPart:
		return ""
	case len(w.Phases) > 1 && l.AddedBy == "":
		return mainPhase(l) + " link: " + causeOf(l.Cause, l.CauseKind, l.CauseBasis)
	}
	return causeOf(l.Cause, l.CauseKind, l.CauseBasis)
}

// wholeFindings is what the tables cannot say. It passes over the libraries that the driver adds, which the build
// cannot change.
func wholeFindings(w *result.Whole) (lines []string) {
	own := lists.Where(w.Libraries, func(l result.WholeLibrary) bool { return l.AddedBy != inventory.ByDriver })
	switch {
	case len(own) == 0:
		lines = append(lines, "The links name no library.")
	case !slices.ContainsFunc(own, func(l result.WholeLibrary) bool { return l.Basis == result.Measured }):
		lines = append(lines, "No link was taken apart, so only sizes and counts rank the libraries.")
	case own[0].Fraction.High < leadingPart:
		lines = append(lines, "No library stands out.")
	}
	if fixed, search := overheads(w); fixed.Value+search.Value > w.Seconds.Value/2 {
		lines = append(lines, "Most of the time is no library's: only fewer links or libraries would save it.")
	}
	if t := w.Timeline; t != nil {
		const format = "By the clock, links were %s of the last build, which took %s."
		lines = append(lines, fmt.Sprintf(format, show.Percent(t.Wall, t.Elapsed), show.Seconds(t.Elapsed)))
	}
	if n := len(w.LeftOut); n > 0 {
		lines = append(lines, show.Count(n, "link is|links are")+" left out, as the details say.")
	}
	return lines
}

// overheads adds up, over the phases, the time that is no library's.
func overheads(w *result.Whole) (fixed, search bisect.Estimate) {
	for _, p := range w.Phases {
		fixed, search = fixed.Plus(p.Fixed), search.Plus(p.Search)
	}
	return fixed, search
}

func (d *Document) wholeLibraries(w *result.Whole) {
	const maxRows = 12
	d.Heading("Libraries, over all links")
	t := d.Table("lrrrrl", "library", "time", "part", "wall", "links", "why")
	row := func(name cell, e bisect.Estimate, rest ...cell) {
		t.add(append([]cell{name, plain(timeOf(e)), plain(show.Percent(e.Value, w.Seconds.Value))}, rest...)...)
	}
	used := w.Used()
	for _, l := range lists.First(used, maxRows) {
		row(libraryCell(l.Name, l.Target), l.Seconds, timeCell(l.Wall), countCell(l.Links), plain(whyOverAll(w, l)))
	}
	if len(used) > maxRows {
		rest := lists.Sum(used[maxRows:], func(l result.WholeLibrary) float64 { return l.Seconds.Value })
		row(plain(show.Count(len(used)-maxRows, "other")), *exactly(rest))
	}
	fixed, search := overheads(w)
	row(plain("fixed"), fixed)
	row(plain("search"), search)
	t.dropIfEmpty("wall")
}

func mainPhase(l result.WholeLibrary) (main string) {
	for _, phase := range link.Phases() {
		if l.Phases[phase].Value > l.Phases[main].Value {
			main = phase
		}
	}
	return main
}

func (d *Document) wholeLinks(links []result.WholeLink) *Table {
	t := d.Table("lrrrll", "link", "time", "wall", "peak memory", "basis", "largest share")
	for _, l := range links {
		var largest string
		if names := slices.Sorted(maps.Keys(l.Libraries)); len(names) > 0 {
			name := slices.MaxFunc(names, func(a, b string) int { return cmp.Compare(l.Libraries[a], l.Libraries[b]) })
			largest = name + ", " + show.Percent(l.Libraries[name], l.Seconds.Value)
		}
		time := cell{text: timeOf(l.Seconds), value: l.Seconds.Value}
		peak := cell{text: peakCell(l.PeakBytes, l.PeakBasis == result.Modelled), value: float64(l.PeakBytes)}
		t.add(linkCell(l.Target), time, timeCell(l.Wall), peak, plain(l.Basis), plain(largest))
	}
	t.dropIfEmpty("wall", "peak memory")
	return t
}

func firstLines(output string) string {
	const maxLines = 3
	return strings.Join(lists.First(strings.Split(output, "\n"), maxLines), "\n")
}

func (d *Document) wholeMethod(w ShownWhole) {
	d.part("How far to trust it", "How far to trust it")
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
	if len(w.Samples) > 0 {
		d.except(onPage, func() { d.samples(w, func(s result.Sample) cell { return plain(w.file(s.Folder)) }) })
		d.except(allText, func() {
			d.samples(w, func(s result.Sample) cell { return cell{text: "open it", to: &address{run: s.Target}} })
		})
	}
	d.Say("Spent %s, which is %.2fx the time of linking each once (%s)%s. Each ± is a 95%% interval.",
		show.Seconds(w.Spent.Seconds), w.Spent.FullLinks, show.Count(w.Spent.Trials, "trial"),
		byTheClock(w.ElapsedSeconds))
	if text := memoryText(w.Memory); text != "" {
		d.Heading("Memory")
		d.Say("%s", text)
	}
}

func (d *Document) samples(w ShownWhole, ownRun func(result.Sample) cell) {
	t := d.Table("lrl", "taken apart", "loaded as foreseen", "its own run")
	for _, s := range w.Samples {
		t.add(linkCell(s.Target), plain(show.Percent(s.Predicted, 1)), ownRun(s))
	}
	t.dropIfEmpty("its own run")
}

func (d *Document) leftOut(links []result.LeftOut) {
	const maxItems = 10
	d.headingFor(len(links), "Left out")
	for _, l := range lists.First(links, maxItems) {
		cause, output, _ := strings.Cut(l.Reason, "\n")
		d.Item("%s: %s.", l.Target, cause)
		d.Output(firstLines(output))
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
