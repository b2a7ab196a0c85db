package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/show"
)

// Text is folded at screenWidth columns, and a first screen has at most screenHeight lines.
const screenWidth, screenHeight = 100, 30

// A layout says how many lines a table's cell and a paragraph may take. With none, nothing is cut short.
type layout struct{ cellLines, paragraphLines int }

// tighterAndTighter lists the layouts that a first screen is tried in.
var tighterAndTighter = []layout{{3, 6}, {2, 4}, {1, 4}, {1, 3}, {1, 2}}

// Text writes the whole document for a terminal.
func (d *Document) Text(w io.Writer) error { return writeLines(w, layout{}.lines(d.in(fullText))) }

// FirstScreen writes as much of the document as is read at a glance.
func (d *Document) FirstScreen(w io.Writer) error {
	blocks := d.in(firstScreen)
	if !slices.Equal(tighterAndTighter[0].lines(blocks), layout{}.lines(d.in(fullText))) {
		blocks = d.withPointerToDetails(blocks)
	}
	for _, l := range tighterAndTighter {
		if lines := l.lines(blocks); len(lines) <= screenHeight {
			return writeLines(w, lines)
		}
	}
	tightest := tighterAndTighter[len(tighterAndTighter)-1]
	blocks = d.withPointerToDetails(d.in(firstScreen))
	for len(tightest.lines(blocks)) > screenHeight {
		blocks = withoutLeastNeeded(blocks)
	}
	return writeLines(w, tightest.lines(blocks))
}

func (d *Document) withPointerToDetails(blocks []block) []block {
	if blocks[len(blocks)-1].kind != field {
		blocks = append(blocks, block{kind: heading})
	}
	return append(blocks, block{kind: field, label: "More", text: cmp.Or(d.more, "--details")})
}

// withoutLeastNeeded drops the last block among those that are needed least. The title stays.
func withoutLeastNeeded(blocks []block) []block {
	const ofFindings, ofFields, ofWarnings, essential = 0, 1, 2, 3
	var last [4]int
	firstTable := slices.IndexFunc(blocks, func(b block) bool { return b.kind == table })
	part := ofFindings
	for i, b := range blocks {
		switch {
		case b.kind == heading && b.text == warningsHeading:
			part = ofWarnings
		case b.kind == heading:
			part = ofFindings
		case i == firstTable, slices.Contains([]string{"Next", "Report", "More"}, b.label):
			last[essential] = i
		case b.kind == field:
			last[ofFields] = i
		default:
			last[part] = i
		}
	}
	drop := cmp.Or(last[:]...)
	return slices.Delete(blocks, drop, drop+1)
}

