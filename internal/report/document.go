// Package report writes findings for people and for other programs.
//
// Each command's findings are laid out once, as a Document, from which the terminal and
// Markdown forms both come. All escaping of users' names happens there.
package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/linkbisect/linkbisect/internal/show"
)

// A Document is headings, paragraphs and tables of plain text.
type Document struct{ blocks []block }

type block struct {
	kind  blockKind
	text  string
	table *Table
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

// A Table has one letter of Align for each column: l for left, r for right.
type Table struct {
	Align  string
	Header []string
	Rows   [][]string
}

// Row adds a row.
func (t *Table) Row(cells ...string) { t.Rows = append(t.Rows, cells) }

func (d *Document) add(kind blockKind, text string) {
	d.blocks = append(d.blocks, block{kind: kind, text: text})
}

// Title adds the opening line.
func (d *Document) Title(text string) { d.add(title, text) }

// Heading begins a part.
func (d *Document) Heading(text string) { d.add(heading, text) }

// Say adds a paragraph.
func (d *Document) Say(format string, args ...any) { d.add(paragraph, fmt.Sprintf(format, args...)) }

// Item adds one entry of a list.
func (d *Document) Item(format string, args ...any) { d.add(item, fmt.Sprintf(format, args...)) }

// Code adds lines that are to be copied or read as they are.
func (d *Document) Code(text string) { d.add(code, text) }

// Table adds a table, to which rows can then be added.
func (d *Document) Table(align string, header ...string) *Table {
	t := &Table{Align: align, Header: header}
	d.blocks = append(d.blocks, block{kind: table, table: t})
	return t
}

// Warnings adds a part that lists the warnings, if there are any.
func (d *Document) Warnings(warnings []string) {
	if len(warnings) > 0 {
		d.Heading("Warnings")
	}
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
		switch block.kind {
		case title:
			fold(&b, "", "", block.text)
		case heading:
			if indent = "  "; block.text == "" {
				indent = ""
				b.WriteString("\n")
			} else {
				b.WriteString("\n" + show.Text(block.text) + "\n")
			}
		case paragraph:
			fold(&b, indent, indent, block.text)
		case item:
			fold(&b, indent+"- ", indent+"  ", block.text)
		case code:
			for line := range strings.Lines(block.text) {
				b.WriteString(indent + "    " + show.Lines(strings.TrimSuffix(line, "\n")) + "\n")
			}
		case table:
			block.table.text(&b, indent)
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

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
	rows := append([][]string{t.Header}, t.Rows...)
	widths := make([]int, len(t.Align))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(show.Text(cell)))
		}
	}
	for _, row := range rows {
		line := indent
		for i, cell := range row {
			cell = show.Text(cell)
			if pad := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)); t.Align[i] == 'r' {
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

func markdown(text string) string {
	text = show.Text(strings.ReplaceAll(text, "\n", " "))
	var b strings.Builder
	var done int
	for _, at := range markdownActive.FindAllStringIndex(text, -1) {
		word := text[at[0]:at[1]]
		fence := strings.Repeat("`", strings.Count(word, "`")+1)
		b.WriteString(markdownSpecial.ReplaceAllString(text[done:at[0]], `\$0`) + fence + " " + strings.ReplaceAll(word, "|", `\|`) + " " + fence)
		done = at[1]
	}
	return b.String() + markdownSpecial.ReplaceAllString(text[done:], `\$0`)
}

// Markdown writes the document for a pull request or a job summary.
func (d *Document) Markdown(w io.Writer) error {
	var b strings.Builder
	for i, block := range d.blocks {
		if block.kind == heading && block.text == "" {
			continue
		}
		if i > 0 && (block.kind != item || d.blocks[i-1].kind != item) {
			b.WriteString("\n")
		}
		switch block.kind {
		case code:
			b.WriteString("<!-- -->\n\n")
			for line := range strings.Lines(block.text) {
				b.WriteString("    " + show.Lines(strings.TrimSuffix(line, "\n")) + "\n")
			}
		case table:
			block.table.markdown(&b)
		default:
			b.WriteString(map[blockKind]string{title: "## ", heading: "### ", item: "- "}[block.kind] + markdown(block.text) + "\n")
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (t *Table) markdown(b *strings.Builder) {
	for i, row := range append([][]string{t.Header}, t.Rows...) {
		for _, cell := range append(row, make([]string, len(t.Align)-len(row))...) {
			b.WriteString("| " + markdown(cell) + " ")
		}
		if b.WriteString("|\n"); i == 0 {
			b.WriteString(strings.NewReplacer("l", "|---", "r", "|--:").Replace(t.Align) + "|\n")
		}
	}
}
