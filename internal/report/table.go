package report

import (
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
)

// A Table has one letter of Align for each column: l for left, r for right.
type Table struct {
	Align  string
	Header []string
	rows   []*row
	// few, unless 0, is how many rows the first screen has.
	few int
	// class is for the page's styles and scripts.
	class string
}

// The classes of table: one that can be filtered and sorted, and one of links against libraries.
const listing, matrix = "listing", "matrix"

// A row's fields beside its cells are only for the page.
type row struct {
	cells []cell
	class string
	// bar is drawn beside the first cell, to the scale of the table's longest.
	bar *bisect.Estimate
	// members lists further names by which a listing's filter finds the row.
	members []string
	// path is its tooltip, by which the filter finds it too.
	path string
}

type cell struct {
	text string
	// value is what a listing sorts a number by. heat, from 0 to 1, colours a cell of a matrix.
	value, heat float64
	// to is where it leads. Without one, the libraries that it names lead to their views.
	to *address
}

func plain(text string) cell { return cell{text: text} }

// timeCell, sizeCell and countCell are empty for nothing.
func timeCell(seconds float64) cell {
	if seconds == 0 {
		return cell{}
	}
	return cell{text: show.Seconds(seconds), value: seconds}
}

func sizeCell(bytes int64) cell { return cell{text: orBlank(bytes), value: float64(bytes)} }

func countCell(n int) cell {
	if n == 0 {
		return cell{}
	}
	return cell{text: integer(n), value: float64(n)}
}

func libraryCell(name, target string) cell {
	return cell{text: label(name, target), to: &address{library: name}}
}

func linkCell(target string) cell { return cell{text: target, to: &address{link: target}} }

// Row adds a row of plain text.
func (t *Table) Row(cells ...string) { t.add(lists.Map(cells, plain)...) }

// add adds a row, and leaves empty the columns for which it has no cell.
func (t *Table) add(cells ...cell) *row {
	r := &row{cells: append(cells, make([]cell, len(t.Align)-len(cells))...)}
	t.rows = append(t.rows, r)
	return r
}

func (t *Table) isNumeric(column int) bool { return t.Align[column] == 'r' }

// dropIfEmpty takes out those of some columns in which no row has anything.
func (t *Table) dropIfEmpty(headers ...string) {
	for _, header := range headers {
		column := slices.Index(t.Header, header)
		if !slices.ContainsFunc(t.rows, func(r *row) bool { return r.cells[column].text != "" }) {
			t.drop(header)
		}
	}
}

// drop takes out a column, if the table has it.
func (t *Table) drop(header string) {
	column := slices.Index(t.Header, header)
	if column < 0 {
		return
	}
	t.Align = t.Align[:column] + t.Align[column+1:]
	t.Header = slices.Delete(t.Header, column, column+1)
	for _, r := range t.rows {
		r.cells = slices.Delete(r.cells, column, column+1)
	}
}

// texts gives the header, and then each row.
func (t *Table) texts() [][]string {
	all := [][]string{t.Header}
	for _, r := range t.rows {
		all = append(all, lists.Map(r.cells, func(c cell) string { return c.text }))
	}
	return all
}
