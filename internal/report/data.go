package report

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/internal/show"
)

// CSV writes a table. A cell that a spreadsheet would take for a formula gets a leading
// apostrophe; numbers, which are in the right-aligned columns, are left alone.
func (t *Table) CSV(w io.Writer) error {
	out := csv.NewWriter(w)
	rows := [][]string{t.Header}
	for _, row := range t.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = show.Text(cell); t.Align[i] == 'l' && strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@") == 0 {
				cells[i] = "'" + cells[i]
			}
		}
		rows = append(rows, cells)
	}
	return out.WriteAll(rows)
}

func number(x float64) string { return strconv.FormatFloat(x, 'f', 4, 64) }

func integer[T int | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

// JSON writes any of the commands' documents.
func JSON[T any](w io.Writer, value *T) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(value)
}
