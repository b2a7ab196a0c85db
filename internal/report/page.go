package report

import (
	"embed"
	"io"
	"net/url"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/linkbisect/linkbisect/internal/show"
)

// A page is one HTML file that needs nothing else. It shows one of its views at a time, and at first the first.
type page struct {
	views []view
	// note stands above each view.
	note string
}

// A view is a document with an address.
type view struct {
	address
	*Document
}

// An address names a view, and follows the # of the page's own. That of the first view is empty.
type address struct {
	// run is the target of a link that a whole build's run took apart. A library beside it is of that link alone.
	run, link, library string
	// part, unless empty, is the label of a heading in the view.
	part string
}

func (a address) href() string {
	query := url.Values{}
	for key, value := range map[string]string{"run": a.run, "link": a.link, "library": a.library, "at": a.part} {
		if value != "" {
			query.Set(key, show.Text(value))
		}
	}
	if len(query) == 0 {
		return "#at=top"
	}
	// A plus sign stands for itself, as people type it in libstdc++.so.
	return "#" + strings.ReplaceAll(query.Encode(), "+", "%20")
}

func (p *page) add(a address, d *Document) { p.views = append(p.views, view{a, d}) }

// Page writes the document as one HTML file.
func (d *Document) Page(w io.Writer) error {
	return (&page{views: []view{{Document: d}}}).write(w, "")
}

//go:embed page
var pageFiles embed.FS

func assets(names ...string) g.Node {
	return g.Map(names, func(name string) g.Node {
		data, _ := pageFiles.ReadFile("page/" + name) // it is embedded
		return g.Raw(string(data))
	})
}

// write calls the first view home, in the way back from the others.
func (p *page) write(w io.Writer, home string) error {
	const policy = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:"
	exists := map[address]bool{}
	for _, v := range p.views {
		exists[v.address] = true
	}
	body := func(v view) g.Node {
		return g.Group{p.wayBack(v.address, home), htmlWriter{v.address, exists}.document(v.Document)}
	}
	// The other views stay text until they are opened, so thousands of them cost the browser nothing. All that users
	// named is escaped in that text, so nothing in it can end the element.
	others := g.Map(p.views[1:], func(v view) g.Node {
		return h.Script(h.Type("text/html"), h.Data("address", v.href()), body(v))
	})
	first := p.views[0]
	return h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content(policy)),
			h.Link(h.Rel("icon"), h.Href("data:,")),
			h.TitleEl(g.Text(oneLine(first.blocks[0].text)+" · linkbisect")),
			h.StyleEl(assets("page.css")),
			h.NoScript(h.StyleEl(assets("noscript.css"))),
		),
		h.Body(h.Main(body(first)), others, h.Script(assets("widgets.js", "listing.js", "treemap.js", "views.js"))),
	)).Render(w)
}

// wayBack links to the views that hold one.
func (p *page) wayBack(a address, home string) g.Node {
	step := func(to address, text string) g.Node { return h.A(h.Href(to.href()), g.Text("‹ "+show.Text(text))) }
	return h.Nav(h.Class("back"), h.Aria("label", "The way back"),
		h.Span(g.Text("linkbisect"+p.note)),
		g.If(a != address{}, step(address{}, home)),
		g.If(a.run != "" && a.library != "", step(address{run: a.run}, "the run of "+a.run)),
	)
}
