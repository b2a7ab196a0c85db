package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/history"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

const (
	// A table holds runsInTable runs, and more follow in further tables, up to maxRuns.
	runsInTable, maxRuns = 6, 24
	// The costliest shownLibraries are shown, if they ever have shownShare of their phase.
	shownLibraries, shownShare = 5, 0.01
	// anyRun stands for the number of a run, and matches all.
	anyRun = -1
)

// History lays out the trends. Its page has a chart of each.
func History(h *history.History) *Document {
	d := &Document{}
	d.Title(historyHeadline(h))
	d.headingFor(len(h.Regressions(0)), "Regressions")
	labels := runLabels(h)
	for _, e := range slices.Backward(h.Regressions(0)) {
		d.Item("From %s (%s), %s adds %s to the %s link: %s.",
			labels[e.Run], h.Runs[e.Run].Name, e.Library, show.Estimate(e.Seconds), e.Phase, e.What)
	}
	figures := lists.Map(shownSeries(h), func(s history.Series) chart { return trendChart(h, s) })
	d.add(block{kind: charts, charts: figures, omit: allText})
	d.trends(h, labels)
	d.Heading("Runs")
	t := d.Table("lll", "date", "folder", "what changed")
	for i, r := range h.Runs {
		t.Row(labels[i], r.Name, strings.Join(slices.Concat(slowdowns(h, i), r.Marks, arrivals(h, i)), "; "))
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
	return fmt.Sprintf("%s: %s has added %s to the %s link since %s (%s in %s).", h.Target, e.Library,
		show.Estimate(e.Seconds), e.Phase, runLabels(h)[e.Run], show.Count(len(regressions), "regression"), runs)
}

// runLabels gives each run's date, and as much of its time as tells all of them apart.
func runLabels(h *history.History) (labels []string) {
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime} {
		labels = lists.Map(h.Runs, func(r history.Run) string { return r.Created.Format(layout) })
		if len(slices.Compact(slices.Clone(labels))) == len(labels) {
			break
		}
	}
	return labels
}

func (d *Document) trends(h *history.History, labels []string) {
	first := max(len(h.Runs)-maxRuns, 0)
	for _, phase := range link.Phases() {
		series := lists.Where(shownSeries(h), func(s history.Series) bool { return s.Phase == phase })
		if len(series) == 0 {
			continue
		}
		d.Heading(phaseTitle(phase))
		d.Say("Times are rescaled to the speed of the first run's machine.")
		if first > 0 {
			const format = "The %s before %s are only in the page's charts, and in the JSON and CSV forms."
			d.Say(format, show.Count(first, "run"), labels[first])
		}
		for from := first; from < len(h.Runs); from += runsInTable {
			to := min(from+runsInTable, len(h.Runs))
			t := d.Table("l"+strings.Repeat("r", to-from), append([]string{"library"}, labels[from:to]...)...)
			for _, s := range series {
				times := lists.Map(s.Seconds[from:to], trendCell)
				t.Row(append([]string{cmp.Or(s.Library, "whole phase")}, times...)...)
			}
		}
	}
}

func trendCell(e *bisect.Estimate) string {
	if e == nil {
		return ""
	}
	return show.Seconds(e.Value)
}

func slowdowns(h *history.History, run int) (notes []string) {
	for _, e := range h.Regressions(0) {
		if e.Run == run {
			notes = append(notes, fmt.Sprintf("%s adds %s (%s)", e.Library, show.Seconds(e.Seconds.Value), e.What))
		}
	}
	return notes
}

func arrivals(h *history.History, run int) (notes []string) {
	for _, kind := range []string{history.New, history.Departed} {
		var names []string
		for _, e := range h.Events {
			if e.Run == run && e.Kind == kind {
				names = lists.AppendNew(names, e.Library)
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
		return e.Phase == s.Phase && (s.Library == "" || e.Library == s.Library) && (run == anyRun || e.Run == run)
	})
}

// shownSeries keeps each phase, its costliest libraries, and any that regressed.
func shownSeries(h *history.History) (shown []history.Series) {
	var phase history.Series
	var libraries int
	for _, s := range h.Series {
		if s.Library == "" {
			phase, libraries = s, 0
		} else if regressed(h, s, anyRun) || (libraries < shownLibraries && everMatters(s, phase)) {
			libraries++
		} else {
			continue
		}
		shown = append(shown, s)
	}
	return shown
}

func everMatters(library, phase history.Series) bool {
	// A smaller time is printed as none.
	const minSeconds = 0.0005
	for run, e := range library.Seconds {
		if e != nil && e.Value > max(shownShare*phase.Seconds[run].Value, minSeconds) {
			return true
		}
	}
	return false
}

func trendChart(h *history.History, s history.Series) chart {
	const maxTicks = 3
	c := chart{title: phaseTitle(s.Phase) + ": " + cmp.Or(s.Library, "the whole phase"), class: s.Phase}
	c.caption = "Rescaled to the first run's machine. Red is a regression, and a ring a change of machine or tools."
	at := func(run int) float64 { return (float64(run) + 0.5) / float64(len(h.Runs)) }
	labels := runLabels(h)
	for run, e := range s.Seconds {
		if e == nil {
			continue
		}
		class := "trial"
		if regressed(h, s, run) {
			class = "regression"
		} else if len(h.Runs[run].Marks) > 0 {
			class = "marked"
		}
		tooltip := labels[run] + ", " + h.Runs[run].Name + ": " + show.Estimate(*e)
		c.line = append(c.line, point{at(run), *e})
		c.dots = append(c.dots, dot{at(run), e.Value, class, tooltip})
	}
	for run := 0; run < len(h.Runs); run += 1 + (len(h.Runs)-1)/maxTicks {
		c.ticks = append(c.ticks, tick{at(run), h.Runs[run].Created.Format(time.DateOnly)})
	}
	return c
}

// HistoryTable lists every library in every run.
func HistoryTable(h *history.History) *Table {
	t := csvTable("llllrrr", "run created phase library seconds seconds_low seconds_high")
	for _, s := range h.Series {
		for run, e := range s.Seconds {
			if e != nil {
				r := h.Runs[run]
				t.estimateRow([]string{r.Name, r.Created.Format("2006-01-02T15:04:05Z"), s.Phase, s.Library}, *e)
			}
		}
	}
	return t
}
