package report

import (
	"fmt"
	"io"
	"math"

	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
)

type wholePage struct {
	documentPage
	Created        string
	Headline, Lead string
	// Libraries heads the columns of the matrix, and Links holds its rows.
	Libraries []matrixColumn
	Links     []matrixRow
	// Unlisted counts the links that have no row.
	Unlisted int
}

type matrixColumn struct{ Name, Seconds string }

type matrixRow struct {
	Target, Seconds, Rest string
	Cells                 []matrixCell
}

// A matrixCell is one library's share of one link. Heat is a percentage of the largest.
type matrixCell struct{ Seconds, Heat string }

// WholePage writes a whole build's run as one HTML file that needs nothing else.
func WholePage(out io.Writer, w *result.Whole) error {
	const maxLibraries, maxLinks = 12, 500
	d := Whole(w, "")
	// The page has the document's title and lead in its header.
	d.blocks = d.blocks[2:]
	page := wholePage{documentPage: d.page(), Created: w.Created.Format("2 January 2006, 15:04 UTC"), Headline: wholeHeadline(w), Lead: wholeLead(w)}
	var names []string
	for _, l := range w.Libraries {
		if l.Basis != result.Unused && len(names) < maxLibraries {
			names, page.Libraries = append(names, l.Name), append(page.Libraries, matrixColumn{l.Name, show.Seconds(l.Seconds.Value)})
		}
	}
	var largest float64
	for _, l := range w.Links {
		for _, name := range names {
			largest = max(largest, l.Libraries[name])
		}
	}
	page.Unlisted = max(len(w.Links)-maxLinks, 0)
	for _, l := range w.Links[:min(len(w.Links), maxLinks)] {
		row, rest := matrixRow{Target: l.Target, Seconds: show.Seconds(l.Seconds.Value)}, l.Seconds.Value
		for _, name := range names {
			var cell matrixCell
			// The root keeps a moderate share visible beside the largest, and the cap keeps the text legible.
			const hottest = 60
			if seconds, loads := l.Libraries[name]; loads && largest > 0 {
				cell, rest = matrixCell{show.Seconds(seconds), fmt.Sprintf("%.0f", hottest*math.Sqrt(seconds/largest))}, rest-seconds
			}
			row.Cells = append(row.Cells, cell)
		}
		row.Rest = show.Seconds(rest)
		page.Links = append(page.Links, row)
	}
	return pages.ExecuteTemplate(out, "whole.html", page)
}
