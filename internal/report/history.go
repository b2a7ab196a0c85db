package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/history"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

const (
	// A table holds runsInTable runs, and more follow in further tables, up to maxRuns.
	runsInTable, maxRuns = 8, 24
	// The costliest shownLibraries are shown, if they ever have shownShare of their phase.
	shownLibraries, shownShare = 5, 0.01
	rescaled                   = "Times are rescaled to the speed of the first run's machine."
)

// History lays out the trends.
func History(h *history.History) *Document {
	d := &Document{}
	d.Title(historyHeadline(h))
	if len(h.Regressions(0)) > 0 {
		d.Heading("Regressions")
	}
	labels := runLabels(h)
	for _, e := range slices.Backward(h.Regressions(0)) {
		d.Item("From %s (%s), %s adds %s to the %s link: %s.", labels[e.Run], h.Runs[e.Run].Name, e.Library, show.Estimate(e.Seconds), e.Phase, e.What)
	}
	d.trends(h, labels)
	d.Heading("Runs")
	t := d.Table("lll", "date", "folder", "what changed")
	for i, r := range h.Runs {
		t.Row(labels[i], r.Name, strings.Join(slices.Concat(r.Marks, arrivals(h, i)), "; "))
	}
	d.Warnings(h.Warnings)
	return d
}

// historyHeadline leads with the newest regression, or the largest of those that were found together.
func historyHeadline(h *history.History) string {
	regressions, runs := h.Regressions(0), show.Count(len(h.Runs), "run")
	if len(regressions) == 0 {
		return fmt.Sprintf("%s: no regression in %s.", h.Target, runs)
	}
	e := slices.MaxFunc(regressions, func(a, b history.Event) int {
		return cmp.Or(a.Found-b.Found, cmp.Compare(a.Seconds.Value, b.Seconds.Value))
	})
	return fmt.Sprintf("%s: %s has added %s to the %s link since %s (%s in %s).",
		h.Target, e.Library, show.Estimate(e.Seconds), e.Phase, runLabels(h)[e.Run], show.Count(len(regressions), "regression"), runs)
}

// runLabels gives each run's date, and as much of its time as tells all of them apart.
func runLabels(h *history.History) (labels []string) {
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime} {
		labels = nil
		for _, r := range h.Runs {
			labels = append(labels, r.Created.Format(layout))
		}
		if len(slices.Compact(slices.Clone(labels))) == len(labels) {
			break
		}
	}
	return labels
}

func (d *Document) trends(h *history.History, labels []string) {
	first := max(len(h.Runs)-maxRuns, 0)
	for _, phase := range link.Phases() {
		series := slices.DeleteFunc(shownSeries(h), func(s history.Series) bool { return s.Phase != phase })
		if len(series) == 0 {
			continue
		}
		d.Heading(phaseTitle(phase))
		d.Say("%s", rescaled)
		if first > 0 {
			d.Say("The %s before %s are only in the page's charts, and in the JSON and CSV forms.", show.Count(first, "run"), labels[first])
		}
		for from := first; from < len(h.Runs); from += runsInTable {
			to := min(from+runsInTable, len(h.Runs))
			t := d.Table("l"+strings.Repeat("r", to-from), append([]string{"library"}, labels[from:to]...)...)
			for _, s := range series {
				t.Row(trendRow(s, from, to)...)
			}
		}
	}
}

func trendRow(s history.Series, from, to int) []string {
	row := []string{cmp.Or(s.Library, "whole phase")}
	for _, e := range s.Seconds[from:to] {
		if e == nil {
			row = append(row, "")
		} else {
			row = append(row, show.Seconds(e.Value))
		}
	}
	return row
}

func arrivals(h *history.History, run int) (notes []string) {
	for _, kind := range []string{history.New, history.Departed} {
		var names []string
		for _, e := range h.Events {
			if e.Run == run && e.Kind == kind && !slices.Contains(names, e.Library) {
				names = append(names, e.Library)
			}
		}
		if len(names) > 0 {
			notes = append(notes, kind+": "+show.List(names))
		}
	}
	return notes
}

func regressed(h *history.History, s history.Series, run int) bool {
	return slices.ContainsFunc(h.Regressions(0), func(e history.Event) bool {
		return e.Phase == s.Phase && (s.Library == "" || e.Library == s.Library) && (run < 0 || e.Run == run)
	})
}

// shownSeries keeps each phase, its costliest libraries, and any that regressed.
func shownSeries(h *history.History) (shown []history.Series) {
	var whole history.Series
	var libraries int
	for _, s := range h.Series {
		switch {
		case s.Library == "":
			whole, libraries, shown = s, 0, append(shown, s)
		case regressed(h, s, -1), libraries < shownLibraries && everMatters(s, whole):
			libraries, shown = libraries+1, append(shown, s)
		}
	}
	return shown
}

func everMatters(library, whole history.Series) bool {
	// A smaller time is printed as none.
	const minSeconds = 0.0005
	for run, e := range library.Seconds {
		if e != nil && e.Value > math.Max(shownShare*whole.Seconds[run].Value, minSeconds) {
			return true
		}
	}
	return false
}

// HistoryPage writes the trends with a chart of each.
func HistoryPage(w io.Writer, h *history.History) error {
	const maxTicks = 4
	var charts []chart
	labels := runLabels(h)
	at := func(run int) float64 { return (float64(run) + 0.5) / float64(len(h.Runs)) }
	for _, s := range shownSeries(h) {
		c := chart{Title: phaseTitle(s.Phase) + ": " + cmp.Or(s.Library, "the whole phase"), XLabel: "rescaled to the first run's machine; red: a regression; ring: a marked run", Class: s.Phase}
		var runs []int
		var places []float64
		var values []bisect.Estimate
		var highest float64
		for run, e := range s.Seconds {
			if e != nil {
				runs, places, values, highest = append(runs, run), append(places, at(run)), append(values, *e), math.Max(highest, e.High)
			}
		}
		c.scale(highest)
		c.trace(places, values)
		for i, run := range runs {
			class := "trial"
			if regressed(h, s, run) {
				class = "regression"
			} else if len(h.Runs[run].Marks) > 0 {
				class = "marked"
			}
			c.Dots = append(c.Dots, dot{c.x(places[i]), c.y(values[i].Value), class, labels[run] + ", " + h.Runs[run].Name + ": " + show.Estimate(values[i])})
		}
		for run := 0; run < len(h.Runs); run += 1 + (len(h.Runs)-1)/maxTicks {
			c.XTicks = append(c.XTicks, tick{c.x(at(run)), h.Runs[run].Created.Format(time.DateOnly)})
		}
		charts = append(charts, c)
	}
	return History(h).pageWith(w, charts)
}

// HistoryTable lists every library in every run.
func HistoryTable(h *history.History) *Table {
	t := &Table{Align: "llllrrr", Header: strings.Fields("run created phase library seconds seconds_low seconds_high")}
	for _, s := range h.Series {
		for run, e := range s.Seconds {
			if e != nil {
				t.Row(h.Runs[run].Name, h.Runs[run].Created.Format("2006-01-02T15:04:05Z"), s.Phase, s.Library, number(e.Value), number(e.Low), number(e.High))
			}
		}
	}
	return t
}
