package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/history"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/show"
)

const shownRuns, shownLibraries = 8, 5

// History lays out the trends.
func History(h *history.History) *Document {
	d := &Document{}
	regressions := h.Regressions(0)
	found := "no regression"
	if len(regressions) > 0 {
		found = show.Count(len(regressions), "regression")
	}
	d.Title(fmt.Sprintf("%s: %s in %s.", h.Target, found, show.Count(len(h.Runs), "run")))
	if len(regressions) > 0 {
		d.Heading("Regressions")
	}
	for _, e := range regressions {
		d.Item("From run %d (%s), %s adds %s to the %s link: %s.", e.Run+1, h.Runs[e.Run].Name, e.Library, show.Estimate(e.Seconds), e.Phase, e.What)
	}
	first := max(len(h.Runs)-shownRuns, 0)
	header := []string{"run"}
	for i := first; i < len(h.Runs); i++ {
		header = append(header, integer(i+1))
	}
	var t *Table
	for _, s := range shownSeries(h) {
		if s.Library == "" {
			d.Heading(phaseTitle(s.Phase) + ", at the speed of the first run's machine")
			t = d.Table("l"+strings.Repeat("r", len(header)-1), header...)
		}
		row := []string{cmp.Or(s.Library, "whole phase")}
		for _, e := range s.Seconds[first:] {
			if row = append(row, ""); e != nil {
				row[len(row)-1] = show.Seconds(e.Value)
			}
		}
		t.Row(row...)
	}
	d.Heading("Runs")
	t = d.Table("rlll", "run", "date", "folder", "what changed")
	for i, r := range h.Runs {
		t.Row(integer(i+1), r.Created.Format("2006-01-02"), r.Name, strings.Join(slices.Concat(r.Marks, arrivals(h, i)), "; "))
	}
	d.Warnings(h.Warnings)
	return d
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
	var rank int
	for _, s := range h.Series {
		if rank++; s.Library == "" {
			rank = 0
		}
		if rank <= shownLibraries || regressed(h, s, -1) {
			shown = append(shown, s)
		}
	}
	return shown
}

// HistoryPage writes the trends with a chart of each.
func HistoryPage(w io.Writer, h *history.History) error {
	var charts []chart
	at := func(run int) float64 { return (float64(run) + 0.5) / float64(len(h.Runs)) }
	for _, s := range shownSeries(h) {
		c := chart{Title: phaseTitle(s.Phase) + ": " + cmp.Or(s.Library, "the whole phase"), XLabel: "run (red: a regression; ring: the machine or toolchain changed)", Class: s.Phase}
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
			c.Dots = append(c.Dots, dot{c.x(places[i]), c.y(values[i].Value), class, h.Runs[run].Name + ": " + show.Estimate(values[i])})
		}
		for run := 0; run < len(h.Runs); run += 1 + len(h.Runs)/12 {
			c.XTicks = append(c.XTicks, tick{c.x(at(run)), integer(run + 1)})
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
