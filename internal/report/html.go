package report

import (
	"encoding/json"
	"fmt"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/show"
)

// An htmlWriter turns the blocks of one view into HTML.
type htmlWriter struct {
	here address
	// exists has the address of each of the page's views.
	exists map[address]bool
}

func (w htmlWriter) document(d *Document) g.Node {
	var nodes, parts g.Group
	blocks := d.in(onPage)
	for _, b := range blocks {
		if b.kind == heading && b.label != "" {
			to := w.here
			to.part = b.label
			parts = append(parts, h.A(h.Href(to.href()), g.Text(b.label)))
		}
	}
	var isWarning bool
	for _, b := range blocks {
		if b.kind == heading && b.label != "" && parts != nil {
			nodes, parts = append(nodes, h.Nav(h.Aria("label", "Parts of this view"), parts)), nil
		}
		if b.kind == heading {
			isWarning = b.text == warningsHeading
		}
		switch {
		case isWarning && b.kind == heading:
		case isWarning && b.kind == item:
			nodes = append(nodes, h.P(h.Class("warning"), w.text(b.text)))
		default:
			nodes = append(nodes, w.block(b))
		}
	}
	return nodes
}

func (w htmlWriter) block(b block) g.Node {
	switch b.kind {
	case title:
		return h.H1(h.TabIndex("-1"), w.text(b.text))
	case heading:
		return h.H2(g.If(b.label != "", h.Data("part", b.label)), w.text(b.text))
	case item:
		return h.Ul(h.Li(w.text(b.text)))
	case field:
		command := g.Iff(b.command != "", func() g.Node { return copyable(b.command) })
		return h.Div(h.Class("field"), h.B(g.Text(b.label)), h.Div(command, h.P(w.cell(cell{text: b.text, to: b.to}))))
	case code:
		return copyable(b.text)
	case output:
		return h.Pre(h.TabIndex("0"), g.Text(show.Lines(b.text)))
	case patch:
		return h.Pre(h.Class("patch"), h.TabIndex("0"), g.Map(strings.SplitAfter(show.Lines(b.text), "\n"), patchLine))
	case table:
		return w.table(b.table)
	case charts:
		return h.Div(h.Class("figures"), g.Map(b.charts, chart.html))
	case treemap:
		return w.treemap(b.tree)
	}
	return h.P(w.text(b.text))
}

func copyable(text string) g.Node {
	pre := h.Pre(h.TabIndex("0"), g.Text(show.Lines(text)))
	return h.Div(h.Class("code"), pre, h.Button(h.Type("button"), h.Class("copy"), g.Text("Copy")))
}

func patchLine(line string) g.Node {
	class := map[string]string{"+": "added", "-": "removed"}[line[:min(len(line), 1)]]
	return h.Span(g.If(class != "", h.Class(class)), g.Text(line))
}

// resolve gives the address of another view, if the page has it. A library is that of the run which this view is of.
func (w htmlWriter) resolve(to address) (href string, exists bool) {
	if to.run == "" && to.link == "" {
		to.run = w.here.run
	}
	view := address{run: to.run, link: to.link, library: to.library}
	if !w.exists[view] || (view == w.here && to.part == "") {
		return "", false
	}
	return to.href(), true
}

// text makes a link of each file's name that is a library's.
func (w htmlWriter) text(text string) g.Node {
	var nodes g.Group
	var done, at int
	for word := range strings.SplitAfterSeq(text, " ") {
		name := strings.TrimRight(word, " .,:;")
		if strings.Contains(name, ".") {
			if href, exists := w.resolve(address{library: name}); exists {
				nodes = append(nodes, g.Text(oneLine(text[done:at])), h.A(h.Href(href), g.Text(show.Text(name))))
				done = at + len(name)
			}
		}
		at += len(word)
	}
	return append(nodes, g.Text(oneLine(text[done:])))
}

