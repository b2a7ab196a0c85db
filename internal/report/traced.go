package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
)

// A pass or a template is listed if it has listedPart of its link. At most maxInside of each are.
const listedPart, maxInside = 0.02, 6

// insideLines says where the passes' time went, by the linker's own trace and by lld's.
func insideLines(p *result.Phase) (lines []string) {
	if t := p.Traced; t != nil {
		lines = append(lines, "Inside the survey's link of "+passTimes(t)+".")
	} else if p.Mode != "" && p.LLDPasses == nil {
		const untraced = " tells nothing of which functions it compiles, so the shares come from subsets alone."
		lines = append(lines, p.Tool+untraced)
	}
	if t := p.LLDPasses; t != nil {
		const format = "Under %[1]s the same link took %[2]s. That is how %[1]s behaves, not %[3]s."
		lines = append(lines, fmt.Sprintf(format, t.Tool, passTimes(t), p.Tool))
	}
	return lines
}

// passTimes gives a link's time, and after a colon its costliest passes.
func passTimes(t *result.Timing) string {
	var parts []string
	for i, pass := range t.Passes {
		if i == 0 || (i < maxInside && pass.Seconds >= listedPart*t.Seconds) {
			parts = append(parts, pass.Name+" "+show.Seconds(pass.Seconds))
		}
	}
	return show.Seconds(t.Seconds) + ": " + strings.Join(parts, ", ")
}

// costlyTemplates lists those that are worth a row.
func costlyTemplates(p *result.Phase) []result.Template {
	if p.Traced == nil {
		return nil
	}
	isCostly := func(t result.Template) bool { return t.Seconds >= listedPart*p.Traced.Seconds }
	return lists.Where(lists.First(p.Traced.Templates, maxInside), isCostly)
}

func holders(t result.Template) string { return cmp.Or(show.List(t.Libraries), "not known") }

func (d *Document) inside(p *result.Phase) {
	for _, line := range insideLines(p) {
		d.Say("%s", line)
	}
	templates := costlyTemplates(p)
	if len(templates) == 0 {
		return
	}
	table := d.Table("lrrl", "compiled in that link", "count", "time", "in")
	for _, t := range templates {
		table.Row(shorten(t.Name), integer(t.Count), show.Seconds(t.Seconds), holders(t))
	}
}
