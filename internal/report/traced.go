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

// inside says where the passes' time went, by the linker's own trace and by lld's. It gives parts and no times,
// since the link that was traced is only one of those that were timed.
func (d *Document) inside(p *result.Phase) {
	if t := p.Traced; t != nil {
		d.Say("Inside the link: %s.", passParts(t))
	} else if p.Mode != "" && p.LLDPasses == nil {
		d.Say("%s tells nothing of which functions it compiles, so the shares come from subsets alone.", p.Tool)
	}
	if t := p.LLDPasses; t != nil {
		const format = "Under %[1]s the same link took %[2]s: %[3]s. That is how %[1]s behaves, not %[4]s."
		d.Say(format, t.Tool, show.Seconds(t.Seconds), passParts(t), p.Tool)
	}
	templates := costlyTemplates(p)
	if len(templates) == 0 {
		return
	}
	table := d.Table("lrrl", "compiled in the link", "count", "part", "in")
	for _, t := range templates {
		table.Row(shorten(t.Name), integer(t.Count), show.Percent(t.Seconds, p.Traced.Seconds), holders(t))
	}
}

func passParts(t *result.Timing) string {
	var parts []string
	for i, pass := range t.Passes {
		if i == 0 || (i < maxInside && pass.Seconds >= listedPart*t.Seconds) {
			parts = append(parts, pass.Name+" "+show.Percent(pass.Seconds, t.Seconds))
		}
	}
	return strings.Join(parts, ", ")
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

// costliestCode names each phase's kernel, function or template that is much of the whole link.
func costliestCode(r *result.Result) (lines []string) {
	const much = 0.15
	for _, p := range r.Phases {
		for _, t := range lists.First(costlyTemplates(&p), 1) {
			name, part := shorten(t.Name), t.Seconds/p.Traced.Seconds
			if t.Count > 1 {
				name += " (" + show.Count(t.Count, "instance") + ")"
			}
			if part*p.Seconds.Value >= much*r.Seconds().Value {
				const format = "Compiling %s is %s of the %s link."
				lines = append(lines, fmt.Sprintf(format, name, show.Percent(part, 1), p.Phase))
			}
		}
	}
	return lines
}
