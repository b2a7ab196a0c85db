package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
)

// csvTable makes a table whose header is the words of columns.
func csvTable(align, columns string) *Table {
	return &Table{Align: align, Header: strings.Fields(columns)}
}

// estimateRow adds a row in which an estimate's value, low end and high end follow the first cells.
func (t *Table) estimateRow(first []string, e bisect.Estimate, rest ...string) {
	t.Row(slices.Concat(first, interval(e), rest)...)
}

// CSV writes a table. A cell that a spreadsheet would take for a formula gets a leading
// apostrophe; numbers, which are in the right-aligned columns, are left alone.
func (t *Table) CSV(w io.Writer) error {
	rows := [][]string{t.Header}
	for _, row := range t.Rows {
		cells := lists.Map(row, show.Text)
		for i, cell := range row {
			if !t.IsNumeric(i) && strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@") == 0 {
				cells[i] = "'" + cells[i]
			}
		}
		rows = append(rows, cells)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func number(x float64) string { return strconv.FormatFloat(x, 'f', 4, 64) }

func interval(e bisect.Estimate) []string {
	return []string{number(e.Value), number(e.Low), number(e.High)}
}

func integer[T int | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

// JSON writes any of the commands' documents.
func JSON[T any](w io.Writer, value *T) error {
	var data bytes.Buffer
	out := json.NewEncoder(&data)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	if err := out.Encode(value); err != nil {
		return err
	}
	_, err := w.Write(show.JSON(data.Bytes()))
	return err
}