func writeLines(w io.Writer, lines []string) error {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (l layout) lines(blocks []block) (lines []string) {
	indent := ""
	for i, b := range blocks {
		switch b.kind {
		case heading:
			// A heading with nothing under it is left out.
			if i+1 == len(blocks) || blocks[i+1].kind == heading {
				continue
			}
			lines, indent = append(lines, ""), ""
			if b.text != "" {
				lines, indent = append(lines, l.paragraph("", b.text)...), "  "
			}
		case title, paragraph:
			lines = append(lines, l.paragraph(indent, b.text)...)
		case item:
			lines = append(lines, l.paragraph("  - ", b.text)...)
		case field:
			isContinued := i > 0 && blocks[i-1].kind == field && blocks[i-1].label == b.label
			lines = append(lines, l.field(indent, b, isContinued)...)
		case code:
			lines = append(lines, codeLines(indent+"    ", b.text)...)
		case output:
			for _, line := range clipLines(codeLines(indent+"    ", b.text), l.paragraphLines) {
				lines = append(lines, l.shortened(line, screenWidth))
			}
		case table:
			lines = append(lines, l.table(b.table)...)
		}
	}
	return lines
}

func width(text string) int { return utf8.RuneCountInString(text) }

func codeLines(indent, text string) []string {
	lines := strings.Split(show.Lines(strings.TrimSuffix(text, "\n")), "\n")
	return lists.Map(lines, func(line string) string { return indent + line })
}

func clipLines(lines []string, most int) []string {
	if most == 0 {
		return lines
	}
	return lists.First(lines, most)
}

// shortened takes the middle out of a text that is too wide for a first screen, since names differ at either end.
func (l layout) shortened(text string, columns int) string {
	runes := []rune(text)
	if l == (layout{}) || len(runes) <= columns {
		return text
	}
	end := (columns - 1) / 2
	return string(runes[:columns-1-end]) + "…" + string(runes[len(runes)-end:])
}

// fold breaks a text at its spaces, and cuts it short after some lines.
func (l layout) fold(text string, columns, most int) []string {
	lines := strings.Split(wordwrap.WrapString(text, uint(columns)), "\n")
	lines = lists.Map(lines, func(line string) string { return l.shortened(line, columns) })
	if most == 0 || len(lines) <= most {
		return lines
	}
	// A closing remark, such as that it is a guess, stays.
	end := "…" + closingRemark.FindString(text)
	last := lists.First([]rune(lines[most-1]), max(columns-width(end), 0))
	return append(lines[:most-1], l.shortened(string(last)+end, columns))
}

var closingRemark = regexp.MustCompile(` \([^()]{1,12}\)$`)

// hanging puts a prefix before the first line, and as many spaces before the others.
func hanging(prefix string, lines []string) []string {
	for i := range lines {
		lines[i] = prefix + lines[i]
		prefix = strings.Repeat(" ", width(prefix))
	}
	return lines
}

func oneLine(text string) string { return show.Text(strings.ReplaceAll(text, "\n", " ")) }

func (l layout) paragraph(prefix, text string) []string {
	return hanging(prefix, l.fold(oneLine(text), screenWidth-width(prefix), l.paragraphLines))
}

// field cuts no command or path short, since those are to be pasted.
func (l layout) field(indent string, b block, isContinued bool) []string {
	const labelWidth = 10
	prefix := fmt.Sprintf("%-*s", labelWidth, b.label+":")
	if isContinued {
		prefix = strings.Repeat(" ", labelWidth)
	}
	prefix = indent + prefix
	var lines []string
	if b.command != "" {
		lines = quote.Fold(show.Text(b.command), screenWidth-width(prefix))
	}
	if strings.HasPrefix(b.text, "/") {
		lines = append(lines, show.Text(b.text))
	} else if b.text != "" {
		lines = append(lines, l.fold(oneLine(b.text), screenWidth-width(prefix), l.paragraphLines)...)
	}
	return hanging(prefix, lines)
}

// A table is indented by tableGap, and that also parts its columns.
const tableGap = "  "

func (l layout) table(t *Table) (lines []string) {
	rows := lists.Map(t.texts(), func(cells []string) []string { return lists.Map(cells, show.Text) })
	var unlisted int
	if l != (layout{}) && t.few > 0 && len(t.rows) > t.few+1 {
		rows, unlisted = rows[:t.few+1], len(t.rows)-t.few
	}
	widths := l.columnWidths(t, rows)
	for _, cells := range rows {
		lines = append(lines, l.row(t, cells, widths)...)
	}
	if unlisted > 0 {
		lines = append(lines, fmt.Sprintf("%sand %d more", tableGap, unlisted))
	}
	return lines
}

// columnWidths narrows the widest column of text until the table fits. Only a first screen narrows one past a word.
func (l layout) columnWidths(t *Table, rows [][]string) []int {
	const minFolded = 16
	widths, least := make([]int, len(t.Align)), make([]int, len(t.Align))
	for _, cells := range rows {
		for i, text := range cells {
			widths[i] = max(widths[i], width(text))
			for word := range strings.FieldsSeq(text) {
				least[i] = max(least[i], width(word), minFolded)
			}
		}
	}
	narrow := func(floor func(column int) int) {
		for lists.Sum(widths, func(w int) int { return w + len(tableGap) }) > screenWidth {
			widest := -1
			for i, w := range widths {
				if !t.isNumeric(i) && w > floor(i) && (widest < 0 || w > widths[widest]) {
					widest = i
				}
			}
			if widest < 0 {
				return
			}
			widths[widest]--
		}
	}
	if l == (layout{}) {
		const maxUnfolded = 40
		narrow(func(column int) int { return max(least[column], maxUnfolded) })
		return widths
	}
	const maxKeptWord, minShortened = 48, 8
	narrow(func(column int) int { return max(min(least[column], maxKeptWord), 2*minFolded) })
	narrow(func(column int) int { return min(least[column], maxKeptWord) })
	narrow(func(int) int { return minShortened })
	return widths
}

func (l layout) row(t *Table, cells []string, widths []int) (lines []string) {
	var start int
	for i, text := range cells {
		folded := []string{text}
		if width(text) > widths[i] {
			folded = l.fold(text, widths[i], l.cellLines)
		}
		start += len(tableGap)
		for n, part := range folded {
			if n == len(lines) {
				lines = append(lines, "")
			}
			at := start
			if t.isNumeric(i) {
				at += widths[i] - width(part)
			}
			lines[n] += strings.Repeat(" ", max(at-width(lines[n]), 0)) + part
		}
		start += widths[i]
	}
	return lines
}
