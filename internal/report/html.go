package report

import (
	"embed"
	"html/template"
	"io"
	"strings"

	"github.com/linkbisect/linkbisect/internal/show"
)

type documentPage struct {
	Title  string
	Blocks []pageBlock
	Charts []chart
}

type pageBlock struct {
	Kind, Text string
	Header     []pageCell
	Rows       [][]pageCell
}

type pageCell struct {
	Text   string
	Number bool
}

// Page writes the document as one HTML file.
func (d *Document) Page(w io.Writer) error { return d.pageWith(w, nil) }

func (d *Document) pageWith(w io.Writer, charts []chart) error {
	page := d.page()
	page.Charts = charts
	return pages.ExecuteTemplate(w, "document.html", page)
}

func (d *Document) page() (page documentPage) {
	for _, b := range d.blocks {
		block := pageBlock{Kind: map[blockKind]string{heading: "heading", paragraph: "paragraph", item: "item", code: "code", table: "table"}[b.kind], Text: b.text}
		if b.kind == title {
			page.Title = b.text
		}
		if b.kind == table {
			cells := func(row []string) (out []pageCell) {
				for i, text := range row {
					out = append(out, pageCell{text, b.table.Align[i] == 'r'})
				}
				return out
			}
			block.Header = cells(b.table.Header)
			for _, row := range b.table.Rows {
				block.Rows = append(block.Rows, cells(row))
			}
		}
		if strings.TrimSpace(block.Text) != "" || b.kind == table {
			page.Blocks = append(page.Blocks, block)
		}
	}
	return page
}

//go:embed page
var pageFiles embed.FS

// pages escapes by context, so a name is text wherever it stands.
var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"text": show.Text, "seconds": show.Seconds, "margin": show.Margin, "estimate": show.Estimate, "percent": show.Percent, "bytes": show.Bytes,
	"title": phaseTitle, "setup": setup, "growth": growth, "findings": findings, "failure": failure, "label": label, "capital": show.Capital,
	"cause": causeText, "lines": show.Lines, "inside": insideLines, "templates": costlyTemplates, "holders": holders,
	"groups": groupsOfPhase,
	"style":  func() template.CSS { return template.CSS(asset("page.css")) },
	"script": func() template.JS {
		return template.JS(asset("shared.js") + asset("treemap.js") + asset("table.js") + asset("library.js"))
	},
}).ParseFS(pageFiles, "page/*.html"))

func asset(name string) string {
	data, _ := pageFiles.ReadFile("page/" + name) // it is embedded
	return string(data)
}
