// Package report writes findings for people and for other programs.
//
// Each command's findings are laid out once, as a Document, from which the terminal's text, Markdown and the page all
// come. All escaping of users' names happens in those three forms.
package report

import (
	"fmt"
	"strings"
)

// A Document is headings, paragraphs and tables of plain text. It begins with its first screen.
type Document struct {
	blocks []block
	// omit is given to the blocks that are added next.
	omit forms
	// more says where the rest of the first screen is, if that is not simply under --details.
	more string
}

// measuresAgain is the more of a command that keeps nothing.
const measuresAgain = "--details, which measures again"

// forms is a set of the ways in which a document is written.
type forms int

const (
	firstScreen forms = 1 << iota
	// fullText is the terminal's text under --details, and Markdown.
	fullText
	onPage

	allText = firstScreen | fullText
)

type block struct {
	kind blockKind
	text string
	// omit holds the forms that leave it out.
	omit forms
	// label stands before a field, or names a heading in the page's list of parts.
	label string
	// command, unless empty, is what a field says to run.
	command string
	// to is where a field leads, on a page.
	to     *address
	table  *Table
	charts []chart
	tree   *treeNode
}

type blockKind int

const (
	title blockKind = iota
	heading
	paragraph
	item
	field
	// code is to be copied, and output only to be read.
	code
	output
	table
	// Only a page has these.
	patch
	charts
	treemap
)

func (d *Document) add(b block) {
	b.omit |= d.omit
	d.blocks = append(d.blocks, b)
}

// in lists the blocks of one form.
func (d *Document) in(form forms) (blocks []block) {
	for _, b := range d.blocks {
		if b.omit&form == 0 {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

// endFirstScreen keeps all later blocks off the first screen.
func (d *Document) endFirstScreen() { d.omit |= firstScreen }

// except keeps the blocks that a function adds out of some forms.
func (d *Document) except(omit forms, add func()) {
	before := d.omit
	d.omit |= omit
	add()
	d.omit = before
}

// Title adds the opening line.
func (d *Document) Title(text string) { d.add(block{kind: title, text: text}) }

// Heading begins a part.
func (d *Document) Heading(text string) { d.add(block{kind: heading, text: text}) }

// part begins a part that the page's list of parts names, by a label.
func (d *Document) part(label, text string) { d.add(block{kind: heading, text: text, label: label}) }

// gap begins a part that has no heading.
func (d *Document) gap() { d.add(block{kind: heading, omit: onPage}) }

// headingFor begins a part, unless the list that it heads has no entries.
func (d *Document) headingFor(entries int, text string) {
	if entries > 0 {
		d.Heading(text)
	}
}

// Say adds a paragraph.
func (d *Document) Say(format string, args ...any) {
	d.add(block{kind: paragraph, text: fmt.Sprintf(format, args...)})
}

// Item adds one entry of a list.
func (d *Document) Item(format string, args ...any) {
	d.add(block{kind: item, text: fmt.Sprintf(format, args...)})
}

// Field adds a paragraph beside a short label. It adds nothing for an empty text.
func (d *Document) Field(label, text string) {
	if text != "" {
		d.add(block{kind: field, label: label, text: text})
	}
}

// Next adds the command to run next, with what it does.
func (d *Document) Next(command, does string) {
	d.add(block{kind: field, label: "Next", text: does, command: command})
}

// pageAt says where the findings' page lies, if they have one.
func (d *Document) pageAt(path string) { d.except(onPage, func() { d.Field("Report", path) }) }

// Code adds lines that are to be copied. It adds nothing for an empty text.
func (d *Document) Code(text string) {
	if text != "" {
		d.add(block{kind: code, text: text})
	}
}

// Output adds what a tool printed. It adds nothing for an empty text.
func (d *Document) Output(text string) {
	if text != "" {
		d.add(block{kind: output, text: text})
	}
}

// Table adds a table, to which rows can then be added.
func (d *Document) Table(align string, header ...string) *Table {
	t := &Table{Align: align, Header: header}
	d.add(block{kind: table, table: t})
	return t
}

// list adds so many entries, of which the first screen has a few and counts the others.
func (d *Document) list(entries, few int, add func(i int)) {
	for i := range min(entries, few) {
		add(i)
	}
	if entries > few {
		d.except(fullText|onPage, func() { d.Item("and %d more", entries-few) })
	}
	d.except(firstScreen, func() {
		for i := few; i < entries; i++ {
			add(i)
		}
	})
}

// Warnings adds a part that lists the warnings, if there are any.
func (d *Document) Warnings(warnings []string) {
	const few = 3
	d.headingFor(len(warnings), warningsHeading)
	d.list(len(warnings), few, func(i int) {
		// What is to be typed follows a colon on a line of its own, and must not be folded.
		if text, command, found := strings.Cut(warnings[i], ":\n"); found {
			d.Item("%s:", text)
			d.Code(command)
		} else {
			d.Item("%s", warnings[i])
		}
	})
}

const warningsHeading = "Warnings"