func (w htmlWriter) cell(c cell) g.Node {
	if c.to == nil {
		return w.text(c.text)
	} else if href, exists := w.resolve(*c.to); exists {
		return h.A(h.Href(href), g.Text(show.Text(c.text)))
	}
	return g.Text(show.Text(c.text))
}

// listedRows is how many rows a listing shows at first.
const listedRows = 25

func (w htmlWriter) table(t *Table) g.Node {
	var longest float64
	for _, r := range t.rows {
		if r.bar != nil {
			longest = max(longest, r.bar.High)
		}
	}
	var header, rows g.Group
	for i, text := range t.Header {
		name := cell{text: text}
		if t.class == matrix {
			name.to = &address{library: text}
		}
		header = append(header, h.Th(g.If(t.isNumeric(i), h.Class("number")), h.Span(w.cell(name))))
		if i == 0 && longest > 0 {
			header = append(header, h.Td(h.Class("bar")))
		}
	}
	for i, r := range t.rows {
		class := r.class
		if t.class == listing && i >= listedRows {
			class += " unlisted"
		}
		members := g.If(r.members != nil, h.Data("members", show.Lines(strings.Join(r.members, "\n"))))
		path := g.If(r.path != "", h.Title(show.Text(r.path)))
		rows = append(rows, h.Tr(g.If(class != "", h.Class(class)), members, path, w.cells(t, r, longest)))
	}
	return h.Div(h.Class("table "+t.class), h.TabIndex("0"), h.Table(h.THead(h.Tr(header)), h.TBody(rows)))
}

func (w htmlWriter) cells(t *Table, r *row, longest float64) (cells g.Group) {
	// A cell of more letters is given room, so that a narrow screen scrolls and does not break each word.
	const proseFrom = 30
	for i, c := range r.cells {
		var attributes g.Group
		switch {
		case t.isNumeric(i):
			attributes = g.Group{h.Class("number")}
		case i > 0 && len(c.text) > proseFrom:
			attributes = g.Group{h.Class("prose")}
		}
		if t.class == listing && c.value != 0 {
			attributes = append(attributes, h.Data("value", fmt.Sprintf("%.4g", c.value)))
		}
		if c.heat > 0 {
			attributes = append(attributes, h.Style("--heat:"+percent(c.heat, 1)))
		}
		cells = append(cells, h.Td(attributes, w.cell(c)))
		if i == 0 && longest > 0 {
			drawn := g.Iff(r.bar != nil, func() g.Node { return bar(*r.bar, longest) })
			cells = append(cells, h.Td(h.Class("bar"), drawn))
		}
	}
	return cells
}

// percent writes a length for CSS or SVG.
func percent(part, total float64) string {
	return fmt.Sprintf("%.2f%%", 100*min(max(part/total, 0), 1))
}

// bar draws an estimate, with whiskers for its interval.
func bar(e bisect.Estimate, longest float64) g.Node {
	whiskers := "left:" + percent(e.Low, longest) + ";width:" + percent(e.High-max(e.Low, 0), longest)
	return h.Div(h.Class("track"), h.Aria("hidden", "true"),
		h.Span(h.Class("fill"), h.Style("width:"+percent(e.Value, longest))),
		g.If(e.HalfWidth() > 0, h.Span(h.Class("whiskers"), h.Style(whiskers))))
}

// A treeNode is a tile of a treemap. Its keys are short, since a page may hold thousands of libraries.
type treeNode struct {
	Name    string  `json:"n"`
	Seconds float32 `json:"s"`
	Class   string  `json:"c,omitempty"`
	// Library, unless empty, names the library whose tile it is.
	Library  string     `json:"l,omitempty"`
	Children []treeNode `json:"k,omitempty"`
}

// treemap leaves the drawing to page/treemap.js.
func (w htmlWriter) treemap(root *treeNode) g.Node {
	tree, _ := json.Marshal(root) // it holds only texts and finite numbers
	return h.Div(h.Class("treemap"), h.Data("tree", string(tree)))
}
