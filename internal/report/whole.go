package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// Whole lays out a whole build's run, which is kept in dir.
func Whole(w *result.Whole, dir string) *Document {
	d := &Document{}
	d.Title(wholeHeadline(w))
	d.Say("%s", wholeLead(w))
	if t := w.Timeline; t != nil {
		d.Say("In the last build, which took %s, %s accounted for %s (%s). The wall column divides that.",
			show.Seconds(t.Elapsed), show.Count(t.Links, "of them|of them"), show.Seconds(t.Wall), show.Percent(t.Wall, t.Elapsed))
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
	d.Say("Spent %s, which is %.2fx the time of linking each once (%s). Each ± is a 95%% interval.",
		show.Seconds(w.Spent.Seconds), w.Spent.FullLinks, show.Count(w.Spent.Trials, "trial"))
	if dir != "" {
		d.Say("Report: %s", filepath.Join(dir, "report.html"))
	}
	return d
}

func wholeHeadline(w *result.Whole) string {
	line := fmt.Sprintf("%s of %s. One after another they take %s", show.Count(len(w.Links), "link"), show.Libraries(len(w.Libraries)), show.Estimate(w.Seconds))
	var parts []string
	for _, p := range w.Phases {
		parts = append(parts, fmt.Sprintf("%s %s (%s)", p.Phase, show.Seconds(p.Seconds.Value), show.Percent(p.Seconds.Value, w.Seconds.Value)))
	}
	if len(parts) > 1 {
		line += " = " + strings.Join(parts, " + ")
	}
	return line + "."
}

// wholeLead names the first library only as firmly as its interval allows. What the driver adds is nobody's to change.
func wholeLead(w *result.Whole) string {
	const minPart = 0.03
	own := slices.DeleteFunc(slices.Clone(w.Libraries), func(l result.WholeLibrary) bool { return l.AddedBy == inventory.ByDriver })
	if len(own) == 0 {
		return "The links name no library."
	}
	if !slices.ContainsFunc(own, func(l result.WholeLibrary) bool { return l.Basis == result.Measured }) {
		return fmt.Sprintf("No link was taken apart, so only sizes and counts rank the libraries. By those, %s is first.", label(own[0].Name, own[0].Target))
	}
	first := own[0]
	var overhead float64
	for _, p := range w.Phases {
		overhead += p.Fixed.Value + p.Search.Value
	}
	// Two are near if their difference is within its own margin.
	var near []string
	for _, l := range own {
		if l.Name == first.Name || first.Fraction.Plus(l.Fraction.Times(-1)).Low <= 0 {
			near = append(near, l.Name)
		}
	}
	lead := fmt.Sprintf("%s costs most: %s over %s.", label(first.Name, first.Target), show.Estimate(first.Seconds), show.Count(first.Links, "link"))
	switch {
	case first.Fraction.High < minPart:
		lead = fmt.Sprintf("No library stands out: none that the links name has more than about %s.", show.Percent(first.Fraction.Value, 1))
	case len(near) > 1:
		lead = fmt.Sprintf("No one library is firmly first: %s lead, with up to %s each.", show.List(near), show.Percent(first.Fraction.Value, 1))
	case first.Basis != result.Measured:
		lead += " No trial has taken a link with it apart."
	}
	if overhead > w.Seconds.Value/2 {
		lead += fmt.Sprintf(" But %s goes on starting linkers and looking through archives, which only fewer links or libraries would save.",
			show.Percent(overhead, w.Seconds.Value))
	}
	return lead
}

// walled adds a table whose wall column, which follows the first few, is there only if the build has a timeline.
func (d *Document) walled(w *result.Whole, after int, align string, header ...string) (row func(wall float64, cells ...string)) {
	if w.Timeline == nil {
		t := d.Table(align, header...)
		return func(_ float64, cells ...string) { t.Row(cells...) }
	}
	t := d.Table(align[:after]+"r"+align[after:], slices.Insert(header, after, "wall")...)
	return func(wall float64, cells ...string) {
		var cell string
		if wall > 0 {
			cell = show.Seconds(wall)
		}
		t.Row(slices.Insert(cells, after, cell)...)
	}
}

func (d *Document) wholeLibraries(w *result.Whole) {
	const most, minPartForCause = 12, 0.03
	d.Heading("Libraries, over all links")
	row := d.walled(w, 4, "lrrrrl", "library", "time", "", "part", "links", "why")
	other := func(name string, seconds bisect.Estimate, margin string) {
		row(0, name, show.Seconds(seconds.Value), margin, show.Percent(seconds.Value, w.Seconds.Value), "", "")
	}
	used := slices.DeleteFunc(slices.Clone(w.Libraries), func(l result.WholeLibrary) bool { return l.Basis == result.Unused })
	listed := used[:min(len(used), most)]
	for _, l := range listed {
		var why string
		if l.AddedBy == inventory.ByDriver {
			why = "added by " + l.AddedBy
		} else if l.Basis == result.Modelled {
			why = "(modelled)"
		} else if l.Cause != "" && l.Fraction.Value >= minPartForCause {
			why = causeText(result.Library{Cause: l.Cause, CauseKind: l.CauseKind, CauseBasis: l.CauseBasis, Basis: result.Measured})
		}
		if why != "" && l.AddedBy == "" && len(w.Phases) > 1 {
			why = mainPhase(l) + " link; " + why
		}
		row(l.Wall, label(l.Name, l.Target), show.Seconds(l.Seconds.Value), show.Margin(l.Seconds), show.Percent(l.Seconds.Value, w.Seconds.Value),
			integer(l.Links), why)
	}
	var rest, fixed, search bisect.Estimate
	for _, l := range used[len(listed):] {
		rest.Value += l.Seconds.Value
	}
	if len(used) > len(listed) {
		other(show.Count(len(used)-len(listed), "other"), rest, "")
	}
	for _, p := range w.Phases {
		fixed, search = fixed.Plus(p.Fixed), search.Plus(p.Search)
	}
	other("fixed", fixed, show.Margin(fixed))
	other("search", search, show.Margin(search))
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
	const most = 8
	d.Heading("Slowest links")
	row := d.walled(w, 3, "lrrll", "link", "time", "", "basis", "largest share")
	for _, l := range w.Links[:min(len(w.Links), most)] {
		var name, largest string
		for other, seconds := range l.Libraries {
			if name == "" || seconds > l.Libraries[name] || (seconds == l.Libraries[name] && other < name) {
				name = other
			}
		}
		if name != "" {
			largest = name + ", " + show.Percent(l.Libraries[name], l.Seconds.Value)
		}
		row(l.Wall, l.Target, show.Seconds(l.Seconds.Value), show.Margin(l.Seconds), l.Basis, largest)
	}
}

func (d *Document) wholeRemedies(w *result.Whole) {
	if len(w.Remedies) > 0 {
		d.Heading("Remedies, each by itself")
	}
	for _, r := range w.Remedies {
		if r.Failure != "" {
			d.Item("%s: as the libraries are built, that does not link, so it was not timed.", show.Capital(r.Name))
			d.Code(firstLines(r.Failure))
			continue
		}
		basis := "modelled, not timed"
		if r.Basis == result.Measured {
			basis = "timed on " + show.Count(max(r.Tried, 1), "of them|of them")
		}
		saving := fmt.Sprintf("%s (%s) over %s; %s", show.Estimate(r.Saving), show.Percent(r.Saving.Value, w.Seconds.Value), show.Count(r.Links, "link"), basis)
		const minPart = 0.005
		if r.Kind == change.DropUnused && r.Saving.High < minPart*w.Seconds.Value {
			d.Item("%s: saves next to nothing over %s. %s", show.Capital(r.Name), show.Count(r.Links, "link"), r.Advice.Change)
			continue
		}
		if r.Saving.Low <= 0 && r.Kind != change.DropUnused {
			d.Item("%s: no saving is shown. It comes to %s.", show.Capital(r.Name), saving)
			continue
		}
		d.Item("%s: saves %s. %s", show.Capital(r.Name), saving, r.Advice.Change)
		isBazel := slices.ContainsFunc(w.Links, func(l result.WholeLink) bool { return strings.Contains(l.Target, "//") })
		if lines := map[bool]string{false: r.Advice.CMake, true: r.Advice.Bazel}[isBazel]; lines != "" {
			d.Code(lines)
		}
	}
}

func firstLines(words string) string {
	const most = 3
	lines := strings.Split(words, "\n")
	return strings.Join(lines[:min(len(lines), most)], "\n")
}

func (d *Document) wholeMethod(w *result.Whole, dir string) {
	d.Heading("How far to trust it")
	measured := len(slices.DeleteFunc(slices.Clone(w.Links), func(l result.WholeLink) bool { return l.Basis != result.Measured }))
	d.Say("%d of the %s were run. They fall into %s by phase, tool and flags.", measured, show.Count(len(w.Links), "link"), show.Count(len(w.Classes), "class|classes"))
	if len(w.Predictions) == 1 {
		only := w.Predictions[0]
		d.Say("One link was timed that the fit had not seen: %s was predicted for %s, which took %s.",
			show.Seconds(only.Predicted.Value), only.Target, show.Seconds(only.Measured))
	} else if len(w.Predictions) > 0 {
		worst := slices.MaxFunc(w.Predictions, func(a, b result.Prediction) int { return cmp.Compare(a.Miss(), b.Miss()) })
		d.Say("%d links were timed that the fit had not seen: the median prediction was %s off, and the worst %s (%s for %s, which took %s).",
			len(w.Predictions), show.Percent(w.MedianError(), 1), show.Percent(worst.Miss(), 1),
			show.Seconds(worst.Predicted.Value), worst.Target, show.Seconds(worst.Measured))
	} else if measured < len(w.Links) {
		d.Say("The budget left no link to test the predictions on.")
	}
	for _, s := range w.Samples {
		d.Say("%s was taken apart; its linker loaded %s of what was foreseen. Its own run: %s", s.Target, show.Percent(s.Predicted, 1),
			quote.Command(filepath.Join(dir, s.Folder)))
	}
}

func (d *Document) leftOut(links []result.LeftOut) {
	const most = 10
	if len(links) > 0 {
		d.Heading("Left out")
	}
	for _, l := range links[:min(len(links), most)] {
		cause, words, _ := strings.Cut(l.Reason, "\n")
		if d.Item("%s: %s.", l.Target, cause); words != "" {
			d.Code(firstLines(words))
		}
	}
	if len(links) > most {
		d.Say("%d more are in the JSON form.", len(links)-most)
	}
}

// WholeTable lists every library, or every group where there are groups.
func WholeTable(w *result.Whole) *Table {
	if w.GroupedBy != "" {
		t := &Table{Align: "lrrrr", Header: strings.Fields("name seconds seconds_low seconds_high libraries")}
		for _, g := range w.Groups {
			t.Row(g.Name, number(g.Seconds.Value), number(g.Seconds.Low), number(g.Seconds.High), integer(len(g.Libraries)))
		}
		return t
	}
	t := &Table{Align: "lllrrrrrrll", Header: strings.Fields("name path target seconds seconds_low seconds_high links unused_in wall_seconds basis cause")}
	for _, l := range w.Libraries {
		t.Row(l.Name, l.Path, l.Target, number(l.Seconds.Value), number(l.Seconds.Low), number(l.Seconds.High),
			integer(l.Links), integer(l.UnusedIn), number(l.Wall), l.Basis, l.Cause)
	}
	return t
}
