// Package report writes findings for people and for other programs.
//
// Each command's findings are laid out once, as a Document, from which the terminal and
// Markdown forms both come. All escaping of users' names happens there.
package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/linkbisect/linkbisect/internal/show"
)

// A Document is headings, paragraphs and tables of plain text.
type Document struct {
	blocks []block
	// charts are only on its page.
	charts []chart
}

// A block's fields are exported for the templates in page/.
type block struct {
	Kind  blockKind
	Text  string
	Table *Table
}

type blockKind int

// page/library.js knows the kinds by these numbers.
const (
	title blockKind = iota
	heading
	paragraph
	item
	code
	table
)

// Name is how page/document.html knows the kind.
func (k blockKind) Name() string {
	return []string{"title", "heading", "paragraph", "item", "code", "table"}[k]
}

// A Table has one letter of Align for each column: l for left, r for right.
type Table struct {
	Align  string
	Header []string
	Rows   [][]string
}

// Row adds a row.
func (t *Table) Row(cells ...string) { t.Rows = append(t.Rows, cells) }

// IsNumeric reports whether a column holds numbers, which are aligned right.
func (t *Table) IsNumeric(column int) bool { return t.Align[column] == 'r' }

// dropIfEmpty takes out those of some columns in which no row has anything.
func (t *Table) dropIfEmpty(headers ...string) {
	for _, header := range headers {
		column := slices.Index(t.Header, header)
		if slices.ContainsFunc(t.Rows, func(row []string) bool { return row[column] != "" }) {
			continue
		}
		t.Align, t.Header = t.Align[:column]+t.Align[column+1:], slices.Delete(t.Header, column, column+1)
		for i, row := range t.Rows {
			t.Rows[i] = slices.Delete(row, column, column+1)
		}
	}
}

func (t *Table) headerAndRows() [][]string { return append([][]string{t.Header}, t.Rows...) }

func (d *Document) add(kind blockKind, text string) {
	d.blocks = append(d.blocks, block{kind, text, nil})
}

// Title adds the opening line.
func (d *Document) Title(text string) { d.add(title, text) }

// Heading begins a part.
func (d *Document) Heading(text string) { d.add(heading, text) }

// headingFor begins a part, unless the list that it heads has no entries.
func (d *Document) headingFor(entries int, text string) {
	if entries > 0 {
		d.Heading(text)
	}
}

// Say adds a paragraph.
func (d *Document) Say(format string, args ...any) { d.add(paragraph, fmt.Sprintf(format, args...)) }

// Item adds one entry of a list.
func (d *Document) Item(format string, args ...any) { d.add(item, fmt.Sprintf(format, args...)) }

// Code adds lines that are to be copied or read as they are. It adds nothing for an empty text.
func (d *Document) Code(text string) {
	if text != "" {
		d.add(code, text)
	}
}

// Table adds a table, to which rows can then be added.
func (d *Document) Table(align string, header ...string) *Table {
	t := &Table{Align: align, Header: header}
	d.blocks = append(d.blocks, block{Kind: table, Table: t})
	return t
}

// Warnings adds a part that lists the warnings, if there are any.
func (d *Document) Warnings(warnings []string) {
	d.headingFor(len(warnings), "Warnings")
	for _, w := range warnings {
		// What is to be typed follows a colon on a line of its own, and must not be folded.
		if text, command, found := strings.Cut(w, ":\n"); found {
			d.Item("%s:", text)
			d.Code(command)
		} else {
			d.Item("%s", w)
		}
	}
}

// textWidth is where a terminal's paragraphs are folded.
const textWidth = 116

// Text writes the document for a terminal.
func (d *Document) Text(w io.Writer) error {
	var b strings.Builder
	indent := ""
	for _, block := range d.blocks {
		switch block.Kind {
		case title:
			fold(&b, "", "", block.Text)
		case heading:
			b.WriteString("\n")
			indent = ""
			if block.Text != "" {
				b.WriteString(show.Text(block.Text) + "\n")
				indent = "  "
			}
		case paragraph:
			fold(&b, indent, indent, block.Text)
		case item:
			fold(&b, indent+"- ", indent+"  ", block.Text)
		case code:
			writeCode(&b, indent, block.Text)
		case table:
			block.Table.text(&b, indent)
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func writeCode(b *strings.Builder, indent, text string) {
	for line := range strings.Lines(text) {
		b.WriteString(indent + "    " + show.Lines(strings.TrimSuffix(line, "\n")) + "\n")
	}
}

// fold writes a paragraph whose first line and later lines begin with the given prefixes.
func fold(b *strings.Builder, first, later, text string) {
	line, empty := first, true
	for word := range strings.SplitSeq(show.Text(strings.ReplaceAll(text, "\n", " ")), " ") {
		if !empty && utf8.RuneCountInString(line+word) >= textWidth {
			b.WriteString(line + "\n")
			line, empty = later, true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	b.WriteString(line + "\n")
}

func (t *Table) text(b *strings.Builder, indent string) {
	widths := make([]int, len(t.Align))
	for _, row := range t.headerAndRows() {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(show.Text(cell)))
		}
	}
	for _, row := range t.headerAndRows() {
		line := indent
		for i, cell := range row {
			cell = show.Text(cell)
			pad := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell))
			if t.IsNumeric(i) {
				line += pad + cell + "  "
			} else {
				line += cell + pad + "  "
			}
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

var (
	// GitHub makes mentions, references, emoji and links of plain text, unless it is code.
	markdownActive  = regexp.MustCompile(`\S*(?:[@#]\w|://|www\.|:\w+:)\S*`)
	markdownSpecial = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&$]|^[-+#=]")
)

func escapeMarkdown(text string) string {
	text = show.Text(strings.ReplaceAll(text, "\n", " "))
	var b strings.Builder
	var done int
	for _, at := range markdownActive.FindAllStringIndex(text, -1) {
		word := text[at[0]:at[1]]
		fence := strings.Repeat("`", strings.Count(word, "`")+1)
		b.WriteString(markdownSpecial.ReplaceAllString(text[done:at[0]], `\$0`))
		b.WriteString(fence + " " + strings.ReplaceAll(word, "|", `\|`) + " " + fence)
		done = at[1]
	}
	return b.String() + markdownSpecial.ReplaceAllString(text[done:], `\$0`)
}

// Markdown writes the document for a pull request or a job summary.
func (d *Document) Markdown(w io.Writer) error {
	var b strings.Builder
	for i, block := range d.blocks {
		if block.Kind == heading && block.Text == "" {
			continue
		}
		if i > 0 && (block.Kind != item || d.blocks[i-1].Kind != item) {
			b.WriteString("\n")
		}
		switch block.Kind {
		case code:
			b.WriteString("<!-- -->\n\n") // or the code would continue a list item
			writeCode(&b, "", block.Text)
		case table:
			block.Table.markdown(&b)
		default:
			prefix := map[blockKind]string{title: "## ", heading: "### ", item: "- "}[block.Kind]
			b.WriteString(prefix + escapeMarkdown(block.Text) + "\n")
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (t *Table) markdown(b *strings.Builder) {
	for i, row := range t.headerAndRows() {
		for _, cell := range append(row, make([]string, len(t.Align)-len(row))...) {
			b.WriteString("| " + escapeMarkdown(cell) + " ")
		}
		b.WriteString("|\n")
		if i == 0 {
			b.WriteString(strings.NewReplacer("l", "|---", "r", "|--:").Replace(t.Align) + "|\n")
		}
	}
}
