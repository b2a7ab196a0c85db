package report

import (
	"fmt"
	"io"
	"math"
	"time"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
)

type wholePage struct {
	Blocks         []block
	Created        time.Time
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
	page := wholePage{Created: w.Created, Headline: wholeHeadline(w), Lead: wholeLead(w)}
	// The document's first two blocks are its title and its lead, which the page has in its header.
	page.Blocks = Whole(w, "").pageBlocks()[2:]
	var largest float64
	for _, library := range lists.First(w.Used(), maxLibraries) {
		page.Libraries = append(page.Libraries, matrixColumn{library.Name, show.Seconds(library.Seconds.Value)})
		for _, l := range w.Links {
			largest = max(largest, l.Libraries[library.Name])
		}
	}
	page.Unlisted = max(len(w.Links)-maxLinks, 0)
	for _, l := range lists.First(w.Links, maxLinks) {
		row := matrixRow{Target: l.Target, Seconds: show.Seconds(l.Seconds.Value)}
		rest := l.Seconds.Value
		for _, column := range page.Libraries {
			var cell matrixCell
			// The root keeps a moderate share visible beside the largest, and the cap keeps the text legible.
			const maxHeat = 60
			if seconds, loads := l.Libraries[column.Name]; loads && largest > 0 {
				cell = matrixCell{show.Seconds(seconds), fmt.Sprintf("%.0f", maxHeat*math.Sqrt(seconds/largest))}
				rest -= seconds
			}
			row.Cells = append(row.Cells, cell)
		}
		row.Rest = show.Seconds(rest)
		page.Links = append(page.Links, row)
	}
	return pages.ExecuteTemplate(out, "whole.html", page)
}
