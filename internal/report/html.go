package report

import (
	"embed"
	"html/template"
	"io"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
)

type documentPage struct {
	Title  string
	Blocks []block
	Charts []chart
}

// Page writes the document as one HTML file.
func (d *Document) Page(w io.Writer) error {
	page := documentPage{Blocks: d.pageBlocks(), Charts: d.charts}
	for _, b := range d.blocks {
		if b.Kind == title {
			page.Title = b.Text
		}
	}
	return pages.ExecuteTemplate(w, "document.html", page)
}

// pageBlocks leaves out the blank blocks, which only space a terminal's text.
func (d *Document) pageBlocks() []block {
	return lists.Where(d.blocks, func(b block) bool { return b.Kind == table || strings.TrimSpace(b.Text) != "" })
}

//go:embed page
var pageFiles embed.FS

// pages escapes by context, so a name is text wherever it stands.
var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"text": show.Text, "lines": show.Lines, "capital": show.Capital, "bytes": show.Bytes,
	"seconds": show.Seconds, "margin": show.Margin, "estimate": show.Estimate, "percent": show.Percent,
	"title": phaseTitle, "setup": setup, "growth": growth, "findings": findings, "failure": failure, "label": label,
	"cause": causeText, "inside": insideLines, "templates": costlyTemplates, "holders": holders, "groups": phaseGroups,
	"style": func() template.CSS { return template.CSS(asset("page.css")) },
	"script": func() template.JS {
		return template.JS(asset("shared.js") + asset("treemap.js") + asset("table.js") + asset("library.js"))
	},
}).ParseFS(pageFiles, "page/*.html"))

func asset(name string) string {
	data, _ := pageFiles.ReadFile("page/" + name) // it is embedded
	return string(data)
}
