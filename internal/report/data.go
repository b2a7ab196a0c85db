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
	"github.com/linkbisect/linkbisect/internal/result"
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
	for _, row := range t.texts()[1:] {
		cells := lists.Map(row, show.Text)
		for i, cell := range row {
			if !t.isNumeric(i) && strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@") == 0 {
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

// RunTable lists every library of every phase, or every group where there are groups.
func RunTable(r *result.Result) *Table {
	if isGrouped(r) {
		return groupTable(r)
	}
	t := csvTable("llllrrrrrrllllrrrlrrrlr", `phase name path target seconds seconds_low seconds_high
		saving saving_low saving_high basis culprit cause_kind cause bytes peak_bytes output_bytes kind
		fraction fraction_low fraction_high cause_basis image_bytes`)
	for _, p := range r.Phases {
		for _, l := range p.Libraries {
			var image string
			if l.ImageBytes != nil {
				image = integer(*l.ImageBytes)
			}
			row := slices.Concat([]string{p.Phase, l.Name, l.Path, l.Target}, interval(l.Seconds), interval(l.Saving))
			row = append(row, l.Basis, strconv.FormatBool(l.Culprit), l.CauseKind, l.Cause)
			row = append(row, integer(l.Bytes), integer(l.PeakBytes), integer(l.OutputBytes), l.Kind)
			t.estimateRow(row, p.Part(l), l.CauseBasis, image)
		}
	}
	return t
}
